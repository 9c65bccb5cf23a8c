//! Habits of other people's programs. They stand apart from the kernels whose mean is taken.

use cl_client::Range;

use crate::bench::{Bench, Result, check, noise, samples};

const SOURCE: &str = include_str!("../../kernels/patterns.cl");

/// Millions of work-items a second.
fn rate(bench: &Bench, name: &str, expected: impl Fn(usize) -> u32) -> Result<f64> {
    let count = bench.size(16 << 20, 16 << 10);
    let (kernel, out) = (bench.kernel(SOURCE, name)?, bench.allocate::<u32>(count)?);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&out], Range::new([count], [256])))?;
    check(&bench.queue.read(&out)?, samples(count), 0.0, |i| expected(i).into())?;
    Ok(count as f64 / seconds / 1e6)
}

/// From the first round on, `y` is the first `x`, and `x` half of that.
pub fn halves(bench: &Bench) -> Result<f64> {
    rate(bench, "halves", |i| (i as u32 % 8).div_ceil(2))
}

pub fn shorts(bench: &Bench) -> Result<f64> {
    let lane = |start: usize| {
        let (_, y) = (0..256).fold((start as u16, 3_u16), |(x, y), _| {
            let x = y.wrapping_mul(x).wrapping_add(y);
            (x, x.wrapping_mul(y).wrapping_add(x).wrapping_add(1))
        });
        u32::from(y)
    };
    rate(bench, "shorts", |i| lane(i) | lane(i >> 16) << 16)
}

pub fn sum_in_memory(bench: &Bench) -> Result<f64> {
    let (count, terms) = (bench.size(1 << 20, 16 << 10), Vec::from_iter((0..512).map(noise)));
    let kernel = bench.kernel(SOURCE, "sum_in_memory")?;
    let (out, input, range) = (bench.allocate::<u32>(count)?, bench.buffer(&terms)?, Range::new([count], [256]));
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&out, &input, &(terms.len() as i32)], range))?;
    check(&bench.queue.read(&out)?, samples(count), 0.0, |i| {
        (i as u32..).zip(&terms).map(|(factor, term)| term.wrapping_mul(factor)).fold(0, u32::wrapping_add).into()
    })?;
    Ok(count as f64 / seconds / 1e6)
}

pub fn neighbours(bench: &Bench) -> Result<f64> {
    let words = Vec::from_iter((0..bench.size(64 << 20, 1 << 20)).map(noise));
    let (kernel, count) = (bench.kernel(SOURCE, "neighbours")?, words.len() / 8);
    let (out, input) = (bench.allocate::<u32>(words.len())?, bench.buffer(&words)?);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&out, &input], Range::new([count], [256])))?;
    check(&bench.queue.read(&out)?, samples(words.len()), 0.0, |i| {
        words[i - i % 8..=i].iter().copied().fold(0, u32::wrapping_add).into()
    })?;
    Ok(count as f64 / seconds / 1e6)
}

pub fn strided(bench: &Bench) -> Result<f64> {
    let (words, groups) = (Vec::from_iter((0..bench.size(64 << 20, 1 << 20)).map(noise)), 256);
    let (kernel, stretch) = (bench.kernel(SOURCE, "strided")?, (words.len() / groups) as i32);
    let (out, input, range) =
        (bench.allocate::<u32>(words.len())?, bench.buffer(&words)?, Range::new([groups * 256], [256]));
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&out, &input, &stretch], range))?;
    check(&bench.queue.read(&out)?, samples(words.len()), 0.0, |i| words[i].wrapping_add(1).into())?;
    Ok(words.len() as f64 / seconds / 1e6)
}

/// Neighbours swap their values an even number of times.
pub fn generated(bench: &Bench) -> Result<f64> {
    rate(bench, "generated", |i| i as u32 + (0..64).sum::<u32>())
}
