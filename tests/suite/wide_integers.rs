//! `long long`, which has 128 bits.

use crate::harness::*;

/// A number with all its bits in play, moved down so that sizes vary.
fn wide(index: usize) -> u128 {
    INPUT[index * 4..][..4].iter().rfold(0, |all, &word| all << 32 | u128::from(word)) >> (index * 7 % 128)
}

/// Checks all four words of an expression of `a` and `b`, in which `S` is the signed type.
#[track_caller]
fn assert_wide(expression: &str, expected: impl Fn(u128, u128, u32) -> u128) {
    let body = format!(
        "typedef unsigned long long U; typedef long long S;
        uint n = g / 4; U a = ((global const U *)in)[n] >> n * 7 % 128, b = ((global const U *)in)[n + 99] >> (n + 99) * 7 % 128;
        out[g] = (U)({expression}) >> g % 4 * 32;"
    );
    assert_kernel(&body, |g| (expected(wide(g / 4), wide(g / 4 + 99), g as u32 / 4) >> (g % 4 * 32)) as u32);
}

#[test]
fn a_literal_may_have_the_suffix_of_other_languages() {
    assert_kernel("ulong bit = 1ULL << g % 64; out[g] = bit >> 32;", |g| (1_u64 << (g % 64) >> 32) as u32);
}

#[test]
fn sums_and_products_carry() {
    assert_wide("a * b + (a - b) * 6364136223846793005ULL", |a, b, _| {
        a.wrapping_mul(b).wrapping_add(a.wrapping_sub(b).wrapping_mul(6_364_136_223_846_793_005))
    });
}

#[test]
fn shifts_cross_the_words() {
    assert_wide("a << n * 2 ^ (S)~b >> n * 2 + 1", |a, b, n| a << (n * 2) ^ (!b as i128 >> (n * 2 + 1)) as u128);
}

#[test]
fn division_is_exact() {
    assert_wide("a / (b | 1) ^ a % (b | 1)", |a, b, _| (a / (b | 1)) ^ (a % (b | 1)));
    assert_wide("(S)-a / (S)(b | 1) ^ (S)-a % (S)(b | 1)", |a, b, _| {
        let (a, b) = (a.wrapping_neg() as i128, (b | 1) as i128);
        ((a / b) ^ (a % b)) as u128
    });
}

#[test]
fn comparisons_mind_the_sign() {
    assert_wide("(a < b) + 2 * ((S)~a <= (S)b) + 4 * (a == b) + 8 * (~a > b)", |a, b, _| {
        [a < b, !a as i128 <= b as i128, a == b, !a > b].into_iter().rfold(0, |all, holds| all << 1 | u128::from(holds))
    });
}

#[test]
fn conversions_to_and_from_floats_round_once() {
    assert_wide("as_uint((float)a) + ((U)as_uint((float)(S)~a) << 32)", |a, _, _| {
        u128::from((a as f32).to_bits()) + (u128::from((!a as i128 as f32).to_bits()) << 32)
    });
    assert_wide("(S)-(float)(a >> 2)", |a, _, _| -((a >> 2) as f32) as i128 as u128);
}
