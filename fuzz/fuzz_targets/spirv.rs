//! The SPIR-V reader and every pass behind it. Input may be refused, but never with an internal error.
#![no_main]

use pyroclast_compiler::back::vulkan::{Quirks, VulkanTarget};
use pyroclast_compiler::{Error, Target, Unit, il, lower};

/// Every workaround runs.
const QUIRKS: Quirks = Quirks {
    loop_budget: true,
    overwrites_loop_results: true,
    loses_values_of_branches: true,
    reconverges_inside_loops: true,
    inactive_loads: true,
    sub_group_barriers_wait: true,
    fences_wait: true,
    slow_on_long_blocks: true,
    loses_signs_of_zeros: true,
    drops_short_swaps: true,
    negates_shifts_by_31: true,
    miscomputes_narrow_integers: true,
    misreads_lowest_bits: true,
    drops_signs_of_shifted_longs: true,
    miscompares_widened_ints: true,
    narrows_conversions: true,
    confuses_chosen_indices: true,
    fails_on_indexed_arrays: true,
    refuses_overflow_checks: true,
    drops_negations_in_extremes: true,
    misfolds_copied_signs: true,
    skips_roundings: true,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(spirv) = il::decode(bytes) else { return };
    _ = il::spec_constant_sizes(&spirv);
    let target =
        VulkanTarget { pairs_work_groups: true, adds_on_multiplier: true, quirks: QUIRKS, ..VulkanTarget::generic() };
    let target = Target::Vulkan(target);
    if let Err(Error::Internal(reason)) = lower::lower(&[Unit { spirv, ..Unit::default() }], &target, None) {
        panic!("{reason}");
    }
});
