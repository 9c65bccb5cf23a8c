//! Gives loops an exit at their start that is never taken, for drivers that go wrong where one branch holds every exit.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;

use crate::analysis::{Loop, Loops};
use crate::back::common::opaque_zero;
use crate::ir::{Block, Builder, Cfg, Dominators, Edge, Function, IntOp, IntTest, Terminator, Type, Value};
use crate::opt::demote;

/// One such exit is enough, since the driver may find that the others are never taken.
pub fn add_where_a_branch_has_one(function: &mut Function) {
    add_untaken_exits(function, true);
}

/// A loop with an ordinary test stays as it is, so that the driver can still unroll it.
pub fn add_where_branches_have_all(function: &mut Function) {
    add_untaken_exits(function, false);
}

fn add_untaken_exits(function: &mut Function, despite_other_exits: bool) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    // Structurising reports loops that are nested too deeply.
    let Ok(loops) = Loops::new(function, &cfg, &dominators) else { return };
    let exit_in_a_branch = |found: &Loop| {
        let exit_from = |always_passed: bool| {
            let blocks = found.blocks.iter().filter(|&&block| found.always_passes(block, &dominators) == always_passed);
            blocks.flat_map(|&block| function.successors(block)).find(|&to| !loops.contains(found.header, to))
        };
        exit_from(false).filter(|_| despite_other_exits || exit_from(true).is_none())
    };
    let exits: BTreeMap<Block, Block> =
        loops.all.iter().filter_map(|found| Some((found.header, exit_in_a_branch(found)?))).collect();
    if exits.is_empty() {
        return;
    }
    demote::run(function, |from, to| {
        loops.around(from).any(|around| exits.contains_key(&around.header) && !loops.contains(around.header, to))
    });
    let zeros: Vec<Value> = exits.keys().map(|&header| carry_a_zero(function, &cfg, header)).collect();
    for ((header, target), zero) in exits.into_iter().zip(zeros) {
        let body = function.add_block();
        function.blocks[body].insts = std::mem::take(&mut function.blocks[header].insts);
        function.blocks[body].terminator = function.blocks[header].terminator.clone();
        let params = function.blocks[target].params.clone();
        let args: Vec<_> = params.into_iter().map(|param| function.undef(function.ty(param))).collect();
        let mut builder = Builder::new(function, header);
        // Each loop has its own test, or an outer one would settle those within.
        let never = builder.test_with(IntTest::Equal, zero, header.index() as u64 + 1);
        builder.terminate(Terminator::branch(never, Edge::to(target, &args), Edge::to(body, &[])));
    }
}

/// A zero that seems to change with each iteration, so that the driver cannot move a test of it out of the loop.
fn carry_a_zero(function: &mut Function, cfg: &Cfg, header: Block) -> Value {
    let carried = function.add_param(header, Type::I32);
    for &(from, edge) in &cfg.incoming[header] {
        let mut builder = Builder::new(function, from);
        let zero = opaque_zero(&mut builder);
        let next = if cfg.retreats(from, header) { builder.int(IntOp::Add, carried, zero) } else { zero };
        function.blocks[from].terminator.edges[edge].args.push(next);
    }
    carried
}
