//! Memory objects.

mod buffer;
pub mod image;
mod imported;
mod lent;
mod mappings;
mod pipe;
mod residence;

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) use buffer::Contents;
use image::Image;
pub use imported::Import;
pub(crate) use lent::LentBuffers;
use lent::Loan;
pub(crate) use mappings::{Mapping, Mappings};
use parking_lot::Mutex;
pub use pipe::Pipe;

use crate::cl::*;
use crate::engine::layout::{Extent, Layout};
use crate::engine::{HostWindow, Lease, transfer};
use crate::hal::BASE_ALIGNMENT;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::header::{Destructors, Header, ObjectKind};
use crate::{Result, ensure, error};

/// The flags that forbid kernels to write an object.
pub const READ_BY_KERNELS_ONLY: cl_mem_flags = CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT;

#[repr(C)]
pub struct Memory {
    pub header: Header,
    /// Before the callbacks, which may free that memory.
    pub(crate) loan: Option<Loan>,
    /// Before the other fields, so that the callbacks run before anything of ours is freed.
    pub destructors: Destructors,
    pub kind: MemoryKind,
    /// The buffer or image that it was made from.
    pub parent: Option<Arc<Memory>>,
    pub flags: cl_mem_flags,
    /// As the application gave them.
    pub properties: Vec<cl_ulong>,
    pub size: u64,
    /// The application's memory, with `CL_MEM_USE_HOST_PTR`.
    pub(crate) host: Option<HostWindow>,
    /// The devices that it was imported for, if it was.
    importers: Vec<&'static Device>,
    pub(crate) mappings: Mutex<Mappings<Mapping>>,
    pub(crate) lease: Lease,
    pub context: Arc<Context>,
}

pub enum MemoryKind {
    Buffer(Buffer),
    Image(Box<Image>),
    Pipe(Pipe),
}

/// A buffer or a sub-buffer.
pub struct Buffer {
    pub(crate) contents: Arc<Contents>,
    /// Where it starts in the contents.
    pub origin: u64,
}

