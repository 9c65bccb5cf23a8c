//! Makes constants of the sizes that are the same in every launch of a kernel.

use crate::abi::descriptor::KernelDescriptor;
use crate::back::ptx::target::LANES;
use crate::ir::{Function, Implicit, Input, Op, Values};
use crate::opt::rewrite_all;

/// Returns whether the function read any.
pub fn run(function: &mut Function, descriptor: &KernelDescriptor) -> bool {
    let (fixed, required) = (descriptor.fixed_local_size(), descriptor.attributes.required_work_group_size);
    let known = |op| match op {
        Op::Input(Input::SubGroupSize) => Some(LANES),
        Op::Input(Input::LocalSize(axis)) => Some(fixed?[usize::from(axis)]),
        Op::Input(Input::LocalId(axis)) => (required?[usize::from(axis)] == 1).then_some(0),
        Op::Implicit(Implicit::EnqueuedLocalSize(axis)) => Some(required?[usize::from(axis)]),
        _ => None,
    };
    let reads_any = function.placed_insts().any(|inst| known(function.insts[inst].op).is_some());
    if reads_any {
        rewrite_all(function, |builder, inst| {
            let (size, ty) = (known(builder.function.insts[inst].op)?, builder.function.result_type(inst));
            Some(Values::from_elem(builder.constant(ty, size.into()), 1))
        });
    }
    reads_any
}
