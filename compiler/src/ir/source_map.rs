//! What the checks of a kernel need to know of its source.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{LocalVariable, Site};

/// The file is empty, and the numbers are 0, where the module has no lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
}

/// A variable in the program's data. Its name may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DataVariable {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub is_read_only: bool,
}

pub struct SourceMap {
    pub sites: PrimaryMap<Site, Location>,
    pub local_names: FxHashMap<LocalVariable, String>,
    /// In order, and with gaps between them, so that an address just outside one is nearest to that one.
    pub variables: Vec<DataVariable>,
    /// Two words, in which a work-group's work-items compare the barriers that they have come to.
    pub meeting_place: LocalVariable,
}
