//! The part of the kernel descriptor that concerns images and samplers.
//!
//! A kernel is compiled for any image and sampler. Each such argument has a *mode*, a word that is a specialisation
//! constant, and a binding for each way in which the kernel may reach it. Specialising keeps the ways that apply.

use serde::{Deserialize, Serialize};

use crate::ir::{Builder, IntOp, IntTest, Value};
pub use crate::ir::{Channels, Handle, Route, Wrap};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

/// Whether the image of this mode gives floats.
pub(crate) fn has_float_class(builder: &mut Builder, mode: Value) -> Value {
    let class = builder.int_with(IntOp::And, mode, 0b11 << CLASS_SHIFT);
    builder.test_with(IntTest::Equal, class, (Class::Float as u64) << CLASS_SHIFT)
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
    /// Whether a fetch beyond the image does no harm.
    pub fetches_anywhere: bool,
}

impl ImageMode {
    pub fn word(self) -> u32 {
        let flags =
            u32::from(self.filters) << 19 | u32::from(self.decodes_srgb) << 20 | u32::from(self.fetches_anywhere) << 21;
        let storage = (self.class as u32) << CLASS_SHIFT | if self.in_buffer { IN_BUFFER } else { 0 };
        u32::from(self.channel_order) | u32::from(self.channel_type) << 8 | storage | flags
    }
}

/// The mode of a sampler: its value in OpenCL C. `addressing` is as SPIR-V numbers it.
pub fn sampler_mode(normalised: bool, addressing: u32, linear: bool) -> u32 {
    u32::from(normalised) | addressing << 1 | if linear { 0x20 } else { 0x10 }
}
