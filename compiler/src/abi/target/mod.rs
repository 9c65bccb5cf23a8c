//! What the compiler knows of the device that it compiles for.

mod generic;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub language: Language,
    /// `None` where the device lacks the type, or does not offer it.
    pub half: Option<FloatSupport>,
    pub single: FloatSupport,
    pub double: Option<FloatSupport>,
    /// Arithmetic on 8 and 16-bit integers, and buffer accesses of those widths.
    pub narrow_integers: bool,
    /// 64-bit atomics on both buffers and workgroup memory.
    pub int64_atomics: bool,
    /// Native `f32` atomic addition on both buffers and workgroup memory.
    pub float_atomic_add: bool,
    /// The Vulkan memory model, with device scope.
    pub vulkan_memory_model: bool,
    /// Explicit workgroup layout, with its 8 and 16-bit accesses.
    pub explicit_workgroup_layout: bool,
    pub maximal_reconvergence: bool,
    /// `SPV_KHR_float_controls2`, which can ask every instruction to keep to IEEE 754.
    pub float_controls2: bool,
    /// The sizes that a kernel can require, the default first. Empty where sub-groups are not offered.
    pub sub_group_sizes: Vec<u32>,
    /// Sub-groups reduce and scan values of 32 and 64 bits, in clusters too. Elsewhere shuffles do that.
    pub sub_group_arithmetic: bool,
    /// The dot product of four packed bytes is an instruction.
    pub packed_dot_product: bool,
    /// Whether small kernels also get a form that runs two work-groups as one, which suits GPUs.
    pub pairs_work_groups: bool,
    /// Whether a unit apart from the adder multiplies and adds words at the same rate.
    pub adds_on_multiplier: bool,
    pub max_work_group_size: u32,
    pub images: bool,
    /// Whether a kernel can both read and write one image.
    pub read_write_images: bool,
    pub push_constant_bytes: u32,
    pub local_memory_bytes: u32,
    pub quirks: Quirks,
}

impl Target {
    /// Whether local memory is seen through aliased views of each width, rather than as one array.
    pub(crate) fn aliases_local_memory(&self) -> bool {
        self.explicit_workgroup_layout && self.narrow_integers
    }
}

/// What the front end defines for OpenCL C sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Language {
    /// The value of `__OPENCL_VERSION__`, such as 300.
    pub version: u32,
    /// Names such as `cl_khr_fp64`.
    pub extensions: Vec<String>,
    /// Names such as `__opencl_c_fp64`.
    pub features: Vec<String>,
}

/// How a device treats one floating-point width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatSupport {
    /// Kernels see denormals, be it by default or through `can_preserve_denormals`.
    pub keeps_denormals: bool,
    /// GLSL's `Fma` rounds once.
    pub fused_fma: bool,
    /// `OpFDiv` is correctly rounded, given `RoundingModeRTE` where that can be asked for.
    pub exact_divide: bool,
    /// GLSL's `Sqrt` is correctly rounded.
    pub exact_sqrt: bool,
    /// GLSL's `Exp2`, `Log2`, `Sin`, `Cos` and `InverseSqrt` are a GPU's special-function unit.
    pub hardware_transcendentals: bool,
    /// The `DenormPreserve` execution mode may be set for this width alone.
    pub can_preserve_denormals: bool,
    /// The `SignedZeroInfNanPreserve` execution mode may be set.
    pub can_preserve_specials: bool,
    /// The `RoundingModeRTE` execution mode may be set for this width alone.
    pub can_round_to_nearest: bool,
}

/// Defects of a Vulkan driver that the emitted code works around.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Quirks {
    /// The loops of a shader share a budget of iterations, after which each silently runs once.
    pub loop_budget: bool,
    /// A value from a loop changes after its work-item has left, while others go on.
    pub overwrites_loop_results: bool,
    /// Where every exit of a loop is in one branch, what that branch computes is undefined after the loop.
    pub loses_values_of_branches: bool,
    /// Where every exit of a loop is in one branch, a sub-group can wait there for work-items that did not take it.
    pub reconverges_inside_loops: bool,
    /// A global load from a uniform address runs even when no lane is active.
    pub inactive_loads: bool,
    /// A sub-group's barrier acts as the whole work-group's, and sub-groups that meet more barriers than others are
    /// cut short. The lanes of such a driver run in lock step.
    pub sub_group_barriers_wait: bool,
    /// So does whatever orders memory. The atomics of such a driver are all sequentially consistent.
    pub fences_wait: bool,
    /// The time to compile a block grows with the square of the global accesses in it.
    pub slow_on_long_blocks: bool,
    /// A conversion that rounds is left out where another conversion follows it.
    pub skips_roundings: bool,
    /// Code with a constant zero is simplified as if zeros had no sign.
    pub loses_signs_of_zeros: bool,
    /// What the driver recognises as swapping the two bytes of a short is left undefined.
    pub drops_short_swaps: bool,
    /// An `int` that is extended and shifted left by 31 comes out negated, as if multiplied by the least `int`.
    pub negates_shifts_by_31: bool,
    /// Bytes and shorts are negated and counted with the wrong upper bits, and packed into the wrong register.
    pub miscomputes_narrow_integers: bool,
    /// Where the lowest bit of an integer becomes a condition, other bits are tested too.
    pub misreads_lowest_bits: bool,
    /// A `long` that is shifted left and compared with a constant is never negative.
    pub drops_signs_of_shifted_longs: bool,
    /// An `int` that is widened with its sign is put in the wrong order with a constant.
    pub miscompares_widened_ints: bool,
    /// A float is converted to an `int`, which saturates, where only the lower half of a `long` is used.
    pub narrows_conversions: bool,
    /// An index into a private array that is one of two constants reaches the wrong element.
    pub confuses_chosen_indices: bool,
    /// A private array with variable indices can crash the compiler, or give the wrong push constant for a stored one.
    pub fails_on_indexed_arrays: bool,
    /// A kernel that tests whether a product overflows does not compile.
    pub refuses_overflow_checks: bool,
    /// The greatest or least of three integers ignores that one of them is negated.
    pub drops_negations_in_extremes: bool,
    /// A float that is given a known sign is compared as if it could not be a NaN.
    pub misfolds_copied_signs: bool,
}
