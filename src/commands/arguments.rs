//! A kernel's arguments as one launch gets them: its payload, and the memory that it may touch.

use std::sync::Arc;

use pyroclast_compiler::descriptor::{ArgumentKind, KernelDescriptor};
use smallvec::SmallVec;

use super::images::{self, ImageArguments};
use super::nested::Queues;
use crate::cl::*;
use crate::engine::Access;
use crate::engine::kernels::{Payload, Reach};
use crate::objects::kernel::{Kernel, Value, place_local};
use crate::objects::memory::Window;
use crate::objects::shared::{Pointee, Region, Work};
use crate::objects::site::Site;
use crate::{Result, ensure, error};

/// The memory that a launch may touch.
#[derive(Default)]
pub(crate) struct Touched {
    pub buffers: Vec<(Window, Access)>,
    /// Those that its pointer arguments lead to.
    pub allocations: SmallVec<[(Arc<Region>, Access); 4]>,
    /// Whether it may touch memory that is among neither.
    pub roams: bool,
    /// Whether that may be any other allocation.
    pub follows_pointers: bool,
}

impl Touched {
    /// Lets shared allocations move to where a launch of this kernel needs them. The caller must hold no lock.
    pub(super) fn attract(&self, kernel: &KernelDescriptor, items: u64, site: &Site) {
        if kernel.may_wait_for_host {
            return site.engine().gpu.stop_moves();
        }
        let work = Work { items, loops: kernel.steering.is_some() };
        self.allocations.iter().for_each(|(region, _)| region.note_use(work, 1));
        if self.follows_pointers {
            site.context.shared.note_use_of_all(work);
        }
    }
}

pub(super) struct Arguments {
    pub payload: Payload,
    pub touched: Touched,
    pub images: ImageArguments,
    pub queues: Option<Box<Queues>>,
    pub local_bytes: u64,
    /// Empty until the arguments are located.
    pub reaches: SmallVec<[Reach; 16]>,
    /// For each buffer, its place among those that are touched, and its argument.
    buffers: SmallVec<[(usize, usize); 16]>,
    /// Each with its argument, unless the application has only declared it.
    pointers: SmallVec<[(u64, Access, Option<usize>); 8]>,
}

impl Arguments {
    #[inline(always)]
    pub fn new(kernel: &KernelDescriptor, site: &Site) -> Self {
        Arguments {
            payload: Payload::new(kernel),
            touched: Touched { buffers: Vec::with_capacity(kernel.arguments.len()), ..Touched::default() },
            images: ImageArguments::default(),
            queues: kernel.enqueues().then(|| Box::new(Queues::with_default(site))),
            local_bytes: kernel.local_memory_size.into(),
            reaches: SmallVec::new(),
            buffers: SmallVec::new(),
            pointers: SmallVec::new(),
        }
    }

    /// Takes the values that are set now.
    pub fn take(&mut self, from: &Kernel, kernel: &KernelDescriptor, site: &Site) -> Result<()> {
        self.pointers.extend(from.indirect_pointers.lock().iter().map(|&address| (address, Access::Write, None)));
        for (index, (argument, value)) in kernel.arguments.iter().zip(&*from.values.lock()).enumerate() {
            // A child may write through any pointer that it is given.
            let access = match argument.kind {
                ArgumentKind::Global { written } if written || self.queues.is_some() => Access::Write,
                ArgumentKind::Pipe { .. } => Access::Write,
                _ => Access::Read,
            };
            let released =
                |what| error!(CL_INVALID_KERNEL_ARGS, "the {what} of argument {index} of {} was released", kernel.name);
            match value {
                Value::Unset => return Err(from.unset(index)),
                Value::Bytes(bytes) => self.payload.set(argument.offset, bytes),
                Value::Buffer(None) => {}
                Value::Buffer(Some(buffer)) => {
                    let buffer = buffer.upgrade().ok_or_else(|| released("buffer"))?;
                    self.buffers.push((self.touched.buffers.len(), index));
                    self.touched.buffers.push((buffer.into_whole()?, access));
                }
                Value::Pointer(address) => {
                    self.payload.set(argument.offset, &address.to_ne_bytes());
                    self.pointers.push((*address, access, Some(index)));
                }
                Value::Image(image) => {
                    let image = image.upgrade().ok_or_else(|| released("image"))?;
                    self.touched.buffers.push((image.whole()?, images::access_of(argument.kind)));
                    self.images.add_image(index, image);
                }
                Value::Sampler(mode) => self.images.set_mode(index, *mode),
                Value::Queue(queue) => {
                    let is_ours = queue.device == site.device;
                    ensure!(is_ours, CL_INVALID_KERNEL_ARGS, "the queue of argument {index} is another device's");
                    match &mut self.queues {
                        Some(queues) => queues.add_argument(argument.offset, queue),
                        // The kernel only compares or stores it.
                        None => self.payload.set(argument.offset, &Arc::as_ptr(queue).addr().to_ne_bytes()),
                    }
                }
                Value::Local(size) => {
                    let offset = place_local(&mut self.local_bytes, argument.kind, *size);
                    self.payload.set(argument.offset, &(offset as u32).to_ne_bytes());
                }
            }
        }
        Ok(())
    }

    /// Gives the buffers their addresses, and finds what the pointers lead to. The caller must hold no lock.
    pub fn locate(&mut self, kernel: &KernelDescriptor, site: &Site) -> Result<()> {
        let Arguments { payload, touched, reaches, .. } = self;
        for &(place, argument) in &self.buffers {
            let (window, _) = &touched.buffers[place];
            let address = window.contents().allocate(site.device_index)?.allocation.address() + window.layout.offset;
            payload.set(kernel.arguments[argument].offset, &address.to_ne_bytes());
            reaches.push(Reach { argument, pointer: address, within: Some(address..address + window.span()) });
        }
        let is_indirect = kernel.indirect_access || self.queues.is_some();
        touched.follows_pointers = is_indirect;
        for &(pointer, access, argument) in self.pointers.iter().filter(|(pointer, ..)| *pointer != 0) {
            let pointee = site.pointee(pointer)?;
            let within = if let Some(Pointee::Allocation(region)) = &pointee { Some(region.addresses()) } else { None };
            reaches.extend(argument.map(|argument| Reach { argument, pointer, within }));
            match pointee {
                Some(Pointee::Buffer(window)) => touched.buffers.push((window, Access::Write)),
                Some(Pointee::Allocation(region)) => touched.allocations.push((region, access)),
                // The kernel may add to it until it points somewhere.
                None => touched.follows_pointers = true,
            }
        }
        // Only a pointer into an allocation tells for sure what it leads to: where one buffer ends, the next may start.
        touched.roams = is_indirect || touched.allocations.len() < self.pointers.len();
        Ok(())
    }
}
