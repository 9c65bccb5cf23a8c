//! Image formats: which are valid, which are offered, and what a fill colour becomes in each.

use pyroclast_compiler::image::{Class, Shape};

use crate::cl::*;
use crate::hal::{Abilities, Texel};
use crate::objects::device::Device;
use crate::objects::memory::READ_BY_KERNELS_ONLY;
use crate::{Result, bail, ensure};

/// A format that the driver has a texel for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: cl_channel_order,
    pub channel_type: cl_channel_type,
}

/// Each channel order, with the lane of a colour that each stored channel holds.
const ORDERS: [(cl_channel_order, &[usize]); 12] = [
    (CL_RGBA, &[0, 1, 2, 3]),
    (CL_BGRA, &[2, 1, 0, 3]),
    (CL_ARGB, &[3, 0, 1, 2]),
    (CL_ABGR, &[3, 2, 1, 0]),
    (CL_sRGBA, &[0, 1, 2, 3]),
    (CL_sBGRA, &[2, 1, 0, 3]),
    (CL_RG, &[0, 1]),
    (CL_R, &[0]),
    (CL_A, &[3]),
    (CL_INTENSITY, &[0]),
    (CL_LUMINANCE, &[0]),
    (CL_DEPTH, &[0]),
];

/// Whether the specification allows the pair.
#[expect(non_upper_case_globals, reason = "OpenCL names the sRGB orders so")]
fn is_valid(order: cl_channel_order, channel_type: cl_channel_type) -> bool {
    let is_any_of = |types: &[cl_channel_type]| types.contains(&channel_type);
    let is_plain = is_any_of(&Texel::CHANNEL_TYPES);
    match order {
        CL_R | CL_A | CL_RG | CL_RA | CL_Rx | CL_RGx => is_plain,
        CL_RGBA => is_plain || channel_type == CL_UNORM_INT_101010_2,
        CL_RGB | CL_RGBx => is_plain || is_any_of(&[CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010]),
        CL_BGRA | CL_ARGB | CL_ABGR => is_any_of(&[CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8]),
        CL_INTENSITY | CL_LUMINANCE => is_plain && class_of(channel_type) == Class::Float,
        CL_DEPTH => is_any_of(&[CL_UNORM_INT16, CL_FLOAT]),
        CL_sRGB | CL_sRGBx | CL_sRGBA | CL_sBGRA => channel_type == CL_UNORM_INT8,
        _ => false,
    }
}

fn class_of(channel_type: cl_channel_type) -> Class {
    match channel_type {
        CL_SIGNED_INT8..=CL_SIGNED_INT32 => Class::Signed,
        CL_UNSIGNED_INT8..=CL_UNSIGNED_INT32 => Class::Unsigned,
        _ => Class::Float,
    }
}

impl Format {
    pub fn new(order: cl_channel_order, channel_type: cl_channel_type) -> Result<Self> {
        let (format, pair) = (Format { order, channel_type }, format!("order {order:#x} and type {channel_type:#x}"));
        ensure!(is_valid(order, channel_type), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "no format has the channel {pair}");
        if !Self::all().any(|known| known == format) {
            bail!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the format of channel {pair} is not supported");
        }
        Ok(format)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let formats = |(order, _)| Texel::CHANNEL_TYPES.map(|channel_type| Format { order, channel_type });
        ORDERS.into_iter().flat_map(formats).filter(|format| is_valid(format.order, format.channel_type))
    }

    fn lanes(self) -> &'static [usize] {
        ORDERS.iter().find(|(order, _)| *order == self.order).expect("formats have the listed orders").1
    }

    pub(crate) fn texel(self) -> Texel {
        Texel { channels: self.lanes().len() as u8, channel_type: self.channel_type }
    }

    pub fn pixel_bytes(self) -> u64 {
        self.texel().bytes()
    }

    pub(super) fn class(self) -> Class {
        class_of(self.channel_type)
    }

    /// A texture unit's weights are too coarse for the dark end of sRGB, and it may blend -128 as less than -1.
    pub(super) fn suits_hardware_filter(self) -> bool {
        !self.is_srgb() && self.channel_type != CL_SNORM_INT8
    }

    pub(super) fn is_srgb(self) -> bool {
        [CL_sRGBA, CL_sBGRA].contains(&self.order)
    }

    /// Whether an image of this format may show the pixels of one of `other`.
    pub(super) fn can_view(self, other: Format) -> bool {
        let pairs = [[CL_RGBA, CL_sRGBA], [CL_BGRA, CL_sBGRA], [CL_R, CL_DEPTH]];
        let is_pair = pairs.iter().any(|pair| pair.contains(&self.order) && pair.contains(&other.order));
        self.channel_type == other.channel_type && (is_pair || self.order == other.order)
    }

    /// Whether the device has images of this format and shape, for kernels to use as the flags say.
    pub fn is_offered(self, device: &Device, shape: Shape, flags: cl_mem_flags) -> bool {
        let Some(support) = &device.profile().images else { return false };
        let suits_shape = match self.order {
            CL_DEPTH => matches!(shape, Shape::Plane | Shape::PlaneArray),
            _ => !(self.is_srgb() && shape == Shape::Buffer),
        };
        let abilities =
            if shape == Shape::Buffer { support.in_buffer(self.texel()) } else { support.in_texture(self.texel()) };
        suits_shape
            && self.serves(abilities, flags)
            && (support.read_write || flags & CL_MEM_KERNEL_READ_AND_WRITE == 0)
    }

    pub(super) fn serves(self, abilities: Abilities, flags: cl_mem_flags) -> bool {
        abilities.reads && (flags & READ_BY_KERNELS_ONLY != 0 || (abilities.writes && !self.is_srgb()))
    }

    /// The size of the colour that [`Self::pack`] takes.
    pub fn colour_bytes(self) -> usize {
        if self.order == CL_DEPTH { 4 } else { 16 }
    }

    /// The pixel for a colour, whose lanes are floats or integers as the format's class says.
    pub fn pack(self, colour: &[u8]) -> Vec<u8> {
        let channel_bytes = self.pixel_bytes() as usize / self.lanes().len();
        let channel = |&lane: &usize| {
            let bits = u32::from_ne_bytes(colour.as_chunks().0[lane]);
            let bits = if self.is_srgb() && lane < 3 { to_srgb(f32::from_bits(bits)).to_bits() } else { bits };
            self.pack_channel(bits, channel_bytes as u32 * 8).to_le_bytes().into_iter().take(channel_bytes)
        };
        self.lanes().iter().flat_map(channel).collect()
    }

    fn pack_channel(self, bits: u32, width: u32) -> u32 {
        let (real, unsigned_max) = (f32::from_bits(bits), u32::MAX >> (32 - width));
        let signed_max = (unsigned_max >> 1) as i32;
        match (self.channel_type, self.class()) {
            (CL_UNORM_INT8 | CL_UNORM_INT16, _) => {
                (real.clamp(0.0, 1.0) * unsigned_max as f32).round_ties_even() as u32
            }
            (CL_SNORM_INT8 | CL_SNORM_INT16, _) => {
                (real.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32
            }
            (CL_HALF_FLOAT, _) => half::f16::from_f32(real).to_bits().into(),
            (_, Class::Float) => bits,
            (_, Class::Signed) => (bits as i32).clamp(!signed_max, signed_max) as u32,
            (_, Class::Unsigned) => bits.min(unsigned_max),
        }
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
