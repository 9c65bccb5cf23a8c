//! Joins straight runs of blocks, bypasses empty blocks, and empties unreachable ones.

use crate::ir::{Block, Cfg, Exit, Function};

/// Returns whether any edge changed.
pub fn run(function: &mut Function) -> bool {
    let bypassed = bypass_empty_blocks(function);
    let cfg = Cfg::new(function);
    let mut merged = false;
    for &block in &cfg.order {
        while function.blocks[block].terminator.exit == Exit::Jump
            && let next = function.blocks[block].terminator.edges[0].target
            && cfg.incoming[next].len() == 1
        {
            absorb(function, block, next);
            merged = true;
        }
    }
    for (_, data) in function.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
        *data = Default::default();
    }
    if merged {
        function.resolve_aliases();
    }
    bypassed || merged
}

fn absorb(function: &mut Function, block: Block, next: Block) {
    let next = std::mem::take(&mut function.blocks[next]);
    let data = &mut function.blocks[block];
    let jump = std::mem::replace(&mut data.terminator, next.terminator);
    data.insts.extend(next.insts);
    data.unroll = data.unroll.or(next.unroll);
    for (&param, &arg) in next.params.iter().zip(&jump.edges[0].args) {
        function.replace(param, arg);
    }
}

fn bypass_empty_blocks(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut changed = false;
    // Latest first, so that a chain of empty blocks goes in one pass.
    for &block in cfg.order[1..].iter().rev() {
        let data = &function.blocks[block];
        let is_empty = data.insts.is_empty() && data.params.is_empty() && data.terminator.exit == Exit::Jump;
        // Without its header, a loop would become one with the loop inside it, and lose a point of reconvergence.
        if is_empty && data.unroll.is_none() && !cfg.is_retreated_to(block) {
            let onward = data.terminator.edges[0].clone();
            for &(from, edge) in &cfg.incoming[block] {
                function.blocks[from].terminator.edges[edge] = onward.clone();
            }
            changed = true;
        }
    }
    changed
}
