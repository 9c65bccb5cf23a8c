//! The integer functions, against 128-bit arithmetic.

use super::{evaluate, random_words};
use crate::harness::*;

#[derive(Clone, Copy)]
pub struct Integer {
    pub name: &'static str,
    width: u32,
}

impl Integer {
    pub fn all() -> impl Iterator<Item = Self> {
        let names = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
        names.into_iter().enumerate().map(|(index, name)| Self { name, width: 8 << (index / 2) })
    }

    fn min(self) -> i128 {
        if self.name.starts_with('u') { 0 } else { -1 << (self.width - 1) }
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(self.min(), self.min() + (1 << self.width) - 1)
    }

    pub fn encode(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.width)
    }

    pub fn decode(self, bits: u64) -> i128 {
        i128::from(self.encode(i128::from(bits) - self.min())) + self.min()
    }

    /// Every triple of the values at the ends of the range, then random ones of every length.
    pub fn samples(self) -> Vec<[u64; 3]> {
        let top = 1 << (self.width - 1);
        let ends = [0, 1, -1, top, top - 1, top + 1].map(|value| self.encode(value));
        let mut random = random_words();
        let mut sample = || self.encode((random() as i64 >> (random() % 96).saturating_sub(32)).into());
        let corners = ends.into_iter().flat_map(|x| ends.into_iter().flat_map(move |y| ends.map(|z| [x, y, z])));
        corners.chain((0..808).map(|_| [sample(), sample(), sample()])).collect()
    }
}

type Function = (&'static str, fn(Integer, [i128; 3]) -> i128);

const FUNCTIONS: &[Function] = &[
    ("abs(x)", |_, [x, ..]| x.abs()),
    ("abs_diff(x, y)", |_, [x, y, _]| (x - y).abs()),
    ("add_sat(x, y)", |t, [x, y, _]| t.saturate(x + y)),
    ("sub_sat(x, y)", |t, [x, y, _]| t.saturate(x - y)),
    ("hadd(x, y)", |_, [x, y, _]| (x + y) >> 1),
    ("rhadd(x, y)", |_, [x, y, _]| (x + y + 1) >> 1),
    ("clamp(x, min(y, z), max(y, z))", |_, [x, y, z]| x.clamp(y.min(z), y.max(z))),
    ("mad_hi(x, y, z)", |t, [x, y, z]| (x.wrapping_mul(y) >> t.width) + z),
    ("mad_sat(x, y, z)", |t, [x, y, z]| t.saturate(x.saturating_mul(y).saturating_add(z))),
    ("popcount(x)", |t, [x, ..]| t.encode(x).count_ones().into()),
    ("clz(x)", |t, [x, ..]| (t.encode(x).leading_zeros() + t.width - 64).into()),
    ("ctz(x)", |t, [x, ..]| x.trailing_zeros().min(t.width).into()),
    ("rotate(x, y)", |t, [x, y, _]| {
        let shifted = i128::from(t.encode(x)) << y.rem_euclid(t.width.into());
        shifted | shifted >> t.width
    }),
];

#[test]
fn integer_functions_are_exact_at_every_width() -> Result {
    let expressions: Vec<_> = FUNCTIONS.iter().map(|function| function.0.to_owned()).collect();
    for integer in Integer::all() {
        let samples = integer.samples();
        let results = evaluate(integer.name, &expressions, &samples, "-cl-std=CL3.0")?;
        for ((expression, reference), results) in FUNCTIONS.iter().zip(results) {
            for (operands, result) in samples.iter().zip(results) {
                let operands = operands.map(|bits| integer.decode(bits));
                let expected = integer.encode(reference(integer, operands));
                assert_eq!(result, expected, "{} {expression} at {operands:?}", integer.name);
            }
        }
    }
    Ok(())
}
