//! A product of halves with sums in floats: the example's kernel on the tensor cores, and cuBLAS on the same data.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use cl_client::sys::*;
use cl_client::{Info, Range, check as succeed};
use half::f16;
use libloading::Library;

use crate::bench::{Bench, Lacks, Result, check, fractions, samples};

/// The bits of A and B, which lie by rows. Their signs vary, which costs a GPU more power than sums that only grow.
struct Factors {
    side: usize,
    bits: [Vec<u16>; 2],
}

impl Factors {
    fn new(side: usize) -> Self {
        let halves = |stream| {
            fractions(side * side, stream).into_iter().map(|x| f16::from_f32(2.0 * x - 1.0).to_bits()).collect()
        };
        Self { side, bits: [0, 1].map(halves) }
    }

    /// Checks the product, and gives the rate.
    fn teraflops(&self, product: &[u16], seconds: f64) -> Result<f64> {
        let (Self { side, bits: [a, b] }, value) = (self, |bits| f16::from_bits(bits).to_f64());
        let element =
            |i: usize| (0..*side).map(|k| value(a[i / side * side + k]) * value(b[k * side + i % side])).sum();
        check(&Vec::from_iter(product.iter().copied().map(value)), samples(product.len()), 2e-3, element)?;
        Ok(2.0 * (*side as f64).powi(3) / seconds / 1e12)
    }
}

pub fn example(bench: &Bench) -> Result<f64> {
    bench.require("cl_pyroclast_cooperative_matrix")?;
    let lanes: usize = bench.device.info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?;
    // The tilings of examples/gemm.c.
    let [m, n, k, part] = match bench.device.info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)? >> 10 {
        128.. => [128, 256, 64, 64],
        _ if lanes >= 32 => [128, 128, 32, 64],
        _ => [32, 32, 16, 16],
    };
    let options =
        format!("-cl-std=CL3.0 -DLANES={lanes} -DTILE_M={m} -DTILE_N={n} -DTILE_K={k} -DPART_M={part} -DPART_N={part}");
    let kernel = bench.build(include_str!("../../../examples/gemm.cl"), &options)?.kernel("gemm")?;
    let (side, items) = (bench.size(4096, 256), m / part * (n / part) * lanes);
    let factors = Factors::new(side);
    let (a, b, c) =
        (bench.buffer(&factors.bits[0])?, bench.buffer(&factors.bits[1])?, bench.allocate::<u16>(side * side)?);
    let (range, size) = (Range::new([side / n * items, side / m], [items, 1]), side as i32);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&a, &b, &c, &size, &size], range))?;
    factors.teraflops(&bench.queue.read(&c)?, seconds)
}

const HALF: c_int = 2;
const SUMS_IN_FLOATS: c_int = 68;
const ANY_ALGORITHM: c_int = -1;

type Handle = *mut c_void;
#[rustfmt::skip]
type GemmEx = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int,
    &f32, u64, c_int, c_int, u64, c_int, c_int,
    &f32, u64, c_int, c_int, c_int, c_int,
) -> c_int;

/// Calls a function of CUDA or cuBLAS, whose parameters have the types that are given.
macro_rules! call {
    ($library:expr, $name:literal $(, $value:expr => $ty:ty)*) => {
        succeed($library.get::<unsafe extern "C" fn($($ty),*) -> c_int>($name).map_or(-1, |function| function($($value),*)))
    };
}

/// It runs on CUDA's first GPU, as a row of NVIDIA's own driver.
pub fn cublas(bench: &Bench) -> Result<f64> {
    if !bench.device.info_string(CL_DEVICE_VERSION)?.contains("CUDA") {
        return Err(Lacks("cuBLAS for this driver").into());
    }
    // SAFETY: the initialisers of NVIDIA's libraries ask nothing of us. They stay loaded, as they start threads.
    let load = |name: &str| unsafe { Library::new(name) }.ok().map(|library| &*Box::leak(Box::new(library)));
    let blas =
        (11..=13).rev().find_map(|version| load(&format!("libcublas.so.{version}"))).ok_or(Lacks("libcublas"))?;
    let (cuda, factors) = (load("libcuda.so.1").ok_or(Lacks("libcuda"))?, Factors::new(bench.size(4096, 256)));
    let (mut product, n) = (vec![0_u16; factors.bits[0].len()], factors.side as c_int);
    let (bytes, mut context, mut handle, mut memory) = (size_of_val(&product[..]), null_mut(), null_mut(), [0; 3]);
    // SAFETY: these are the signatures in cuda.h and cublas_api.h, and every matrix has `bytes` bytes.
    let seconds = unsafe {
        call!(cuda, b"cuInit", 0 => c_int)?;
        call!(cuda, b"cuDevicePrimaryCtxRetain", &mut context => *mut Handle, 0 => c_int)?;
        call!(cuda, b"cuCtxSetCurrent", context => Handle)?;
        for (address, bits) in memory.iter_mut().zip(factors.bits.iter().chain([&product])) {
            call!(cuda, b"cuMemAlloc_v2", address => *mut u64, bytes => usize)?;
            call!(cuda, b"cuMemcpyHtoD_v2", *address => u64, bits.as_ptr() => *const u16, bytes => usize)?;
        }
        call!(blas, b"cublasCreate_v2", &mut handle => *mut Handle)?;
        let (gemm, [a, b, c]) = (blas.get::<GemmEx>(b"cublasGemmEx")?, memory);
        // cuBLAS takes matrices by columns, so it is given the transposed product.
        let enqueue = || {
            succeed(gemm(
                handle,
                0,
                0,
                n,
                n,
                n,
                &1.0,
                b,
                HALF,
                n,
                a,
                HALF,
                n,
                &0.0,
                c,
                HALF,
                n,
                SUMS_IN_FLOATS,
                ANY_ALGORITHM,
            ))
        };
        let seconds = bench.time_until(enqueue, || call!(cuda, b"cuCtxSynchronize"))?;
        call!(cuda, b"cuMemcpyDtoH_v2", product.as_mut_ptr() => *mut u16, c => u64, bytes => usize)?;
        call!(blas, b"cublasDestroy_v2", handle => Handle)?;
        call!(cuda, b"cuDevicePrimaryCtxRelease_v2", 0 => c_int)?;
        seconds
    };
    factors.teraflops(&product, seconds)
}
