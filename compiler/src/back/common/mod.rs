//! The passes that more than one back end runs.

pub mod add_on_multiplier;
pub mod address;
mod anchor_addresses;
pub mod assume;
pub mod bind_images;
pub mod checks;
pub mod chunks;
pub mod fold_depth;
mod index_payload;
pub mod keep_approximations;
pub mod keep_small_sums;
pub mod lay_out_payload;
pub mod local_block;
pub mod merge_accesses;
pub mod pair_work_groups;
pub mod split_sub_groups;
pub mod widen_integers;
mod zeros;

use crate::abi::descriptor::KernelDescriptor;
use crate::abi::{Machine, steering, written_arguments};
use crate::front::spirv::translate::{Daring, TranslatedKernel};
use crate::ir::{Builder, Function, Implicit, Module, Op, Space, Type, Value};
use crate::opt::overlap_rounds::{self, Overlap};
use crate::opt::{
    Runner, clean_up, drop_denormal_tests, eliminate_loads, fold_ranges, load_ahead, promote_in_loops, trim_stores,
};
use crate::{Error, Result};

/// A word that is 0, though the device's compiler cannot know it.
pub fn opaque_zero(builder: &mut Builder) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    builder.unsigned(zero, Type::I32)
}

/// The size of the kernel's sub-groups, or `None` where the device has none.
pub fn sub_group_size(descriptor: &KernelDescriptor, machine: &Machine) -> Result<Option<u32>> {
    let (required, offered) = (descriptor.attributes.required_sub_group_size, machine.requirable_sub_group_sizes());
    if let Some(size) = required.filter(|size| !offered.contains(size)) {
        return Err(Error::Program(format!(
            "the kernel `{}` requires sub-groups of {size} work-items, but this device has the sizes {offered:?}",
            descriptor.name
        )));
    }
    Ok(required.or(machine.sub_group_sizes.first().copied()))
}

/// Notes in the descriptor whether the kernel works on matrices, whose elements were shared out for the default size.
pub fn require_full_sub_groups(
    kernel: &Function,
    descriptor: &mut KernelDescriptor,
    module: &Module,
    machine: &Machine,
) -> Result<()> {
    let has_matrices =
        |function: &Function| function.placed_insts().any(|inst| matches!(function.insts[inst].op, Op::Matrix(_)));
    if has_matrices(kernel)
        || module.reachable_from(kernel).into_iter().any(|callee| has_matrices(&module.functions[callee]))
    {
        descriptor.full_sub_groups = machine.sub_group_sizes.first().copied();
    }
    match descriptor.full_sub_groups.zip(descriptor.attributes.required_sub_group_size) {
        Some((needed, required)) if needed != required => Err(Error::Program(format!(
            "the kernel `{}` requires sub-groups of {required} work-items, but this device's matrices need {needed}",
            descriptor.name
        ))),
        _ => Ok(()),
    }
}

/// Does nothing unless the kernel's target can.
pub fn read_arguments_in_place(kernel: &mut TranslatedKernel, runner: &Runner) -> Result<()> {
    let TranslatedKernel { function, descriptor, indexes_payload, .. } = kernel;
    if *indexes_payload && runner.run("index_payload", function, |f| index_payload::run(f, descriptor))? {
        clean_up(function, runner)?;
    }
    Ok(())
}

/// Marks what is read-only, and then spares the accesses that this and the rest of the function make needless.
/// `usual` says which loops run several rounds at a time, in a kernel of the usual daring.
pub fn optimise_accesses(
    kernel: &mut TranslatedKernel,
    machine: &Machine,
    usual: Option<Overlap>,
    runner: &Runner,
) -> Result<()> {
    read_arguments_in_place(kernel, runner)?;
    let TranslatedKernel { function, descriptor, restricted, aligned, daring, .. } = kernel;
    let loads_early = *daring >= Daring::EarlyLoads;
    runner.try_run("fold_ranges", function, |f| fold_ranges::run(f, descriptor.greatest_local_size(machine)))?;
    runner.run("drop_denormal_tests", function, |f| drop_denormal_tests::run(f, |_| None))?;
    runner.run("trim_stores", function, trim_stores::run)?;
    clean_up(function, runner)?;
    runner.run("written_arguments", function, |f| written_arguments::run(f, descriptor, restricted, runner.data))?;
    descriptor.steering = steering::find(function, descriptor);
    runner.run("eliminate_loads", function, eliminate_loads::run)?;
    let arguments = descriptor.pointer_arguments();
    if runner.try_run("promote_in_loops", function, |f| promote_in_loops::run(f, &arguments, restricted))? {
        clean_up(function, runner)?;
    }
    if let Some(which) = loads_early.then_some(Overlap::All).or(usual.filter(|_| *daring == Daring::Usual))
        && runner.try_run("overlap_rounds", function, |f| overlap_rounds::run(f, which))?
    {
        clean_up(function, runner)?;
    }
    runner.run("merge_accesses", function, |f| merge_accesses::run(f, Space::Global, aligned, &Default::default()))?;
    if loads_early && runner.try_run("load_ahead", function, load_ahead::run)? {
        clean_up(function, runner)?;
    }
    runner.run("anchor_addresses", function, anchor_addresses::run)
}
