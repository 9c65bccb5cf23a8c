//! Quotients and roots where they are hardest, on the device as it is and with the inexact division of most GPUs.

use super::{Format, evaluate, identical};
use crate::harness::*;

/// The ends of the range and of a float's, and the numbers whose quotients and roots lie next to a midpoint.
fn hard_operands(format: Format) -> Result<Vec<[u64; 3]>> {
    let (least, epsilon, flushed) = (format.min_exponent(), format.ulp(1.0), format.flushed()?);
    let significands = [1.0, 1.0 + epsilon, 1.5, 1.7, 2.0 - 3.0 * epsilon, 2.0 - epsilon];
    let exponents = [least - format.fraction_bits() + 2, least - 3, least, -127, -1, 0, 127, -least, 1 - least];
    let mut values: Vec<f64> =
        exponents.iter().flat_map(|&power| significands.map(|x| libm::scalbn(x, power))).collect();
    values.extend([0.0, -0.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    let values: Vec<u64> =
        values.into_iter().filter(|&value| !flushed(value)).map(|value| format.encode(value)).collect();
    Ok(values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y, 0])).collect())
}

/// `float_limits` are the ulps allowed to a float's quotient and root.
fn assert_hard_cases(options: &str, float_limits: [f64; 2]) -> Result {
    for format in Format::offered()?.into_iter().filter(|&format| format != Format::Half) {
        let (operands, flushed) = (hard_operands(format)?, format.flushed()?);
        let results = evaluate(format.name(), &["x / y".into(), "sqrt(x)".into()], &operands, options)?;
        let limits = if format == Format::Float { float_limits } else { [0.0; 2] };
        for (index, operands) in operands.iter().enumerate() {
            let [x, y, _] = operands.map(|bits| format.decode(bits));
            for ((expected, limit), results) in [x / y, x.sqrt()].into_iter().zip(limits).zip(&results) {
                // Past the greatest number, the next would stand where infinity does.
                let beyond = libm::scalbn(1.0, 2 - format.min_exponent());
                let got = format.decode(results[index]);
                let error = (got.clamp(-beyond, beyond) - expected.clamp(-beyond, beyond)).abs();
                let near =
                    limit > 0.0 && expected != 0.0 && error <= limit * format.ulp(expected.clamp(-beyond, beyond));
                assert!(
                    near || identical(got, format.nearest(expected))
                        || (got == 0.0 && flushed(expected * (1.0 - f64::EPSILON))),
                    "{format:?} at {x:e}, {y:e} gave {got:e}, not {expected:e}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn hard_quotients_and_roots_are_within_their_limits() {
    for profile in ["", "amd"] {
        Child::new().env("PYROCLAST_PROFILE", profile).run(|_| {
            assert_hard_cases("", [2.5, 3.0])?;
            assert_hard_cases("-cl-fp32-correctly-rounded-divide-sqrt", [0.0; 2])
        });
    }
}
