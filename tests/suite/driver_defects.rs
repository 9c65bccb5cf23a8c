//! Patterns that a Vulkan driver's optimiser gets wrong. Every device runs them with NVIDIA's workarounds.

use crate::harness::*;

/// Statements that leave a `ulong r`, and the value of `r`. Both see the loaded words `a` and `b`, and the `long x`.
type Case = (&'static str, fn(u32, u32, i64) -> u64);

fn assert_cases(cases: &[Case]) {
    Child::new().env("PYROCLAST_PROFILE", "nvidia-defects").run(|_| {
        for (statements, expected) in cases {
            // NVIDIA's driver optimises once more, and with most of these defects, where a kernel divides longs.
            let body = format!(
                "uint a = in[g], b = in[g + 1];
                long x = ((global const long *)in)[g];
                ulong r;
                {statements}
                out[g] = r + (r >> 32) * 3;
                if (in[0] == 0) out[g + 1] = ((global const long *)in)[1] / ((global const long *)in)[2];"
            );
            println!("{statements}");
            assert_kernel(&body, |g| {
                let r = expected(INPUT[g], INPUT[g + 1], i64::from(INPUT[2 * g + 1]) << 32 | i64::from(INPUT[2 * g]));
                r.wrapping_add((r >> 32) * 3) as u32
            });
        }
        Ok(())
    });
}

#[test]
fn the_bytes_of_a_short_are_swapped() {
    assert_cases(&[
        ("r = rotate(((global const ushort *)in)[2 * g], (ushort)8);", |a, _, _| (a as u16).swap_bytes().into()),
        ("r = a >> 8 & 0xff | a << 8 & 0xff00;", |a, _, _| (a as u16).swap_bytes().into()),
        ("r = as_ushort(~as_uchar4(a).yx);", |a, _, _| (!a as u16).swap_bytes().into()),
        ("r = as_ushort(as_uchar2((ushort)a).yx ^ as_uchar2((ushort)b).yx);", |a, b, _| {
            ((a ^ b) as u16).swap_bytes().into()
        }),
        (
            "ushort low = a;
            ((global ushort *)out)[2 * g] = low << 8 | low >> 8;
            ((global uchar2 *)out)[2 * g + 1] = as_uchar4(a).wz;
            barrier(CLK_GLOBAL_MEM_FENCE);
            r = out[g];",
            |a, _, _| a.swap_bytes().rotate_left(16).into(),
        ),
    ]);
}

#[test]
fn an_int_is_widened_and_shifted_by_31() {
    assert_cases(&[("r = ((long)(int)a << 31) + (int)b * 0x80000000L;", |a, b, _| {
        ((i64::from(a as i32) + i64::from(b as i32)) << 31) as u64
    })]);
}

#[test]
fn bytes_and_shorts_have_the_right_upper_bits() {
    assert_cases(&[
        ("r = popcount(((global const uchar *)in)[4 * g]) % 5u;", |a, _, _| ((a as u8).count_ones() % 5).into()),
        ("r = popcount(((global const short *)in)[2 * g]);", |a, _, _| (a as u16).count_ones().into()),
        ("r = abs((int)((global const short *)in)[2 * g]);", |a, _, _| (a as i16).unsigned_abs().into()),
        (
            "local char bytes[64];
            bytes[l] = a & 0xc0;
            barrier(CLK_LOCAL_MEM_FENCE);
            r = (char)-bytes[l];",
            |a, _, _| ((a & 0xc0) as i8).wrapping_neg() as u64,
        ),
    ]);
}

#[test]
fn a_long_is_packed_from_shorts() {
    let statements = "local struct __attribute__((packed, aligned(16))) { ushort first; ulong rest[3]; } packed[64];
        for (uint i = 0; i < 13; i++) ((local ushort *)(packed + l))[i] = a + i * b;
        barrier(CLK_LOCAL_MEM_FENCE);
        r = (packed[l].rest[0] * 31 + packed[l].rest[1]) * 31 + packed[l].rest[2];";
    assert_cases(&[(statements, |a, b, _| {
        let short = |i: u32| u64::from(a.wrapping_add(i.wrapping_mul(b)) as u16);
        let long = |start: u32| (0..4).map(|i| short(start + i) << (16 * i)).sum::<u64>();
        [1, 5, 9].into_iter().fold(0, |sum: u64, start| sum.wrapping_mul(31).wrapping_add(long(start)))
    })]);
}

#[test]
fn only_the_lowest_bit_is_tested() {
    assert_cases(&[
        ("r = (x & 1) * 26;", |_, _, x| x as u64 % 2 * 26),
        ("r = (uint)x % 2 * 26UL;", |_, _, x| x as u64 % 2 * 26),
        ("r = (uchar)((uint)(uchar)((uint)x << 7) * 29);", |_, _, x| x as u64 % 2 * 128),
        ("r = 1 % ((x & 3) + 1) & x <= 1;", |_, _, x| (x & 3 != 0 && x <= 1).into()),
        ("r = x & a > b;", |a, b, x| x as u64 & u64::from(a > b)),
        ("r = (ulong)x % 0xedef3b7944fd7de5UL & 1;", |_, _, x| x as u64 % 0xedef_3b79_44fd_7de5 % 2),
        ("r = (ulong)x % (get_local_size(0) / 32) * 26;", |_, _, x| x as u64 % 2 * 26),
        (
            "local uint4 words[64];
            words[l] = (uint4)(a, b, a, b);
            barrier(CLK_LOCAL_MEM_FENCE);
            uint4 all = words[l];
            r = all.x % 2 * 96UL;",
            |a, _, _| (a % 2 * 96).into(),
        ),
    ]);
}

#[test]
fn a_shifted_long_is_compared_with_its_sign() {
    assert_cases(&[
        ("r = x << 14 <= 0;", |_, _, x| (x << 14 <= 0).into()),
        ("r = (long)(x * 16UL) < 0x2000000000000;", |_, _, x| (x << 4 < 1 << 49).into()),
        ("r = (float)(x << 16) >= 1.0f;", |_, _, x| (x << 16 >= 1).into()),
    ]);
}

#[test]
fn a_conversion_to_a_long_is_cut_to_its_lower_half() {
    assert_cases(&[
        ("r = (uint)(ulong)(a * 3.0f);", |a, _, _| ((a as f32 * 3.0) as u64 as u32).into()),
        ("r = (uint)(long)(a * -3.0f);", |a, _, _| ((a as f32 * -3.0) as i64 as u32).into()),
    ]);
}

#[test]
fn an_integer_is_rounded_on_its_way_through_a_float() {
    assert_cases(&[
        ("r = (uint)(float)(a >> 1);", |a, _, _| (a >> 1) as f32 as u64),
        ("r = (long)(float)(x >> 1);", |_, _, x| (x >> 1) as f32 as i64 as u64),
    ]);
}

#[test]
fn a_float_is_rounded_on_its_way_through_a_half() {
    fn rounded(a: u32) -> u64 {
        half::f16::from_f32((a >> 15) as f32).to_f32().to_bits().into()
    }
    assert_cases(&[
        (
            "ushort h; vstore_half((float)(a >> 15), 0, (half *)&h); r = as_uint(vload_half(0, (half *)&h));",
            |a, _, _| rounded(a),
        ),
        ("\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n r = as_uint((float)(half)(a >> 15));", |a, _, _| {
            rounded(a)
        }),
    ]);
}

#[test]
fn a_chosen_index_reaches_its_element() {
    let statements = "uint words[8] = {1, 2, 3, 4, 5, 6, 7, 8};
        vstore2((uint2)(b), 0, a & 64 ? words + 2 : words);
        r = words[3];";
    assert_cases(&[(statements, |a, b, _| if a & 64 == 0 { 4 } else { b.into() })]);
}

#[test]
fn an_index_chosen_in_several_steps_reaches_its_element() {
    assert_cases(&[
        (
            "uint words[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *place = words;
            for (uint i = 0; i < a % 4; i++) {
                if (in[i] & b & 64) { place = words + 2; out[g] = i; }
            }
            vstore2((uint2)(b), 0, place);
            r = words[3];",
            |a, b, _| if INPUT[..a as usize % 4].iter().any(|word| word & b & 64 != 0) { b.into() } else { 4 },
        ),
        (
            // A jump into a loop leaves the pointer undefined on the paths that do not use it.
            "typedef long __attribute__((may_alias)) any_long;
            uint2 halves = 1;
            any_long *place = (any_long *)(uintptr_t)&halves;
            uint jumps = 5, i = 0, j = 0, k = 0;
            do {
                *place = 1;
                j = 0;
                do {
                    for (k = 0; k < 1; k++) {
                        place = (any_long *)(uintptr_t)place;
                    inside:
                        if (convert_ulong((a & 3) * 1.5f)) goto after;
                    }
                } while (++j < 1);
            } while (++i < 1);
        after:
            if (jumps) { jumps--; goto inside; }
            r = halves.y + 2 * halves.x;",
            |_, _, _| 2,
        ),
    ]);
}

#[test]
fn constant_zeros_keep_their_sign_and_nans_stay_nans() {
    const SIGN: u64 = 1 << 31;
    assert_cases(&[
        ("r = as_uint(as_float(a & 0x80000000) + 0.0f);", |_, _, _| 0),
        ("r = as_uint(0.0f - as_float(a & 0x80000000));", |_, _, _| 0),
        ("r = as_uint(fabs(as_float(a & 0x80000000) * 0.0f));", |_, _, _| 0),
        ("r = as_uint(fmax(as_float(a | 0x7fc00000), -0.0f));", |_, _, _| SIGN),
        ("r = as_uint(-step((float)a, (float)b));", |a, b, _| if b < a { SIGN } else { (-1_f32).to_bits().into() }),
        ("r = as_uint(a & 1 ? 1.0f : trunc(-0.3f));", |a, _, _| if a & 1 == 0 { SIGN } else { 1_f32.to_bits().into() }),
        ("r = as_uint(a & 1 ? rint(-0.5f) : ceil(-0.3f)) + (int)floor(-0.3f) + (int)rint(2.5f);", |_, _, _| SIGN + 1),
        ("r = a & 1 ? 0x80000000 : 0x3f800000;", |a, _, _| if a & 1 == 1 { SIGN } else { 0x3f80_0000 }),
        ("r = a & 1 ? 0xbff0000000000000 : 0;", |a, _, _| if a & 1 == 1 { (-1_f64).to_bits() } else { 0 }),
        ("r = fmax(fmin(as_float(a | 0x7fc00000), 1.0f), 0.0f);", |_, _, _| 1),
        ("r = copysign(as_float(a) + NAN, -0.0f) < 1.0f;", |_, _, _| 0),
    ]);
}

#[test]
fn overflow_is_checked() {
    assert_cases(&[
        ("r = a >> 16 > UINT_MAX / (b >> 14 | 1);", |a, b, _| (a >> 16).checked_mul(b >> 14 | 1).is_none().into()),
        ("a = a >> 15 | 1, b >>= 15; r = a * b / a != b;", |a, b, _| {
            (a >> 15 | 1).checked_mul(b >> 15).is_none().into()
        }),
        ("r = (ulong)(a >> 15) * (b >> 15) > UINT_MAX;", |a, b, _| (a >> 15).checked_mul(b >> 15).is_none().into()),
        ("r = mul_hi(a >> 15, b >> 15) != 0;", |a, b, _| (a >> 15).checked_mul(b >> 15).is_none().into()),
        ("long sum = (long)(int)a + (int)b; r = sum != (int)sum;", |a, b, _| {
            (a as i32).checked_add(b as i32).is_none().into()
        }),
    ]);
}

#[test]
fn the_greatest_of_three_may_be_a_negated_one() {
    assert_cases(&[
        ("r = max((int)(short)b, (int)abs((int)(short)a));", |a, b, _| {
            i64::from(b as i16).max(i64::from(a as i16).abs()) as u64
        }),
        ("r = max(max((int)x, -((int)a >> 1)), (int)b);", |a, b, x| {
            (x as i32).max(-(a as i32 >> 1)).max(b as i32) as u64
        }),
        ("r = min(min((uint)x, b), -a);", |a, b, x| (x as u32).min(b).min(a.wrapping_neg()).into()),
    ]);
}

#[test]
fn what_leaves_a_loop_stays_as_it_was() {
    assert_cases(&[
        ("uint i = 0; do r = in[b % 64 + i]; while (++i < a % 5);", |a, b, _| {
            INPUT[(b % 64 + (a % 5).max(1) - 1) as usize].into()
        }),
        ("uint i = 0; r = b; do for (uint j = 0; j < 2 + in[0] % 2; j++) r++; while (++i < a % 5);", |a, b, _| {
            u64::from(b) + u64::from((a % 5).max(1) * (2 + INPUT[0] % 2))
        }),
    ]);
}

#[test]
fn a_branch_holds_every_exit_of_a_loop() {
    assert_cases(&[
        (
            "for (uint i = 0;; i++) {
                if (i >= a % 3) {
                    out[g] = r = a * b;
                    if (i >= b % 5) break;
                }
            }",
            |a, b, _| a.wrapping_mul(b).into(),
        ),
        (
            "for (uint i = 0; i < 4; i++) {
                for (uint j = i;; j++) {
                    if (j >= a % 7) {
                        out[g] = a * b + i;
                        if (j >= b % 5) break;
                    }
                }
                r = a * b + i;
            }",
            |a, b, _| a.wrapping_mul(b).wrapping_add(3).into(),
        ),
    ]);
}

