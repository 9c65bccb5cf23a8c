//! The operands that show how a device computes at one width, and what their results say.

use half::f16;
use serde::{Deserialize, Serialize};

/// A multiple of the kernels' local size.
pub const RECORDS: usize = 1024;

/// What `library/measure.cl` has for a work-item: `x`, `y` and `z` at first, and then its results from the third on.
type Record = [f64; 8];
const PRODUCT: usize = 2;
const MAD: usize = 3;
const QUOTIENT: usize = 4;
const ROOT: usize = 5;
const EXP2: usize = 6;
const LOG2: usize = 7;

/// Each holds for all samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub keeps_denormals: bool,
    pub fused_mad: bool,
    pub exact_divide: bool,
    pub exact_sqrt: bool,
    pub sqrt_of_denormals: bool,
    pub accurate_exp2: bool,
    pub accurate_log2: bool,
}

impl Findings {
    /// What holds in the default mode, which these are of, and in the one that asks for rounding. Only that one is
    /// relied on to round quotients and roots.
    pub fn beside(self, rounded: Self) -> Self {
        Findings {
            keeps_denormals: self.keeps_denormals && rounded.keeps_denormals,
            fused_mad: self.fused_mad && rounded.fused_mad,
            sqrt_of_denormals: self.sqrt_of_denormals && rounded.sqrt_of_denormals,
            accurate_exp2: self.accurate_exp2 && rounded.accurate_exp2,
            accurate_log2: self.accurate_log2 && rounded.accurate_log2,
            ..rounded
        }
    }
}

struct Sample {
    operands: [f64; 3],
    fused: f64,
}

pub struct Samples {
    format: Format,
    all: Vec<Sample>,
}

#[derive(Clone, Copy)]
struct Format {
    bits: u32,
    /// The bits of a significand, with its leading one.
    precision: i32,
    least_normal: f64,
    greatest: f64,
}

impl Format {
    fn new(bits: u32) -> Self {
        let (precision, least_normal, greatest) = match bits {
            16 => (11, f16::MIN_POSITIVE.into(), f16::MAX.into()),
            32 => (24, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (53, f64::MIN_POSITIVE, f64::MAX),
        };
        Format { bits, precision, least_normal, greatest }
    }

    fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    fn encode(self, value: f64) -> Vec<u8> {
        match self.bits {
            16 => f16::from_f64(value).to_ne_bytes().into(),
            32 => (value as f32).to_ne_bytes().into(),
            _ => value.to_ne_bytes().into(),
        }
    }

    fn decode(self, bytes: &[u8]) -> f64 {
        match *bytes {
            [a, b] => f16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).into(),
            _ => bytes.try_into().map_or(f64::NAN, f64::from_ne_bytes),
        }
    }

    fn nearest(self, value: f64) -> f64 {
        self.decode(&self.encode(value))
    }

    fn is_denormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < self.least_normal
    }

    /// The addend cancels the rounded product, and so leaves what only a fused operation keeps.
    fn sample(self, (x, y): (f64, f64)) -> Sample {
        let [x, y] = [x, y].map(|operand| self.nearest(operand));
        let z = -self.nearest(x * y);
        Sample { operands: [x, y, z], fused: self.nearest(x.mul_add(y, z)) }
    }

    /// The product lies midway between two numbers, and the addend that decides is lost even in the next wider type.
    fn twice_rounded_sample(self) -> Sample {
        let (midway, factor) = ((1_u64 << self.precision) + 1, if self.bits == 32 { 97 } else { 3 });
        let operands = [16.0 * factor as f64, (midway / factor) as f64, self.least_normal];
        Sample { operands, fused: 16.0 * (midway + 1) as f64 }
    }
}

