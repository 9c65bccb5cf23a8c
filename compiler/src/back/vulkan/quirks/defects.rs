//! What can be wrong with a driver.

use serde::{Deserialize, Serialize};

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
    /// A `uint` whose highest bit is set is rounded twice on its way to a float.
    pub rounds_unsigned_twice: bool,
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
    /// A sum that holds the upper word of one product three times or more loses terms.
    pub drops_high_products: bool,
}
