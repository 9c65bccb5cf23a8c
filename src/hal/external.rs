//! Memory and semaphores that a device shares with other interfaces and processes, through file descriptors.

use std::os::fd::{BorrowedFd, OwnedFd};

use super::{Allocation, Native};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryHandle {
    /// Only the same driver understands it.
    Opaque,
    DmaBuf,
}

/// What a device can share.
#[derive(Clone, Debug, Default)]
pub struct ExternalSupport {
    /// The kinds that it imports.
    pub memory: Vec<MemoryHandle>,
    pub imports_semaphores: bool,
    pub makes_semaphores: bool,
}

/// A binary semaphore that others hold too.
pub struct Semaphore(pub(super) Native);

/// Whether something comes from another interface or goes to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// Acquiring memory, or waiting for a semaphore.
    In,
    /// Releasing memory, or signalling a semaphore.
    Out,
}

/// The part of an opened device that shares. Each method needs what [`ExternalSupport`] reports for it.
pub trait Exchange {
    /// The first `size` bytes.
    fn import_memory(&'static self, kind: MemoryHandle, file: BorrowedFd, size: u64) -> Result<Allocation>;

    /// From an opaque descriptor.
    fn import_semaphore(&'static self, file: BorrowedFd) -> Result<Semaphore>;

    /// The opaque descriptor of a new one, which is not signalled.
    fn make_semaphore(&'static self) -> Result<OwnedFd>;
}
