//! Splits a loop in two where some of its back edges come after a barrier and others do not.
//!
//! `continue` and optimisers both make nested loops share a header. Taken as one loop, work-items that go round the
//! inner cycle more often would reach the barrier in a later iteration than the others.

use crate::Result;
use crate::analysis::Loops;
use crate::ir::{Block, Cfg, Dominators, Edge, Function, Terminator};

pub fn run(function: &mut Function) -> Result<()> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    for found in Loops::new(function, &cfg, &dominators)?.all {
        let barriers: Vec<Block> = found.blocks.iter().copied().filter(|&block| function.has_barrier(block)).collect();
        let (back, entering): (Vec<_>, Vec<_>) =
            cfg.incoming[found.header].iter().partition(|&&(from, _)| dominators.dominates(found.header, from));
        let (outer, inner): (Vec<_>, Vec<_>) = back
            .into_iter()
            .partition(|&(latch, _)| barriers.iter().any(|&barrier| dominators.dominates(barrier, latch)));
        if !outer.is_empty() && !inner.is_empty() {
            add_header(function, found.header, entering.into_iter().chain(outer));
        }
    }
    Ok(())
}

/// Leads these edges to `inner` through a new block.
fn add_header(function: &mut Function, inner: Block, edges: impl Iterator<Item = (Block, usize)>) {
    let header = function.add_block();
    let params = function.blocks[inner].params.clone();
    let args = params.into_iter().map(|param| function.add_param(header, function.ty(param))).collect();
    function.blocks[header].terminator = Terminator::jump(Edge { target: inner, args });
    edges.for_each(|(from, index)| function.blocks[from].terminator.edges[index].target = header);
}
