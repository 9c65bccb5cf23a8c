//! Conversions in each direction of rounding, and half storage.

use std::cmp::Ordering;

use super::integers::Integer;
use super::{Format, evaluate, identical};
use crate::harness::*;

const MODES: [&str; 4] = ["rte", "rtz", "rtp", "rtn"];

/// Rounds in `mode`, given the nearest number and how its magnitude compares with the exact one.
fn directed(format: Format, nearest: f64, magnitude: Option<Ordering>, mode: &str) -> f64 {
    let outward = mode == if nearest.is_sign_negative() { "rtn" } else { "rtp" };
    let step = match magnitude {
        Some(Ordering::Less) if outward => 1,
        Some(Ordering::Greater) if !outward && mode != "rte" => -1,
        _ => 0,
    };
    format.decode(format.encode(nearest).wrapping_add_signed(step))
}

fn assert_narrows(from: Format, to: Format, expression: impl Fn(&str) -> String) -> Result {
    let (samples, flushed) = (from.samples()?, to.flushed()?);
    for (mode, results) in MODES.iter().zip(evaluate(from.name(), &MODES.map(&expression), &samples, "")?) {
        for (operands, result) in samples.iter().zip(results) {
            let (x, got) = (from.decode(operands[0]), to.decode(result));
            let expected = directed(to, to.nearest(x), to.nearest(x).abs().partial_cmp(&x.abs()), mode);
            assert!(
                identical(got, expected) || (got == 0.0 && flushed(x)),
                "{from:?} {} at {x:e} gave {got:e}, not {expected:e}",
                expression(mode)
            );
        }
    }
    Ok(())
}

#[test]
fn narrowing_rounds_in_the_direction_asked_for() -> Result {
    let mut formats = Format::offered()?;
    while let Some(from) = formats.pop() {
        for &to in &formats {
            assert_narrows(from, to, |mode| format!("convert_{}_{mode}(x)", to.name()))?;
        }
    }
    Ok(())
}

#[test]
fn halves_are_stored_in_the_direction_asked_for() -> Result {
    for from in Format::offered()?.into_iter().filter(|&from| from != Format::Half) {
        assert_narrows(from, Format::Half, |mode| format!("(vstore_half_{mode}(x, 0, (half *)&n), (ushort)n)"))?;
    }
    Ok(())
}

#[test]
fn every_half_is_loaded_exactly() -> Result {
    let halves: Vec<_> = (0..1 << 16).map(|bits| [bits, 0, 0]).collect();
    let results = evaluate("ushort", &["vload_half(0, (global half *)in)".into()], &halves, "")?.remove(0);
    for (&[bits, ..], result) in halves.iter().zip(results) {
        assert!(identical(Format::Float.decode(result), Format::Half.decode(bits)), "{bits:#x} gave {result:#x}");
    }
    Ok(())
}

#[test]
fn integers_round_in_the_direction_asked_for() -> Result {
    let cases: Vec<_> = Format::offered()?.into_iter().flat_map(|format| MODES.map(|mode| (format, mode))).collect();
    let expressions: Vec<_> = cases.iter().map(|(to, mode)| format!("convert_{}_{mode}(x)", to.name())).collect();
    for from in Integer::all() {
        let samples = from.samples();
        for (&(to, mode), results) in cases.iter().zip(evaluate(from.name, &expressions, &samples, "")?) {
            for (operands, result) in samples.iter().zip(results) {
                let x = from.decode(operands[0]);
                let nearest = if to == Format::Float { (x as f32).into() } else { to.nearest(x as f64) };
                let expected = directed(to, nearest, (nearest.abs() as i128).partial_cmp(&x.abs()), mode);
                assert_eq!(result, to.encode(expected), "{} {x} to {to:?}, {mode}", from.name);
            }
        }
    }
    Ok(())
}

#[test]
fn floats_saturate_to_every_integer() -> Result {
    let roundings = MODES.into_iter().zip([f64::round_ties_even, f64::trunc, f64::ceil, f64::floor]);
    let cases: Vec<_> = Integer::all().flat_map(|to| roundings.clone().map(move |rounding| (to, rounding))).collect();
    let expressions: Vec<_> =
        cases.iter().map(|(to, (mode, _))| format!("convert_{}_sat_{mode}(x)", to.name)).collect();
    for from in Format::offered()? {
        let mut samples = from.samples()?;
        let limits = [7, 8, 15, 16, 31, 32, 63, 64].into_iter().flat_map(|n| [1.0, -1.0].map(|s| libm::scalbn(s, n)));
        samples.extend(limits.flat_map(|limit| [[from.encode(limit); 3], [from.encode(limit) - 1; 3]]));
        for (&(to, (mode, round)), results) in cases.iter().zip(evaluate(from.name(), &expressions, &samples, "")?) {
            for (operands, result) in samples.iter().zip(results) {
                let x = from.decode(operands[0]);
                assert_eq!(to.decode(result), to.saturate(round(x) as i128), "{from:?} {x:e} to {}, {mode}", to.name);
            }
        }
    }
    Ok(())
}

/// llvm-spirv 15 misplaces the decorations of such conversions.
#[test]
fn conversions_that_a_loop_carries_saturate_and_round() {
    let body = "ulong wide = (ulong)in[g] << 4;
        float real = (in[g] & 1023) + 0.75f;
        uint plain = 0, saturated = 0, up = 0, down = 0, sum = 0;
        for (uint i = 0; i < 2 + in[0] % 2; i++) {
            sum = plain ^ saturated + (up << 8) - down;
            saturated = convert_uint_sat(wide), plain = convert_uint(wide);
            down = convert_uint(real), up = convert_uint_rtp(real);
        }
        out[g] = sum;";
    assert_kernel(body, |g| {
        let (saturated, whole) = (INPUT[g].saturating_mul(16), INPUT[g] & 1023);
        INPUT[g] << 4 ^ saturated.wrapping_add((whole + 1) << 8).wrapping_sub(whole)
    });
}
