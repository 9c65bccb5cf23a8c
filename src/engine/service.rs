//! Copies and fills on the device. The encoder's commands serve small cases and the bus; large and intricate ones run
//! the driver's own kernels, which reach several times the speed.
//!
//! A recorder must not compile, so each operation has a `prepare` that comes first, with no lock held.

use std::ops::Range;
use std::sync::Arc;

use pyroclast_compiler::{lower, service};
use smallvec::SmallVec;

use super::kernels::{Dispatches, Module, Payload, Reuse, Shape};
use super::layout::{Extent, Layout, merge_rows};
use super::{Engine, Recorder, Stream, texture_copy};
use crate::cl::*;
use crate::hal::{Allocation, CopyRegion, TextureSpec};
use crate::os::threads;
use crate::{Result, error, settings};

/// Below this size a kernel saves too little to be worth compiling.
const MIN_KERNEL_BYTES: u64 = 4 << 20;
/// Each row is one region of a copy command, which devices work through one at a time.
const MAX_REGIONS: u64 = 32;
/// Up to this size a fill is a copy from the host.
const MAX_STAGED_FILL: u64 = 16 << 10;
/// The widest access of a service kernel. Scratch memory and allocations of the driver's own are aligned to it.
const VECTOR: u64 = 16;

/// A box in an allocation.
pub type Side<'a> = (&'a Allocation, Layout);

/// As much of a side as decides how it is copied. It can stand for memory that is not yet allocated.
#[derive(Clone, Copy)]
pub struct Outline {
    pub address: u64,
    pub layout: Layout,
    pub is_on_host: bool,
    pub texture: Option<TextureSpec>,
}

impl Outline {
    pub fn of((allocation, layout): Side) -> Self {
        let (is_on_host, texture) = (allocation.host().is_some(), allocation.texture().map(|texture| texture.spec));
        Outline { address: allocation.address(), layout, is_on_host, texture }
    }

    /// A packed box in staging memory, or in a temporary of the device.
    pub fn scratch(extent: Extent, is_on_host: bool) -> Self {
        Outline { address: 0, layout: Layout::packed(0, extent), is_on_host, texture: None }
    }

    pub fn at(self, origin: [u64; 3]) -> Self {
        Outline { layout: self.layout.at(origin), ..self }
    }
}

/// A copy between linear memories, in as few rows as can be.
struct LinearCopy {
    layouts: [Layout; 2],
    extent: Extent,
    addresses: [u64; 2],
    /// A kernel takes this much of each row, in units of that size.
    taken: u64,
    unit: u64,
}

impl LinearCopy {
    fn plan(engine: &Engine, from: Outline, to: Outline, extent: Extent) -> Self {
        let (layouts @ [source, destination], extent) = merge_rows([from.layout, to.layout], extent);
        let [width, height, depth] = extent;
        let addresses = [from.address + source.offset, to.address + destination.offset];
        let rows = if height * depth > 1 { source.row_pitch | destination.row_pitch } else { 0 };
        let slices = if depth > 1 { source.slice_pitch | destination.slice_pitch } else { 0 };
        let misalignment = addresses[0] | addresses[1] | rows | slices;
        let unit_of = |bits: u64| [VECTOR, 4].into_iter().find(|unit| bits.is_multiple_of(*unit)).unwrap_or(1);
        let (taken, unit) = if height * depth > MAX_REGIONS {
            (width, unit_of(misalignment | width))
        } else if is_large(engine, width) && from.is_on_host == to.is_on_host && unit_of(misalignment) > 1 {
            (width - width % VECTOR, unit_of(misalignment))
        } else {
            (0, 1)
        };
        LinearCopy { layouts, extent, addresses, taken, unit }
    }

    fn kernel(&self, engine: &'static Engine) -> Result<Option<Dispatches>> {
        let ([_, height, depth], unit) = (self.extent, self.unit);
        (self.taken > 0)
            .then(|| kernel(engine, &format!("copy_{unit}"), [self.taken / unit, height, depth]))
            .transpose()
    }
}

/// Compiles what [`copy`] will need, and says whether that is a plain copy, which a copy stream can do.
pub fn prepare_copy(engine: &'static Engine, from: Outline, to: Outline, extent: Extent) -> Result<bool> {
    if from.texture.or(to.texture).is_some() {
        return texture_copy::prepare_copy(engine, from, to, extent).map(|()| false);
    }
    LinearCopy::plan(engine, from, to, extent).kernel(engine).map(|kernel| kernel.is_none())
}

/// The caller has ordered the command, and keeps both allocations alive.
pub fn copy(recorder: &mut Recorder, from: Side, to: Side, extent: Extent) -> Result<()> {
    if from.0.texture().or(to.0.texture()).is_some() {
        return texture_copy::copy(recorder, from, to, extent);
    }
    let plan = LinearCopy::plan(recorder.engine(), Outline::of(from), Outline::of(to), extent);
    let LinearCopy { layouts: [source, destination], extent: extent @ [width, height, _], taken, unit, .. } = plan;
    if let Some(kernel) = plan.kernel(recorder.engine())? {
        let pitches = [source.row_pitch, destination.row_pitch, source.slice_pitch, destination.slice_pitch];
        launch(recorder, &kernel, &[&plan.addresses[..], &pitches, &[taken / unit, height]].concat())?;
    }
    if taken < width {
        let region = |(from, to)| CopyRegion { source: from + taken, destination: to + taken, size: width - taken };
        let regions: SmallVec<[_; 4]> = source.rows(extent).zip(destination.rows(extent)).map(region).collect();
        recorder.encoder().copy(from.0, to.0, &regions);
    }
    Ok(())
}

