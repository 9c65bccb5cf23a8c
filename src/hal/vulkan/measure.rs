//! Finding out what Vulkan does not tell of a device's arithmetic: small kernels run when a driver is first seen.

use std::mem::ManuallyDrop;
use std::time::Duration;

use pyroclast_compiler::cache::KeyBuilder;
use pyroclast_compiler::executable::Kernel;
use pyroclast_compiler::{FloatSupport, Machine, MathMode, Target, binary, service};

use super::floats::WIDTHS;
use super::samples::{Findings, RECORDS, Samples};
use crate::cl::*;
use crate::hal::{Form, Gpu, Grid, PipelineSource, Placement, Profile};
use crate::settings::settings;
use crate::{Result, ensure, error};

const LOCAL_SIZE: [u32; 3] = [64, 1, 1];
/// Another process may keep the device busy, or the cores on which a software device compiles. Giving up costs `double`.
const PATIENCE: Duration = Duration::from_secs(120);

/// Each width in bits that the device has, the narrowest first.
fn widths(machine: &mut Machine) -> impl Iterator<Item = (u32, &mut FloatSupport)> {
    let all = [machine.half.as_mut(), Some(&mut machine.single), machine.double.as_mut()];
    WIDTHS.into_iter().zip(all).filter_map(|(bits, support)| Some((bits, support?)))
}

/// The profile with what was measured. `open` is called only if the cache has no answer.
pub fn measured(
    profile: &Profile,
    can_round_correctly: bool,
    open: impl FnOnce() -> Result<&'static dyn Gpu>,
) -> Result<Profile> {
    let mut key = KeyBuilder::new("arithmetic");
    key.add(&binary::fingerprint(&profile.target)).add(&profile.driver_uuid);
    let key = key.add(profile.name.as_bytes()).add(profile.driver.as_bytes()).finish();
    let cache = settings().compiler.cache.as_ref();
    let found = cache.map(|cache| cache.find_or_claim(&key, || serde_json::from_slice(&cache.get(&key)?).ok()));
    let findings: Vec<Findings> = match found {
        Some(Ok(cached)) => cached,
        _claim => {
            let findings = measure(open()?, profile.target.clone())?;
            log::debug!("measured the arithmetic of {}: {findings:?}", profile.name);
            cache.inspect(|cache| cache.put(&key, &serde_json::to_vec(&findings).unwrap_or_default()));
            findings
        }
    };
    let mut profile = profile.clone();
    for ((_, support), found) in widths(&mut profile.target).zip(findings) {
        support.keeps_denormals = found.keeps_denormals;
        support.can_preserve_denormals &= found.keeps_denormals;
        support.fused_fma |= found.fused_mad;
        support.exact_divide = found.exact_divide && can_round_correctly;
        support.exact_sqrt = found.exact_sqrt && can_round_correctly;
        support.sqrt_of_denormals = found.sqrt_of_denormals;
        support.accurate_exp2 &= found.accurate_exp2;
        support.accurate_log2 &= found.accurate_log2;
    }
    Ok(profile)
}

fn measure(gpu: &'static dyn Gpu, mut target: Target) -> Result<Vec<Findings>> {
    // The library then adds nothing to the device's instructions.
    let hope = |(bits, support): (u32, &mut FloatSupport)| {
        (support.exact_divide, support.exact_sqrt, support.sqrt_of_denormals) = (true, true, true);
        bits
    };
    let bits: Vec<u32> = widths(&mut target).map(hope).collect();
    let compile = |bits: &[u32], rounded_divide_sqrt| {
        service::measuring_kernels(&target, bits, MathMode { rounded_divide_sqrt, ..MathMode::default() })
            .map_err(|cause| error!(CL_OUT_OF_RESOURCES, "its kernels do not compile: {cause}"))
    };
    // Floats run in both of their modes. Asked to round them, NVIDIA's driver also keeps their denormals.
    let kernels = [compile(&bits, false)?, compile(&[32], true)?].concat();
    let samples: Vec<_> = bits.iter().copied().chain([32]).map(Samples::new).collect();
    let outputs = run(gpu, &target, kernels.iter().zip(samples.iter().map(Samples::input)))?;
    let findings: Option<Vec<_>> =
        samples.iter().zip(outputs).map(|(samples, output)| samples.judge(&output)).collect();
    let findings = findings.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "it does not execute kernels"))?;
    let rounded = findings[bits.len()];
    Ok(bits.iter().zip(findings).map(|(&bits, found)| if bits == 32 { found.beside(rounded) } else { found }).collect())
}

/// Runs each kernel on its records, and gives them back as they are then.
fn run<'k>(
    gpu: &'static dyn Gpu,
    target: &Target,
    jobs: impl Iterator<Item = (&'k Kernel, Vec<u8>)>,
) -> Result<Vec<Vec<u8>>> {
    let stream = gpu.open_stream(0)?;
    // Like any encoder, it lives as long as its device.
    let encoder = Box::leak(stream.encoder()?);
    // SAFETY: it has had no batch.
    unsafe { encoder.begin() }?;
    // After a failure the device may still be using these.
    let mut in_use = ManuallyDrop::new(Vec::new());
    for (kernel, input) in jobs {
        let form = Form { local_size: LOCAL_SIZE, local_bytes: 0, paired: false, tiled: false };
        let source = PipelineSource {
            kernel,
            target,
            form,
            least_items: 1,
            modes: &[],
            sub_group_size: None,
            descriptors: &[],
            cache: None,
        };
        let (pipeline, memory) = (gpu.create_pipeline(&source)?, gpu.allocate(Placement::Host, input.len() as u64)?);
        let host = memory.host().expect("the host sees its own memory").as_ptr();
        // SAFETY: the allocation is new, and at least as large.
        unsafe { host.copy_from_nonoverlapping(input.as_ptr(), input.len()) };
        // All implicit arguments of a dispatch that starts at the origin are zero.
        let mut payload = vec![0; kernel.descriptor.payload_size as usize];
        let address = memory.address().to_ne_bytes();
        payload[kernel.descriptor.arguments[0].offset as usize..][..address.len()].copy_from_slice(&address);
        let grid = Grid { groups: [RECORDS as u32 / LOCAL_SIZE[0], 1, 1], local_size: LOCAL_SIZE, local_bytes: 0 };
        encoder.dispatch(&pipeline, &payload, grid);
        in_use.push((std::ptr::slice_from_raw_parts(host, input.len()), memory, pipeline));
    }
    encoder.barrier(true);
    // SAFETY: the encoder is this stream's, and nothing that it uses is dropped before the batch has finished.
    unsafe { stream.submit(encoder, 1, &[]) }?;
    stream.wait(1, PATIENCE)?;
    ensure!(stream.completed()? == 1, CL_OUT_OF_RESOURCES, "its kernels did not finish");
    // SAFETY: the device is done with the records, and their memory is still there.
    Ok(ManuallyDrop::into_inner(in_use).iter().map(|(records, ..)| unsafe { &**records }.to_vec()).collect())
}
