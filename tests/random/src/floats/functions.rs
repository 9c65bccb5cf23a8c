//! The operators and built-ins that the kernels use, each with its value.

use super::tree::Function;

macro_rules! functions {
    ($($text:literal |$x:ident| $value:expr;)*) => {
        &[$(Function { text: $text, value: |$x| Option::from($value) }),*]
    };
}

/// Either zero will do, of two that differ.
fn extreme(x: &[f64], choose: fn(f64, f64) -> f64) -> Option<f64> {
    (x[0] != x[1] || x[0].to_bits() == x[1].to_bits()).then(|| choose(x[0], x[1]))
}

/// A NaN may have either sign.
fn is_negative(x: f64) -> Option<bool> {
    (!x.is_nan()).then(|| x.is_sign_negative())
}

/// A double has over twice the bits of a float, so rounding these twice gives the same as rounding them once.
pub const ARITHMETIC: &[Function] = functions! {
    "($ + $)" |x| x[0] + x[1];
    "($ + $)" |x| x[0] + x[1];
    "($ - $)" |x| x[0] - x[1];
    "($ * $)" |x| x[0] * x[1];
    "($ * $)" |x| x[0] * x[1];
    "(-$)" |x| -x[0];
    "fabs($)" |x| x[0].abs();
    "floor($)" |x| x[0].floor();
    "ceil($)" |x| x[0].ceil();
    "trunc($)" |x| x[0].trunc();
    "rint($)" |x| x[0].round_ties_even();
    "round($)" |x| x[0].round();
    "sign($)" |x| if x[0].is_nan() { 0.0 } else { f64::from(x[0] != 0.0).copysign(x[0]) };
    "step($, $)" |x| if x[1] < x[0] { 0.0 } else { 1.0 };
    "fmin($, $)" |x| extreme(x, f64::min);
    "fmax($, $)" |x| extreme(x, f64::max);
    "fdim($, $)" |x| if x[0] <= x[1] { 0.0 } else { x[0] - x[1] };
    "fmod($, $)" |x| x[0] % x[1];
    "copysign($, $)" |x| is_negative(x[1]).map(|_| x[0].copysign(x[1]));
};

/// Exact for doubles, and for floats on request.
pub const DIVISIONS: &[Function] = functions! {
    "($ / $)" |x| x[0] / x[1];
    "sqrt($)" |x| x[0].sqrt();
};

pub const TESTS: &[Function] = functions! {
    "($ < $)" |x| f64::from(x[0] < x[1]);
    "($ <= $)" |x| f64::from(x[0] <= x[1]);
    "($ > $)" |x| f64::from(x[0] > x[1]);
    "($ >= $)" |x| f64::from(x[0] >= x[1]);
    "($ == $)" |x| f64::from(x[0] == x[1]);
    "($ != $)" |x| f64::from(x[0] != x[1]);
    "(!($ < $))" |x| 1.0 - f64::from(x[0] < x[1]);
    "(!($ >= $))" |x| 1.0 - f64::from(x[0] >= x[1]);
    "islessgreater($, $)" |x| f64::from(x[0].partial_cmp(&x[1]).is_some_and(|order| order.is_ne()));
    "isunordered($, $)" |x| f64::from(x[0].is_nan() || x[1].is_nan());
    "isnan($)" |x| f64::from(x[0].is_nan());
    "isinf($)" |x| f64::from(x[0].is_infinite());
    "isfinite($)" |x| f64::from(x[0].is_finite());
    "signbit($)" |x| is_negative(x[0]).map(f64::from);
};
