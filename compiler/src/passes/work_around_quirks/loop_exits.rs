//! Gives loops an exit at their start that is never taken, for a driver that skips a branch which no lane takes, and
//! then lacks the values from it. It looks for them after a loop whose every exit is in that branch.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;

use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::{Block, Builder, Edge, Function, IntTest, Terminator};
use crate::passes::{demote, opaque_zero};

pub fn add_untaken_exits(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    // Structurising reports loops that are nested too deeply.
    let Ok(loops) = Loops::new(function, &cfg, &dominators) else { return };
    // One such exit is enough, since the driver may find that the others are never taken.
    let exit_in_a_branch = |found: &Loop| {
        let in_branches = found.blocks.iter().filter(|&&block| !found.always_passes(block, &dominators));
        in_branches.flat_map(|&block| function.successors(block)).find(|&to| !loops.contains(found.header, to))
    };
    let exits: BTreeMap<Block, Block> =
        loops.all.iter().filter_map(|found| Some((found.header, exit_in_a_branch(found)?))).collect();
    if exits.is_empty() {
        return;
    }
    demote::run(function, |from, to| {
        loops.around(from).any(|around| exits.contains_key(&around.header) && !loops.contains(around.header, to))
    });
    for (header, target) in exits {
        let body = function.add_block();
        function.blocks[body].insts = std::mem::take(&mut function.blocks[header].insts);
        function.blocks[body].terminator = function.blocks[header].terminator.clone();
        let params = function.blocks[target].params.clone();
        let args: Vec<_> = params.into_iter().map(|param| function.undef(function.ty(param))).collect();
        let mut builder = Builder::new(function, header);
        let zero = opaque_zero(&mut builder);
        // Each loop has its own test, or an outer one would settle those within.
        let never = builder.test_with(IntTest::Equal, zero, header.index() as u64 + 1);
        builder.terminate(Terminator::branch(never, Edge::to(target, &args), Edge::to(body, &[])));
    }
}
