//! Numbers as C prints them. Rust's formatting gives the exactly rounded decimal digits.

use super::conversion::Conversion;
use crate::abi::descriptor::PrintfArgument;

const FRACTION_BITS: usize = f64::MANTISSA_DIGITS as usize - 1;

/// No double has more significant decimal digits than this.
const MAX_SIGNIFICANT_DIGITS: usize = 767;

pub fn integer(text: &mut Vec<u8>, conversion: &Conversion, argument: PrintfArgument, bits: u64) {
    let passed_bits = u32::from(argument.lane_bytes).clamp(1, 8) * 8;
    let named_bits = conversion.bits.unwrap_or(if conversion.lanes > 1 { passed_bits } else { 32 });
    let unused = 64 - named_bits.min(passed_bits);
    let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
    let marked = conversion.alternate && unsigned != 0;
    let least = conversion.precision.unwrap_or(1);
    let (prefix, mut digits) = match conversion.letter {
        b'd' | b'i' => (conversion.sign(signed < 0), format!("{:0least$}", signed.unsigned_abs())),
        b'o' => ("", format!("{unsigned:0least$o}")),
        b'x' => (if marked { "0x" } else { "" }, format!("{unsigned:0least$x}")),
        b'X' => (if marked { "0X" } else { "" }, format!("{unsigned:0least$X}")),
        _ => ("", format!("{unsigned:0least$}")),
    };
    if unsigned == 0 && least == 0 {
        digits.clear();
    }
    if conversion.letter == b'o' && conversion.alternate && !digits.starts_with('0') {
        digits.insert(0, '0');
    }
    conversion.pad(text, prefix, digits.as_bytes(), conversion.precision.is_none());
}

pub fn float(text: &mut Vec<u8>, conversion: &Conversion, argument: PrintfArgument, bits: u64) {
    let value = match argument.lane_bytes {
        2 => half::f16::from_bits(bits as u16).to_f64(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    let mut prefix = conversion.sign(value.is_sign_negative()).to_string();
    let (magnitude, precision) = (value.abs(), conversion.precision.unwrap_or(6));
    let (mut digits, exponent) = match conversion.letter.to_ascii_lowercase() {
        _ if value.is_nan() => ("nan".into(), String::new()),
        _ if value.is_infinite() => ("inf".into(), String::new()),
        b'f' => (format!("{magnitude:.precision$}"), String::new()),
        b'e' => {
            let (digits, exponent) = scientific(magnitude, precision);
            (digits, decimal_exponent(exponent))
        }
        b'g' => general(magnitude, precision, conversion.alternate),
        _ => {
            prefix += "0x";
            hexadecimal(magnitude, conversion.precision)
        }
    };
    if conversion.alternate && value.is_finite() && !digits.contains('.') {
        digits.push('.');
    }
    digits += &exponent;
    if conversion.letter.is_ascii_uppercase() {
        prefix.make_ascii_uppercase();
        digits.make_ascii_uppercase();
    }
    conversion.pad(text, &prefix, digits.as_bytes(), value.is_finite());
}

fn scientific(magnitude: f64, precision: usize) -> (String, i32) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
    (digits.into(), exponent.parse().expect("an exponent is an integer"))
}

fn decimal_exponent(exponent: i32) -> String {
    format!("e{exponent:+03}")
}

fn general(magnitude: f64, precision: usize, keep_zeros: bool) -> (String, String) {
    let significant = precision.clamp(1, if keep_zeros { usize::MAX } else { MAX_SIGNIFICANT_DIGITS });
    let (digits, exponent) = scientific(magnitude, significant - 1);
    let (digits, exponent) = if (-4..significant as i32).contains(&exponent) {
        (format!("{magnitude:.*}", (significant as i32 - 1 - exponent) as usize), String::new())
    } else {
        (digits, decimal_exponent(exponent))
    };
    (if keep_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = FRACTION_BITS / 4;
    let bits = magnitude.to_bits();
    let (biased, fraction) = ((bits >> FRACTION_BITS) as i32, bits % (1 << FRACTION_BITS));
    let exponent = if bits == 0 { 0 } else { biased.max(1) - (f64::MAX_EXP - 1) };
    let significand = u64::from(biased != 0) << FRACTION_BITS | fraction;

    let shown = precision.unwrap_or(FRACTION_DIGITS);
    let kept = shown.min(FRACTION_DIGITS);
    let unit = 1 << (4 * (FRACTION_DIGITS - kept));
    let (truncated, twice_rest) = (significand / unit, significand % unit * 2);
    let rounded = truncated + u64::from(twice_rest > unit || twice_rest == unit && truncated % 2 == 1);
    let all = format!("{rounded:0width$x}", width = kept + 1);
    let digits = if shown == 0 { all } else { format!("{}.{:0<shown$}", &all[..1], &all[1..]) };
    (if precision.is_some() { digits } else { without_trailing_zeros(&digits) }, format!("p{exponent:+}"))
}

fn without_trailing_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.into()
}
