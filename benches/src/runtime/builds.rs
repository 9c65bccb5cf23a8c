//! The time from a source to its first result.

use std::time::Instant;

use crate::bench::{Bench, Result, ensure, noise};

pub fn tiny(bench: &Bench) -> Result<f64> {
    let (word, start) = (bench.buffer(&[6_u32])?, Instant::now());
    let kernel = bench.kernel("kernel void scale(global uint *word) { *word *= 7; }", "scale")?;
    bench.queue.launch(&kernel, &[&word], 1)?;
    ensure(bench.queue.read(&word)? == [42], "the kernel did not run")?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// Builds and runs a kernel of `200 * amount` branches in a row, which no cache has seen.
pub fn long_kernel(bench: &Bench, amount: usize) -> Result {
    let mut source = String::from("kernel void walk(global uint *word) {\n  uint x = *word;\n");
    let mut expected = 1_u32;
    for step in 0..(200 * amount).max(1) {
        let (constant, bit) = (noise(amount << 32 | step), 1 << (step % 13));
        source += &format!("  if (x & {bit}) x = x * 5 + {constant}u; else x ^= x >> 3 ^ {constant}u;\n");
        expected = match expected & bit {
            0 => expected ^ expected >> 3 ^ constant,
            _ => expected.wrapping_mul(5).wrapping_add(constant),
        };
    }
    let (kernel, word) = (bench.kernel(&(source + "  *word = x;\n}\n"), "walk")?, bench.buffer(&[1_u32])?);
    bench.queue.launch(&kernel, &[&word], 1)?;
    ensure(bench.queue.read(&word)? == [expected], "the long kernel miscounted")
}
