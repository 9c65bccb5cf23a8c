//! Simulations on regular grids.

use std::array;

use cl_client::Range;

use crate::bench::{Bench, Result, check, fractions, noise, samples};

pub fn stencil(bench: &Bench) -> Result<f64> {
    let n = bench.size(320, 96);
    let kernel = bench.kernel(include_str!("../../kernels/stencil.cl"), "diffuse")?;
    let heat = fractions(n * n * n, 0);
    let (input, output) = (bench.buffer(&heat)?, bench.allocate::<f32>(heat.len())?);
    let range = Range::new([n; 3], [32, 4, 2]);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&input, &output, &(n as i32)], range))?;
    check(&bench.queue.read(&output)?, samples(heat.len()), 1e-6, |i| {
        let strides = [1, n, n * n];
        if strides.iter().any(|stride| [0, n - 1].contains(&(i / stride % n))) {
            return heat[i].into();
        }
        (0.4 * heat[i] + 0.1 * strides.iter().map(|stride| heat[i - stride] + heat[i + stride]).sum::<f32>()).into()
    })?;
    Ok(heat.len() as f64 / seconds / 1e9)
}

const DIRECTIONS: [[isize; 2]; 9] = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
const OMEGA: f32 = 1.2;

/// What leaves a cell in direction `d`, given what arrives there.
fn collide(arriving: [f64; 9], d: usize, solid: bool) -> f64 {
    if solid {
        let opposite = DIRECTIONS.iter().position(|other| *other == DIRECTIONS[d].map(|step| -step));
        return arriving[opposite.expect("every direction has its opposite")];
    }
    let density: f64 = arriving.iter().sum();
    let [u, v] = [0, 1].map(|axis| (0..9).map(|d| arriving[d] * DIRECTIONS[d][axis] as f64).sum::<f64>() / density);
    let [east, north] = DIRECTIONS[d].map(|step| step as f64);
    let (along, weight) = (east * u + north * v, 4.0 / 9.0 / 4_f64.powf(east.abs() + north.abs()));
    let equilibrium = weight * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
    arriving[d] + f64::from(OMEGA) * (equilibrium - arriving[d])
}

pub fn lattice_boltzmann(bench: &Bench) -> Result<f64> {
    let n = bench.size(2048, 256);
    let kernel = bench.kernel(include_str!("../../kernels/lattice_boltzmann.cl"), "flow")?;
    let planes = fractions(9 * n * n, 0);
    let solid: Vec<_> = (0..n * n).map(|cell| u8::from(noise(cell / 16).is_multiple_of(20))).collect();
    let (input, output, walls) = (bench.buffer(&planes)?, bench.allocate::<f32>(planes.len())?, bench.buffer(&solid)?);
    let range = Range::new([n; 2], [64, 2]);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&input, &output, &walls, &(n as i32), &OMEGA], range))?;
    check(&bench.queue.read(&output)?, samples(planes.len()), 1e-5, |i| {
        let behind = |at: usize, step: isize| (at + n).wrapping_add_signed(-step) % n;
        let source = |d: usize| (d * n + behind(i / n, DIRECTIONS[d][1])) * n + behind(i, DIRECTIONS[d][0]);
        collide(array::from_fn(|d| planes[source(d)].into()), i / (n * n), solid[i % (n * n)] != 0)
    })?;
    Ok(solid.len() as f64 / seconds / 1e6)
}