/// The part of a fill that is not copied from the host.
struct FillBody {
    range: Range<u64>,
    /// The pattern, repeated to at least a vector.
    period: Vec<u8>,
    /// Without one, the encoder repeats the pattern's first word.
    kernel: Option<Dispatches>,
}

impl FillBody {
    fn plan(engine: &'static Engine, whole: &Range<u64>, pattern: &[u8]) -> Result<Self> {
        if whole.end - whole.start <= MAX_STAGED_FILL {
            return Ok(FillBody { range: whole.end..whole.end, period: Vec::new(), kernel: None });
        }
        let range = whole.start.next_multiple_of(VECTOR)..whole.end / VECTOR * VECTOR;
        let (size, period) = (range.end - range.start, repeated(pattern, VECTOR.max(pattern.len() as u64)));
        let needs_kernel = period.chunks(4).any(|word| *word != period[..4]) || is_large(engine, size);
        let kernel = needs_kernel.then(|| kernel(engine, "fill_16", [size / VECTOR, 1, 1])).transpose()?;
        Ok(FillBody { range, period, kernel })
    }
}

fn repeated(pattern: &[u8], size: u64) -> Vec<u8> {
    pattern.iter().copied().cycle().take(size as usize).collect()
}

/// Compiles what [`fill`] will need.
pub fn prepare_fill(engine: &'static Engine, range: &Range<u64>, pattern: &[u8]) -> Result<()> {
    FillBody::plan(engine, range, pattern).map(drop)
}

/// The pattern's length is a power of two that divides both ends of the range. The caller has ordered the command.
pub fn fill(recorder: &mut Recorder, target: &Allocation, range: &Range<u64>, pattern: &[u8]) -> Result<()> {
    let FillBody { range: body, period, kernel } = FillBody::plan(recorder.engine(), range, pattern)?;
    for edge in [range.start..body.start, body.end..range.end].into_iter().filter(|edge| !edge.is_empty()) {
        let size = edge.end - edge.start;
        let staged = recorder.staging(size)?;
        staged.write(&repeated(pattern, size));
        let region = CopyRegion { source: staged.offset, destination: edge.start, size };
        recorder.encoder().copy(&staged.memory, target, &[region]);
    }
    let size = body.end - body.start;
    if let Some(kernel) = kernel {
        let (pattern, mask) = (recorder.payload(&period)?.address(), period.len() as u64 / VECTOR - 1);
        launch(recorder, &kernel, &[target.address() + body.start, pattern, mask, size / VECTOR])?;
    } else if let Some(&word) = period.first_chunk() {
        recorder.encoder().fill(target, body.start, size, u32::from_ne_bytes(word));
    }
    Ok(())
}

/// Writes two words at an address that a kernel gave, and that may lie in any allocation, and gives the serial to wait
/// for. The caller must hold no lock.
pub fn store_pair(stream: Stream, address: u64, words: [u64; 2]) -> Result<u64> {
    let kernel = kernel(stream.engine, "store_pair", [1; 3])?;
    let mut recorder = stream.record()?;
    recorder.access([], true);
    recorder.show_to_host();
    launch(&mut recorder, &kernel, &[address, words[0], words[1]])?;
    recorder.finish(None, false)
}

fn is_large(engine: &Engine, size: u64) -> bool {
    size >= MIN_KERNEL_BYTES && engine.profile.copies_with_kernels
}

/// Compiles on first use. Every kernel checks its own bounds.
fn kernel(engine: &'static Engine, name: &str, size: Extent) -> Result<Dispatches> {
    let code = module(engine)?.code(name).expect("the service kernels are built with the driver");
    let threads = engine.profile.max_work_group_size.min(256).into();
    let local = if size[0] >= threads { [threads, 1, 1] } else { [16, threads / 16, 1] };
    let global = std::array::from_fn(|axis| size[axis].next_multiple_of(local[axis]));
    Dispatches::new(code, Shape { dimensions: 3, offset: [0; 3], global, local }, 0, Default::default(), Reuse::Often)
}

/// Every argument of a service kernel is 64 bits wide.
fn launch(recorder: &mut Recorder, kernel: &Dispatches, arguments: &[u64]) -> Result<()> {
    let mut payload = Payload::new(kernel.code.descriptor());
    for (argument, value) in kernel.code.descriptor().arguments.iter().zip(arguments) {
        payload.set(argument.offset, &value.to_ne_bytes());
    }
    kernel.record(recorder, &mut payload)
}

fn module(engine: &'static Engine) -> Result<&'static Arc<Module>> {
    let module = engine.service.get_or_init(|| {
        let libclc = settings().compiler.libclc.as_deref();
        let mut target = engine.target.clone();
        target.checks = false;
        let lowered = threads::on_large_stack(|| lower::lower(&[service::unit()?], &target, libclc))?;
        let executable = lowered.map_err(|cause| error!(CL_OUT_OF_RESOURCES, "no service kernels: {cause}"))?;
        Ok(Module::new(engine, Arc::new(executable), &[]))
    });
    module.as_ref().map_err(Clone::clone)
}
