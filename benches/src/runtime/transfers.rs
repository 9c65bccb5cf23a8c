//! Allocating buffers, and moving data between them and the host.

use cl_client::Info;
use cl_client::sys::CL_DEVICE_MAX_MEM_ALLOC_SIZE;

use super::launches::COUNT_SOURCE;
use crate::bench::{Bench, Lacks, Result, ensure, noise, samples};

fn payload(bench: &Bench) -> Vec<u32> {
    (0..bench.size(256 << 20, 32 << 20) / 4).map(noise).collect()
}

pub fn write(bench: &Bench) -> Result<f64> {
    write_from(bench, &payload(bench))
}

pub fn read(bench: &Bench) -> Result<f64> {
    let words = payload(bench);
    read_into(bench, &words, &mut vec![0; words.len()])
}

pub fn write_pinned(bench: &Bench) -> Result<f64> {
    let words = payload(bench);
    bench.with_pinned(words.len(), |pinned| {
        pinned.copy_from_slice(&words);
        write_from(bench, pinned)
    })?
}

pub fn read_pinned(bench: &Bench) -> Result<f64> {
    let words = payload(bench);
    bench.with_pinned(words.len(), |pinned| read_into(bench, &words, pinned))?
}

fn write_from(bench: &Bench, words: &[u32]) -> Result<f64> {
    let buffer = bench.allocate(words.len())?;
    let seconds = bench.time(|| bench.queue.write(&buffer, 0, words))?;
    ensure(bench.queue.read(&buffer)? == words, "the buffer differs from what was written")?;
    Ok(buffer.bytes() as f64 / seconds / 1e9)
}

fn read_into(bench: &Bench, words: &[u32], got: &mut [u32]) -> Result<f64> {
    let buffer = bench.allocate(words.len())?;
    // A driver may keep a buffer on the host until the device has written to it.
    bench.queue.copy(&bench.buffer(words)?, &buffer)?;
    let seconds = bench.time(|| bench.queue.read_into(&buffer, 0, got))?;
    ensure(got == words, "what was read differs from the buffer")?;
    Ok(buffer.bytes() as f64 / seconds / 1e9)
}

/// Creates a buffer, uses one word of it in a kernel, since drivers put off allocating until then, and releases it.
pub fn allocate(bench: &Bench, bytes: usize) -> Result<f64> {
    let (kernel, seed, mut right) = (bench.kernel(COUNT_SOURCE, "count")?, bench.buffer(&[41_u32])?, true);
    let seconds = bench.time(|| {
        let (buffer, mut first) = (bench.allocate::<u32>(bytes / 4)?, [0]);
        bench.queue.copy(&seed, &buffer)?;
        bench.queue.launch(&kernel, &[&buffer], 1)?;
        bench.queue.read_into(&buffer, 0, &mut first).map(|()| right &= first == [42])
    })?;
    ensure(right, "a new buffer lost its contents").map(|()| seconds * 1e6)
}

pub fn huge_buffer(bench: &Bench) -> Result<f64> {
    const BYTES: usize = 10 << 30;
    if bench.device.info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)? < BYTES as u64 {
        return Err(Lacks("buffer of 10 GiB").into());
    }
    let kernel = bench
        .kernel("kernel void number(global ulong *out) { out[get_global_id(0)] = ~get_global_id(0); }", "number")?;
    let buffer = bench.allocate::<u64>(BYTES / 8)?;
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&buffer], buffer.count()))?;
    for index in samples(buffer.count()) {
        let mut got = [0];
        bench.queue.read_into(&buffer, index, &mut got)?;
        ensure(got == [!index as u64], &format!("element {index} is {:#x}", got[0]))?;
    }
    Ok(BYTES as f64 / seconds / 1e9)
}
