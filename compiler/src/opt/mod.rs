//! The passes that suit every target, one in each file.

mod calls;
mod clone;
mod dce;
pub mod demote;
mod dispatch_calls;
pub mod drop_denormal_tests;
pub mod eliminate_loads;
pub mod fold_ranges;
mod form_switches;
mod gvn;
mod if_convert;
mod inline;
mod join_params;
pub mod load_ahead;
pub mod locate_program_data;
mod make_reducible;
pub mod overlap_rounds;
mod pass_implicits;
pub mod promote_in_loops;
pub mod resolve_spaces;
mod runner;
mod separate_loops;
mod share_slots;
mod simplify_cfg;
mod sroa;
pub mod trim_stores;
pub mod unroll;

pub use calls::settle_calls;
pub use clone::inline_call;
pub use inline::Calls;
pub use runner::{Plan, Runner};

use crate::Result;
use crate::ir::{Builder, Cfg, Function, Inst, Values, verify};

/// Each round enables less than the one before, and stopping early costs only speed.
const MAX_ROUNDS: usize = 12;

/// Promotes private variables, folds, and removes what is left over, until little changes.
pub fn clean_up(function: &mut Function, runner: &Runner) -> Result<()> {
    runner.group("clean_up", function, |function| {
        runner.run("simplify_cfg", function, simplify_cfg::run)?;
        for _ in 0..MAX_ROUNDS {
            let mut changed = runner.run("gvn", function, |function| gvn::run(function, runner.data))?;
            changed |= runner.run("simplify_cfg", function, simplify_cfg::run)?;
            runner.run("dce", function, dce::run)?;
            changed |= runner.run("sroa", function, sroa::run)?;
            changed |= runner.run("if_convert", function, if_convert::run)?;
            changed |= runner.run("join_params", function, join_params::run)?;
            if !changed {
                break;
            }
        }
        runner.run("simplify_cfg", function, simplify_cfg::run).map(drop)
    })
}

/// For a function that is cleaned up. Its graph is reducible from here on.
pub fn unroll_loops(function: &mut Function, runner: &mut Runner, short: unroll::Short) -> Result<()> {
    runner.try_run("make_reducible", function, |function| make_reducible::run(function, runner))?;
    runner.require(function, verify::reducible)?;
    runner.try_run("separate_loops", function, separate_loops::run)?;
    runner.try_run("unroll", function, |function| unroll::run(function, runner, short))
}

/// What every back end wants done to such a function.
pub fn optimise(function: &mut Function, runner: &mut Runner, short: unroll::Short) -> Result<()> {
    unroll_loops(function, runner, short)?;
    if runner.run("form_switches", function, form_switches::run)? {
        clean_up(function, runner)?;
    }
    runner.try_run("share_slots", function, share_slots::run)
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
