//! Loops that repeat a compare-and-swap until nobody else has written meanwhile. Unlike a lock they wait for nobody, as
//! one lane fails only where another has succeeded.

use crate::Result;
use crate::analysis::{Loop, Loops};
use crate::ir::{AtomicOp, Block, Cfg, Dominators, Exit, Function, Inst, IntOp, IntTest, Op, Value};

pub struct Retry {
    pub header: Block,
    pub swap: Inst,
}

pub fn find(function: &Function) -> Result<Vec<Retry>> {
    let is_swap = |inst: &Inst| matches!(function.insts[*inst].op, Op::Atomic(AtomicOp::CompareExchange, _));
    if !function.placed_insts().any(|inst| is_swap(&inst)) {
        return Ok(Vec::new());
    }
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(function, &cfg, &dominators)?;
    let retry = |around: &Loop| {
        let own = |block: &&Block| loops.innermost(**block).is_some_and(|inner| inner.header == around.header);
        let insts: Vec<Inst> =
            around.blocks.iter().filter(own).flat_map(|&it| function.blocks[it].insts.clone()).collect();
        let swap = Swap { function, inst: insts.iter().copied().find(is_swap)?, neighbours: &insts };
        let leaves_on_success = |&block: &Block| {
            let end = &function.blocks[block].terminator;
            let succeeds = (end.exit == Exit::Branch).then(|| swap.holds_on_success(end.args[0])).flatten();
            succeeds.is_some_and(|holds| !loops.contains(around.header, end.edges[usize::from(!holds)].target))
                && around.always_passes(block, &dominators)
        };
        let guess = function.uncast(swap.outcome()?[1]);
        let is_fresh = match function.blocks[around.header].params.iter().position(|&param| param == guess) {
            Some(index) => (cfg.edges_into(function, around.header))
                .all(|(from, edge)| !loops.contains(around.header, from) || swap.is_fresh(edge.args[index])),
            None => swap.is_fresh(guess),
        };
        (is_fresh && around.blocks.iter().any(leaves_on_success))
            .then_some(Retry { header: around.header, swap: swap.inst })
    };
    Ok(loops.all.iter().filter_map(retry).collect())
}

struct Swap<'a> {
    function: &'a Function,
    inst: Inst,
    /// All of its loop.
    neighbours: &'a [Inst],
}

impl Swap<'_> {
    /// What it finds, and what it expects.
    fn outcome(&self) -> Option<[Value; 2]> {
        let data = &self.function.insts[self.inst];
        Some([data.results().next()?, *data.args.last()?])
    }

    /// `None` unless the condition tests just that.
    fn holds_on_success(&self, condition: Value) -> Option<bool> {
        match self.function.source(condition)? {
            (Op::IntTest(test @ (IntTest::Equal | IntTest::NotEqual)), &[left, right]) => {
                [[left, right], [right, left]].contains(&self.outcome()?).then_some(test == IntTest::Equal)
            }
            (Op::Int(IntOp::Xor), &[inner, flip]) => {
                Some(self.holds_on_success(inner)? != (self.function.bits(flip)? != 0))
            }
            _ => None,
        }
    }

    /// Whether a round that fails has seen this in memory. With any other guess, the loop would wait for a certain value.
    fn is_fresh(&self, guess: Value) -> bool {
        let (guess, swap) = (self.function.uncast(guess), &self.function.insts[self.inst]);
        if let Some((Op::Select, &[condition, yes, no])) = self.function.source(guess) {
            return self.holds_on_success(condition).is_some_and(|holds| self.is_fresh(if holds { no } else { yes }));
        }
        self.neighbours.iter().map(|&inst| &self.function.insts[inst]).any(|data| {
            data.results().eq([guess])
                && matches!(data.op, Op::Load(_) | Op::Atomic(AtomicOp::Load | AtomicOp::CompareExchange, _))
                && (data.op.place(), data.args[0]) == (swap.op.place(), swap.args[0])
        })
    }
}
