//! Pipes, which only kernels can look into.

use std::ptr::NonNull;
use std::sync::Arc;

use pyroclast_compiler::pipe::{MAX_PACKETS, PipeShape};

use super::{Memory, MemoryKind};
use crate::cl::*;
use crate::engine::layout::Layout;
use crate::engine::{HostWindow, transfer};
use crate::objects::context::Context;
use crate::{Result, ensure, error};

pub struct Pipe {
    pub shape: PipeShape,
    /// A buffer with its header and its packets.
    pub(super) ring: Arc<Memory>,
}

impl Pipe {
    pub const MAX_PACKET_BYTES: u32 = 64 << 10;
    pub const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
}

impl Memory {
    pub fn pipe(
        context: Arc<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_ulong>,
        shape: PipeShape,
    ) -> Result<Arc<Self>> {
        let (PipeShape { packet_bytes, capacity }, largest) = (shape, Pipe::MAX_PACKET_BYTES);
        ensure!(
            (1..=largest).contains(&packet_bytes),
            CL_INVALID_PIPE_SIZE,
            "a packet has 1 to {largest} bytes, not {packet_bytes}"
        );
        ensure!(capacity > 0, CL_INVALID_PIPE_SIZE, "a pipe must hold a packet");
        let has_room = |home: &usize| {
            capacity <= MAX_PACKETS && shape.bytes() <= context.devices[*home].profile().max_allocation_bytes
        };
        let home = (0..context.devices.len()).find(has_room).ok_or_else(|| {
            error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "no device can hold {capacity} packets of {packet_bytes} bytes")
        })?;
        let ring = Memory::buffer(context.clone(), CL_MEM_READ_WRITE, Vec::new(), shape.bytes(), None)?;
        let mut header = shape.header();
        let extent = [size_of_val(&header) as u64, 1, 1];
        // SAFETY: the header has this extent, and has been read by the time that `initialise` returns.
        let host = unsafe { HostWindow::new(NonNull::from(&mut header).cast(), Layout::packed(0, extent)) };
        transfer::initialise(ring.contents().allocate(home)?, host, extent)?;
        ring.contents().mark_written(&(0..extent[0]), home);
        let size = u64::from(packet_bytes) * u64::from(capacity);
        Ok(Arc::new(Memory { properties, ..Memory::new(context, MemoryKind::Pipe(Pipe { shape, ring }), flags, size) }))
    }

    pub fn as_pipe(&self) -> Result<&Pipe> {
        match &self.kind {
            MemoryKind::Pipe(pipe) => Ok(pipe),
            _ => Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe")),
        }
    }
}
