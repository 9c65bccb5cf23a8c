//! What an application can learn of a Kernel SPIR-V module before it is built.

use std::collections::BTreeMap;

use crate::{Error, Result};

/// The words of a module stored in either byte order, once its framing has been checked.
pub fn decode(_bytes: &[u8]) -> Result<Vec<u32>> {
    Err(Error::Unsupported("reading".into()))
}

/// The size in bytes of each specialisation constant, by its id.
pub fn spec_constant_sizes(_words: &[u32]) -> Result<BTreeMap<u32, usize>> {
    Err(Error::Unsupported("reading".into()))
}
