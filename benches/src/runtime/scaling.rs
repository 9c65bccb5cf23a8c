//! How time and memory grow with the amount of work.

use std::fs;
use std::time::Instant;

use cl_client::sys::{CL_COMPLETE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};

use super::launches::{COUNT_SOURCE, Counter};
use crate::bench::{Bench, Result, ensure};

/// Does an amount of work. An amount of zero only warms the driver up.
type Work = fn(&Bench, usize) -> Result;

/// A figure of /proc/self/status, in MiB.
fn status(name: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kib = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    Ok(kib.ok_or("the kernel does not report memory")?.parse::<f64>()? / 1024.0)
}

/// Starts the peak of resident memory anew, and gives what is resident.
fn reset_peak() -> Result<f64> {
    fs::write("/proc/self/clear_refs", "5")?;
    status("VmRSS:")
}

/// How many times longer ten times the work takes.
pub fn time(bench: &Bench, work: Work) -> Result<f64> {
    let seconds = |amount| {
        let start = Instant::now();
        work(bench, amount).map(|()| start.elapsed().as_secs_f64())
    };
    seconds(0)?;
    let once = seconds(1)?;
    Ok(seconds(10)? / once)
}

/// How many times more memory ten times the work adds at its peak. Less than 1 MiB counts as 1 MiB.
pub fn memory(bench: &Bench, work: Work) -> Result<f64> {
    work(bench, 0)?;
    let before = reset_peak()?;
    let added = |amount| work(bench, amount).and_then(|()| Ok((status("VmHWM:")? - before).max(1.0)));
    let once = added(1)?;
    Ok(added(10)? / once)
}

pub fn launches(bench: &Bench, amount: usize) -> Result {
    let counter = Counter::new(bench)?;
    counter.launch(bench, 1 + amount * bench.size(30_000, 3000))?;
    counter.check(bench)
}

/// Keeps many buffers alive, and uses each.
pub fn buffers(bench: &Bench, amount: usize) -> Result {
    let kernel = bench.kernel(COUNT_SOURCE, "count")?;
    let count = 1 + amount * bench.size(3000, 1000);
    let buffers = (0..count as u32).map(|index| bench.buffer(&[index; 256])).collect::<cl_client::Result<Vec<_>>>()?;
    buffers.iter().try_for_each(|buffer| bench.queue.launch(&kernel, &[buffer], 1))?;
    (1..).zip(&buffers).try_for_each(|(next, buffer)| ensure(bench.queue.read(buffer)?[0] == next, "a buffer is stale"))
}

/// A chain of commands runs past as many that an out-of-order queue holds.
pub fn held_commands(bench: &Bench, amount: usize) -> Result {
    let queue = bench.context.queue(bench.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)?;
    let (early, late, count) = (bench.user_event()?, bench.user_event()?, amount * 5000);
    (0..count).try_for_each(|_| queue.marker_after(&[&late]).map(drop))?;
    let last = (0..count).try_fold(queue.marker_after(&[&early])?, |last, _| queue.marker_after(&[&last]))?;
    early.set_status(CL_COMPLETE)?;
    last.wait()?;
    late.set_status(CL_COMPLETE)?;
    Ok(queue.finish()?)
}

/// The peak of memory that a million launches with no flush add.
pub fn unflushed_launches(bench: &Bench) -> Result<f64> {
    launches(bench, 0)?;
    let (counter, before) = (Counter::new(bench)?, reset_peak()?);
    counter.launch(bench, 1_000_000)?;
    counter.check(bench)?;
    Ok(status("VmHWM:")? - before)
}

/// The memory that stays after 100,000 cycles of creating, using and releasing a queue, kernel, buffer and event.
pub fn cycles(bench: &Bench) -> Result<f64> {
    let program = bench.build(COUNT_SOURCE, "")?;
    let cycle = |index: u32| {
        let (queue, buffer) = (bench.context.queue(bench.device, 0)?, bench.buffer(&[index; 256])?);
        queue.launch_after(&program.kernel("count")?, &[&buffer], 1, &[])?.wait()?;
        ensure(queue.read(&buffer)?[0] == index + 1, "a buffer is stale")
    };
    (0..1000).try_for_each(cycle)?;
    let before = status("VmRSS:")?;
    (0..100_000).try_for_each(cycle)?;
    Ok((status("VmRSS:")? - before).max(0.0))
}
