//! Integer arithmetic that Vulkan leaves undefined, or that is emitted in a form of its own.

use crate::harness::*;

#[test]
fn the_remainder_of_a_negative_number_is_negative() {
    assert_kernel("out[g] = (int)in[g] % ((int)in[g + 1] >> 20 | 2);", |g| {
        (INPUT[g] as i32 % (INPUT[g + 1] as i32 >> 20 | 2)) as u32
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
    Child::new().env("PYROCLAST_PROFILE", "gpu-tuning").run(|_| {
        assert_kernel(body, expected);
        Ok(())
    });
}
