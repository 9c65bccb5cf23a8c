//! Results that the specification prescribes, or that programs count on being exact.

use super::{Format, evaluate, identical};
use crate::harness::*;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// An expression, with the `x`, `y` and result of each case.
type Cases = (&'static str, &'static [[f64; 3]]);

#[rustfmt::skip]
const CASES: &[Cases] = &[
    ("sin(x)", &[[-0.0, 0.0, -0.0], [INF, 0.0, NAN]]),
    ("sinpi(x)", &[[3.0, 0.0, 0.0], [-3.0, 0.0, -0.0], [1.5, 0.0, -1.0], [INF, 0.0, NAN]]),
    ("cospi(x)", &[[0.5, 0.0, 0.0], [-1.5, 0.0, 0.0], [1.0, 0.0, -1.0]]),
    ("tanpi(x)", &[[2.0, 0.0, 0.0], [1.0, 0.0, -0.0], [-1.0, 0.0, 0.0], [0.5, 0.0, INF], [1.5, 0.0, -INF]]),
    ("atan2pi(x, y)", &[[-0.0, -0.0, -1.0], [0.0, 0.0, 0.0], [INF, -INF, 0.75], [-INF, INF, -0.25], [1.0, NAN, NAN]]),
    ("exp(x)", &[[-INF, 0.0, 0.0], [INF, 0.0, INF], [NAN, 0.0, NAN], [0.0, 0.0, 1.0]]),
    ("expm1(x)", &[[-0.0, 0.0, -0.0], [-INF, 0.0, -1.0], [INF, 0.0, INF]]),
    ("log2(x)", &[[-0.0, 0.0, -INF], [-1.0, 0.0, NAN], [INF, 0.0, INF], [1.0, 0.0, 0.0], [1024.0, 0.0, 10.0]]),
    ("log10(x)", &[[10.0, 0.0, 1.0], [100.0, 0.0, 2.0], [1000.0, 0.0, 3.0], [10000.0, 0.0, 4.0]]),
    ("pow(x, y)", &[[NAN, 0.0, 1.0], [1.0, NAN, 1.0], [-1.0, INF, 1.0], [-0.0, -3.0, -INF], [-0.0, -INF, INF],
                    [-INF, 0.5, INF], [-2.0, 0.5, NAN], [-3.0, 3.0, -27.0], [10.0, 3.0, 1000.0], [2.0, -5.0, 0.03125]]),
    ("pow(x, (T)0.5f)", &[[-0.0, 0.0, 0.0], [-INF, 0.0, INF], [-1.0, 0.0, NAN]]),
    ("pow(x, (T)-1)", &[[-0.0, 0.0, -INF], [-INF, 0.0, -0.0]]),
    ("pow(x, (T)0)", &[[NAN, 0.0, 1.0]]),
    ("cbrt(x)", &[[-0.0, 0.0, -0.0], [-INF, 0.0, -INF], [NAN, 0.0, NAN], [-27.0, 0.0, -3.0]]),
    ("erf(x)", &[[-0.0, 0.0, -0.0], [-INF, 0.0, -1.0], [NAN, 0.0, NAN]]),
    ("erfc(x)", &[[INF, 0.0, 0.0], [-INF, 0.0, 2.0], [NAN, 0.0, NAN]]),
    ("powr(x, y)", &[[0.0, 0.0, NAN], [INF, 0.0, NAN], [1.0, INF, NAN], [-1.0, 2.0, NAN], [-0.0, -1.0, INF]]),
    ("pown(x, (int)y)", &[[NAN, 0.0, 1.0], [-0.0, -3.0, -INF], [-0.0, 4.0, 0.0]]),
    ("rootn(x, (int)y)", &[[2.0, 0.0, NAN], [-4.0, 2.0, NAN], [-0.0, -3.0, -INF], [-0.0, 2.0, 0.0]]),
    ("hypot(x, y)", &[[NAN, -INF, INF], [NAN, 1.0, NAN], [0.0, -0.0, 0.0]]),
    ("tgamma(x)", &[[-0.0, 0.0, -INF], [-2.0, 0.0, NAN], [INF, 0.0, INF], [6.0, 0.0, 120.0]]),
    ("lgamma(x)", &[[1.0, 0.0, 0.0], [2.0, 0.0, 0.0], [-3.0, 0.0, INF], [-INF, 0.0, INF]]),
    ("(lgamma_r(x, &n), (T)n)", &[[0.0, 0.0, 0.0], [-2.0, 0.0, 0.0], [-0.5, 0.0, -1.0], [-1.5, 0.0, 1.0]]),
    ("fract(x, &part)", &[[-0.0, 0.0, -0.0], [-INF, 0.0, -0.0], [NAN, 0.0, NAN], [-0.25, 0.0, 0.75]]),
    ("(T)(fract(x * y, &part) < 1)", &[[-0.01, 0.01, 1.0]]),
    ("(remquo(x, y, &n), (T)n)", &[[7.0, -2.0, -4.0], [5.0, 2.0, 2.0], [INF, 1.0, 0.0], [1.0, 0.0, 0.0]]),
    ("(frexp(x, &n), (T)n)", &[[INF, 0.0, 0.0], [0.0, 0.0, 0.0], [12.0, 0.0, 4.0]]),
    ("logb(x)", &[[0.0, 0.0, -INF], [-INF, 0.0, INF], [0.3, 0.0, -2.0]]),
    ("(T)(ilogb(x) == FP_ILOGBNAN)", &[[NAN, 0.0, 1.0], [1.0, 0.0, 0.0]]),
    ("nextafter(nextafter(x, y), x)", &[[1.0, INF, 1.0], [INF, 0.0, INF], [1.0, NAN, NAN]]),
    ("fmin(x, y)", &[[NAN, 1.0, 1.0], [1.0, NAN, 1.0], [-2.0, 1.0, -2.0]]),
    ("maxmag(x, y)", &[[-2.0, 1.0, -2.0], [-2.0, 2.0, 2.0], [NAN, 1.0, 1.0]]),
    ("sign(x)", &[[NAN, 0.0, 0.0], [-0.0, 0.0, -0.0], [-3.0, 0.0, -1.0]]),
    ("smoothstep((T)0, y, x)", &[[1.0, 2.0, 0.5], [3.0, 2.0, 1.0], [-1.0, 2.0, 0.0]]),
    ("length((T2)(x, y))", &[[0.0, -4.0, 4.0], [INF, 1.0, INF], [0.0, 0.0, 0.0]]),
    ("normalize((T2)(x, y)).x", &[[-0.0, 0.0, -0.0], [-INF, 5.0, -1.0], [1.0, NAN, NAN]]),
    ("cross((T3)(x, y, 0), (T3)(y, x, 0)).z", &[[3.0, 2.0, 5.0]]),
];