#[test]
fn an_indexed_array_holds_only_arguments() {
    assert_cases(&[
        ("global const uint *p[2]; p[0] = in; r = p[in[1] == in[2]][a % 64];", |a, _, _| INPUT[a as usize % 64].into()),
        ("global const uint *p[3]; p[2] = p[1] = in; r = p[1 + a % 2][b % 64];", |_, b, _| {
            INPUT[b as usize % 64].into()
        }),
    ]);
}

#[test]
fn a_widened_int_is_compared_with_a_constant() {
    assert_cases(&[
        ("r = (long)(int)a < 0;", |a, _, _| ((a as i32) < 0).into()),
        ("r = (long)(short)a >= -4;", |a, _, _| (a as i16 >= -4).into()),
        ("r = (char)a <= 200L;", |_, _, _| 1),
        ("r = convert_uint_sat((long)(int)a);", |a, _, _| (a as i32).max(0) as u64),
    ]);
}

#[test]
fn lanes_that_leave_an_inner_loop_early_wait_at_the_outer_loops_barrier() {
    let body = "local uint total; uint rounds = 2 + in[0] % 2, steps = 0;
        if (l == 0) total = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        do {
            while (in[g + steps++] % 4) if (in[g + steps] % 8 == 1) { out[g] = 1; break; }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l == 0) total = rounds;
        } while (--rounds);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = total + 2 * steps;";
    assert_kernel(body, |g| {
        let mut steps = 0;
        for _ in 0..2 + INPUT[0] % 2 {
            steps += 1;
            while !INPUT[g + steps - 1].is_multiple_of(4) && INPUT[g + steps] % 8 != 1 {
                steps += 1;
            }
        }
        1 + 2 * steps as u32
    });
}

#[test]
fn what_a_callee_stores_for_its_caller_differs_between_lanes() {
    let source = "__attribute__((noinline)) void set(private uint *word) { *word = get_local_id(0); }
        kernel void run(global uint *out, global const uint *in) { uint word; set(&word); atomic_add(out, word); }";
    assert_kernel(source, |g| if g == 0 { 4 * (0..64).sum::<u32>() } else { 0 });
}

#[test]
fn a_high_product_counts_each_time_that_it_is_added() {
    assert_cases(&[
        ("uint sum = b; for (int i = 0; i < 4; i++) sum += mul_hi(a, b); r = sum;", |a, b, _| {
            b.wrapping_add((((u64::from(a) * u64::from(b)) >> 32) as u32).wrapping_mul(4)).into()
        }),
        ("uint sum = b; for (int i = 0; i < 3; i++) sum += a / 641; r = sum;", |a, b, _| {
            b.wrapping_add(a / 641 * 3).into()
        }),
    ]);
}
