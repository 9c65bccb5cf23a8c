//! Makes one instruction of two on neighbouring lanes of a vector of halves, which doubles their speed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::back::ptx::statements::Statements;
use crate::ir::{Block, Builder, Cast, Cfg, Def, FloatOp, Function, Inst, MathOp, Op, Purity, Type, Value, Values};

/// Returns whether it paired any.
pub fn run(function: &mut Function, statements: &mut Statements) -> bool {
    if !function.placed_insts().any(|inst| packed_form(function, inst).is_some()) {
        return false;
    }
    let (order, mut paired) = (Cfg::new(function).order, FxHashSet::default());
    let lower_of: FxHashMap<Inst, Inst> =
        order.iter().flat_map(|&block| find_pairs(function, block, &mut paired)).collect();
    let lowers: FxHashSet<Inst> = lower_of.values().copied().collect();
    let mut builder = Builder::new(function, Function::ENTRY);
    for block in order {
        builder.function.blocks[block].insts.retain(|inst| !lowers.contains(inst));
        builder.rewrite_block(block, |builder, upper| {
            let (lower, text) = (*lower_of.get(&upper)?, packed_form(builder.function, upper)?);
            let [lows, highs] = [lower, upper].map(|inst| builder.function.insts[inst].args.clone());
            let mut pack = |(low, high)| builder.join(&[builder.function.resolve(low), high], Type::I32);
            let operands: Values = lows.into_iter().zip(highs).map(&mut pack).collect();
            let packed = statements.word(builder, (text, Purity::Pure), &operands);
            let lanes = builder.repack(&[packed], Type::F16);
            builder.function.replace(result_of(builder.function, lower), lanes[0]);
            Some(lanes[1..].into())
        });
    }
    function.resolve_aliases();
    !lower_of.is_empty()
}

fn result_of(function: &Function, inst: Inst) -> Value {
    function.insts[inst].results().next().expect("arithmetic has a result")
}

fn packed_form(function: &Function, inst: Inst) -> Option<&'static str> {
    Some(match Some(function.insts[inst].op).filter(|_| function.result_type(inst) == Type::F16)? {
        Op::Float { op: FloatOp::Add, exact: true } => "add.rn.f16x2 $0, $1, $2;",
        Op::Float { op: FloatOp::Add, exact: false } => "add.f16x2 $0, $1, $2;",
        Op::Float { op: FloatOp::Sub, exact: true } => "sub.rn.f16x2 $0, $1, $2;",
        Op::Float { op: FloatOp::Sub, exact: false } => "sub.f16x2 $0, $1, $2;",
        Op::Float { op: FloatOp::Mul, exact: true } => "mul.rn.f16x2 $0, $1, $2;",
        Op::Float { op: FloatOp::Mul, exact: false } => "mul.f16x2 $0, $1, $2;",
        Op::Math(MathOp::Fma) => "fma.rn.f16x2 $0, $1, $2, $3;",
        _ => return None,
    })
}

/// Each upper lane's instruction with its lower lane's. A vector's lanes are translated one after the other.
fn find_pairs(function: &Function, block: Block, paired: &mut FxHashSet<[Value; 2]>) -> Vec<(Inst, Inst)> {
    let (mut pairs, mut waiting) = (Vec::new(), None);
    for &inst in &function.blocks[block].insts {
        let data = &function.insts[inst];
        waiting.take_if(|lower| data.args.contains(&result_of(function, *lower)));
        if packed_form(function, inst).is_none() {
            continue;
        }
        let fits = |&lower: &Inst| {
            let mut operands = function.insts[lower].args.iter().zip(&data.args).map(|(&low, &high)| [low, high]);
            function.insts[lower].op == data.op
                && operands.all(|two| paired.contains(&two) || packs_freely(function, two))
        };
        match waiting.take().filter(fits) {
            Some(lower) => {
                paired.insert([lower, inst].map(|inst| result_of(function, inst)));
                pairs.push((inst, lower));
            }
            None => waiting = Some(inst),
        }
    }
    pairs
}

/// Whether two halves are likely to share a register anyway.
fn packs_freely(function: &Function, halves @ [low, high]: [Value; 2]) -> bool {
    let are_neighbours = |values: &[Value]| values.windows(2).any(|two| two == halves);
    match halves.map(|half| function.def(half)) {
        _ if low == high => true,
        [Def::Const(_), Def::Const(_)] => true,
        [Def::Param(block), Def::Param(_)] => are_neighbours(&function.blocks[block].params),
        [Def::Result(first), Def::Result(second)] => match [first, second].map(|inst| function.insts[inst].op) {
            [Op::Cast(Cast::Bits), Op::Cast(Cast::Bits)]
            | [Op::Cast(Cast::FloatToFloat), Op::Cast(Cast::FloatToFloat)] => true,
            _ => are_neighbours(&function.insts[first].results().collect::<Values>()),
        },
        _ => false,
    }
}
