//! The operations on images. The first operand of each is the index of an image argument, as an `I32`.

use serde::{Deserialize, Serialize};

use super::Type;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

/// How a kernel reaches an image on a device that has no bindings: a word of the payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Handle {
    /// Gives single pixels, as floats where the format's class is that.
    Texture,
    Filtered(Wrap),
    /// Loads and stores a pixel's bytes.
    Surface,
    /// Of the first pixel of an image in a buffer.
    Address,
}

/// Three coordinates follow the image, whatever its shape. A texel is the bits of four 32-bit channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    Fetch(Route),
    /// The coordinates are `F32`s.
    Filter(Wrap),
    /// The texel follows the coordinates.
    Write(Route),
}

impl ImageOp {
    pub fn route(self) -> Route {
        match self {
            Self::Fetch(route) | Self::Write(route) => route,
            Self::Filter(_) => Route { channels: Channels::Converted, in_buffer: false },
        }
    }

    pub fn has_types(self, operands: &[Type], result: Type, count: usize) -> bool {
        use Type::{F32, I32};
        match self {
            Self::Fetch(_) => operands == [I32; 4] && (result, count) == (I32, 4),
            Self::Filter(_) => operands == [I32, F32, F32, F32] && (result, count) == (I32, 4),
            Self::Write(_) => operands == [I32; 8] && count == 0,
        }
    }
}

/// An `I32` that describes an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageFact {
    Mode,
    /// The number of pixels or layers along this coordinate.
    Size(u8),
    /// The pixels from one row of a buffer to the next.
    Pitch,
    /// The same, from one slice to the next.
    SlicePitch,
}
