//! Transformations of the IR, one in each file. `crate::lower` puts them in order.

pub mod add_on_multiplier;
mod address;
mod array_access;
pub mod bind_images;
mod copy_blocks;
mod demote;
pub mod find_written_arguments;
mod flatten_branches;
mod fold_values;
pub mod form_sub_groups;
pub mod lay_out_local;
pub mod lay_out_payload;
pub mod lay_out_private;
pub mod make_reducible;
mod merge_blocks;
pub mod pair_work_groups;
mod promote;
mod remove_dead_code;
pub mod resolve_spaces;
pub mod reuse_loads;
pub mod separate_loops;
pub mod split_global_accesses;
pub mod trim_stores;
pub mod unroll;
pub mod widen_integers;
pub mod work_around_quirks;

pub use copy_blocks::{compacted, inline};

use crate::analysis::Cfg;
use crate::data_image::DataImage;
use crate::descriptor::Implicit;
use crate::ir::{Builder, Function, Inst, Op, Type, Value, Values};

/// Each round enables less than the one before, and stopping early costs only speed.
const MAX_ROUNDS: usize = 12;

/// Promotes private variables, folds, and removes what is left over, until little changes.
pub fn clean_up(function: &mut Function, data: &DataImage) {
    merge_blocks::run(function);
    for _ in 0..MAX_ROUNDS {
        let mut changed = fold_values::run(function, data);
        changed |= merge_blocks::run(function);
        remove_dead_code::run(function);
        changed |= promote::run(function);
        changed |= flatten_branches::run(function);
        if !changed {
            break;
        }
    }
    merge_blocks::run(function);
}

/// Passes each reachable instruction to `rewrite`. See [`Builder::rewrite_block`].
fn rewrite_all(function: &mut Function, mut rewrite: impl FnMut(&mut Builder, Inst) -> Option<Values>) {
    let order = Cfg::new(function).order;
    let mut builder = Builder::new(function, Function::ENTRY);
    for block in order {
        builder.rewrite_block(block, &mut rewrite);
    }
    debug_assert!(!builder.saw_wrong_types);
    function.resolve_aliases();
}

/// A word that is 0, though the Vulkan driver cannot know it.
fn opaque_zero(builder: &mut Builder) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    builder.unsigned(zero, Type::I32)
}
