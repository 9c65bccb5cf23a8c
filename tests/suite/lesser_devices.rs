//! What the compiler makes up for on devices without 64-bit integers, or without their atomics in local memory.

use crate::harness::*;

const LONGS: &str = "
    kernel void longs(global ulong *out, global const ulong *in, uint count) {
        ulong a = in[get_global_id(0) / count], b = in[get_global_id(0) % count], divisor = b + !b;
        long s = a, t = b, signed_divisor = t == 0 || t == -1 ? 7 : t;
        ulong chosen = 0;
        switch (a) { case 1: chosen = b; break; case 1ul << 32: chosen = ~b; break; case ~0ul: chosen = 5; }
        ulong results[] = {
            a + b, a - b, a * b, a / divisor, a % divisor, s / signed_divisor, s % signed_divisor, a << b, a >> b, s >> b,
            mul_hi(a, b), mul_hi(s, t), min(a, b), max(s, t), a < b, a <= b, s < t, s <= t, a == b, (int)a, chosen,
            as_uint((float)a), as_uint((float)s), (ulong)(float)(a >> 1), (long)(float)(s / 2),
        };
        for (int i = 0; i < 25; i++) out[get_global_id(0) * 25 + i] = results[i];
    }";

fn results(a: u64, b: u64) -> [u64; 25] {
    let (s, t, divisor, count) = (a as i64, b as i64, b.max(1), b % 64);
    let signed_divisor = if matches!(t, -1 | 0) { 7 } else { t };
    let chosen = match a {
        1 => b,
        0x1_0000_0000 => !b,
        u64::MAX => 5,
        _ => 0,
    };
    [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        a / divisor,
        a % divisor,
        (s / signed_divisor) as u64,
        (s % signed_divisor) as u64,
        a << count,
        a >> count,
        (s >> count) as u64,
        ((u128::from(a) * u128::from(b)) >> 64) as u64,
        ((i128::from(s) * i128::from(t)) >> 64) as u64,
        a.min(b),
        s.max(t) as u64,
        (a < b).into(),
        (a <= b).into(),
        (s < t).into(),
        (s <= t).into(),
        (a == b).into(),
        a as i32 as u64,
        chosen,
        (a as f32).to_bits().into(),
        (s as f32).to_bits().into(),
        (a >> 1) as f32 as u64,
        (s / 2) as f32 as i64 as u64,
    ]
}

#[test]
fn longs_are_computed_in_halves() {
    Child::new().env("PYROCLAST_PROFILE", "no-int64").run(|_| {
        let edges = [
            0,
            1,
            31,
            32,
            33,
            1 << 31,
            1 << 32,
            1 << 63,
            (1 << 40) + (1 << 16),
            (1 << 40) + (1 << 16) + 1,
            0x8000_0081,
        ];
        let random =
            INPUT.chunks(2).take(24).map(|pair| (u64::from(pair[0]) << 32 | u64::from(pair[1])) >> (pair[0] % 40));
        let values: Vec<u64> = edges.into_iter().chain(random).flat_map(|value| [value, !value]).collect();
        let (cl, count) = (Session::open()?, values.len());
        let (longs, input) = (cl.build(LONGS, "")?.kernel("longs")?, cl.buffer(&values)?);
        let out = cl.allocate::<u64>(count * count * 25)?;
        cl.queue.launch(&longs, &[&out, &input, &(count as u32)], count * count)?;
        for (index, got) in cl.queue.read(&out)?.chunks(25).enumerate() {
            let (a, b) = (values[index / count], values[index % count]);
            assert_eq!(got, results(a, b), "of {a:#x} and {b:#x}");
        }
        Ok(())
    });
}

#[test]
fn local_atomics_on_longs_take_turns() {
    Child::new().env("PYROCLAST_PROFILE", "no-local-int64-atomics").run(|_| {
        if Device::first()?.info_string(CL_DEVICE_EXTENSIONS)?.contains("cl_khr_int64_base_atomics") {
            let source = "
                kernel void run(global uint *out, global const uint *in) {
                    local ulong sum, greatest;
                    local uchar taken[64];
                    size_t l = get_local_id(0);
                    if (l == 0) sum = greatest = 0;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    taken[atom_add(&sum, 0xffffffff) / 0xffffffff] = 1;
                    if (l % 3) atom_max(&greatest, l << 40);
                    barrier(CLK_LOCAL_MEM_FENCE);
                    out[get_global_id(0)] = (sum >> 32) * 10000 + (greatest >> 40) * 10 + taken[l];
                }";
            assert_kernel(source, |_| 630_621);
        }
        Ok(())
    });
}
