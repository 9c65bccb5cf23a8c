//! Passes zeros along the edge that skips an `if`, where the value is used only under that same condition later. Kernels
//! with barriers are full of these, and each would keep an old value in a register throughout.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Cfg, Def, Dominators, Exit, Function, Value};

/// Where a value is used.
#[derive(Clone, Copy)]
enum Use {
    In(Block),
    /// The block, its edge and the argument.
    Passed(Block, usize, usize),
}

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let condition = |function: &Function, block: Block| {
        let terminator = &function.blocks[block].terminator;
        (terminator.exit == Exit::Branch).then(|| terminator.args[0])
    };
    // For each block, the one above it that only a branch leads to: its condition, its side, and the next such block.
    let mut guards = SecondaryMap::<Block, Option<(Value, usize, Block)>>::new();
    let mut uses = FxHashMap::<Value, Vec<Use>>::default();
    for &block in &dominators.preorder {
        guards[block] = match cfg.incoming[block][..] {
            [(from, side)] if condition(function, from).is_some() => {
                condition(function, from).map(|it| (it, side, from))
            }
            _ => dominators.parent(block).and_then(|above| guards[above]),
        };
        let data = &function.blocks[block];
        let direct = data.insts.iter().flat_map(|&inst| &function.insts[inst].args).chain(&data.terminator.args);
        let passed = data.terminator.edges.iter().enumerate().flat_map(|(edge, it)| {
            it.args.iter().enumerate().map(move |(index, arg)| (arg, Use::Passed(block, edge, index)))
        });
        for (&value, usage) in direct.map(|value| (value, Use::In(block))).chain(passed) {
            if let Def::Param(_) = function.def(value) {
                uses.entry(value).or_default().push(usage);
            }
        }
    }
    let is_guarded = |block: Block, wanted: (Value, usize)| {
        const MAX_NESTING: usize = 8;
        std::iter::successors(guards[block], |&(.., above)| guards[above])
            .take(MAX_NESTING)
            .any(|it| (it.0, it.1) == wanted)
    };
    let mut skips = Vec::new();
    for &merge in cfg.order.iter().rev().filter(|&&merge| !cfg.is_retreated_to(merge)) {
        for &(from, side) in &cfg.incoming[merge] {
            // Were the condition worked out again, the merge would be passed again too.
            let Some(tested) = condition(function, from).filter(|_| dominators.dominates(from, merge)) else {
                continue;
            };
            let mut args = function.blocks[from].terminator.edges[side].args.clone();
            for index in 0..args.len() {
                let (param, other_side) = (function.blocks[merge].params[index], (tested, 1 - side));
                let is_unseen = |&usage: &Use| match usage {
                    Use::In(block) => is_guarded(block, other_side),
                    Use::Passed(block, edge, index) => {
                        function.blocks[block].terminator.edges[edge].args[index] != param
                            || is_guarded(block, other_side)
                    }
                };
                if uses.get(&param).is_some_and(|uses| uses.iter().all(is_unseen)) {
                    args[index] = function.constant(function.ty(param), 0);
                }
            }
            if args != function.blocks[from].terminator.edges[side].args {
                function.blocks[from].terminator.edges[side].args = args;
                skips.push((from, side));
            }
        }
    }
    // Zeros that were set before the branch would take registers beside the old values, and the assembler holds a register
    // that nothing sets from the kernel's start.
    for (from, side) in skips {
        function.split_edge(from, side);
    }
}
