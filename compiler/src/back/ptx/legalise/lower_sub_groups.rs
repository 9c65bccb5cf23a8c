//! Builds the operations of sub-groups from votes and shuffles, each with the mask of the lanes that take part.

use rustc_hash::FxHashMap;
use spirv::{MemorySemantics, Scope};

use super::convergence::{BALLOT, Convergence};
use crate::Result;
use crate::back::ptx::PtxTarget;
use crate::back::ptx::statements::Statements;
use crate::back::ptx::target::LANES;
use crate::ir::{
    Builder, Cfg, Combiner, Function, Input, Inst, IntOp, IntTest, MathOp, Op, Purity, Span, SubGroupOp, Type, Value,
    Values,
};
use crate::opt::rewrite_all;

/// The first architecture with an instruction that reduces words.
const REDUCTIONS: u32 = 80;

pub fn is_between_lanes(function: &Function, inst: Inst) -> bool {
    let data = &function.insts[inst];
    match data.op {
        Op::Barrier => function.bits(data.args[0]) == Some(Scope::Subgroup as u64),
        op => matches!(op, Op::SubGroup(_)),
    }
}

pub fn run(function: &mut Function, is_kernel: bool, statements: &mut Statements, target: &PtxTarget) -> Result<()> {
    if !function.placed_insts().any(|inst| is_between_lanes(function, inst)) {
        return Ok(());
    }
    let mut convergence = Convergence::new(function, is_kernel)?;
    let mut masks = FxHashMap::default();
    let order = Cfg::new(function).order;
    let mut builder = Builder::new(function, Function::ENTRY);
    for block in order {
        for inst in builder.function.blocks[block].insts.clone() {
            if is_between_lanes(builder.function, inst) {
                masks.insert(inst, convergence.mask(&mut builder, statements, block));
            }
        }
    }
    rewrite_all(function, |builder, inst| {
        let (mask, data) = (builder.function.resolve(*masks.get(&inst)?), builder.function.insts[inst].clone());
        let mut lanes = Lanes { builder, statements, mask };
        let result = match (data.op, &data.args[..]) {
            (Op::SubGroup(SubGroupOp::Ballot), &[condition]) => lanes.ballot(condition),
            (Op::SubGroup(SubGroupOp::Shuffle), &[value, lane]) => lanes.shuffle("idx", value, lane),
            (Op::SubGroup(SubGroupOp::Combine(combiner, span)), &[value]) => {
                let in_one =
                    (span == Span::All && target.architecture >= REDUCTIONS).then(|| lanes.redux(combiner, value));
                in_one.flatten().unwrap_or_else(|| lanes.combine(combiner, span, value))
            }
            (_, args) => return Some(lanes.barrier([args[1], args[2]])),
        };
        Some(Values::from_elem(result, 1))
    });
    Ok(())
}

struct Lanes<'a, 'f> {
    builder: &'a mut Builder<'f>,
    statements: &'a mut Statements,
    mask: Value,
}

impl Lanes<'_, '_> {
    /// The barrier itself orders memory between its lanes.
    fn barrier(&mut self, order @ [scope, semantics]: [Value; 2]) -> Values {
        let [scope, semantics] = [scope, semantics].map(|operand| self.builder.function.bits(operand));
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let needs_fence = scope != Some(Scope::Subgroup as u64)
            && semantics.is_none_or(|bits| bits as u32 & (memory | MemorySemantics::IMAGE_MEMORY).bits() != 0);
        if needs_fence {
            self.builder.effect(Op::Fence, &order, Type::Bool, 0);
        }
        self.statements.effect(self.builder, "bar.warp.sync $0;", &[self.mask]);
        Values::new()
    }

    fn ballot(&mut self, condition: Value) -> Value {
        self.statements.word(self.builder, BALLOT, &[condition, self.mask])
    }

    /// `how` is `idx`, `up` or `bfly`.
    fn shuffle(&mut self, how: &str, value: Value, lane: Value) -> Value {
        let text = format!("shfl.sync.{how}.b32 $0, $1, $2, {}, $3;", if how == "up" { 0 } else { LANES - 1 });
        let words = self.builder.repack(&[value], Type::I32).into_iter();
        let moved: Values = words
            .map(|word| self.statements.word(self.builder, (&text, Purity::Fixed), &[word, lane, self.mask]))
            .collect();
        self.builder.join(&moved, self.builder.ty(value))
    }

