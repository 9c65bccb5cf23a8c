//! The three floating-point formats. An `f64` holds every value of each.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Half,
    Float,
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    pub const ALL: [Self; 4] = [Self::Nearest, Self::TowardZero, Self::Up, Self::Down];

    pub fn suffix(self) -> &'static str {
        ["_rte", "_rtz", "_rtp", "_rtn"][self as usize]
    }

    pub fn to_whole(self, value: f64) -> f64 {
        [f64::round_ties_even, f64::trunc, f64::ceil, f64::floor][self as usize](value)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["half", "float", "double"][*self as usize])
    }
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Half, Self::Float, Self::Double];

    pub fn bytes(self) -> usize {
        2 << self as usize
    }

    pub fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    pub fn bias(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    pub fn least_normal(self) -> f64 {
        self.decode(1 << self.fraction_bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (8 * self.bytes() - 1)
    }

    pub fn infinity_bits(self) -> u64 {
        (2 * self.bias() as u64 + 1) << self.fraction_bits()
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => half::f16::from_bits(bits as u16).to_f64(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    /// The bits of `value`, rounded to this format.
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        if !value.is_finite() {
            return sign | self.infinity_bits() | if value.is_nan() { self.quiet_bit() } else { 0 };
        }
        let (stored, fraction) = (value.abs().to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
        let significand = fraction | u64::from(stored > 0) << 52;
        self.encode_exact(sign != 0, significand.into(), stored.max(1) as i32 - 1075, rounding)
    }

    /// The bits of `significand * 2^exponent`, with a sign, rounded to this format.
    pub fn encode_exact(self, negative: bool, significand: u128, exponent: i32, rounding: Rounding) -> u64 {
        let sign = if negative { self.sign_bit() } else { 0 };
        let Some(top) = significand.checked_ilog2() else { return sign };
        let leading = (top as i32 + exponent).max(1 - self.bias());
        let outward = rounding == if negative { Rounding::Down } else { Rounding::Up };
        if leading > self.bias() {
            return sign | (self.infinity_bits() - u64::from(rounding != Rounding::Nearest && !outward));
        }
        let dropped = (leading - self.fraction_bits() - exponent).min(100);
        let kept = if dropped <= 0 {
            significand << -dropped
        } else {
            let (kept, rest, halfway) =
                (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1));
            kept + u128::from(if rounding == Rounding::Nearest {
                rest + (kept & 1) > halfway
            } else {
                outward && rest > 0
            })
        };
        // The leading one, and any carry out of it, add to the exponent.
        sign | ((((leading + self.bias() - 1) as u64) << self.fraction_bits()) + kept as u64)
    }
}
