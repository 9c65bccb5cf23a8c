//! Keeps from the assembler the patterns that it gets wrong. docs/ptx.md shows each in PTX.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::Loops;
use crate::back::ptx::PtxTarget;
use crate::back::ptx::statements::{OPAQUE_ZERO, Statements};
use crate::ir::{
    Block, Builder, Cfg, Dominators, Function, Inst, IntOp, MathOp, Op, Purity, Type, Value, Values, eval,
};
use crate::opt::rewrite_all;

/// The first architecture that takes the greatest or least of three words at once.
const THREE_WAY_EXTREMES: u32 = 90;

enum Pattern {
    Magnitude(Value),
    /// It is dropped where it feeds a signed extreme of three, which unrolling can make of any loop.
    Negation(Value),
    /// The lesser of a number and 1. With a later bound at 0 it becomes a saturation, which makes 0 of a NaN.
    AtMostOne([Value; 2]),
}

/// The assembler makes one loop of two that start at the same place. Lanes that go round the inner one more often then
/// come late to a barrier of the outer, and are not waited for. An instruction that it cannot remove keeps them apart.
pub fn keep_loops_apart(function: &mut Function, statements: &mut Statements) -> Result<()> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg))?;
    let may_wait = |&block: &Block| {
        let mut ops = function.blocks[block].insts.iter().map(|&inst| function.insts[inst].op);
        ops.any(|op| op == Op::Barrier || op.is_opaque())
    };
    let outer: BTreeSet<Block> = loops.all.iter().filter_map(|inner| inner.parent).collect();
    let waits = |header: &Block| loops.headed_by(*header).is_some_and(|found| found.blocks.iter().any(may_wait));
    for header in outer.into_iter().filter(waits).collect::<Vec<_>>() {
        statements.effect(&mut Builder::new(function, header), "pmevent 0;", &[]);
    }
    Ok(())
}

pub fn run(function: &mut Function, statements: &mut Statements, target: &PtxTarget) {
    let found: FxHashMap<Inst, Pattern> =
        function.placed_insts().filter_map(|inst| Some((inst, pattern(function, inst, target)?))).collect();
    if found.is_empty() {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let now = |builder: &Builder, value| builder.function.resolve(value);
        let value = match *found.get(&inst)? {
            Pattern::Magnitude(value) => {
                statements.word(builder, ("abs.s32 $0, $1;", Purity::Pure), &[now(builder, value)])
            }
            Pattern::Negation(value) => {
                let zero = statements.word(builder, (OPAQUE_ZERO, Purity::Pure), &[]);
                builder.int(IntOp::Sub, zero, now(builder, value))
            }
            Pattern::AtMostOne([value, one]) => {
                let (ty, zero) = (builder.ty(one), statements.word(builder, (OPAQUE_ZERO, Purity::Pure), &[]));
                let bits = builder.int_with(IntOp::Or, zero, builder.function.bits(one)?);
                let one = builder.extract(bits, 0, ty);
                builder.op(Op::Math(MathOp::Min), &[now(builder, value), one], ty)
            }
        };
        Some(Values::from_elem(value, 1))
    });
}

fn negated(function: &Function, op: Op, [left, right]: [Value; 2]) -> Option<Value> {
    match (op.int_op()?, function.bits(left), function.bits(right)) {
        (IntOp::Sub, Some(0), _) => Some(right),
        (IntOp::Mul, _, Some(0xffff_ffff)) => Some(left),
        _ => None,
    }
}

fn pattern(function: &Function, inst: Inst, target: &PtxTarget) -> Option<Pattern> {
    let (op, ty) = (function.insts[inst].op, function.result_type(inst));
    let [left, right] = function.insts[inst].args[..].try_into().ok()?;
    let mut either_way = [[left, right], [right, left]].into_iter();
    let is = |value, number| function.bits(value).and_then(|bits| eval::decode(bits, ty)) == Some(number);
    match (op, ty) {
        (Op::Math(MathOp::Min), Type::F16 | Type::F32) => {
            let is_raised = |value| matches!(function.source(value), Some((Op::Math(MathOp::Max), bounds)) if bounds.iter().any(|&bound| is(bound, 0.0)));
            either_way.find(|&[value, one]| is(one, 1.0) && !is_raised(value)).map(Pattern::AtMostOne)
        }
        (Op::Int(IntOp::SMax), Type::I32) => either_way.find_map(|[value, other]| {
            let (op, args) = function.source(other)?;
            (negated(function, op, args.try_into().ok()?) == Some(value)).then_some(Pattern::Magnitude(value))
        }),
        (_, Type::I32) if target.architecture >= THREE_WAY_EXTREMES => {
            negated(function, op, [left, right]).map(Pattern::Negation)
        }
        _ => None,
    }
}