impl Memory {
    /// `host` is the application's memory, which the flags say to copy or to use.
    pub fn buffer(
        context: Arc<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_ulong>,
        size: u64,
        host: Option<HostWindow>,
    ) -> Result<Arc<Self>> {
        let limit = |device: &&Device| device.profile().max_allocation_bytes;
        let largest = context.devices.iter().map(limit).max().unwrap_or(0);
        ensure!((1..=largest).contains(&size), CL_INVALID_BUFFER_SIZE, "the size {size} is not from 1 to {largest}");
        if let Some(host) = host
            && let Some((contents, origin)) = context.contents_at(host, flags, size)?
        {
            return Ok(Arc::new(Memory {
                flags,
                properties,
                host: Some(host),
                ..Memory::over(context, contents, origin, size)
            }));
        }
        let used = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        let loan = used.and_then(|host| Loan::new(&context, host, size));
        let are_kin = context.devices.len() > 1 && context.devices.iter().all(|it| it.is_kin_of(context.devices[0]));
        let contents = match &loan {
            Some(loan) => Contents::lent_to(&context.devices, &loan.storages, size),
            None if are_kin => Contents::among_kin(&context.devices, size)?,
            None => Contents::new(&context.devices, size),
        };
        // With several devices, it is not yet known which of them will need the buffer.
        if loan.is_none() && (context.devices.len() == 1 || host.is_some()) {
            let home = context.devices.iter().position(|device| limit(device) >= size).unwrap_or(0);
            let storage = contents.allocate(home)?;
            if let Some(host) = host {
                transfer::initialise(storage, host, [size, 1, 1])?;
                contents.mark_written(&(0..size), home);
                // The other parts have streams of their own, which would not wait for that.
                are_kin.then(|| storage.engine.drain()).transpose()?;
            }
        }
        let over = Memory::over(context, Arc::new(contents), 0, size);
        let buffer = Arc::new(Memory { loan, flags, properties, host: used, ..over });
        buffer.context.lent.add(&buffer);
        Ok(buffer)
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: cl_mem_flags, origin: u64, size: u64) -> Result<Arc<Self>> {
        ensure!(self.parent.is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers");
        let Buffer { contents, origin: outer } = self.as_buffer()?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
        self.check_range(origin, size)?;
        ensure!(
            origin.is_multiple_of(BASE_ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin {origin} is not a multiple of {BASE_ALIGNMENT}"
        );
        Ok(Arc::new(Memory {
            parent: Some(self.clone()),
            host: self.host.map(|host| host.at([origin, 0, 0])),
            ..Memory::new(
                self.context.clone(),
                MemoryKind::Buffer(Buffer { contents: contents.clone(), origin: outer + origin }),
                flags,
                size,
            )
        }))
    }

    /// A buffer over contents that exist already.
    pub(crate) fn over(context: Arc<Context>, contents: Arc<Contents>, origin: u64, size: u64) -> Self {
        Memory::new(context, MemoryKind::Buffer(Buffer { contents, origin }), CL_MEM_READ_WRITE, size)
    }

    /// Where a sub-buffer starts in its parent; 0 for any other object.
    pub fn offset(&self) -> u64 {
        match (self.as_buffer(), self.parent.as_ref().map(|parent| parent.as_buffer())) {
            (Ok(buffer), Some(Ok(parent))) => buffer.origin - parent.origin,
            _ => 0,
        }
    }

    pub(crate) fn new(context: Arc<Context>, kind: MemoryKind, flags: cl_mem_flags, size: u64) -> Self {
        Memory {
            header: Header::new(ObjectKind::Memory),
            loan: None,
            destructors: Destructors::default(),
            kind,
            parent: None,
            flags,
            properties: Vec::new(),
            size,
            host: None,
            importers: Vec::new(),
            mappings: Mutex::default(),
            lease: Lease::default(),
            context,
        }
    }

    pub fn as_buffer(&self) -> Result<&Buffer> {
        match &self.kind {
            MemoryKind::Buffer(buffer) => Ok(buffer),
            _ => Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a buffer")),
        }
    }

    pub fn object_type(&self) -> cl_mem_object_type {
        match &self.kind {
            MemoryKind::Buffer(_) => CL_MEM_OBJECT_BUFFER,
            MemoryKind::Image(image) => image.geometry.object_type(),
            MemoryKind::Pipe(_) => CL_MEM_OBJECT_PIPE,
        }
    }

    pub fn is_immutable(&self) -> bool {
        self.flags & CL_MEM_IMMUTABLE_EXT != 0
    }

    /// Fails unless commands may write it.
    pub fn check_mutable(&self) -> Result<()> {
        ensure!(!self.is_immutable(), CL_INVALID_OPERATION, "the memory object is immutable");
        Ok(())
    }

    pub fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.host.and_then(|host| NonNull::new(host.start()))
    }

    /// Whether the application has released it, and waits to hear that it or its parent is gone.
    pub fn is_awaiting_destruction(&self) -> bool {
        let mut line = std::iter::successors(Some(self), |memory| memory.parent.as_deref());
        self.header.is_released() && line.any(|memory| !memory.destructors.is_empty())
    }

    /// For when the application lets go of it, while commands may still hold it.
    pub fn abandon(&self) {
        if self.parent.is_none() {
            self.contents().release();
        }
        if self.is_awaiting_destruction() {
            self.context.watch();
        }
    }

    /// Where its contents are mapped, if neither in place nor in the application's memory.
    pub(crate) fn shadow(&self) -> Result<NonNull<u8>> {
        let wants_pinning = self.flags & CL_MEM_ALLOC_HOST_PTR != 0;
        self.contents().shadow(|size| wants_pinning.then(|| Memory::pinned(&self.context, size))?)
    }

    pub(crate) fn contents(&self) -> &Contents {
        match &self.kind {
            MemoryKind::Buffer(buffer) => &buffer.contents,
            MemoryKind::Image(image) => &image.contents,
            MemoryKind::Pipe(pipe) => pipe.ring.contents(),
        }
    }

    fn check_range(&self, offset: u64, size: u64) -> Result<()> {
        let fits = offset.checked_add(size).is_some_and(|end| end <= self.size);
        ensure!(
            fits,
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} do not fit in a buffer of {} bytes",
            self.size
        );
        Ok(())
    }

    /// A box in a buffer. The layout's bounds must not overflow.
    pub fn window(self: &Arc<Self>, layout: Layout, extent: Extent) -> Result<Window> {
        let buffer = self.as_buffer()?;
        let bounds = layout.bounds(extent);
        self.check_range(bounds.start, bounds.end - bounds.start)?;
        let layout = layout.at([buffer.origin, 0, 0]);
        Ok(Window { memory: self.clone(), layout, bounds: layout.bounds(extent) })
    }

    /// A range of a buffer.
    pub fn range(self: &Arc<Self>, offset: u64, size: u64) -> Result<Window> {
        self.as_buffer()?;
        self.check_range(offset, size)?;
        self.window(Layout::packed(offset, [size, 1, 1]), [size, 1, 1])
    }
}

/// The part of a buffer or an image that a command works on.
#[derive(Clone)]
pub struct Window {
    pub memory: Arc<Memory>,
    /// Within the buffer's contents, as are the bounds.
    pub(crate) layout: Layout,
    pub(crate) bounds: Range<u64>,
}

impl Window {
    /// The bytes from its first to its last, gaps included.
    pub(crate) fn span(&self) -> u64 {
        self.bounds.end - self.bounds.start
    }

    pub(crate) fn contents(&self) -> &Contents {
        self.memory.contents()
    }

    pub fn overlaps(&self, other: &Window, extent: Extent) -> bool {
        std::ptr::eq(self.contents(), other.contents()) && self.layout.overlaps(other.layout, extent)
    }
}