impl Samples {
    pub fn new(bits: u32) -> Self {
        let format @ Format { least_normal, greatest, .. } = Format::new(bits);
        let epsilon = 2_f64.powi(1 - format.precision);
        let denormal = 5.0 * epsilon * least_normal;
        let extremes = [denormal, least_normal, 0.5, 3.0, greatest, 0.0, -0.0, -1.0, f64::INFINITY];
        let extremes = extremes.into_iter().flat_map(|x| extremes.map(|y| (x, y)));
        // These quotients and roots come nearest to the midpoint of two numbers.
        let hard = (1..32).map(|steps| f64::from(steps) * epsilon);
        let hard = hard.flat_map(|gap| [1.0, 1.0 + gap, 1.0 - gap / 2.0].map(|x| (x, 2.0 - gap)));
        let spread = |index: i32, step: f64| 1.0 + (f64::from(index) * step).fract();
        let ordinary = (0..).map(|index| {
            let scale = 2_f64.powi(index % 11 - 4) * if index % 3 == 0 { -1.0 } else { 1.0 };
            (scale * spread(index, std::f64::consts::SQRT_2), 16.0 * spread(index, std::f64::consts::LN_2))
        });
        let pairs = [(3.0, 5.0)].into_iter().chain(extremes).chain(hard).chain(ordinary);
        let underflow = Sample { operands: [least_normal, 0.5, 0.0], fused: least_normal / 2.0 };
        let last = [underflow, format.twice_rounded_sample()];
        let all = pairs.take(RECORDS - last.len()).map(|pair| format.sample(pair)).chain(last);
        Samples { format, all: all.collect() }
    }

    /// The records as the kernel is to find them.
    pub fn input(&self) -> Vec<u8> {
        let record = |&Sample { operands: [x, y, z], .. }: &Sample| -> Record { [x, y, z, 0.0, 0.0, 0.0, 0.0, 0.0] };
        self.all.iter().flat_map(record).flat_map(|value| self.format.encode(value)).collect()
    }

