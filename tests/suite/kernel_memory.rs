//! How kernels address memory, and what they leave of it.

use crate::harness::*;

#[test]
fn a_tile_ends_in_registers() -> Result {
    let source = "kernel void k(global float *data, int n) {
        float tile[4][8] = {{0}};
        for (int k = 0; k < n; k++)
            for (int i = 0; i < 4; i++)
                for (float *p = tile[i]; p != tile[i] + 8; p++) *p += data[k + i] * data[p - tile[i]];
        for (int i = 0; i < 32; i++) data[i] = tile[i / 8][i % 8];
    }";
    let cl = Session::open()?;
    let kernel = cl.build(source, "")?.kernel("k")?;
    let data = cl.buffer(&(0..32).map(|i| i as f32).collect::<Vec<_>>())?;
    cl.queue.launch(&kernel, &[&data, &2], 1)?;
    assert_eq!(cl.queue.read(&data)?, (0..32).map(|i| ((i / 8 * 2 + 1) * (i % 8)) as f32).collect::<Vec<_>>());
    assert_eq!(kernel.group_info::<u64>(cl.device, CL_KERNEL_PRIVATE_MEM_SIZE)?, 0);
    Ok(())
}

#[test]
fn work_items_write_different_lanes_of_one_vector() {
    let body = "global uint4 *v = (global uint4 *)out + g / 4;
        if (g % 4 == 0) v->x = in[g]; else if (g % 4 == 1) v->y = in[g];
        else if (g % 4 == 2) v->z = in[g]; else v->w = in[g];";
    assert_kernel(body, |g| INPUT[g]);
}

#[test]
fn huge_terms_of_an_index_cancel() {
    let body = "union { uint words[4]; uchar bytes[16]; } u = {{in[0], in[1], in[2], in[3]}};
        ulong base = 0x30000000UL + in[4] % 2, at = 4 * base + g % 16;
        u.words[in[5] % 4] = in[6];
        out[g] = u.bytes[at - 4 * base];";
    assert_kernel(body, |g| {
        let word = if g % 16 / 4 == INPUT[5] as usize % 4 { INPUT[6] } else { INPUT[g % 16 / 4] };
        word.to_le_bytes()[g % 4].into()
    });
}

#[test]
fn words_and_double_words_are_atomic_in_one_local_block() {
    let body = "local ulong wide; local uint narrow[2];
        if (l == 0) wide = narrow[0] = narrow[1] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atom_add(&wide, 1UL << 32 | 1);
        atomic_add(&narrow[l % 2], l);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = (uint)(wide >> 32) + (uint)wide + narrow[l % 2];";
    assert_kernel(body, |g| 128 + 992 + 32 * (g as u32 % 2));
}

#[test]
fn dimensions_past_the_third_have_defined_values() {
    let body = "uint d = 3 + in[g] % 5;
        out[g] = get_local_size(5) + 2 * get_global_size(d) + 4 * get_num_groups(d) + 8 * get_global_id(d);";
    assert_kernel(body, |_| 7);
}

#[test]
fn an_address_may_be_the_offset_of_a_number() {
    let body = "uint a[4] = {in[0], in[1], in[2], in[3]};
        out[g] = *(private uint *)((private char *)(g % 4 * 4) + (size_t)a);";
    assert_kernel(body, |g| INPUT[g % 4]);
}

/// Some drivers get such a block in parts.
#[test]
fn one_block_has_hundreds_of_accesses() {
    let steps: String = (0..150).map(|step| format!("out[g] = out[g] * 3 + in[g + {step}];")).collect();
    assert_kernel(&steps, |g| INPUT[g..g + 150].iter().fold(0, |sum, &word| sum.wrapping_mul(3).wrapping_add(word)));
}

/// Apart, the arrays would pass the limit on private memory.
#[test]
fn calls_share_their_private_arrays() {
    let function =
        "uint pick(uint x, uint n) { uint p[16384]; for (uint i = 0; i < n; i++) p[i] = x + i; return p[x % n]; }";
    let source = format!(
        "{function} kernel void k(global uint *a) {{ uint x = a[0]; {} a[0] = x; }}",
        "x = pick(x, a[1]);".repeat(10)
    );
    let cl = Session::open().unwrap();
    let words = cl.buffer(&[3_u32, 7]).unwrap();
    cl.queue.launch(&cl.build(&source, "").unwrap().kernel("k").unwrap(), &[&words], 1).unwrap();
    assert_eq!(cl.queue.read(&words).unwrap(), [(0..10).fold(3, |x, _| x + x % 7), 7]);
}

#[test]
fn variables_that_live_together_stay_apart() {
    let body = "uint a[40], b[40], n = 40 - in[0] % 2, sum = 0;
        for (uint i = 0; i < n; i++) a[i] = in[i];
        for (uint round = 0; round < 2 + in[1] % 2; round++) {
            sum += a[g % n];
            for (uint i = 0; i < n; i++) b[i] = i;
            sum += b[l % n];
        }
        out[g] = sum;";
    let n = 40 - INPUT[0] as usize % 2;
    assert_kernel(body, |g| INPUT[g % n].wrapping_add((g % 64 % n) as u32).wrapping_mul(2 + INPUT[1] % 2));
}

/// The buffer has room for 128 work-items, so each range runs in many slices.
#[test]
fn private_arrays_work_in_global_memory() {
    const GLOBAL: [usize; 3] = [30, 9, 5];
    let source = "kernel void k(global uint *out, uint n) {
        uint at = get_global_linear_id(), words[100]; uchar bytes[100];
        for (uint i = 0; i < n; i++) words[i] = at * i, bytes[i] = at + i;
        WAIT;
        out[at] = words[at % n] + bytes[at * 7 % n]; }";
    Child::new().env("PYROCLAST_PROFILE", "spilled-private").run(|_| {
        let cl = Session::open()?;
        let expected: Vec<u32> = (0..1350).map(|at| at * (at % 100) + (at + at * 7 % 100) % 256).collect();
        for wait in ["", "barrier(CLK_LOCAL_MEM_FENCE)"] {
            let kernel = cl.build(source, &format!("-cl-std=CL3.0 -DWAIT={wait}"))?.kernel("k")?;
            for local in [[1, 1, 1], [4, 2, 2], [30, 9, 1]] {
                let out = cl.buffer(&vec![0_u32; expected.len()])?;
                cl.queue.launch(&kernel, &[&out, &100_u32], Range::new(GLOBAL, local))?;
                assert_eq!(cl.queue.read(&out)?, expected, "{wait} {local:?}");
            }
        }
        Ok(())
    });
}
