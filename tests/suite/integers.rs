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

#[test]
fn every_part_of_a_word_converts_to_a_float() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(global const uint *words, global float16 *out) {
        uint word = words[get_global_id(0)];
        float4 shifted = (float4)((int)word >> 24, word >> 8 & 0xffff, (uint)((int)word >> 16) >> 24, (int)(word << 4) >> 24);
        out[get_global_id(0)] = (float16)(convert_float4(as_uchar4(word)), convert_float4(as_char4(word)),
                                          convert_float2(as_ushort2(word)), convert_float2(as_short2(word)), shifted);
    }";
    let words = Vec::from_iter((0..=0xffff_u32).map(|half| half << 16 | half.wrapping_mul(0x9e37) & 0xffff));
    let out = cl.allocate::<u32>(words.len() * 16)?;
    cl.queue.launch(&cl.build(source, "")?.kernel("k")?, &[&cl.buffer(&words)?, &out], words.len())?;
    let parts = |&word: &u32| {
        let (bytes, shorts, signed) = (word.to_le_bytes(), [word as u16, (word >> 16) as u16], word as i32);
        let shifted = [signed >> 24, signed >> 8 & 0xffff, ((signed >> 16) as u32 >> 24) as i32, signed << 4 >> 24];
        let signed_shorts = shorts.map(|short| i32::from(short as i16));
        [
            &bytes.map(i32::from)[..],
            &bytes.map(|byte| i32::from(byte as i8)),
            &shorts.map(i32::from),
            &signed_shorts,
            &shifted,
        ]
        .concat()
    };
    assert_words(
        &cl.queue.read(&out)?,
        &Vec::from_iter(words.iter().flat_map(parts).map(|part| (part as f32).to_bits())),
    );
    Ok(())
}
