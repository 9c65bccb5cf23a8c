//! What DPC++'s modules have and OpenCL C seldom does, written so that the tests need no DPC++.

use crate::harness::*;

/// The low bits of a value, as a signed number.
fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

#[test]
fn odd_integers_wrap_at_their_width() {
    let body = "unsigned _BitInt(13) a = in[g], b = in[g + 1]; unsigned _BitInt(13) c = a * b + ~a - b;
        out[g] = c / (unsigned _BitInt(13))3 + (c < a);";
    assert_kernel(body, |g| {
        let (a, b) = (INPUT[g] & 0x1fff, INPUT[g + 1] & 0x1fff);
        let c = (a * b).wrapping_add(!a).wrapping_sub(b) & 0x1fff;
        c / 3 + u32::from(c < a)
    });
}

#[test]
fn odd_integers_keep_their_sign() {
    for bits in [3, 24, 33] {
        let body = format!(
            "typedef _BitInt({bits}) T; T a = in[g] * 77ul, b = in[g + 1] * 77ul;
            out[g] = (long)(a >> 1) + (long)(a / (T)3) + (long)(a % (T)3) + (a < b) + (int)((float)a < 0);"
        );
        assert_kernel(&body, |g| {
            let [a, b] = [g, g + 1].map(|index| signed(u64::from(INPUT[index]) * 77, bits));
            ((a >> 1) + a / 3 + a % 3 + i64::from(a < b) + i64::from(a < 0)) as u32
        });
    }
}

#[test]
fn storing_an_odd_integer_leaves_the_next_byte_alone() {
    let body = "out[g] = in[g]; *(global unsigned _BitInt(24) *)&out[g] += (unsigned _BitInt(24))0xabcdef;";
    // Later versions of clang widen such a variable in memory, which optimised modules do not.
    let widened = "\n#if __clang_major__ >= 19\n out[g] |= in[g] & 0xff000000;\n#endif";
    assert_kernel(&format!("{body}{widened}"), |g| {
        INPUT[g] & 0xff00_0000 | INPUT[g].wrapping_add(0xab_cdef) & 0xff_ffff
    });
}

#[test]
fn a_checked_product_tells_of_overflow() {
    let body = "uint product; bool overflowed = __builtin_umul_overflow(in[g] >> g % 32, g, &product);
        out[g] = product << 1 | overflowed;";
    assert_kernel(body, |g| {
        let (product, overflowed) = (INPUT[g] >> (g % 32)).overflowing_mul(g as u32);
        product << 1 | u32::from(overflowed)
    });
}

/// DPC++ reaches the work-item variables, which we keep in private memory, through global pointers.
#[test]
fn a_private_variable_may_be_indexed_as_if_it_were_global() {
    let body = "ulong ids[3] = {g, l, 7}; out[g] = ((global ulong *)(ulong)ids)[in[g] % 3];";
    assert_kernel(body, |g| [g, g % 64, 7][INPUT[g] as usize % 3] as u32);
}

#[test]
fn a_failed_assertion_is_printed_and_fails_the_next_wait() {
    let source = r#"
        void __devicelib_assert_fail(constant char *condition, constant char *file, int line, constant char *function,
                                     ulong g0, ulong g1, ulong g2, ulong l0, ulong l1, ulong l2) {}
        kernel void check(uint bad) {
            if (get_global_id(0) == bad) __devicelib_assert_fail("i != bad", "a.cpp", 7, "f", bad, 0, 0, 1, 2, 3);
        }"#;
    let printed = Child::new().run(|_| {
        let cl = Session::open()?;
        let check = cl.build(source, "")?.kernel("check")?;
        for (bad, code) in [(99_u32, None), (5, Some(CL_OUT_OF_RESOURCES)), (99, None)] {
            cl.queue.launch(&check, &[&bad], 64)?;
            assert_eq!(cl.queue.finish().err().map(|error| error.code), code);
        }
        Ok(())
    });
    let message = "a.cpp:7: f: global id: [5, 0, 0], local id: [1, 2, 3] Assertion `i != bad` failed.";
    assert_eq!(printed.stderr.matches(message).count(), 1);
}

#[test]
fn functions_are_called_through_pointers() -> Result {
    let assembly = concat!(env!("CARGO_MANIFEST_DIR"), "/suite/function_pointers.spvasm");
    let il =
        succeed(std::process::Command::new("spirv-as").args(["--target-env", "spv1.4", assembly, "-o", "-"])).stdout;
    let cl = Session::open()?;
    let words = cl.buffer(&[5_u32; 3])?;
    cl.queue.launch(&cl.program_from_il(&il)?.built("")?.kernel("k")?, &[&words], 3)?;
    assert_eq!(cl.queue.read(&words)?, [10, 25, !5]);
    Ok(())
}
