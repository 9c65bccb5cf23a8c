//! The operations on images. The first operand of each is the index of an image argument, as an `I32`.

use super::Type;
use crate::abi::image::{Channels, Route, Wrap};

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
}