    fn redux(&mut self, combiner: Combiner, value: Value) -> Option<Value> {
        let name = match combiner {
            _ if self.builder.ty(value) != Type::I32 => return None,
            Combiner::Int(IntOp::Add) => "add.u32",
            Combiner::Int(IntOp::And) => "and.b32",
            Combiner::Int(IntOp::Or) => "or.b32",
            Combiner::Int(IntOp::Xor) => "xor.b32",
            Combiner::Int(IntOp::UMin) => "min.u32",
            Combiner::Int(IntOp::UMax) => "max.u32",
            Combiner::Int(IntOp::SMin) => "min.s32",
            Combiner::Int(IntOp::SMax) => "max.s32",
            _ => return None,
        };
        let text = format!("redux.sync.{name} $0, $1, $2;");
        Some(self.statements.word(self.builder, (&text, Purity::Fixed), &[value, self.mask]))
    }

    fn combine(&mut self, combiner: Combiner, span: Span, value: Value) -> Value {
        let always = self.builder.constant(Type::Bool, 1);
        let active = self.ballot(always);
        let is_full = self.builder.test_with(IntTest::Equal, active, u64::MAX);
        let statements = &mut *self.statements;
        self.builder.if_else(is_full, |builder, is_full| {
            let mask = if is_full { builder.word(u32::MAX) } else { active };
            let mut lanes = Lanes { builder, statements, mask };
            let result =
                if is_full { lanes.in_tree(combiner, span, value) } else { lanes.in_chain(combiner, span, value) };
            Values::from_elem(result, 1)
        })[0]
    }

    fn pair(&mut self, combiner: Combiner, left: Value, right: Value) -> Value {
        self.builder.op(combiner.op(), &[left, right], self.builder.ty(left))
    }

    fn identity(&mut self, combiner: Combiner, like: Value) -> Value {
        self.builder.constant(self.builder.ty(like), combiner.identity(self.builder.ty(like)))
    }

    /// For a sub-group with all of its lanes.
    fn in_tree(&mut self, combiner: Combiner, span: Span, mut value: Value) -> Value {
        let lane = self.builder.op(Op::Input(Input::SubGroupLane), &[], Type::I32);
        let from_below = |this: &mut Self, value, distance: u32| {
            let distance = this.builder.word(distance);
            (this.builder.test(IntTest::ULessEqual, distance, lane), this.shuffle("up", value, distance))
        };
        for distance in (0..width(span).ilog2()).map(|log| 1 << log) {
            value = if matches!(span, Span::Inclusive | Span::Exclusive) {
                let (exists, earlier) = from_below(self, value, distance);
                let both = self.pair(combiner, earlier, value);
                self.builder.select(exists, both, value)
            } else {
                let distance = self.builder.word(distance);
                let other = self.shuffle("bfly", value, distance);
                self.pair(combiner, value, other)
            };
        }
        if span != Span::Exclusive {
            return value;
        }
        let ((exists, earlier), nothing) = (from_below(self, value, 1), self.identity(combiner, value));
        self.builder.select(exists, earlier, nothing)
    }

    /// For any lanes. Each points at the one before it, and doubles its reach in every step.
    fn in_chain(&mut self, combiner: Combiner, span: Span, mut value: Value) -> Value {
        let builder = &mut *self.builder;
        let (lane, one) = (builder.op(Op::Input(Input::SubGroupLane), &[], Type::I32), builder.word(1));
        let (first, run) =
            (builder.int_with(IntOp::And, lane, !u64::from(width(span) - 1)), u32::MAX >> (LANES - width(span)));
        let (run, own) = (builder.word(run), builder.int(IntOp::Shl, one, lane));
        let (cluster, lower) = (builder.int(IntOp::Shl, run, first), builder.int(IntOp::Sub, own, one));
        let members = builder.int(IntOp::And, self.mask, cluster);
        let below = builder.int(IntOp::And, members, lower);
        let [last, neighbour] =
            [members, below].map(|lanes| builder.op(Op::Math(MathOp::HighestBit), &[lanes], Type::I32));
        let mut source = neighbour;
        for _ in 0..width(span).ilog2() {
            let exists = self.builder.test_with(IntTest::NotEqual, source, u64::MAX);
            let [earlier, further] = [value, source].map(|held| self.shuffle("idx", held, source));
            let both = self.pair(combiner, earlier, value);
            (value, source) = (self.builder.select(exists, both, value), self.builder.select(exists, further, source));
        }
        match span {
            Span::Inclusive => value,
            Span::All | Span::Cluster(_) => self.shuffle("idx", value, last),
            Span::Exclusive => {
                let exists = self.builder.test_with(IntTest::NotEqual, neighbour, u64::MAX);
                let (earlier, nothing) = (self.shuffle("idx", value, neighbour), self.identity(combiner, value));
                self.builder.select(exists, earlier, nothing)
            }
        }
    }
}

fn width(span: Span) -> u32 {
    if let Span::Cluster(lanes) = span { lanes.min(LANES) } else { LANES }
}
