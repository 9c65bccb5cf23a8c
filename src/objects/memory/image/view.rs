//! How a kernel sees an image on one device.

use std::sync::{Arc, OnceLock};

use pyroclast_compiler::image::{Handle, ImageMode};

use super::{Image, Shape};
use crate::cl::*;
use crate::engine::{Access, Lease, Storage};
use crate::hal::{ImageSupport, TexelBuffer, Texture, View, ViewKind};
use crate::objects::device::Device;
use crate::objects::site::Site;
use crate::{Result, ensure, error};

/// A buffer's rows, as a texture where the device would lay them out the same, and else as texels.
enum Overlay {
    Texture(Arc<Texture>),
    /// As floats, and as bits.
    Texels([TexelBuffer; 2]),
}

/// The overlay on each device of the context, made when a kernel first needs it.
pub(super) struct Views(Vec<OnceLock<Overlay>>);

impl Views {
    pub fn new(devices: usize) -> Self {
        Views((0..devices).map(|_| OnceLock::new()).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

fn support_of(device: &Device) -> Result<&ImageSupport> {
    let support = device.profile().images.as_ref();
    support.ok_or_else(|| error!(CL_INVALID_OPERATION, "{} does not support images", device.name()))
}

impl Image {
    /// The pixels from one row to the next.
    pub(crate) fn pitch(&self) -> u64 {
        self.layout.row_pitch / self.geometry.format.pixel_bytes()
    }

    /// The pixels from one slice to the next.
    pub(crate) fn slice_pitch(&self) -> u64 {
        self.layout.slice_pitch / self.geometry.format.pixel_bytes()
    }

    /// From the first pixel to the last.
    fn span(&self) -> u64 {
        self.layout.bounds(self.geometry.in_bytes(self.geometry.size)).end - self.layout.offset
    }

    pub(super) fn check_texel_buffer(&self, device: &Device, flags: cl_mem_flags) -> Result<()> {
        let (support, format, name) = (support_of(device)?, self.geometry.format, device.name());
        let is_served = format.serves(support.in_buffer(format.texel()), flags);
        ensure!(is_served, CL_IMAGE_FORMAT_NOT_SUPPORTED, "{name} cannot have this format in a buffer");
        let (pixels, most) = (self.span() / format.pixel_bytes(), support.max_buffer_pixels);
        ensure!(
            pixels <= most.into(),
            CL_INVALID_IMAGE_SIZE,
            "an image in a buffer spans at most {most} pixels on {name}"
        );
        Ok(())
    }

    /// For a kernel of this queue: the views of its channels as floats and as bits, and its mode. The caller must hold
    /// no lock, as this may allocate.
    pub(crate) fn views(&self, site: &Site, flags: cl_mem_flags) -> Result<([View; 2], ImageMode)> {
        let (support, format) = (support_of(site.device)?, self.geometry.format);
        self.check_on(site.device, flags)?;
        let storage = self.contents.allocate(site.device_index)?;
        let of_texture = |texture: &Texture| (texture.views, texture.srgb_view.filter(|_| format.is_srgb()));
        let (([plain, bits], srgb), abilities) = match self.overlay(site, storage, flags)? {
            Some(Overlay::Texels(texels)) => {
                ((texels.each_ref().map(|texels| texels.view), None), support.in_buffer(format.texel()))
            }
            Some(Overlay::Texture(texture)) => (of_texture(texture), support.in_rows(format.texel())),
            None => {
                let texture = storage.allocation.texture().expect("an image that is in no buffer has a texture");
                (of_texture(texture), support.in_texture(format.texel()))
            }
        };
        let mode = ImageMode {
            channel_order: (format.order - CL_R) as u8,
            channel_type: (format.channel_type - CL_SNORM_INT8) as u8,
            class: format.class(),
            in_buffer: plain.kind == ViewKind::Buffer,
            filters: abilities.filters && site.device.profile().filters_with_samplers && format.suits_hardware_filter(),
            fetches_anywhere: support.fetches_anywhere && plain.kind != ViewKind::Buffer,
            decodes_srgb: format.is_srgb() && srgb.is_none(),
        };
        Ok(([srgb.unwrap_or(plain), bits], mode))
    }

    /// For a kernel of this queue that has handles in place of bindings. Only after [`Self::views`].
    pub(crate) fn handle(&self, site: &Site, handle: Handle, mode: ImageMode) -> Result<u64> {
        let memory = &self.contents.storage(site.device_index).allocation;
        match (memory.texture(), handle) {
            (None, Handle::Address) => Ok(memory.address() + self.layout.offset),
            (None, _) => Ok(0),
            (Some(_), Handle::Filtered(_)) if !mode.filters => Ok(0),
            (Some(texture), _) => site.engine().gpu.texture_handle(texture, handle, self.geometry.format.is_srgb()),
        }
    }

    fn overlay(&self, site: &Site, storage: &Arc<Storage>, flags: cl_mem_flags) -> Result<Option<&Overlay>> {
        let Some(slot) = self.views.as_ref().map(|views| &views.0[site.device_index]) else { return Ok(None) };
        if let Some(overlay) = slot.get() {
            return Ok(Some(overlay));
        }
        self.check_texel_buffer(site.device, flags)?;
        let (stream, format, rows) = (site.stream(), self.geometry.format, &storage.allocation);
        let may_fit = self.geometry.shape == Shape::Plane
            && !format.is_srgb()
            && format.serves(support_of(site.device)?.in_rows(format.texel()), flags);
        let over = || {
            stream.engine.gpu.texture_over(
                self.geometry.texture(flags),
                rows,
                self.layout.offset,
                self.layout.row_pitch,
            )
        };
        let overlay = match may_fit.then(over).flatten().map(Arc::new) {
            Some(texture) => {
                let mut recorder = stream.record()?;
                recorder.access([(storage, Access::Write)], false);
                recorder.keep(&texture, &Lease::default());
                recorder.encoder().prepare_texture(&texture);
                recorder.finish(None, false)?;
                Overlay::Texture(texture)
            }
            None => {
                let view = |texel| stream.engine.gpu.texel_buffer(texel, rows, self.layout.offset, self.span());
                Overlay::Texels([view(format.texel())?, view(format.texel().bits())?])
            }
        };
        Ok(Some(slot.get_or_init(|| overlay)))
    }
}