#[test]
fn special_values_give_the_prescribed_results() -> Result {
    let expressions: Vec<_> = CASES.iter().map(|cases| cases.0.to_owned()).collect();
    for format in Format::offered()? {
        let all_cases = CASES.iter().flat_map(|cases| cases.1);
        let operands: Vec<_> = all_cases.map(|&[x, y, _]| [format.encode(x), format.encode(y), 0]).collect();
        let mut first = 0;
        for (&(expression, cases), results) in CASES.iter().zip(evaluate(format.name(), &expressions, &operands, "")?) {
            for (&[x, y, expected], &result) in cases.iter().zip(&results[first..]) {
                let got = format.decode(result);
                assert!(identical(got, expected), "{format:?} {expression} at {x}, {y} gave {got}, not {expected}");
            }
            first += cases.len();
        }
    }
    Ok(())
}

#[test]
fn lengths_neither_overflow_nor_underflow() -> Result {
    let expressions = ["length((T3)(x, y, 0))".into(), "normalize((T2)(x, y)).x".into()];
    for format in Format::offered()? {
        for scale in [format.min_exponent(), -format.min_exponent() - 2].map(|exponent| libm::scalbn(1.0, exponent)) {
            let operands = [3.0, 4.0, 0.0].map(|side| format.encode(side * scale));
            let results = evaluate(format.name(), &expressions, &[operands], "")?;
            for (result, expected) in results.iter().zip([5.0 * scale, 0.6]) {
                let got = format.decode(result[0]);
                assert!((got - expected).abs() <= 3.0 * format.ulp(expected), "{format:?}: {got:e}, not {expected:e}");
            }
        }
    }
    Ok(())
}

#[test]
fn magnitudes_of_denormals_are_told_apart() -> Result {
    let (small, large) = (0x8000_07ff, 0x807f_ffff);
    let results = evaluate("float", &["minmag(x, y)".into(), "maxmag(x, y)".into()], &[[small, large, 0]], "")?;
    assert_eq!(results, [[small], [large]]);
    Ok(())
}

#[test]
fn the_lesser_and_greater_of_two_denormals_are_right_or_flushed() -> Result {
    let (low, high) = (0x804d_17b9, 0x801e_83ba);
    let functions = ["fmin(x, y)".into(), "fmax(x, y)".into()];
    let results = evaluate("float", &functions, &[[low, high, 0], [high, low, 0]], "")?;
    for (results, expected) in results.iter().zip([low, high]) {
        assert!(results.iter().all(|&got| got == expected || got & 0x7fff_ffff == 0), "{results:x?}");
    }
    Ok(())
}
