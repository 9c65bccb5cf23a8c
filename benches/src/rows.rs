//! The list of what is measured.

use crate::bench::{Bench, Result};
use crate::kernels::{algebra, compute, grids, patterns, pictures, primitives};
use crate::runtime::{builds, clblast, launches, matrix_units, scaling, transfers};

pub struct Row {
    pub name: &'static str,
    /// A unit that ends in "/s" is a rate, so more is better. Of the others, less is.
    pub unit: &'static str,
    pub measure: fn(&Bench) -> Result<f64>,
    /// It must be the first row of its process.
    pub fresh_process: bool,
    /// The row of another driver that it is compared with, where that driver cannot run this one.
    pub stand_in: Option<&'static str>,
}

const fn row(name: &'static str, unit: &'static str, measure: fn(&Bench) -> Result<f64>) -> Row {
    Row { name, unit, measure, fresh_process: false, stand_in: None }
}

const fn fresh(name: &'static str, unit: &'static str, measure: fn(&Bench) -> Result<f64>) -> Row {
    Row { fresh_process: true, ..row(name, unit, measure) }
}

pub const KERNEL_SUITE: &str = "kernel/";
const ON_REQUEST: [&str; 2] = ["scaling/", "memory/"];

/// Each driver starts with empty caches, so a build is cold in its first process and warm in a later one.
pub const ALL: &[Row] = &[
    row("build/tiny/cold", "ms", builds::tiny),
    row("build/clblast-gemm/cold", "ms", clblast::first_gemm),
    row("clblast/sgemm", "GFLOP/s", clblast::gemm::<f32>),
    row("clblast/dgemm", "GFLOP/s", clblast::gemm::<f64>),
    Row { stand_in: Some("hgemm/cublas"), ..row("hgemm/cooperative-matrix", "TFLOP/s", matrix_units::example) },
    row("hgemm/cublas", "TFLOP/s", matrix_units::cublas),
    row("kernel/sgemm", "GFLOP/s", algebra::gemm::<f32>),
    row("kernel/dgemm", "GFLOP/s", algebra::gemm::<f64>),
    row("kernel/triad", "GB/s", primitives::triad),
    row("kernel/reduction", "GB/s", primitives::reduction),
    row("kernel/scan", "Gvalue/s", primitives::scan),
    row("kernel/histogram", "GB/s", primitives::histogram),
    row("kernel/transpose", "GB/s", algebra::transpose),
    row("kernel/radix-sort", "Mkey/s", primitives::radix_sort),
    row("kernel/n-body", "Gpair/s", compute::n_body),
    row("kernel/stencil", "Gcell/s", grids::stencil),
    row("kernel/lattice-boltzmann", "Mcell/s", grids::lattice_boltzmann),
    row("kernel/spmv", "GFLOP/s", algebra::spmv),
    row("kernel/fft", "GFLOP/s", algebra::fft),
    row("kernel/black-scholes", "Moption/s", |bench| compute::black_scholes(bench, "")),
    row("kernel/black-scholes-fast", "Moption/s", |bench| compute::black_scholes(bench, "-cl-fast-relaxed-math")),
    row("kernel/sha256", "Mhash/s", compute::sha256),
    row("kernel/ray-tracer", "Mpixel/s", pictures::ray_tracer),
    row("kernel/convolution", "Mpixel/s", pictures::buffer_convolution),
    row("pattern/halves", "Mitem/s", patterns::halves),
    row("pattern/shorts", "Mitem/s", patterns::shorts),
    row("pattern/sum-in-memory", "Mitem/s", patterns::sum_in_memory),
    row("pattern/neighbours", "Mitem/s", patterns::neighbours),
    row("pattern/strided", "Mitem/s", patterns::strided),
    row("pattern/generated", "Mitem/s", patterns::generated),
    row("image/convolution", "Mpixel/s", pictures::image_convolution),
    row("image/resize", "Mpixel/s", pictures::resize),
    row("launch/latency", "µs", launches::latency),
    row("launch/dependent", "klaunch/s", launches::dependent),
    Row { stand_in: Some("launch/dependent"), ..row("launch/command-buffer", "klaunch/s", launches::command_buffer) },
    row("transfer/write", "GB/s", transfers::write),
    row("transfer/read", "GB/s", transfers::read),
    row("transfer/write-pinned", "GB/s", transfers::write_pinned),
    row("transfer/read-pinned", "GB/s", transfers::read_pinned),
    row("allocate/4-kib", "µs", |bench| transfers::allocate(bench, 4 << 10)),
    row("allocate/64-mib", "µs", |bench| transfers::allocate(bench, 64 << 20)),
    fresh("build/tiny/warm", "ms", builds::tiny),
    fresh("build/clblast-gemm/warm", "ms", clblast::first_gemm),
    fresh("scaling/launches/time", "times", |bench| scaling::time(bench, scaling::launches)),
    fresh("scaling/launches/memory", "times", |bench| scaling::memory(bench, scaling::launches)),
    fresh("scaling/buffers/time", "times", |bench| scaling::time(bench, scaling::buffers)),
    fresh("scaling/buffers/memory", "times", |bench| scaling::memory(bench, scaling::buffers)),
    fresh("scaling/held-commands/time", "times", |bench| scaling::time(bench, scaling::held_commands)),
    fresh("scaling/kernel-size/time", "times", |bench| scaling::time(bench, builds::long_kernel)),
    fresh("scaling/kernel-size/memory", "times", |bench| scaling::memory(bench, builds::long_kernel)),
    fresh("memory/million-launches", "MiB", scaling::unflushed_launches),
    fresh("memory/create-run-release", "MiB", scaling::cycles),
    fresh("memory/10-gib-buffer", "GB/s", transfers::huge_buffer),
];

/// The rows that the filters name, and the cold builds that their warm ones need.
pub fn select(filters: &[String]) -> Result<Vec<&'static Row>> {
    let matches = |name: &str, filter: &str| match ON_REQUEST.iter().find(|&prefix| name.starts_with(prefix)) {
        Some(prefix) => filter.starts_with(prefix.trim_end_matches('/')) && name.starts_with(filter),
        None => name.contains(filter) || name.replace("/cold", "/warm").contains(filter),
    };
    if let Some(filter) = filters.iter().find(|filter| !ALL.iter().any(|row| matches(row.name, filter))) {
        return Err(format!("no row matches '{filter}'; --list names them").into());
    }
    let filters = if filters.is_empty() { &[String::new()] } else { filters };
    Ok(ALL.iter().filter(|row| filters.iter().any(|filter| matches(row.name, filter))).collect())
}