    /// `None` if the kernel has not run.
    pub fn judge(&self, output: &[u8]) -> Option<Findings> {
        let format = self.format;
        let values: Vec<f64> = output.chunks(format.bytes()).map(|bytes| format.decode(bytes)).collect();
        let records: &[Record] = values.as_chunks().0;
        if records.first()?[PRODUCT] != 15.0 {
            return None;
        }
        let results = || self.all.iter().zip(records);
        let is_same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
        let keeps_denormals = results().all(|(&Sample { operands: [x, y, _], .. }, record)| {
            let is_exact_denormal = (format.is_denormal(x) && y == 3.0) || (x == format.least_normal && y == 0.5);
            !is_exact_denormal || record[PRODUCT] == x * y
        });
        let holds = |column: usize, exact: &dyn Fn(&Sample) -> f64, is_near: &dyn Fn(f64, f64) -> bool| {
            results().all(|(sample @ Sample { operands: [x, y, z], .. }, record)| {
                let involves_denormal = [*x, *y, *z, exact(sample)].into_iter().any(|value| format.is_denormal(value));
                // Neither a special-function unit nor `mad` need take denormals where a product does.
                (involves_denormal && (!keeps_denormals || [MAD, EXP2, LOG2].contains(&column)))
                    || is_near(record[column], exact(sample))
            })
        };
        let is_rounded = |got: f64, exact: f64| is_same(got, format.nearest(exact));
        let within = |ulps: f64| {
            move |got: f64, exact: f64| {
                let ulp = (exact.abs().log2().floor() + 1.0 - f64::from(format.precision)).exp2();
                is_rounded(got, exact) || (got - exact).abs() <= ulps * ulp
            }
        };
        let mad_keeps_denormals = results().all(|(&Sample { operands: [x, y, _], fused }, record)| {
            x != format.least_normal || y != 0.5 || record[MAD] == fused
        });
        Some(Findings {
            keeps_denormals: keeps_denormals && mad_keeps_denormals,
            fused_mad: holds(MAD, &|sample| sample.fused, &|got, exact| got == exact || !exact.is_finite()),
            exact_divide: holds(QUOTIENT, &|sample| sample.operands[0] / sample.operands[1], &is_rounded),
            exact_sqrt: holds(ROOT, &|sample| sample.operands[0].sqrt(), &is_rounded),
            sqrt_of_denormals: holds(ROOT, &|sample| sample.operands[0].sqrt(), &within(3.0)),
            // Makers count their ulps from the correctly rounded result.
            accurate_exp2: holds(EXP2, &|sample| sample.operands[0].exp2(), &within(2.5)),
            accurate_log2: holds(LOG2, &|sample| sample.operands[0].log2(), &within(1.5)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The findings on a device that turns operands into these results, and rounds them.
    fn findings(bits: u32, device: impl Fn(Format, &Sample) -> [f64; 6]) -> Option<Findings> {
        let samples = Samples::new(bits);
        let record = |sample| [&[0.0; 2][..], &device(samples.format, sample)].concat();
        let output = samples.all.iter().flat_map(record).flat_map(|value| samples.format.encode(value));
        samples.judge(&output.collect::<Vec<_>>())
    }

    fn exact(_: Format, &Sample { operands: [x, y, _], fused }: &Sample) -> [f64; 6] {
        [x * y, fused, x / y, x.sqrt(), x.exp2(), x.log2()]
    }

    const BEST: Findings = Findings {
        keeps_denormals: true,
        fused_mad: true,
        exact_divide: true,
        exact_sqrt: true,
        sqrt_of_denormals: true,
        accurate_exp2: true,
        accurate_log2: true,
    };

    #[test]
    fn each_shortcoming_is_found_alone() {
        for bits in [32, 64] {
            assert_eq!(findings(bits, exact), Some(BEST));
            let with = |column: usize, result: fn(Format, [f64; 3]) -> f64| {
                findings(bits, |format, sample| {
                    let mut results = exact(format, sample);
                    results[column - PRODUCT] = result(format, sample.operands);
                    results
                })
            };
            let flushing = with(PRODUCT, |format, [x, y, _]| if format.is_denormal(x * y) { 0.0 } else { x * y });
            assert_eq!(flushing, Some(Findings { keeps_denormals: false, ..BEST }));
            let flushing_mad = findings(bits, |format, sample| {
                let mut results = exact(format, sample);
                let is_flushed =
                    sample.operands.into_iter().chain([sample.fused]).any(|value| format.is_denormal(value));
                results[MAD - PRODUCT] = if is_flushed { 0.0 } else { sample.fused };
                results
            });
            assert_eq!(flushing_mad, Some(Findings { keeps_denormals: false, ..BEST }));
            assert_eq!(with(MAD, |_, [x, y, z]| x * y + z), Some(Findings { fused_mad: false, ..BEST }));
            let by_reciprocal = with(QUOTIENT, |format, [x, y, _]| x * format.nearest(1.0 / y));
            assert_eq!(by_reciprocal, Some(Findings { exact_divide: false, ..BEST }));
            let by_inverse = with(ROOT, |format, [x, ..]| 1.0 / format.nearest(1.0 / x.sqrt()));
            assert_eq!(by_inverse, Some(Findings { exact_sqrt: false, ..BEST }));
            assert_eq!(with(LOG2, |_, [x, ..]| x.log2() + 1e-9), Some(Findings { accurate_log2: false, ..BEST }));
        }
    }

    #[test]
    fn denormals_that_only_the_rounding_mode_keeps_do_not_count() {
        let default = Findings { keeps_denormals: false, exact_divide: false, ..BEST };
        assert_eq!(default.beside(BEST), Findings { keeps_denormals: false, ..BEST });
    }

    #[test]
    fn records_that_come_back_unchanged_tell_nothing() {
        for samples in [16, 32, 64].map(Samples::new) {
            assert_eq!(samples.judge(&samples.input()), None);
        }
    }
}
