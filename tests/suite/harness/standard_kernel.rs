//! Kernels of the form `kernel void run(global uint *out, global const uint *in)`.
//!
//! They run as 256 work-items in groups of 64. `out` starts as 256 zeros, and `in` holds [`INPUT`].

use super::{Program, Range, Result, Session};

const ITEMS: usize = 256;
const GROUP: usize = 64;

/// Fixed pseudo-random words.
pub static INPUT: [u32; 4096] = {
    let (mut words, mut state, mut index) = ([0; 4096], 1_u64, 0);
    while index < words.len() {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        words[index] = (state >> 32) as u32;
        index += 1;
    }
    words
};

/// Runs the kernel of a built program, and gives `out`.
#[track_caller]
pub fn run_standard_kernel(cl: &Session, program: &Program) -> Result<Vec<u32>> {
    let (out, input) = (cl.buffer(&[0_u32; ITEMS])?, cl.buffer(&INPUT)?);
    cl.queue.launch(&program.kernel("run")?, &[&out, &input], Range::new([ITEMS], [GROUP]))?;
    cl.queue.read(&out)
}

/// Fails the test at the first word that differs.
#[track_caller]
pub fn assert_words(got: &[u32], expected: &[u32]) {
    assert_eq!(got.len(), expected.len());
    if let Some(index) = (0..got.len()).find(|&index| got[index] != expected[index]) {
        panic!("out[{index}] is {:08x}, expected {:08x}", got[index], expected[index]);
    }
}

/// Runs statements of OpenCL C 3.0 that see `out`, `in`, and the global and local ids `g` and `l`, and checks that
/// each `out[g]` ends as `expected(g)`. A source that defines `run` itself is taken as it is.
#[track_caller]
pub fn assert_kernel(body: &str, expected: impl Fn(usize) -> u32) {
    let source = if body.contains("kernel void run(") {
        body.to_owned()
    } else {
        format!(
            "kernel void run(global uint *out, global const uint *in) {{\
             size_t g = get_global_id(0), l = get_local_id(0); {body}\n}}"
        )
    };
    let got = Session::open().and_then(|cl| run_standard_kernel(&cl, &cl.build(source, "-cl-std=CL3.0")?));
    assert_words(&got.expect("the kernel builds and runs"), &(0..ITEMS).map(expected).collect::<Vec<_>>());
}
