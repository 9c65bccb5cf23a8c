//! Kernels that are bound by arithmetic.

use std::array;
use std::f64::consts::TAU;

use cl_client::{Local, Range};

use crate::bench::{Bench, Result, check, fractions, samples};

pub fn n_body(bench: &Bench) -> Result<f64> {
    const SOFTENING: f32 = 0.01;
    let count = bench.size(128 << 10, 2048);
    let kernel = bench.kernel(include_str!("../../kernels/nbody.cl"), "accelerate")?;
    let mut bodies = fractions(4 * count, 0);
    bodies.iter_mut().skip(3).step_by(4).for_each(|mass| *mass /= count as f32);
    let (input, output) = (bench.buffer(&bodies)?, bench.allocate::<f32>(bodies.len())?);
    let (range, tile) = (Range::new([count], [256]), Local(256 * 16));
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&input, &output, &(count as i32), &SOFTENING, &tile], range))?;
    check(&bench.queue.read(&output)?, samples(bodies.len()).filter(|i| i % 4 < 3).take(64), 1e-3, |i| {
        let pull = |other: &[f32]| {
            let towards = [0, 1, 2].map(|axis| f64::from(other[axis] - bodies[i - i % 4 + axis]));
            let square = towards.iter().map(|part| part * part).sum::<f64>() + f64::from(SOFTENING);
            towards[i % 4] * f64::from(other[3]) / (square * square.sqrt())
        };
        bodies.chunks(4).map(pull).sum()
    })?;
    Ok((count * count) as f64 / seconds / 1e9)
}

/// The standard normal distribution, by the midpoint rule.
fn normal_below(limit: f64) -> f64 {
    let step = limit / 4096.0;
    let density = |index: u16| (-0.5 * ((f64::from(index) + 0.5) * step).powi(2)).exp() / TAU.sqrt();
    0.5 + step * (0..4096).map(density).sum::<f64>()
}

pub fn black_scholes(bench: &Bench, options: &str) -> Result<f64> {
    const RATE: f32 = 0.02;
    const VOLATILITY: f32 = 0.3;
    let count = bench.size(8 << 20, 512 << 10);
    let kernel = bench.build(include_str!("../../kernels/black_scholes.cl"), options)?.kernel("price")?;
    let spread = |stream, low: f32, high: f32| -> Vec<f32> {
        fractions(count, stream).into_iter().map(|share| low + share * (high - low)).collect()
    };
    let terms = [spread(0, 5.0, 30.0), spread(1, 1.0, 100.0), spread(2, 0.25, 10.0)];
    let (spots, strikes, years) = (bench.buffer(&terms[0])?, bench.buffer(&terms[1])?, bench.buffer(&terms[2])?);
    let prices = bench.allocate::<f32>(2 * count)?;
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&spots, &strikes, &years, &prices, &RATE, &VOLATILITY], count))?;
    check(&bench.queue.read(&prices)?, samples(2 * count), 1e-3, |i| {
        let [spot, strike, time] = terms.each_ref().map(|values| f64::from(values[i / 2]));
        let (discounted, spread) = (strike * (-f64::from(RATE) * time).exp(), f64::from(VOLATILITY) * time.sqrt());
        let d = (spot / discounted).ln() / spread + spread / 2.0;
        let call = spot * normal_below(d) - discounted * normal_below(d - spread);
        [call, call - spot + discounted][i % 2]
    })?;
    Ok(count as f64 / seconds / 1e6)
}

/// SHA-256's round constants, then its initial words: the fractions of cube and square roots of primes.
fn sha256_constants() -> Vec<u32> {
    let primes = || (2_u32..).filter(|&n| (2..n).all(|divisor| n % divisor != 0)).map(f64::from);
    let roots = primes().take(64).map(f64::cbrt).chain(primes().take(8).map(f64::sqrt));
    roots.map(|root| (root.fract() * 2_f64.powi(32)) as u32).collect()
}

fn sha256_of(message: [u32; 8], k: &[u32]) -> [u32; 8] {
    let sum = |terms: &[u32]| terms.iter().fold(0_u32, |sum, term| sum.wrapping_add(*term));
    let mix = |word: u32, first, second, third: u32| word.rotate_right(first) ^ word.rotate_right(second) ^ third;
    let mut w = [&message[..], &[1 << 31, 0, 0, 0, 0, 0, 0, 256]].concat();
    for i in 16..64 {
        let (early, late) = (w[i - 15], w[i - 2]);
        w.push(sum(&[w[i - 16], mix(early, 7, 18, early >> 3), w[i - 7], mix(late, 17, 19, late >> 10)]));
    }
    let state = (0..64).fold(array::from_fn(|i| k[64 + i]), |[a, b, c, d, e, f, g, h]: [u32; 8], i| {
        let first = sum(&[h, mix(e, 6, 11, e.rotate_right(25)), (e & f) ^ (!e & g), k[i], w[i]]);
        let second = sum(&[mix(a, 2, 13, a.rotate_right(22)), (a & b) ^ (a & c) ^ (b & c)]);
        [sum(&[first, second]), a, b, c, sum(&[d, first]), e, f, g]
    });
    array::from_fn(|i| state[i].wrapping_add(k[64 + i]))
}

pub fn sha256(bench: &Bench) -> Result<f64> {
    let (count, rounds) = (bench.size(2 << 20, 16 << 10), 8_u32);
    let kernel = bench.kernel(include_str!("../../kernels/sha256.cl"), "hash_chain")?;
    let k = sha256_constants();
    let (output, constants) = (bench.allocate::<u32>(count)?, bench.buffer(&k)?);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&output, &constants, &rounds], count))?;
    check(&bench.queue.read(&output)?, samples(count), 0.0, |i| {
        (0..rounds).fold([i as u32, 0, 0, 0, 0, 0, 0, 0], |message, _| sha256_of(message, &k))[0].into()
    })?;
    Ok(count as f64 * f64::from(rounds) / seconds / 1e6)
}
