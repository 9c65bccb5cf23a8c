//! The answers to info queries.

use pyroclast::cl::*;
use pyroclast::objects::device::Extension;
use pyroclast::{Result, ensure};

use super::{Out, OutArray};

/// The bytes of one answer. The constructors are named for the specification's types.
pub struct Answer(Vec<u8>);

impl Answer {
    /// `T` must have no padding.
    pub fn list<T: Copy>(values: &[T]) -> Self {
        // SAFETY: answers are integers, pointers and structures of those, all of whose bytes are initialised.
        Answer(unsafe { std::slice::from_raw_parts(values.as_ptr().cast::<u8>(), size_of_val(values)) }.to_vec())
    }

    pub fn one<T: Copy>(value: T) -> Self {
        Self::list(&[value])
    }

    pub fn empty() -> Self {
        Answer(Vec::new())
    }

    pub fn int(value: cl_int) -> Self {
        Self::one(value)
    }

    pub fn uint(value: cl_uint) -> Self {
        Self::one(value)
    }

    pub fn ulong(value: cl_ulong) -> Self {
        Self::one(value)
    }

    pub fn size(value: impl Into<u64>) -> Self {
        Self::one(value.into() as usize)
    }

    pub fn sizes(values: impl IntoIterator<Item: Into<u64>>) -> Self {
        Self::list(&values.into_iter().map(|value| value.into() as usize).collect::<Vec<_>>())
    }

    pub fn boolean(value: bool) -> Self {
        Self::uint(value.into())
    }

    pub fn text(value: impl AsRef<[u8]>) -> Self {
        Answer([value.as_ref(), b"\0"].concat())
    }

    /// The names, with spaces between them.
    pub fn names(extensions: &[Extension]) -> Self {
        Self::text(extensions.iter().map(|extension| extension.name).collect::<Vec<_>>().join(" "))
    }

    pub fn name_versions(extensions: &[Extension]) -> Self {
        Self::list(&extensions.iter().map(|entry| NameVersion::new(entry.name, entry.version)).collect::<Vec<_>>())
    }
}

/// `cl_name_version`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NameVersion {
    version: cl_uint,
    name: [u8; 64],
}

impl NameVersion {
    pub fn new(text: &str, version: cl_uint) -> Self {
        let mut name = [0; 64];
        name[..text.len()].copy_from_slice(text.as_bytes());
        NameVersion { version, name }
    }
}

/// Where an answer goes.
pub type Answers = OutArray<u8>;

impl Answers {
    pub fn give(&self, room: usize, size: Out<usize>, Answer(bytes): Answer) -> Result<()> {
        self.announce(room, size, bytes.len())?;
        self.fill(room, bytes);
        Ok(())
    }

    /// Checks that there is room for an answer of this size, and tells the size.
    pub fn announce(&self, room: usize, size: Out<usize>, needed: usize) -> Result<()> {
        ensure!(self.is_null() || room >= needed, CL_INVALID_VALUE, "the answer takes {needed} bytes, not {room}");
        size.set(needed);
        Ok(())
    }
}
