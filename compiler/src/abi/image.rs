//! The part of the kernel descriptor that concerns images and samplers.
//!
//! A kernel is compiled for any image and sampler. Each such argument has a *mode*, a word that is a specialisation
//! constant, and a binding for each way in which the kernel may reach it. [`specialise`] keeps the ways that apply.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use spirv::{Decoration, Op};

/// The specialisation constant of an argument's mode has this id, plus the argument's index.
pub(crate) const FIRST_MODE_SPEC_ID: u32 = 16;

/// The library numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    Buffer,
    Line,
    LineArray,
    Plane,
    PlaneArray,
    Volume,
}

impl Shape {
    /// How many coordinates name a pixel, an array's layer included.
    pub fn coordinates(self) -> usize {
        match self {
            Self::Buffer | Self::Line => 1,
            Self::LineArray | Self::Plane => 2,
            Self::PlaneArray | Self::Volume => 3,
        }
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    Read,
    Write,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageType {
    pub shape: Shape,
    pub is_depth: bool,
    pub access: ImageAccess,
}

/// What a format's channels are to a kernel. The library numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Float,
    Signed,
    Unsigned,
}

/// The form in which a kernel gets an image's channels, and gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Channels {
    /// As floats, where the format's class is that.
    Converted,
    /// As they are stored, in any format.
    Bits,
    /// As `Bits`, for a built-in that wants floats and finds integers.
    BitsOfIntegers,
}

/// One way to reach an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    pub channels: Channels,
    /// As a texel buffer, in which the kernel works out each pixel's place.
    pub in_buffer: bool,
}

/// What a linear filter finds beyond the image. The border is transparent black.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wrap {
    Edge,
    Border,
    Repeat,
    Mirror,
    /// Unlike the others, this and the next take unnormalised coordinates.
    EdgeInPixels,
    BorderInPixels,
}

impl Wrap {
    pub fn is_in_pixels(self) -> bool {
        matches!(self, Self::EdgeInPixels | Self::BorderInPixels)
    }
}

/// A binding of descriptor set 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    /// The image argument of this index: sampled if its access is [`ImageAccess::Read`], else storage.
    Image(u32, Route),
    /// A linear filter. All else about a sampler, inline or not, is in the code.
    Sampler(Wrap),
}

impl Binding {
    /// Whether it is left when the kernel's arguments have these modes.
    pub fn applies(self, modes: &[u32]) -> bool {
        match self {
            Self::Image(argument, route) => modes.get(argument as usize).is_some_and(|&mode| route.applies(mode)),
            Self::Sampler(_) => true,
        }
    }
}

const CLASS_SHIFT: u32 = 16;
const IN_BUFFER: u32 = 1 << 18;

impl Route {
    fn applies(self, mode: u32) -> bool {
        let is_float = mode >> CLASS_SHIFT & 0b11 == Class::Float as u32;
        self.in_buffer == (mode & IN_BUFFER != 0)
            && (self.channels == Channels::Bits || is_float == (self.channels == Channels::Converted))
    }
}

/// What a kernel's code depends on in an image.
#[derive(Clone, Copy, Debug)]
pub struct ImageMode {
    /// As SPIR-V numbers them: OpenCL's value, less its first.
    pub channel_order: u8,
    pub channel_type: u8,
    pub class: Class,
    pub in_buffer: bool,
    /// Whether the texture unit is to do linear filtering.
    pub filters: bool,
    /// Whether the kernel has to convert what it fetches from sRGB.
    pub decodes_srgb: bool,
}

impl ImageMode {
    pub fn word(self) -> u32 {
        let flags = u32::from(self.filters) << 19 | u32::from(self.decodes_srgb) << 20;
        let storage = (self.class as u32) << CLASS_SHIFT | if self.in_buffer { IN_BUFFER } else { 0 };
        u32::from(self.channel_order) | u32::from(self.channel_type) << 8 | storage | flags
    }
}

/// The mode of a sampler: its value in OpenCL C. `addressing` is as SPIR-V numbers it.
pub fn sampler_mode(normalised: bool, addressing: u32, linear: bool) -> u32 {
    u32::from(normalised) | addressing << 1 | if linear { 0x20 } else { 0x10 }
}

/// The module for arguments of these modes, without the bindings that do not apply. Vulkan would want a descriptor
/// for those even though no execution reaches them, and count it against the device's limits.
pub fn specialise(module: &[u32], bindings: &[Binding], modes: &[u32]) -> Vec<u32> {
    let (header, body) = module.split_at(module.len().min(5));
    let (mut values, mut removed) = (FxHashMap::default(), FxHashSet::default());
    for (op, words) in instructions(body) {
        match (op, words) {
            (Some(Op::Decorate), &[_, id, decoration, spec_id]) if decoration == Decoration::SpecId as u32 => {
                let mode = spec_id.checked_sub(FIRST_MODE_SPEC_ID).and_then(|index| modes.get(index as usize));
                values.extend(mode.map(|&mode| (id, mode)));
            }
            (Some(Op::Decorate), &[_, id, decoration, number]) if decoration == Decoration::Binding as u32 => {
                removed.extend(bindings.get(number as usize).filter(|binding| !binding.applies(modes)).map(|_| id));
            }
            _ => {}
        }
    }
    let mut kept = header.to_vec();
    let mut push = |op: Op, operands: &[u32]| {
        kept.push((operands.len() as u32 + 1) << 16 | op as u32);
        kept.extend(operands);
    };
    for (op, words) in instructions(body) {
        let Some(op) = op else { continue };
        match (op, &words[1..]) {
            (Op::SpecConstant, &[ty, id, default]) => push(op, &[ty, id, *values.get(&id).unwrap_or(&default)]),
            // The model, the function and the two words of its name come before the interface.
            (Op::EntryPoint, operands @ [_, _, _, _, interface @ ..]) => {
                let interface = interface.iter().filter(|id| !removed.contains(id));
                push(op, &operands[..4].iter().chain(interface).copied().collect::<Vec<_>>());
            }
            (Op::Decorate | Op::ImageWrite, [id, ..]) | (Op::Variable, [_, id, ..]) if removed.contains(id) => {}
            (Op::Load | Op::SampledImage, &[_, id, from, ..]) if removed.contains(&from) => _ = removed.insert(id),
            (Op::ImageFetch | Op::ImageRead | Op::ImageSampleExplicitLod, &[ty, id, image, ..])
                if removed.contains(&image) =>
            {
                push(Op::Undef, &[ty, id]);
            }
            (_, operands) => push(op, operands),
        }
    }
    kept
}

fn instructions(mut words: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    std::iter::from_fn(move || {
        let head = *words.first()?;
        Some((Op::from_u32(head & 0xffff), words.split_off(..(head as usize >> 16).max(1))?))
    })
}
