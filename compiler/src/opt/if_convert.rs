//! Turns the small branches of `?:`, `&&` and `||` into straight code. That keeps nesting shallow, and spares the
//! structuriser from dispatching on a label where two branches share a target.

use cranelift_entity::SecondaryMap;

use crate::ir::MathOp::{Cos, Exp2, InverseSqrt, Log2, RoughReciprocal, Sin, Sqrt};
use crate::ir::{Block, Builder, Cast, Cfg, Edge, Exit, FloatOp, Function, Inst, IntOp, Op, Terminator, Type, Value};

/// The most instructions that may run needlessly, for each arm.
const MAX_SPECULATED: usize = 8;
/// The same for an arm that is the rest of a chain of tests of one value, whose branches would all go too.
const MAX_SPECULATED_IN_CHAIN: usize = 16;
/// The most selections that one branch may turn into.
const MAX_SELECTS: usize = 16;

struct Flattener<'f> {
    builder: Builder<'f>,
    edges_into: SecondaryMap<Block, usize>,
}

pub fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut flattener = Flattener { builder: Builder::new(function, Function::ENTRY), edges_into: SecondaryMap::new() };
    cfg.order.iter().for_each(|&block| flattener.edges_into[block] = cfg.incoming[block].len());
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        flattener.builder.block = block;
        while flattener.flatten(block).is_some() {
            changed = true;
        }
    }
    changed
}

impl Flattener<'_> {
    fn flatten(&mut self, block: Block) -> Option<()> {
        let terminator = &self.builder.function.blocks[block].terminator;
        let (Exit::Branch, &[condition], [yes, no]) = (&terminator.exit, &terminator.args[..], &terminator.edges[..])
        else {
            return None;
        };
        let arms = [yes.clone(), no.clone()];
        self.flatten_diamond(condition, &arms)
            .or_else(|| (0..2).find_map(|arm| self.join_conditions(condition, &arms, arm)))
    }

    /// Both arms lead to one block.
    fn flatten_diamond(&mut self, condition: Value, arms: &[Edge; 2]) -> Option<()> {
        let onward = |arm: &Edge| match self.speculable(arm) {
            Some(terminator) if terminator.exit == Exit::Jump => terminator.edges[0].clone(),
            _ => arm.clone(),
        };
        let ends = [onward(&arms[0]), onward(&arms[1])];
        if !can_merge(&ends[0], &ends[1]) {
            return None;
        }
        for (arm, _) in arms.iter().zip(&ends).filter(|(arm, end)| arm.target != end.target) {
            self.hoist(arm.target);
        }
        let merged = self.merge(condition, &ends[0], &ends[1]);
        self.builder.terminate(Terminator::jump(merged));
        Some(())
    }

    /// One arm is a second branch, which shares a target with the first.
    fn join_conditions(&mut self, condition: Value, arms: &[Edge; 2], arm: usize) -> Option<()> {
        let second = self.speculable(&arms[arm]).filter(|second| second.exit == Exit::Branch)?.clone();
        let direct = &arms[1 - arm];
        let shared = second.edges.iter().position(|edge| can_merge(edge, direct))?;
        self.hoist(arms[arm].target);
        let takes_arm = if arm == 0 { condition } else { self.builder.not(condition) };
        let goes_on = if shared == 1 { second.args[0] } else { self.builder.not(second.args[0]) };
        let both = self.builder.int(IntOp::And, takes_arm, goes_on);
        let merged = self.merge(takes_arm, &second.edges[shared], direct);
        self.builder.terminate(Terminator::branch(both, second.edges[1 - shared].clone(), merged));
        Some(())
    }

    /// The terminator of the edge's target, if that block is cheap and can run whether or not the edge is taken.
    fn speculable(&self, edge: &Edge) -> Option<&Terminator> {
        let function = &*self.builder.function;
        let is_own = self.edges_into[edge.target] == 1;
        let data = &function.blocks[edge.target];
        let subject = tested_value(function, function.blocks[self.builder.block].terminator.args[0]);
        let continues_chain = data.insts.last().map(|&inst| &function.insts[inst]).is_some_and(|last| {
            last.op == Op::Select && subject.is_some() && tested_value(function, last.args[0]) == subject
        });
        let most = if continues_chain { MAX_SPECULATED_IN_CHAIN } else { MAX_SPECULATED };
        (is_own && can_speculate(function, edge.target, most)).then_some(&data.terminator)
    }

    fn hoist(&mut self, from: Block) {
        let hoisted = std::mem::take(&mut self.builder.function.blocks[from]);
        let data = &mut self.builder.function.blocks[self.builder.block];
        data.insts.extend(hoisted.insts);
        data.unroll = data.unroll.or(hoisted.unroll);
    }

    fn merge(&mut self, condition: Value, yes: &Edge, no: &Edge) -> Edge {
        self.edges_into[yes.target] -= 1;
        let args = yes.args.iter().zip(&no.args).map(|(&yes, &no)| self.builder.select(condition, yes, no)).collect();
        Edge { target: yes.target, args }
    }
}

/// The first number that a condition tests.
pub fn tested_value(function: &Function, condition: Value) -> Option<Value> {
    const MAX_DEPTH: usize = 4;
    let first_operands = std::iter::successors(Some(condition), |&value| function.source(value)?.1.first().copied());
    first_operands.take(MAX_DEPTH).find(|&value| function.ty(value) != Type::Bool)
}

/// Whether a block costs little, and does no harm, where it runs needlessly.
pub fn is_cheap(function: &Function, block: Block) -> bool {
    can_speculate(function, block, MAX_SPECULATED)
}

fn can_speculate(function: &Function, block: Block, most: usize) -> bool {
    let is_harmless = |&inst: &Inst| match function.insts[inst].op {
        Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem) | Op::Float { op: FloatOp::Div, .. } => false,
        Op::Math(Sqrt | InverseSqrt | RoughReciprocal | Sin | Cos | Exp2 | Log2) => false,
        // The branch may be what keeps the number in range.
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) => false,
        op => op.is_pure(),
    };
    let data = &function.blocks[block];
    data.params.is_empty() && data.insts.len() <= most && data.insts.iter().all(is_harmless)
}

fn can_merge(first: &Edge, second: &Edge) -> bool {
    first.target == second.target && first.args.iter().zip(&second.args).filter(|(a, b)| a != b).count() <= MAX_SELECTS
}
