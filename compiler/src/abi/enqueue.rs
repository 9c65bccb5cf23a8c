//! What kernels leave for the host when they enqueue others. `library/builtins/enqueue.cl` writes it.
//!
//! A `queue_t` is the address of a [`QueueHeader`]. A `clk_event_t` is one more than the index of an [`Event`] in the
//! table that follows the [`EventsHeader`].

use bytemuck::{Pod, Zeroable};

pub const MAX_EVENTS: u32 = 16_384;
/// Stands for the block of a marker.
pub const MARKER: u32 = u32::MAX;
/// Commands are made of words of this size.
pub const WORD_BYTES: u64 = 8;
/// A block's local arguments are `void` pointers, so they are aligned for every type.
pub const LOCAL_ALIGNMENT: u32 = 128;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct QueueHeader {
    /// The device address of its commands.
    pub commands: u64,
    /// The words that kernels may add.
    pub room: u32,
    /// The runtime sets this and `end` to 0.
    pub asked: u32,
    /// The words that kernels have added.
    pub end: u32,
    pub unused: [u32; 3],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct EventsHeader {
    /// Counts the entries that kernels have tried to take, round and round the table.
    pub cursor: u32,
    /// Of the entries that have references.
    pub count: u32,
    pub unused: [u64; 3],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Event {
    /// A command holds one to its own event, and to each that it waits for.
    pub references: u32,
    pub status: i32,
    /// The device address at which a kernel wants the times, or 0.
    pub capture: u64,
    /// The nanoseconds from the command's start to its end, and to the end of its last descendant.
    pub times: [u64; 2],
}

/// A word for each event that it waits for follows. Then come the block's arguments, each in whole words: the bytes of
/// its literal, and the size of each local argument.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Command {
    /// With all that follows.
    pub words: u32,
    /// The `block` of a kernel's descriptor, or [`MARKER`].
    pub block: u32,
    /// The [`crate::descriptor::Implicit::Launch`] of the kernel that enqueued it.
    pub parent: u32,
    /// Its own, or 0.
    pub event: u32,
    pub waits: u32,
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Left to the runtime if any is 0.
    pub local: [u64; 3],
}
