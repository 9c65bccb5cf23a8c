//! What a kernel that checks itself is given, and what it reports.

use serde::{Deserialize, Serialize};

pub use crate::ir::{DataVariable, Location};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// Numbered from 1.
    pub points: Vec<Point>,
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub location: Location,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Read {
        bytes: u64,
    },
    /// A store, or an atomic other than a load.
    Write {
        bytes: u64,
    },
    /// Either of those, within its object but at an address that is no multiple of this.
    Misaligned {
        alignment: u64,
    },
    Barrier,
}

/// What an address was derived from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Object {
    /// A null pointer, or one that was never set.
    Nothing,
    Argument(u32),
    Private {
        size: u64,
    },
    Local {
        name: String,
        size: u64,
    },
    Data(DataVariable),
    /// Whichever a pointer from memory pointed into.
    SomePrivate,
    SomeLocal,
}

/// Added to the index of an entry of the extent table, where that stands for an object.
pub const IN_TABLE: u32 = 1 << 31;

/// A kernel has two: one for an access, then one for a barrier. The runtime zeroes them, and one work-item fills each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Fault {
    pub happened: u64,
    /// For a barrier, 0 stands for the end of the kernel.
    pub point: u32,
    /// For a barrier, the point that the group's first work-item has come to.
    pub object: u32,
    pub offset: i64,
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
}

/// One of the memories that a kernel may reach through a pointer that is not its argument.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableEntry {
    /// The least pointer that counts as this entry's. The first entry has all below it too.
    pub from: u64,
    pub start: u64,
    pub readable_bytes: u64,
    pub writable_bytes: u64,
}

/// Each row of the table has a key, and then an entry's start, readable bytes and writable bytes.
pub const TABLE_ROW_BYTES: u64 = 32;

/// The first key is the number of rows. The others are a search tree, in which node `n` has the children `2n` and
/// `2n + 1`, and the leaves follow the nodes. The entries are in order.
pub fn extent_table(entries: &[TableEntry]) -> Vec<u8> {
    let rows = entries.len().next_power_of_two().max(2);
    // The rows that fill up the tree repeat the last entry.
    let entry = |row: usize| entries.get(row).or(entries.last()).copied().unwrap_or_default();
    let key = |node: usize| match node {
        0 => rows as u64,
        _ => {
            let first_to_the_right = ((2 * node + 1) << (rows.ilog2() - node.ilog2() - 1)) - rows;
            entries.get(first_to_the_right).map_or(u64::MAX, |entry| entry.from)
        }
    };
    let row = |row| [key(row), entry(row).start, entry(row).readable_bytes, entry(row).writable_bytes];
    (0..rows).flat_map(row).flat_map(u64::to_le_bytes).collect()
}
