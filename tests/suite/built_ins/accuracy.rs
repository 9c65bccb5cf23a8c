//! The specification's limits on error.

use std::f64::consts::PI;

use super::{Format, evaluate, identical};
use crate::harness::*;

/// An expression, its limit in ulps for halves and for the wider types, and its value.
type Function = (&'static str, f64, f64, fn(f64, f64) -> f64);

const EXPONENTIAL: &[Function] = &[
    ("exp(x)", 2.0, 3.0, |x, _| x.exp()),
    ("exp2(x)", 2.0, 3.0, |x, _| x.exp2()),
    ("exp10(x)", 2.0, 3.0, |x, _| 10_f64.powf(x)),
    ("expm1(x)", 2.0, 3.0, |x, _| x.exp_m1()),
    ("log(x)", 2.0, 3.0, |x, _| x.ln()),
    ("log2(x)", 2.0, 3.0, |x, _| x.log2()),
    ("log10(x)", 2.0, 3.0, |x, _| x.log10()),
    ("log1p(x)", 2.0, 2.0, |x, _| x.ln_1p()),
    ("sinh(x)", 2.0, 4.0, |x, _| x.sinh()),
    ("cosh(x)", 2.0, 4.0, |x, _| x.cosh()),
    ("tanh(x)", 2.0, 5.0, |x, _| x.tanh()),
    ("asinh(x)", 2.0, 4.0, |x, _| libm::asinh(x)),
    ("acosh(x)", 2.0, 4.0, |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("atanh(x)", 2.0, 5.0, |x, _| libm::atanh(x)),
    ("pow(x, y)", 4.0, 16.0, f64::powf),
    ("pow(x, (T)7)", 4.0, 16.0, |x, _| x.powf(7.0)),
    ("pow(x, (T)-2)", 4.0, 16.0, |x, _| x.powf(-2.0)),
    ("pow(x, (T)-0.5f)", 4.0, 16.0, |x, _| x.powf(-0.5)),
    ("pown(x, 8)", 4.0, 16.0, |x, _| x.powf(8.0)),
    ("pown(x, -7)", 4.0, 16.0, |x, _| x.powf(-7.0)),
    ("rootn(x, 3)", 4.0, 16.0, |x, _| x.cbrt()),
    ("cbrt(x)", 2.0, 2.0, |x, _| libm::cbrt(x)),
    ("rsqrt(x)", 1.0, 2.0, |x, _| 1.0 / x.sqrt()),
    ("hypot(x, y)", 2.0, 4.0, f64::hypot),
    ("erf(x)", 4.0, 16.0, |x, _| libm::erf(x)),
    ("erfc(x)", 4.0, 16.0, |x, _| libm::erfc(x)),
    ("tgamma(x)", 4.0, 16.0, |x, _| libm::tgamma(x)),
];

const TRIGONOMETRIC: &[Function] = &[
    ("sin(x)", 2.0, 4.0, |x, _| x.sin()),
    ("cos(x)", 2.0, 4.0, |x, _| x.cos()),
    ("sincos(x, &part)", 2.0, 4.0, |x, _| x.sin()),
    ("(sincos(x, &part), part)", 2.0, 4.0, |x, _| x.cos()),
    ("tan(x)", 2.5, 5.0, |x, _| x.tan()),
    ("cospi(x)", 2.0, 4.0, |x, _| (PI * (0.5 - libm::remainder(x, 2.0).abs())).sin()),
    ("asin(x)", 2.0, 4.0, |x, _| x.asin()),
    ("acos(x)", 2.0, 4.0, |x, _| x.acos()),
    ("atan(x)", 2.0, 5.0, |x, _| x.atan()),
    ("atan2(x, y)", 2.0, 6.0, f64::atan2),
    ("asinpi(x)", 2.0, 5.0, |x, _| x.asin() / PI),
    ("acospi(x)", 2.0, 5.0, |x, _| x.acos() / PI),
    ("atan2pi(x, y)", 2.0, 6.0, |x, y| x.atan2(y) / PI),
];

const CORRECTLY_ROUNDED: &[Function] = &[
    ("x / y", 0.0, 0.0, |x, y| x / y),
    ("x / (T)3", 0.0, 0.0, |x, _| x / 3.0),
    ("sqrt(x)", 1.5, 0.0, |x, _| x.sqrt()),
    ("floor(x)", 0.0, 0.0, |x, _| x.floor()),
    ("ceil(x)", 0.0, 0.0, |x, _| x.ceil()),
    ("trunc(x)", 0.0, 0.0, |x, _| x.trunc()),
    ("rint(x)", 0.0, 0.0, |x, _| x.round_ties_even()),
    ("round(x)", 0.0, 0.0, |x, _| x.round()),
    ("modf(x, &part)", 0.0, 0.0, |x, _| libm::modf(x).0),
    ("frexp(x, &n)", 0.0, 0.0, |x, _| libm::frexp(x).0),
    ("ldexp(x, -20)", 0.0, 0.0, |x, _| libm::ldexp(x, -20)),
    ("ldexp(x, -140)", 0.0, 0.0, |x, _| libm::ldexp(x, -140)),
    ("ldexp(x, -1040)", 0.0, 0.0, |x, _| libm::ldexp(x, -1040)),
    ("fmod(x, y)", 0.0, 0.0, |x, y| x % y),
    ("remainder(x, y)", 0.0, 0.0, libm::remainder),
    ("fdim(x, y)", 0.0, 0.0, libm::fdim),
];

fn assert_accurate(functions: &[Function], options: &str) -> Result {
    let expressions: Vec<_> = functions.iter().map(|function| function.0.to_owned()).collect();
    for format in Format::offered()? {
        let (samples, flushed) = (format.samples()?, format.flushed()?);
        let results = evaluate(format.name(), &expressions, &samples, options)?;
        for (&(expression, half_limit, wide_limit, reference), results) in functions.iter().zip(results) {
            let limit = if format == Format::Half { half_limit } else { wide_limit };
            for (operands, result) in samples.iter().zip(results) {
                let [x, y, _] = operands.map(|bits| format.decode(bits));
                let (got, expected) = (format.decode(result), reference(x, y));
                let near = limit > 0.0 && expected != 0.0 && (got - expected).abs() <= limit * format.ulp(expected);
                assert!(
                    near || identical(got, format.nearest(expected)) || (got == 0.0 && flushed(expected)),
                    "{format:?} {expression} at {x:e}, {y:e} gave {got:e}, not {expected:e}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn exponentials_logarithms_and_powers_are_within_their_limits() -> Result {
    assert_accurate(EXPONENTIAL, "")
}

#[test]
fn trigonometric_functions_are_within_their_limits() -> Result {
    assert_accurate(TRIGONOMETRIC, "")
}

#[test]
fn exact_functions_are_correctly_rounded() -> Result {
    assert_accurate(CORRECTLY_ROUNDED, "-cl-fp32-correctly-rounded-divide-sqrt")
}

#[test]
fn fma_rounds_once() -> Result {
    for format in Format::offered()? {
        let (mut samples, flushed) = (format.samples()?, format.flushed()?);
        // An addend that cancels the rounded product leaves only the bits that a separate multiplication loses.
        for [x, y, z] in samples.iter_mut().step_by(2) {
            let product = format.decode(*x) * format.decode(*y);
            *z = format.encode(if flushed(product) { 0.0 } else { -product });
        }
        let results = evaluate(format.name(), &["fma(x, y, z)".into()], &samples, "")?.remove(0);
        for (operands, result) in samples.iter().zip(results) {
            let [x, y, z] = operands.map(|bits| format.decode(bits));
            let expected = match format {
                Format::Float => (x as f32).mul_add(y as f32, z as f32).into(),
                _ => format.nearest(x.mul_add(y, z)),
            };
            let got = format.decode(result);
            assert!(
                identical(got, expected) || (got == 0.0 && flushed(expected)),
                "{format:?} fma({x:e}, {y:e}, {z:e}) gave {got:e}, not {expected:e}"
            );
        }
    }
    Ok(())
}
