//! Copies and fills on the device. Vulkan's transfer commands serve small cases and the bus; large and intricate ones
//! run the driver's own kernels, which reach several times the speed.

use std::ops::Range;
use std::sync::Arc;

use pyroclast_compiler::{lower, service};

use crate::cl::*;
use crate::device::{Device, DeviceKind};
use crate::hal::{Allocation, CopyRegion};
use crate::kernel::{Dispatches, Module, Payload, Shape};
use crate::memory::layout::{Extent, Layout, merge_rows};
use crate::os::threads;
use crate::stream::Recorder;
use crate::{Result, error, image, settings};

/// Below this size a kernel saves too little to be worth compiling.
const MIN_KERNEL_BYTES: u64 = 4 << 20;
/// Each row is one region of a transfer command, which devices work through one at a time.
const MAX_REGIONS: u64 = 32;
/// Up to this size a fill is a copy from the host.
const MAX_STAGED_FILL: u64 = 16 << 10;
/// The widest access of a service kernel.
const VECTOR: u64 = 16;

type Side<'a> = (&'a Allocation, Layout);

/// The caller has ordered the command, and keeps both allocations alive.
pub fn copy(recorder: &mut Recorder, device: &'static Device, from: Side, to: Side, extent: Extent) -> Result<()> {
    if from.0.texture().or(to.0.texture()).is_some() {
        return image::copy::copy(recorder, device, from, to, extent);
    }
    let ([source, destination], extent) = merge_rows([from.1, to.1], extent);
    let [width, height, depth] = extent;
    let addresses = [from.0.address() + source.offset, to.0.address() + destination.offset];
    let pitches = [source.row_pitch, destination.row_pitch, source.slice_pitch, destination.slice_pitch];
    let used_pitches = &pitches[..if depth > 1 {
        4
    } else if height > 1 {
        2
    } else {
        0
    }];
    let misalignment = addresses.iter().chain(used_pitches).fold(0, |bits, value| bits | value);
    let unit_of = |bits: u64| [VECTOR, 4].into_iter().find(|unit| bits.is_multiple_of(*unit)).unwrap_or(1);
    let crosses_bus = from.0.host().is_some() != to.0.host().is_some();

    // The kernel takes this much of each row, in units of that size.
    let (taken, unit) = if height * depth > MAX_REGIONS {
        (width, unit_of(misalignment | width))
    } else if is_large(device, width) && !crosses_bus && unit_of(misalignment) > 1 {
        (width - width % VECTOR, unit_of(misalignment))
    } else {
        (0, 1)
    };
    if taken > 0 {
        let arguments = [&addresses[..], &pitches, &[taken / unit, height]].concat();
        launch(recorder, device, &format!("copy_{unit}"), &arguments, [taken / unit, height, depth])?;
    }
    if taken < width {
        let region = |(from, to)| CopyRegion { source: from + taken, destination: to + taken, size: width - taken };
        recorder.encoder().copy(from.0, to.0, source.rows(extent).zip(destination.rows(extent)).map(region));
    }
    Ok(())
}

/// The pattern's length is a power of two that divides both ends of the range. The caller has ordered the command.
pub fn fill(
    recorder: &mut Recorder,
    device: &'static Device,
    target: &Allocation,
    range: Range<u64>,
    pattern: &[u8],
) -> Result<()> {
    let repeated = |size: u64| pattern.iter().copied().cycle().take(size as usize).collect::<Vec<u8>>();
    let is_small = range.end - range.start <= MAX_STAGED_FILL;
    let body =
        if is_small { range.end..range.end } else { range.start.next_multiple_of(VECTOR)..range.end / VECTOR * VECTOR };
    for edge in [range.start..body.start, body.end..range.end].into_iter().filter(|edge| !edge.is_empty()) {
        let size = edge.end - edge.start;
        let staged = recorder.staging(size)?;
        staged.write(&repeated(size));
        let region = CopyRegion { source: staged.offset, destination: edge.start, size };
        recorder.encoder().copy(&staged.memory, target, std::iter::once(region));
    }
    let size = body.end - body.start;
    let period = repeated(VECTOR.max(pattern.len() as u64));
    let (words, _) = period.as_chunks::<4>();
    if size == 0 {
        Ok(())
    } else if words.iter().all(|word| *word == words[0]) && !is_large(device, size) {
        recorder.encoder().fill(target, body.start, size, u32::from_ne_bytes(words[0]));
        Ok(())
    } else {
        let (pattern, mask) = (recorder.payload(&period)?.address(), period.len() as u64 / VECTOR - 1);
        let arguments = [target.address() + body.start, pattern, mask, size / VECTOR];
        launch(recorder, device, "fill_16", &arguments, [size / VECTOR, 1, 1])
    }
}

/// A software device's transfer commands are the C library's, which no kernel beats.
fn is_large(device: &Device, size: u64) -> bool {
    size >= MIN_KERNEL_BYTES && (device.capabilities().kind != DeviceKind::Cpu || settings().staging)
}

/// Every argument of a service kernel is 64 bits wide, and every kernel checks its own bounds.
fn launch(recorder: &mut Recorder, device: &'static Device, name: &str, arguments: &[u64], size: Extent) -> Result<()> {
    let code = module(device)?.code(name).expect("the service kernels are built with the driver");
    let mut payload = Payload::new(code.descriptor());
    for (argument, value) in code.descriptor().arguments.iter().zip(arguments) {
        payload.set(argument.offset, &value.to_ne_bytes());
    }
    let threads = device.capabilities().max_work_group_size.min(256).into();
    let local = if size[0] >= threads { [threads, 1, 1] } else { [16, threads / 16, 1] };
    let global = std::array::from_fn(|axis| size[axis].next_multiple_of(local[axis]));
    Dispatches::new(code, Shape { dimensions: 3, offset: [0; 3], global, local }, 0, Default::default())?
        .record(recorder, &mut payload)
}

fn module(device: &'static Device) -> Result<&'static Arc<Module>> {
    let module = device.service.get_or_init(|| {
        let libclc = settings().compiler.libclc.as_deref();
        let lowered = threads::on_large_stack(|| lower::lower(&[service::unit()?], &device.target, libclc))?;
        let executable = lowered.map_err(|cause| error!(CL_OUT_OF_RESOURCES, "no service kernels: {cause}"))?;
        Ok(Module::new(device, Arc::new(executable)))
    });
    module.as_ref().map_err(Clone::clone)
}
