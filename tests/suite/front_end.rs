//! Building OpenCL C in unusual hosts, and the built-ins that the front end's prelude supplies.

use crate::harness::*;

const COPY: &str = "kernel void run(global uint *out, global const uint *in) { out[0] = in[0]; }";

/// `name` keeps the source out of other tests' cache entries.
fn builds_and_reports_errors(name: &str) -> Result {
    let cl = Session::open()?;
    assert_eq!(run_standard_kernel(&cl, &cl.build(format!("// {name}\n{COPY}"), "")?)?[0], INPUT[0]);
    let error = cl.build("\nint broken = ;", "").unwrap_err();
    assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.detail.contains("<source>:2:"), "{error}");
    Ok(())
}

#[test]
fn the_host_ignores_sigchld() {
    Child::new().run(|_| {
        // SAFETY: ignoring a signal runs no handler.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        builds_and_reports_errors("sigchld")
    });
}

#[test]
fn the_host_has_closed_its_standard_streams() {
    Child::new().run(|_| {
        for descriptor in 0..3 {
            // SAFETY: nothing in this process owns the standard streams.
            unsafe { libc::close(descriptor) };
        }
        builds_and_reports_errors("closed streams")
    });
}

#[test]
fn a_missing_or_failing_tool_says_what_to_install() {
    // In its own place, it would count as the clang whose headers lie beside it.
    let folder = tempfile::tempdir().expect("a temporary folder");
    succeed(std::process::Command::new("cp").arg("/bin/false").arg(folder.path()));
    for path in ["/nowhere/clang".into(), folder.path().join("false")] {
        Child::new().env("PYROCLAST_CLANG", path).run(|_| {
            // SAFETY: this is the action that a C program starts with; it runs no handler.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
            let error = Session::open()?.build(format!("{}{COPY}", " ".repeat(1 << 20)), "").unwrap_err();
            assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.detail.contains("apt install"), "{error}");
            Ok(())
        });
    }
}

#[test]
fn an_unknown_option_is_named() -> Result {
    let error = Session::open()?.build(COPY, "-w -fplugin=x").unwrap_err();
    assert!(error.code == CL_INVALID_BUILD_OPTIONS && error.detail.contains("-fplugin=x"), "{error}");
    Ok(())
}

#[test]
fn a_constant_is_taken_as_a_vector() {
    assert_kernel("out[g] = as_uchar4(0x04030201).z + as_uint2(7UL << 32).y;", |_| 10);
}

#[test]
fn checked_arithmetic_is_exact() {
    let body = "int a = in[g], s; uint b = in[g + 256], u; long wide = (long)a << 31, w;
        out[g] = __builtin_add_overflow(a, b, &s) | __builtin_sub_overflow(b, a, &u) << 1
            | __builtin_mul_overflow(wide, (int)b >> 28, &w) << 2;
        out[g] |= (s ^ u ^ (uint)(w >> 32)) << 3;";
    assert_kernel(body, |g| {
        let (a, b) = (i128::from(INPUT[g] as i32), i128::from(INPUT[g + 256]));
        let (s, u, w) = (a + b, b - a, (a << 31) * i128::from(b as i32 >> 28));
        let overflows = [i32::try_from(s).is_err(), u32::try_from(u).is_err(), i64::try_from(w).is_err()];
        overflows.into_iter().rfold((s ^ u ^ (w >> 32)) as u32, |bits, overflow| bits << 1 | u32::from(overflow))
    });
}

#[test]
fn a_float_is_compared_and_exchanged() {
    let body = "global atomic_float *p = (global atomic_float *)out + g; float expected = g % 2;
        if (!atomic_compare_exchange_strong(p, &expected, 3)) out[g] = as_uint(expected + 1);";
    assert_kernel(body, |g| if g % 2 == 0 { 3f32 } else { 1f32 }.to_bits());
}
