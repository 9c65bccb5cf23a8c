//! What Vulkan cannot be asked: how each driver runs kernels, and its defects.

use ash::vk;
use pyroclast_compiler::back::vulkan::Quirks;

#[derive(Clone, Copy, Default)]
pub struct Driver {
    /// A sub-group goes on while another of its work-group spins.
    pub independent_sub_groups: bool,
    /// A function that is marked `DontInline` is compiled once.
    pub keeps_calls: bool,
    /// After it has refused to import memory as the device's own, it refuses to allocate any, in the whole process.
    pub miscounts_refused_imports: bool,
    pub quirks: Quirks,
}

/// `info` is the driver's own description, such as `Mesa 22.3.6 (LLVM 15.0.6)`. Of a driver that is not listed,
/// nothing is assumed beyond what Vulkan promises.
pub fn of_driver(id: vk::DriverId, info: &str) -> Driver {
    match id {
        vk::DriverId::NVIDIA_PROPRIETARY => Driver {
            independent_sub_groups: true,
            keeps_calls: true,
            miscounts_refused_imports: true,
            quirks: with_nvidia_defects(Quirks::default()),
        },
        vk::DriverId::MESA_LLVMPIPE => {
            // Older versions do not put their number in `driverVersion`.
            let major = info.trim_start_matches("Mesa ").split('.').next().and_then(|major| major.parse().ok());
            let major: u32 = major.unwrap_or(u32::MAX);
            Driver {
                independent_sub_groups: false,
                keeps_calls: false,
                miscounts_refused_imports: false,
                quirks: Quirks {
                    loop_budget: major < 25,
                    overwrites_loop_results: major < 25,
                    loses_values_of_branches: (23..26).contains(&major),
                    miscompares_widened_ints: major < 25,
                    inactive_loads: major >= 26,
                    sub_group_barriers_wait: true,
                    slow_on_long_blocks: major >= 25,
                    fences_wait: major < 25,
                    loses_signs_of_zeros: true,
                    ..Quirks::default()
                },
            }
        }
        vk::DriverId::GOOGLE_SWIFTSHADER => Driver {
            quirks: Quirks { overwrites_loop_results: true, rounds_unsigned_twice: true, ..Quirks::default() },
            ..Driver::default()
        },
        _ => Driver::default(),
    }
}

/// Their workarounds change no result, so they can be tested on any driver.
pub fn with_nvidia_defects(others: Quirks) -> Quirks {
    Quirks {
        loses_signs_of_zeros: true,
        skips_roundings: true,
        drops_short_swaps: true,
        negates_shifts_by_31: true,
        miscomputes_narrow_integers: true,
        misreads_lowest_bits: true,
        drops_signs_of_shifted_longs: true,
        narrows_conversions: true,
        confuses_chosen_indices: true,
        fails_on_indexed_arrays: true,
        reconverges_inside_loops: true,
        refuses_overflow_checks: true,
        drops_negations_in_extremes: true,
        misfolds_copied_signs: true,
        drops_high_products: true,
        ..others
    }
}
