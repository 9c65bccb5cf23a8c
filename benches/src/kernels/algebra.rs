//! Matrices and transforms.

use std::f64::consts::TAU;

use cl_client::{Buffer, Pod, Range};

use crate::bench::{Bench, Result, check, fractions, noise, samples};

/// `f32` or `f64`.
pub trait Real: Pod + From<f32> + Into<f64> {
    const NAME: &str;
    /// The relative error allowed in a long dot product.
    const TOLERANCE: f64;
}

impl Real for f32 {
    const NAME: &str = "float";
    const TOLERANCE: f64 = 1e-4;
}

impl Real for f64 {
    const NAME: &str = "double";
    const TOLERANCE: f64 = 1e-12;
}

/// The operands and the result of a product of square matrices.
pub struct Matrices<T> {
    pub a: Buffer<T>,
    pub b: Buffer<T>,
    pub c: Buffer<T>,
    pub side: usize,
    operands: [Vec<T>; 2],
}

impl<T: Real> Matrices<T> {
    pub fn new(bench: &Bench, side: usize) -> Result<Self> {
        if size_of::<T>() == 8 {
            bench.require("cl_khr_fp64")?;
        }
        let operands = [0, 1].map(|stream| fractions(side * side, stream).into_iter().map(T::from).collect::<Vec<_>>());
        let (a, b, c) = (bench.buffer(&operands[0])?, bench.buffer(&operands[1])?, bench.allocate(side * side)?);
        bench.queue.fill(&c, T::from(0.0))?;
        Ok(Self { a, b, c, side, operands })
    }

    /// `factors` gives the indices in A and B of the `k`th term of `C[major * side + minor]`.
    pub fn check(&self, bench: &Bench, factors: impl Fn(usize, usize, usize) -> [usize; 2]) -> Result {
        check(&bench.queue.read(&self.c)?, samples(self.c.count()), T::TOLERANCE, |i| {
            let term = |[a, b]: [usize; 2]| self.operands[0][a].into() * self.operands[1][b].into();
            (0..self.side).map(|k| term(factors(i / self.side, i % self.side, k))).sum()
        })
    }

    pub fn gigaflops(&self, seconds: f64) -> f64 {
        2.0 * (self.side as f64).powi(3) / seconds / 1e9
    }
}

pub fn gemm<T: Real>(bench: &Bench) -> Result<f64> {
    let n = bench.size(4096, 256);
    let matrices @ Matrices { a, b, c, .. } = &Matrices::<T>::new(bench, n)?;
    let kernel = bench.build(include_str!("../../kernels/gemm.cl"), &format!("-D REAL={}", T::NAME))?.kernel("gemm")?;
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[a, b, c, &(n as i32)], Range::new([n / 4; 2], [16; 2])))?;
    matrices.check(bench, |row, column, k| [row * n + k, k * n + column])?;
    Ok(matrices.gigaflops(seconds))
}

pub fn transpose(bench: &Bench) -> Result<f64> {
    let (width, height) = (bench.size(8192, 2048), bench.size(4096, 512));
    let kernel = bench.kernel(include_str!("../../kernels/transpose.cl"), "transpose")?;
    let values = fractions(width * height, 0);
    let (input, output) = (bench.buffer(&values)?, bench.allocate::<f32>(values.len())?);
    let range = Range::new([width, height / 4], [32, 8]);
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&input, &output, &(width as i32), &(height as i32)], range))?;
    check(&bench.queue.read(&output)?, samples(values.len()), 0.0, |i| values[i % height * width + i / height].into())?;
    Ok(2.0 * input.bytes() as f64 / seconds / 1e9)
}

/// The matrix has 8 to 39 entries a row, scattered near its diagonal.
pub fn spmv(bench: &Bench) -> Result<f64> {
    let rows = bench.size(1 << 20, 32 << 10);
    let kernel = bench.kernel(include_str!("../../kernels/spmv.cl"), "spmv")?;
    let (mut starts, mut columns) = (vec![0_u32], Vec::new());
    for row in 0..rows {
        let entries = columns.len()..columns.len() + 8 + noise(row) as usize % 32;
        columns.extend(entries.map(|entry| (row as u32 + noise(entry) % 4096) % rows as u32));
        starts.push(columns.len() as u32);
    }
    let (values, x) = (fractions(columns.len(), 0), fractions(rows, 1));
    let matrix = (bench.buffer(&starts)?, bench.buffer(&columns)?, bench.buffer(&values)?);
    let (x_buffer, y, range) = (bench.buffer(&x)?, bench.allocate::<f32>(rows)?, Range::new([8 * rows], [128]));
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&matrix.0, &matrix.1, &matrix.2, &x_buffer, &y], range))?;
    check(&bench.queue.read(&y)?, 0..rows, 1e-5, |row| {
        (starts[row] as usize..starts[row + 1] as usize).map(|i| f64::from(values[i] * x[columns[i] as usize])).sum()
    })?;
    Ok(2.0 * values.len() as f64 / seconds / 1e9)
}

pub fn fft(bench: &Bench) -> Result<f64> {
    const POINTS: usize = 1024;
    let transforms = bench.size(16384, 256);
    let kernel = bench.kernel(include_str!("../../kernels/fft.cl"), "fft")?;
    let signal = fractions(2 * POINTS * transforms, 0);
    let (input, output) = (bench.buffer(&signal)?, bench.allocate::<f32>(signal.len())?);
    let seconds =
        bench.time(|| bench.queue.launch(&kernel, &[&input, &output], Range::new([256 * transforms], [256])))?;
    check(&bench.queue.read(&output)?, samples(signal.len()), 1e-3, |i| {
        let (points, frequency) = (&signal[i - i % (2 * POINTS)..][..2 * POINTS], i / 2 % POINTS);
        let term = |(time, point): (usize, &[f32])| {
            let (sine, cosine) = (-TAU * (time * frequency) as f64 / POINTS as f64).sin_cos();
            let (real, imaginary) = (f64::from(point[0]), f64::from(point[1]));
            [real * cosine - imaginary * sine, real * sine + imaginary * cosine][i % 2]
        };
        points.chunks(2).enumerate().map(term).sum()
    })?;
    Ok((5 * POINTS * POINTS.ilog2() as usize * transforms) as f64 / seconds / 1e9)
}
