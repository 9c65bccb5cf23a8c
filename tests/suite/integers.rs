//! Integer arithmetic that Vulkan leaves undefined, or that a driver gets wrong.

use crate::harness::*;

#[test]
fn the_remainder_of_a_negative_number_is_negative() {
    assert_kernel("out[g] = (int)in[g] % ((int)in[g + 1] >> 20 | 2);", |g| {
        (INPUT[g] as i32 % (INPUT[g + 1] as i32 >> 20 | 2)) as u32
    });
}

#[test]
fn the_bytes_of_a_short_are_swapped() {
    let body = "ushort x = in[g];
        ((global ushort *)out)[2 * g] = x << 8 | x >> 8;
        ((global uchar2 *)out)[2 * g + 1] = as_uchar4(in[g]).wz;";
    assert_kernel(body, |g| INPUT[g].swap_bytes().rotate_left(16));
}

#[test]
fn an_int_is_widened_and_shifted_by_31() {
    assert_kernel("out[g] = (((long)(int)in[g] << 31) + (int)in[g + 1] * 0x80000000L) >> 32;", |g| {
        ((i64::from(INPUT[g] as i32) + i64::from(INPUT[g + 1] as i32)) >> 1) as u32
    });
}

/// GPUs add on their multiplier in code like this.
#[test]
fn sums_among_rotations_and_logic_wrap_around() {
    let body = "uint a = in[g], b = in[g + 1], c = in[g + 2];
        #pragma unroll
        for (uint i = 1; i < 17; i++) {
            uint mixed = (b & c | ~b & a) + a + 0x9e3779b9 + (rotate(c, i) ^ c >> 3) + c;
            a = c, c = b, b += rotate(mixed, 7u);
        }
        out[g] = a + b + c;";
    let expected = |g: usize| {
        let sum = |terms: &[u32]| terms.iter().fold(0, |sum: u32, &term| sum.wrapping_add(term));
        let state = (1..17).fold([INPUT[g], INPUT[g + 1], INPUT[g + 2]], |[a, b, c], i| {
            let mixed = sum(&[b & c | !b & a, a, 0x9e37_79b9, c.rotate_left(i) ^ c >> 3, c]);
            [c, b.wrapping_add(mixed.rotate_left(7)), b]
        });
        sum(&state)
    };
    Child::new().env("PYROCLAST_STAGING", "1").run(|_| {
        assert_kernel(body, expected);
        Ok(())
    });
}

#[test]
fn only_the_own_bits_of_a_byte_or_a_short_are_counted() {
    let body = "out[g] = in[g];
        barrier(CLK_GLOBAL_MEM_FENCE);
        uchar byte = ((global uchar *)out)[4 * g];
        short half_word = ((global short *)out)[2 * g + 1];
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[g] = popcount((uint)byte) % 5 + (popcount(half_word) << 8);";
    assert_kernel(body, |g| (INPUT[g] as u8).count_ones() % 5 + ((INPUT[g] >> 16).count_ones() << 8));
}

#[test]
fn the_lowest_bit_of_a_long_is_a_factor() {
    let factors = ["x & 1", "(uint)x % 2", "((uint)x ^ (uint)(x >> 40) * 2) & 1", "x % (get_local_size(0) / 32)"];
    for factor in factors {
        let body = format!("ulong x = ((global const ulong *)in)[g]; out[g] = in[({factor}) * 26UL + 7];");
        assert_kernel(&body, |g| INPUT[INPUT[2 * g] as usize % 2 * 26 + 7]);
    }
    assert_kernel("out[g] = in[g % 2 * 3];", |g| INPUT[g % 2 * 3]);
}
