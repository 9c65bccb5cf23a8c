//! CLBlast's GEMM, with the same tuning on every driver.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::time::Instant;

use cl_client::check;
use cl_client::sys::{cl_command_queue, cl_device_id, cl_event, cl_mem};
use libloading::Library;

use crate::bench::{Bench, Lacks, Result};
use crate::kernels::algebra::{Matrices, Real};

const COLUMN_MAJOR: c_int = 102;
const AS_IS: c_int = 111;
const TRANSPOSED: c_int = 112;

/// Tiles in local memory, 8 x 8 floats or 4 x 8 doubles a work-item: a setting that suits large GPUs.
const TUNING: &str = "GEMMK=0 KREG=1 KWG=16 KWI=2 SA=1 SB=1 STRM=1 STRN=1";
const SINGLE_TUNING: &str = "MWG=128 NWG=128 MDIMC=16 NDIMC=16 MDIMA=32 NDIMB=32 VWM=4 VWN=4";
const DOUBLE_TUNING: &str = "MWG=64 NWG=64 MDIMC=16 NDIMC=8 MDIMA=16 NDIMB=16 VWM=2 VWN=2";

type OverrideParameters =
    unsafe extern "C" fn(cl_device_id, *const c_char, c_int, usize, *const *const c_char, *const usize) -> c_int;
#[rustfmt::skip]
type Gemm<T> = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize,
    T, cl_mem, usize, usize, cl_mem, usize, usize,
    T, cl_mem, usize, usize, *mut cl_command_queue, *mut cl_event,
) -> c_int;

// SAFETY: CLBlast's initialisers only build its tables.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new("libclblast.so.1") }.ok());

/// Sets parameters, given as `NAME=value`, of one of CLBlast's kernels. A later one replaces an earlier one.
fn tune<'a>(
    bench: &Bench,
    library: &Library,
    kernel: &CStr,
    bits: c_int,
    all: impl Iterator<Item = &'a str>,
) -> Result {
    let mut parameters = std::collections::BTreeMap::new();
    for parameter in all {
        let (name, value) = parameter.split_once('=').ok_or("a tuning parameter is NAME=value")?;
        parameters.insert(CString::new(name)?, value.parse::<usize>()?);
    }
    let (names, values): (Vec<_>, Vec<_>) = parameters.iter().map(|(name, &value)| (name.as_ptr(), value)).unzip();
    // SAFETY: this is the signature in clblast_c.h, and both lists are of the stated length.
    let status = unsafe {
        let call = library.get::<OverrideParameters>(b"CLBlastOverrideParameters")?;
        call(bench.device.raw(), kernel.as_ptr(), bits, names.len(), names.as_ptr(), values.as_ptr())
    };
    Ok(check(status)?)
}

/// Gives what enqueues C = A * B', the one layout for which CLBlast runs its GEMM kernel and nothing else.
fn product<'a, T: Real>(bench: &'a Bench, matrices: &'a Matrices<T>) -> Result<impl Fn() -> cl_client::Result + 'a> {
    let library = LIBRARY.as_ref().ok_or(Lacks("libclblast.so.1"))?;
    let (name, bits, sized) =
        if size_of::<T>() == 4 { ("CLBlastSgemm", 32, SINGLE_TUNING) } else { ("CLBlastDgemm", 64, DOUBLE_TUNING) };
    let chosen = bench.gemm_tuning.iter().map(String::as_str);
    tune(bench, library, c"Xgemm", bits, TUNING.split(' ').chain(sized.split(' ')).chain(chosen))?;
    tune(bench, library, c"GemmRoutine", bits, ["XGEMM_MIN_INDIRECT_SIZE=1"].into_iter())?;
    // SAFETY: this is the signature in clblast_c.h, with `T` as the function's precision.
    let gemm = unsafe { library.get::<Gemm<T>>(name.as_bytes()) }?;
    Ok(move || {
        let (n, [a, b, c]) = (matrices.side, [&matrices.a, &matrices.b, &matrices.c].map(|matrix| matrix.raw()));
        let (alpha, beta, queue) = (T::from(1.0), T::from(0.0), &mut bench.queue.raw());
        // SAFETY: the handles are live, and each buffer holds n * n elements.
        check(unsafe {
            gemm(COLUMN_MAJOR, AS_IS, TRANSPOSED, n, n, n, alpha, a, 0, n, b, 0, n, beta, c, 0, n, queue, null_mut())
        })
    })
}

fn check_product<T: Real>(bench: &Bench, matrices: &Matrices<T>) -> Result {
    matrices.check(bench, |column, row, k| [k * matrices.side + row, k * matrices.side + column])
}

pub fn gemm<T: Real>(bench: &Bench) -> Result<f64> {
    let matrices = Matrices::<T>::new(bench, bench.size(4096, 256))?;
    let seconds = bench.time(product(bench, &matrices)?)?;
    check_product(bench, &matrices).map(|()| matrices.gigaflops(seconds))
}

/// The first SGEMM of a process, which builds the kernels.
pub fn first_gemm(bench: &Bench) -> Result<f64> {
    let matrices = Matrices::<f32>::new(bench, 128)?;
    let (enqueue, start) = (product(bench, &matrices)?, Instant::now());
    enqueue()?;
    bench.queue.finish()?;
    let seconds = start.elapsed().as_secs_f64();
    check_product(bench, &matrices).map(|()| seconds * 1e3)
}
