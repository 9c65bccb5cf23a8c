//! The runtime's own kernels, compiled with the project so that they need no front end.

use super::lower::for_each_kernel;
use crate::Result;
use crate::abi::MathMode;
use crate::back::Target;
use crate::back::executable::Kernel;
use crate::front::Unit;
use crate::front::spirv::il;
use crate::front::spirv::translate::link;
use crate::opt::Plan;
use crate::stack::on_large_stack;

pub fn unit() -> Result<Unit> {
    let spirv = il::decode(include_bytes!(concat!(env!("OUT_DIR"), "/service.spv")))?;
    Ok(Unit { spirv, uniform_work_groups: true, ..Unit::default() })
}

/// The kernels of `library/measure.cl` for these widths in bits, the narrowest first.
pub fn measuring_kernels(target: &Target, widths: &[u32], math: MathMode) -> Result<Vec<Kernel>> {
    let spirv = il::decode(include_bytes!(concat!(env!("OUT_DIR"), "/measure.spv")))?;
    let units = [Unit { spirv, math, uniform_work_groups: true, ..Unit::default() }];
    let mut linked = on_large_stack(|| link(&units, target, None))??;
    linked.kernels.retain(|kernel| widths.iter().any(|bits| kernel.descriptor.name == format!("measure_{bits}")));
    Ok(for_each_kernel(linked, target, &Plan::default(), |pipeline, kernel| pipeline.compile(kernel))?.0)
}
