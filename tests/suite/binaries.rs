//! Program binaries, through the API.

use crate::harness::*;

/// Written by the first release from `stored/format_1.cl`. Never write it again: every later version must run it.
const FORMAT_1: &[u8] = include_bytes!("../stored/format_1.bin");
const SOURCE: &str = include_str!("../stored/format_1.cl");

fn check_binary(binary: &[u8]) -> Result {
    let cl = Session::open()?;
    let program = cl.program_from_binary(cl.device, binary)?.built("")?;
    let expected: Vec<u32> = (0..256).map(|g| INPUT[g ^ 63].wrapping_mul([2, 3, 5, 7][g % 4])).collect();
    assert_words(&run_standard_kernel(&cl, &program)?, &expected);
    assert_eq!(program.kernel("run")?.arg_info(1, CL_KERNEL_ARG_NAME)?, b"in\0");
    Ok(())
}

fn without_clang() -> Child {
    Child::new().env("PYROCLAST_CLANG", "/nowhere/clang")
}

#[test]
fn a_binary_runs_in_a_new_process_without_clang() -> Result {
    let child = without_clang().input(|| Session::open()?.build(SOURCE, "-cl-kernel-arg-info")?.binary())?;
    child.run(|binary| check_binary(&binary));
    Ok(())
}

#[test]
fn a_binary_of_the_first_release_runs_without_clang() {
    without_clang().run(|_| check_binary(FORMAT_1));
}

#[test]
fn a_damaged_binary_is_refused_with_a_reason() -> Result {
    let cl = Session::open()?;
    let mut flipped = FORMAT_1.to_vec();
    flipped[FORMAT_1.len() / 2] ^= 1;
    for damaged in [&flipped, &FORMAT_1[..FORMAT_1.len() - 1], SOURCE.as_bytes()] {
        assert_eq!(cl.program_from_binary(cl.device, damaged).unwrap_err().code, CL_INVALID_BINARY);
    }
    assert!(cl.messages().contains("checksum"), "{}", cl.messages());
    Ok(())
}
