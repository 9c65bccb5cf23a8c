//! A kernel's image and sampler arguments.

use std::sync::Arc;

use pyroclast_compiler::descriptor::{ArgumentKind, Implicit, KernelDescriptor};
use pyroclast_compiler::image::{Binding, Channels, ImageAccess};

use super::{Kernel, Payload, Value};
use crate::cl::*;
use crate::hal::{Descriptor, View};
use crate::image::Sampler;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::stream::Access;
use crate::{Result, bail, ensure};

impl Kernel {
    pub fn set_image(&self, index: usize, memory: &Arc<Memory>) -> Result<()> {
        let ArgumentKind::Image(ty) = self.argument(index)?.kind else {
            bail!(CL_INVALID_ARG_VALUE, "argument {index} is not an image");
        };
        let is_ours = Arc::ptr_eq(&memory.context, &self.program.context);
        ensure!(is_ours, CL_INVALID_MEM_OBJECT, "the image belongs to another context");
        let is_alike = memory.as_image()?.geometry.shape == ty.shape;
        ensure!(is_alike, CL_INVALID_MEM_OBJECT, "argument {index} takes another type of image");
        let forbidding = match ty.access {
            ImageAccess::Read => CL_MEM_WRITE_ONLY,
            ImageAccess::Write => CL_MEM_READ_ONLY,
            ImageAccess::ReadWrite => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
        };
        ensure!(
            memory.flags & forbidding == 0,
            CL_INVALID_ARG_VALUE,
            "the image's flags forbid the access of argument {index}"
        );
        self.set(index, |_| true, Value::Image(Arc::downgrade(memory)))
    }

    pub fn set_sampler(&self, index: usize, sampler: &Sampler) -> Result<()> {
        let is_ours = Arc::ptr_eq(&sampler.context, &self.program.context);
        ensure!(is_ours, CL_INVALID_SAMPLER, "the sampler belongs to another context");
        self.set(index, |kind| kind == ArgumentKind::Sampler, Value::Sampler(sampler.mode()))
    }
}

/// Whether an argument is an image that the kernel may write.
pub fn access_of(kind: ArgumentKind) -> Access {
    if matches!(kind, ArgumentKind::Image(ty) if ty.access != ImageAccess::Read) { Access::Write } else { Access::Read }
}

/// What the images and samplers of one launch come to. All is empty for a kernel that has neither.
#[derive(Default)]
pub struct ImageArguments {
    /// By argument index, up to the last image or sampler.
    pub modes: Vec<u32>,
    pub descriptors: Vec<Descriptor>,
    images: Vec<(u32, Arc<Memory>)>,
}

impl ImageArguments {
    pub fn add_image(&mut self, index: usize, image: Arc<Memory>) {
        self.set_mode(index, 0);
        self.images.push((index as u32, image));
    }

    pub fn set_mode(&mut self, index: usize, mode: u32) {
        self.modes.resize(self.modes.len().max(index + 1), 0);
        self.modes[index] = mode;
    }

    /// Finds each image's mode and descriptors, and puts its size in the payload. The caller must hold no lock.
    pub fn resolve(&mut self, queue: &Queue, kernel: &KernelDescriptor, payload: &mut Payload) -> Result<()> {
        let bindings = || (0..).zip(kernel.bindings.iter().copied());
        for (index, memory) in std::mem::take(&mut self.images) {
            let image = memory.as_image()?;
            let ([floats, bits], mut mode) = image.views(queue, memory.flags)?;
            let is_storage = access_of(kernel.arguments[index as usize].kind) == Access::Write;
            mode.filters &= !is_storage;
            self.modes[index as usize] = mode.word();
            self.descriptors.extend(bindings().filter_map(|(binding, kind)| match kind {
                Binding::Image(of, route) if of == index && kind.applies(&self.modes) => {
                    let view = if route.channels == Channels::Converted { floats } else { bits };
                    Some(Descriptor { binding, view, is_storage })
                }
                _ => None,
            }));
            let [width, height, depth] = image.geometry.size;
            payload.set_implicit(kernel, |value| match value {
                Implicit::ImageWidthAndHeight(of) if of == index => Some(width | height << 32),
                Implicit::ImageDepthAndPitch(of) if of == index => Some(depth | image.pitch() << 32),
                _ => None,
            });
        }
        for (binding, kind) in bindings() {
            if let Binding::Sampler(wrap) = kind {
                self.descriptors.push(Descriptor {
                    binding,
                    view: queue.stream().gpu.sampler(wrap)?,
                    is_storage: false,
                });
            }
        }
        self.check_count(queue, kernel)
    }

    fn check_count(&self, queue: &Queue, kernel: &KernelDescriptor) -> Result<()> {
        let Some(support) = &queue.device.capabilities().images else { return Ok(()) };
        for (is_storage, most, verb) in [(false, support.max_sampled, "reads"), (true, support.max_storage, "writes")] {
            let counts =
                |bound: &&Descriptor| bound.is_storage == is_storage && !matches!(bound.view, View::Sampler(_));
            let count = self.descriptors.iter().filter(counts).count() as u32;
            ensure!(
                count <= most,
                CL_OUT_OF_RESOURCES,
                "{} {verb} {count} images, and the limit is {most}",
                kernel.name
            );
        }
        Ok(())
    }
}
