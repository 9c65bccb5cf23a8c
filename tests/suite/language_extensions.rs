//! What OpenCL 3.1 and the extensions of the kernel language add, other than groups.

use crate::harness::*;

#[test]
fn a_device_with_sub_groups_is_of_version_3_1() -> Result {
    let cl = Session::open()?;
    assert!(cl.device.info_string(CL_DEVICE_VERSION)?.starts_with("OpenCL 3.1 "));
    let source = "kernel void k(global int *out, local int *none) { *out = __OPENCL_C_VERSION__; }";
    let out = cl.buffer(&[0])?;
    cl.queue.launch(&cl.build(source, "-cl-std=CL3.1")?.kernel("k")?, &[&out, &Local(0)], 1)?;
    assert_eq!(cl.queue.read(&out)?, [310]);
    Ok(())
}

#[test]
fn dot_products_extend_each_side_by_its_own_sign() {
    let dot = |g: usize, extend: [fn(u8) -> i32; 2]| -> i32 {
        let [left, right] = [g, g + 1].map(|index| INPUT[index].to_le_bytes());
        (0..4).map(|byte| extend[0](left[byte]) * extend[1](right[byte])).sum()
    };
    let (signed, unsigned) = (|byte: u8| i32::from(byte as i8), i32::from);
    assert_kernel(
        "uint a = in[g], b = in[g + 1];
        out[g] = dot(as_uchar4(a), as_char4(b)) ^ dot_4x8packed_uu_uint(a, b) ^ dot_acc_sat_4x8packed_ss_int(a, b, INT_MAX);",
        |g| {
            let saturated = dot(g, [signed, signed]).saturating_add(i32::MAX);
            (dot(g, [unsigned, signed]) ^ dot(g, [unsigned, unsigned]) ^ saturated) as u32
        },
    );
}

#[test]
fn bit_fields_are_extracted_inserted_and_reversed() {
    assert_kernel(
        "out[g] = bitfield_insert(bit_reverse(in[g]), (uint)bitfield_extract_signed(in[g], 4, 3), 8, 8);",
        |g| {
            let field = (INPUT[g] as i32) << 25 >> 29;
            INPUT[g].reverse_bits() & !0xff00 | (field as u32 & 0xff) << 8
        },
    );
}

#[test]
fn floats_are_added_and_compared_atomically() -> Result {
    let cl = Session::open()?;
    let source = "kernel void k(global float *results) {
        local ATOMIC sum, most;
        if (get_local_id(0) == 0) atomic_init(&sum, 0.5f), atomic_init(&most, -1.0f);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_sub(&sum, (REAL)get_local_id(0));
        atomic_fetch_max_explicit(&most, (REAL)get_local_id(0), memory_order_relaxed);
        barrier(CLK_LOCAL_MEM_FENCE);
        results[0] = atomic_load(&sum), results[1] = atomic_load(&most);
    }";
    for real in ["float", "double"].into_iter().take(1 + usize::from(cl.device.has_extension("cl_khr_fp64")?)) {
        let program = cl.build(source, &format!("-cl-std=CL3.0 -DREAL={real} -DATOMIC=atomic_{real}"))?;
        let results = cl.buffer(&[0_f32; 2])?;
        cl.queue.launch(&program.kernel("k")?, &[&results], Range::new([101], [101]))?;
        assert_eq!(cl.queue.read(&results)?, [-5049.5, 100.0], "{real}");
    }
    Ok(())
}

#[test]
fn program_scope_objects_are_constructed_once() -> Result {
    let cl = Session::open()?;
    let source = "int calls;
        int next() { return ++calls; }
        struct Counter { int value; Counter() : value(10 * next()) {} ~Counter() { value = 0; } };
        Counter first, second;
        kernel void k(global int *out) { *out = first.value + second.value++; }";
    let (program, out) = (cl.build(source, "-cl-std=CLC++")?, cl.buffer(&[0])?);
    assert_eq!(program.info_string(CL_PROGRAM_KERNEL_NAMES)?, "k");
    for expected in [30, 31] {
        cl.queue.launch(&program.kernel("k")?, &[&out], 1)?;
        assert_eq!(cl.queue.read(&out)?, [expected]);
    }
    Ok(())
}
