//! A kernel's image and sampler arguments.

use std::sync::Arc;

use pyroclast_compiler::descriptor::{ArgumentKind, Implicit, KernelDescriptor};
use pyroclast_compiler::image::{Binding, Channels, ImageAccess};

use crate::cl::*;
use crate::engine::Access;
use crate::engine::kernels::{BoundImages, Payload};
use crate::hal::{Descriptor, ViewKind};
use crate::objects::memory::Memory;
use crate::objects::site::Site;
use crate::{Result, ensure};

/// Whether an argument is an image that the kernel may write.
pub fn access_of(kind: ArgumentKind) -> Access {
    if matches!(kind, ArgumentKind::Image(ty) if ty.access != ImageAccess::Read) { Access::Write } else { Access::Read }
}

/// The images and samplers of one launch.
#[derive(Clone, Default)]
pub struct ImageArguments {
    /// By argument index, up to the last image or sampler.
    modes: Vec<u32>,
    descriptors: Vec<Descriptor>,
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

    /// Finds each image's mode and descriptors, and puts its size and handles in the payload. The caller must hold no lock.
    pub fn resolve(mut self, site: &Site, kernel: &KernelDescriptor, payload: &mut Payload) -> Result<BoundImages> {
        let bindings = || (0..).zip(kernel.bindings.iter().copied());
        for (index, memory) in std::mem::take(&mut self.images) {
            let image = memory.as_image()?;
            let ([floats, bits], mut mode) = image.views(site, memory.flags)?;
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
            for argument in &kernel.implicit_arguments {
                if let Implicit::ImageHandle(of, handle) = argument.value
                    && of == index
                {
                    payload.set(argument.offset, &image.handle(site, handle, mode)?.to_ne_bytes());
                }
            }
            let [width, height, depth] = image.geometry.size;
            payload.set_implicit(kernel, |value| match value {
                Implicit::ImageWidthAndHeight(of) if of == index => Some(width | height << 32),
                Implicit::ImageDepthAndPitch(of) if of == index => Some(depth | image.pitch() << 32),
                Implicit::ImageSlicePitch(of) if of == index => Some(image.slice_pitch()),
                _ => None,
            });
        }
        for (binding, kind) in bindings() {
            if let Binding::Sampler(wrap) = kind {
                self.descriptors.push(Descriptor {
                    binding,
                    view: site.engine().gpu.sampler(wrap)?,
                    is_storage: false,
                });
            }
        }
        self.check_count(site, kernel)?;
        Ok(BoundImages { modes: self.modes, descriptors: self.descriptors })
    }

    fn check_count(&self, site: &Site, kernel: &KernelDescriptor) -> Result<()> {
        let Some(support) = &site.device.profile().images else { return Ok(()) };
        for (is_storage, most, verb) in [(false, support.max_sampled, "reads"), (true, support.max_storage, "writes")] {
            let counts = |bound: &&Descriptor| bound.is_storage == is_storage && bound.view.kind != ViewKind::Sampler;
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
