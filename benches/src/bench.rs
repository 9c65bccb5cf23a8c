//! What every row uses: sizes, data, timing and checks.

use std::fmt;
use std::ops::Deref;
use std::time::Instant;

use cl_client::{Kernel, Session};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The error of a row that a device cannot run. Names what is missing.
#[derive(Debug)]
pub struct Lacks(pub &'static str);

impl fmt::Display for Lacks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "no {}", self.0)
    }
}

impl std::error::Error for Lacks {}

/// Work is repeated until a batch takes this long, so that waiting for the queue weighs little.
const BATCH_SECONDS: f64 = 0.02;
/// A GPU lowers its clock while the host prepares a row, and takes a while to raise it again. A driver may also
/// compile a busy kernel again.
const WARM_UP_SECONDS: f64 = 0.6;
const BATCHES: usize = 5;
/// How many elements are checked of a result that is costly to work out on the host.
const SAMPLES: usize = 1000;

pub struct Bench {
    pub session: Session,
    pub small: bool,
    pub gemm_tuning: Vec<String>,
}

impl Deref for Bench {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Bench {
    pub fn size(&self, for_gpu: usize, for_cpu: usize) -> usize {
        if self.small { for_cpu } else { for_gpu }
    }

    pub fn kernel(&self, source: &str, name: &str) -> Result<Kernel> {
        Ok(self.build(source, "")?.kernel(name)?)
    }

    pub fn require(&self, extension: &'static str) -> Result {
        if self.device.has_extension(extension)? { Ok(()) } else { Err(Lacks(extension).into()) }
    }

    /// The wall-clock seconds that one call of `enqueue` takes to finish: the median of some batches, after a warm-up.
    pub fn time(&self, enqueue: impl FnMut() -> cl_client::Result) -> Result<f64> {
        self.time_until(enqueue, || self.queue.finish())
    }

    /// The same for work outside the queue, which `finish` waits for.
    pub fn time_until(
        &self,
        mut enqueue: impl FnMut() -> cl_client::Result,
        finish: impl Fn() -> cl_client::Result,
    ) -> Result<f64> {
        let mut batch = |count: usize| -> Result<f64> {
            let start = Instant::now();
            (0..count).try_for_each(|_| enqueue())?;
            finish()?;
            Ok(start.elapsed().as_secs_f64() / count as f64)
        };
        batch(1)?;
        let count = (BATCH_SECONDS / batch(1)?).ceil() as usize;
        let warming = Instant::now();
        while !self.small && warming.elapsed().as_secs_f64() < WARM_UP_SECONDS {
            batch(count)?;
        }
        let mut times = (0..BATCHES).map(|_| batch(count)).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(times[BATCHES / 2])
    }
}

/// A word that looks random, and depends only on `index`.
pub fn noise(index: usize) -> u32 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// The same, as a number from 0 to 1.
pub fn fraction(index: usize) -> f32 {
    (noise(index) >> 8) as f32 / (1 << 24) as f32
}

/// `count` numbers from 0 to 1. Each `stream` is different.
pub fn fractions(count: usize, stream: usize) -> Vec<f32> {
    (0..count).map(|index| fraction(stream << 32 | index)).collect()
}

/// Indices below `count`: the first, the last, and many between.
pub fn samples(count: usize) -> impl Iterator<Item = usize> {
    (0..SAMPLES).map(move |index| noise(index) as usize % count).chain([0, count - 1])
}

pub fn ensure(holds: bool, otherwise: &str) -> Result {
    if holds { Ok(()) } else { Err(format!("wrong result: {otherwise}").into()) }
}

/// Compares the elements at `indices`. `tolerance` is relative, but absolute for values below 1.
pub fn check<T: Copy + Into<f64>>(
    got: &[T],
    indices: impl IntoIterator<Item = usize>,
    tolerance: f64,
    expected: impl Fn(usize) -> f64,
) -> Result {
    for index in indices {
        let (got, expected) = (got[index].into(), expected(index));
        let close = (got - expected).abs() <= tolerance * expected.abs().max(1.0);
        if !close {
            return ensure(false, &format!("element {index} is {got}, expected {expected}"));
        }
    }
    Ok(())
}
