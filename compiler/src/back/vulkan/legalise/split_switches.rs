//! Turns a large switch into a binary search among small ones.
//!
//! Mesa's drivers test the cases one after the other, and keep every outcome in a register to find the default.

use crate::ir::{Builder, Cfg, Edge, Exit, Function, IntTest, Terminator};

/// A switch with no more arms than this stays whole.
const MAX_EDGES: usize = 64;
/// The most cases of each part.
const MAX_CASES: usize = 16;

pub fn run(function: &mut Function) {
    for block in Cfg::new(function).order {
        let switch = &function.blocks[block].terminator;
        if let (Exit::Switch(cases), true) = (&switch.exit, switch.edges.len() > MAX_EDGES) {
            let (switch, mut cases) = (switch.clone(), cases.clone());
            cases.sort_unstable();
            search(&mut Builder::new(function, block), &switch, &cases);
        }
    }
}

fn search(builder: &mut Builder, switch: &Terminator, cases: &[(u64, usize)]) {
    if cases.len() <= MAX_CASES {
        let mut used: Vec<usize> = cases.iter().map(|case| case.1).chain([0]).collect();
        used.sort_unstable();
        used.dedup();
        let cases = cases.iter().map(|&(value, edge)| (value, used.partition_point(|&other| other < edge))).collect();
        let edges = used.into_iter().map(|edge| switch.edges[edge].clone()).collect();
        builder.terminate(Terminator { exit: Exit::Switch(cases), args: switch.args.clone(), edges });
        return;
    }
    let (lower, upper) = cases.split_at(cases.len() / 2);
    let is_lower = builder.test_with(IntTest::ULess, switch.args[0], upper[0].0);
    let halves = [lower, upper].map(|half| (builder.function.add_block(), half));
    builder.terminate(Terminator::branch(is_lower, Edge::to(halves[0].0, &[]), Edge::to(halves[1].0, &[])));
    for (block, half) in halves {
        builder.block = block;
        search(builder, switch, half);
    }
}
