//! The cost of launching a kernel that does almost nothing.

use std::cell::Cell;
use std::ptr::{null, null_mut};

use cl_client::sys::*;
use cl_client::{Buffer, Kernel, check, create};

use crate::bench::{Bench, Result, ensure};

pub const COUNT_SOURCE: &str = "kernel void count(global uint *counter) { ++*counter; }";

/// Launches that each add one to a word, so each depends on the last.
pub struct Counter {
    kernel: Kernel,
    word: Buffer<u32>,
    launches: Cell<usize>,
}

impl Counter {
    pub fn new(bench: &Bench) -> Result<Self> {
        let (kernel, word) = (bench.kernel(COUNT_SOURCE, "count")?, bench.buffer(&[0])?);
        kernel.set_args(&[&word])?;
        Ok(Self { kernel, word, launches: Cell::new(0) })
    }

    pub fn launch(&self, bench: &Bench, times: usize) -> cl_client::Result {
        self.launches.update(|launches| launches + times);
        (0..times).try_for_each(|_| bench.queue.launch(&self.kernel, &[], 1))
    }

    pub fn check(&self, bench: &Bench) -> Result {
        ensure(bench.queue.read(&self.word)? == [self.launches.get() as u32], "launches were lost")
    }
}

fn chain_length(bench: &Bench) -> usize {
    bench.size(10_000, 1000)
}

pub fn latency(bench: &Bench) -> Result<f64> {
    let counter = Counter::new(bench)?;
    let seconds = bench.time(|| counter.launch(bench, 1).and_then(|()| bench.queue.finish()))?;
    counter.check(bench).map(|()| seconds * 1e6)
}

pub fn dependent(bench: &Bench) -> Result<f64> {
    let (counter, length) = (Counter::new(bench)?, chain_length(bench));
    let seconds = bench.time(|| counter.launch(bench, length).and_then(|()| bench.queue.finish()))?;
    counter.check(bench).map(|()| length as f64 / seconds / 1e3)
}

/// The same chain, recorded once and replayed.
pub fn command_buffer(bench: &Bench) -> Result<f64> {
    bench.require("cl_khr_command_buffer")?;
    let platform = bench.device.platform()?;
    // SAFETY: each type is the one that the extension gives the function of that name.
    let (Some(begin), Some(record), Some(finalize), Some(replay), Some(release)) = (unsafe {
        (
            platform.extension_function::<clCreateCommandBufferKHR_t>(c"clCreateCommandBufferKHR"),
            platform.extension_function::<clCommandNDRangeKernelKHR_t>(c"clCommandNDRangeKernelKHR"),
            platform.extension_function::<clFinalizeCommandBufferKHR_t>(c"clFinalizeCommandBufferKHR"),
            platform.extension_function::<clEnqueueCommandBufferKHR_t>(c"clEnqueueCommandBufferKHR"),
            platform.extension_function::<clReleaseCommandBufferKHR_t>(c"clReleaseCommandBufferKHR"),
        )
    }) else {
        return Err("cl_khr_command_buffer is offered without its functions".into());
    };
    let (counter, length) = (Counter::new(bench)?, chain_length(bench));
    // SAFETY: the list is one live queue.
    let commands = create(|status| unsafe { begin(1, &bench.queue.raw(), null(), status) })?;
    for _ in 0..length {
        let kernel = counter.kernel.raw();
        // SAFETY: the handles are live, the range has one dimension, and all that is optional is left out.
        check(unsafe {
            record(commands, null_mut(), null(), kernel, 1, null(), &1, null(), 0, null(), null_mut(), null_mut())
        })?;
    }
    // SAFETY: the command buffer is live.
    check(unsafe { finalize(commands) })?;
    let seconds = bench.time(|| {
        counter.launches.update(|launches| launches + length);
        // SAFETY: the command buffer is live, and all that is optional is left out.
        check(unsafe { replay(0, null_mut(), commands, 0, null(), null_mut()) })?;
        bench.queue.finish()
    })?;
    // SAFETY: this gives up the only reference, which is not used again.
    check(unsafe { release(commands) })?;
    counter.check(bench).map(|()| length as f64 / seconds / 1e3)
}
