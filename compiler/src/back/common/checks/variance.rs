//! Which values and blocks depend on certain instructions, through data or through branches.

use cranelift_entity::{EntityRef, EntitySet};

use crate::ir::{Block, Cfg, Dominators, Edge, Function, Op, Value};

pub struct Variance {
    values: EntitySet<Value>,
    /// Those that lie between a branch that varies and the place where its arms meet again.
    conditional: EntitySet<Block>,
    /// Those places.
    meetings: EntitySet<Block>,
}

/// The dominators of the graph backwards. There the entry stands for the end, and each block has the next number.
fn post_dominators(function: &Function, cfg: &Cfg) -> Dominators {
    let mut backwards = Function::default();
    function.blocks.keys().for_each(|_| _ = backwards.add_block());
    let mut add_edge = |from, to: Block| backwards.blocks[from].terminator.edges.push(Edge::to(shifted(to), &[]));
    for &block in &cfg.order {
        function.successors(block).for_each(|next| add_edge(shifted(next), block));
        if function.successors(block).next().is_none() {
            add_edge(Function::ENTRY, block);
        }
    }
    Dominators::new(&Cfg::new(&backwards))
}

fn shifted(block: Block) -> Block {
    Block::new(block.index() + 1)
}

impl Variance {
    pub fn new(function: &Function, cfg: &Cfg, is_source: impl Fn(Op) -> bool) -> Self {
        let (values, conditional, meetings) = Default::default();
        let (mut this, ends) = (Self { values, conditional, meetings }, post_dominators(function, cfg));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let (data, is_conditional) = (&function.blocks[block], this.conditional.contains(block));
                for (index, &param) in data.params.iter().enumerate() {
                    let mut incoming = cfg.edges_into(function, block).map(|(_, edge)| edge.args[index]);
                    if is_conditional || this.meetings.contains(block) || incoming.any(|arg| this.varies(arg)) {
                        changed |= this.values.insert(param);
                    }
                }
                for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                    if is_source(inst.op) || inst.args.iter().any(|&arg| this.varies(arg)) {
                        inst.results().for_each(|result| changed |= this.values.insert(result));
                    }
                }
                // The arms of a conditional branch have been marked with it.
                if !is_conditional && data.terminator.args.iter().any(|&arg| this.varies(arg)) {
                    let meeting = ends.parent(shifted(block)).and_then(|end| end.index().checked_sub(1));
                    changed |= this.mark_arms(function, block, meeting.map(Block::new));
                }
            }
        }
        this
    }

    fn mark_arms(&mut self, function: &Function, branch: Block, meeting: Option<Block>) -> bool {
        let mut changed = meeting.is_some_and(|meeting| self.meetings.insert(meeting));
        let (mut pending, mut seen) = (Vec::from_iter(function.successors(branch)), rustc_hash::FxHashSet::default());
        while let Some(block) = pending.pop() {
            if Some(block) != meeting && seen.insert(block) {
                changed |= self.conditional.insert(block);
                pending.extend(function.successors(block));
            }
        }
        changed
    }

    pub fn varies(&self, value: Value) -> bool {
        self.values.contains(value)
    }

    pub fn is_conditional(&self, block: Block) -> bool {
        self.conditional.contains(block)
    }
}
