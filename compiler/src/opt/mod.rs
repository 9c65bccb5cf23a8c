//! The passes that suit every target, one in each file.

mod clone;
mod dce;
pub mod demote;
pub mod eliminate_loads;
mod gvn;
mod if_convert;
pub mod make_reducible;
pub mod resolve_spaces;
pub mod separate_loops;
mod simplify_cfg;
mod sroa;
pub mod trim_stores;
pub mod unroll;

pub use clone::{compacted, inline};

use crate::ir::{Builder, Cfg, DataImage, Function, Inst, Values};

/// Each round enables less than the one before, and stopping early costs only speed.
const MAX_ROUNDS: usize = 12;

/// Promotes private variables, folds, and removes what is left over, until little changes.
pub fn clean_up(function: &mut Function, data: &DataImage) {
    simplify_cfg::run(function);
    for _ in 0..MAX_ROUNDS {
        let mut changed = gvn::run(function, data);
        changed |= simplify_cfg::run(function);
        dce::run(function);
        changed |= sroa::run(function);
        changed |= if_convert::run(function);
        if !changed {
            break;
        }
    }
    simplify_cfg::run(function);
}

/// Passes each reachable instruction to `rewrite`. See [`Builder::rewrite_block`].
pub fn rewrite_all(function: &mut Function, mut rewrite: impl FnMut(&mut Builder, Inst) -> Option<Values>) {
    let order = Cfg::new(function).order;
    let mut builder = Builder::new(function, Function::ENTRY);
    for block in order {
        builder.rewrite_block(block, &mut rewrite);
    }
    debug_assert!(!builder.saw_wrong_types);
    function.resolve_aliases();
}
