//! Parallel primitives, bound by memory.

use cl_client::{Buffer, Kernel, Local, Program, Range, cast_slice};

use crate::bench::{Bench, Result, check, ensure, fractions, noise};

const GROUP: usize = 256;
/// How many values a group of the scan takes.
const BLOCK: usize = 4 * GROUP;
const SCAN: &str = include_str!("../../kernels/scan.cl");

fn groups(count: usize) -> Range<1> {
    Range::new([count * GROUP], [GROUP])
}

pub fn triad(bench: &Bench) -> Result<f64> {
    let count = bench.size(32 << 20, 2 << 20);
    let kernel = bench.kernel(include_str!("../../kernels/triad.cl"), "triad")?;
    let (b, c) = (fractions(count, 0), fractions(count, 1));
    let (a, b_buffer, c_buffer) = (bench.allocate::<f32>(count)?, bench.buffer(&b)?, bench.buffer(&c)?);
    let seconds = bench.time(|| bench.queue.launch(&kernel, &[&a, &b_buffer, &c_buffer, &3_f32], count))?;
    check(&bench.queue.read(&a)?, 0..count, 1e-6, |i| f64::from(b[i] + 3.0 * c[i]))?;
    Ok(3.0 * a.bytes() as f64 / seconds / 1e9)
}

pub fn reduction(bench: &Bench) -> Result<f64> {
    let (count, parts) = (bench.size(64 << 20, 2 << 20), bench.size(2048, 64));
    let kernel = bench.kernel(include_str!("../../kernels/reduction.cl"), "sum")?;
    let values = fractions(count, 0);
    let (input, partial, total) = (bench.buffer(&values)?, bench.allocate::<f32>(parts)?, bench.allocate::<f32>(1)?);
    let seconds = bench.time(|| {
        bench.queue.launch(&kernel, &[&input, &partial, &(count as u32), &Local(4 * GROUP)], groups(parts))?;
        bench.queue.launch(&kernel, &[&partial, &total, &(parts as u32), &Local(4 * GROUP)], groups(1))
    })?;
    check(&bench.queue.read(&total)?, [0], 1e-5, |_| values.iter().copied().map(f64::from).sum())?;
    Ok(input.bytes() as f64 / seconds / 1e9)
}

pub fn histogram(bench: &Bench) -> Result<f64> {
    let (count, parts) = (bench.size(32 << 20, 256 << 10), bench.size(2048, 16));
    let kernel = bench.kernel(include_str!("../../kernels/histogram.cl"), "histogram")?;
    let words: Vec<_> = (0..count).map(noise).collect();
    let (input, bins) = (bench.buffer(&words)?, bench.allocate::<u32>(256)?);
    let seconds = bench.time(|| {
        bench.queue.fill(&bins, 0)?;
        bench.queue.launch(&kernel, &[&input, &bins, &(count as u32)], groups(parts))
    })?;
    let mut expected = [0_u32; 256];
    cast_slice::<_, u8>(&words).iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    check(&bench.queue.read(&bins)?, 0..256, 0.0, |bin| expected[bin].into())?;
    Ok(input.bytes() as f64 / seconds / 1e9)
}

/// An exclusive scan of a whole number of blocks.
struct Scan {
    blocks: Kernel,
    add_offsets: Kernel,
    /// For each level, the totals of its blocks and the scan of those.
    levels: Vec<[Buffer<u32>; 2]>,
}

impl Scan {
    fn new(bench: &Bench, program: &Program, mut count: usize) -> Result<Self> {
        let mut levels = Vec::new();
        while count > 1 {
            count = count.div_ceil(BLOCK);
            let zeros = vec![0; count.next_multiple_of(BLOCK)];
            levels.push([bench.buffer(&zeros)?, bench.buffer(&zeros)?]);
        }
        Ok(Self { blocks: program.kernel("scan_blocks")?, add_offsets: program.kernel("add_offsets")?, levels })
    }

    fn enqueue(&self, bench: &Bench, from: &Buffer<u32>, to: &Buffer<u32>, level: usize) -> cl_client::Result {
        let ([totals, offsets], range) = (&self.levels[level], groups(from.count() / BLOCK));
        bench.queue.launch(&self.blocks, &[from, to, totals], range)?;
        if from.count() == BLOCK {
            return Ok(());
        }
        self.enqueue(bench, totals, offsets, level + 1)?;
        bench.queue.launch(&self.add_offsets, &[to, offsets], range)
    }
}

pub fn scan(bench: &Bench) -> Result<f64> {
    let count = bench.size(32 << 20, 512 << 10);
    let scan = Scan::new(bench, &bench.build(SCAN, "")?, count)?;
    let values: Vec<_> = (0..count).map(noise).collect();
    let (input, output) = (bench.buffer(&values)?, bench.allocate(count)?);
    let seconds = bench.time(|| scan.enqueue(bench, &input, &output, 0))?;
    let sums = bench.queue.read(&output)?;
    check(&sums, 0..count, 0.0, |i| if i == 0 { 0.0 } else { sums[i - 1].wrapping_add(values[i - 1]).into() })?;
    Ok(count as f64 / seconds / 1e9)
}

pub fn radix_sort(bench: &Bench) -> Result<f64> {
    let count = bench.size(16 << 20, 32 << 10);
    let program = bench.build([SCAN, include_str!("../../kernels/radix_sort.cl")].concat(), "")?;
    let (sort_blocks, scatter) = (program.kernel("sort_blocks")?, program.kernel("scatter")?);
    let keys: Vec<_> = (0..count).map(noise).collect();
    let (input, blocks, output) = (bench.buffer(&keys)?, bench.allocate::<u32>(count)?, bench.allocate::<u32>(count)?);
    let (counts, offsets) = (bench.allocate(16 * count / GROUP)?, bench.allocate(16 * count / GROUP)?);
    let (scan, range) = (Scan::new(bench, &program, counts.count())?, groups(count / GROUP));
    let seconds = bench.time(|| {
        (0..32_u32).step_by(4).try_for_each(|shift| {
            let from = if shift == 0 { &input } else { &output };
            bench.queue.launch(&sort_blocks, &[from, &blocks, &counts, &shift], range)?;
            scan.enqueue(bench, &counts, &offsets, 0)?;
            bench.queue.launch(&scatter, &[&blocks, &output, &offsets, &shift], range)
        })
    })?;
    let sorted = bench.queue.read(&output)?;
    let fingerprint = |keys: &[u32]| keys.iter().map(|&key| u64::from(noise(key as usize))).sum::<u64>();
    ensure(sorted.is_sorted(), "the keys are out of order")?;
    ensure(fingerprint(&sorted) == fingerprint(&keys), "the keys have changed")?;
    Ok(count as f64 / seconds / 1e6)
}
