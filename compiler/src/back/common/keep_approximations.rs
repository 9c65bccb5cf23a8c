//! Keeps the operands of approximate operations from becoming constants as a kernel is tailored. Folding would give the exact
//! result in place of the hardware's, and a program's results would change with the moment at which it was tailored.

use rustc_hash::FxHashSet;

use super::opaque_zero;
use crate::ir::{Base, Cfg, Def, FloatOp, Function, Input, IntOp, MathOp, Op, Place, Space, Type, Value};
use crate::opt::rewrite_all;

/// Must run before the facts are put in, and after all that folds without them.
pub fn run(function: &mut Function) {
    if !function.placed_insts().any(|inst| approximated(function.insts[inst].op, function.result_type(inst)).is_some())
    {
        return;
    }
    let foreseeable = foreseeable(function);
    rewrite_all(function, |builder, inst| {
        let ty = builder.function.result_type(inst);
        let place = approximated(builder.function.insts[inst].op, ty)?;
        let operand = Some(builder.function.insts[inst].args[place]).filter(|operand| foreseeable.contains(operand))?;
        let (zero, bits) = (opaque_zero(builder), builder.as_int(operand));
        let zero = builder.unsigned(zero, ty.as_int());
        let hidden = builder.int(IntOp::Xor, bits, zero);
        builder.function.insts[inst].args[place] = builder.bitcast(hidden, ty);
        None
    });
}

/// The operand of which the hardware takes an approximate function.
fn approximated(op: Op, ty: Type) -> Option<usize> {
    use MathOp::*;
    match op {
        Op::Float { op: FloatOp::Div, .. } if ty != Type::F64 => Some(1),
        Op::Math(Sqrt) if ty != Type::F64 => Some(0),
        Op::Math(InverseSqrt | RoughReciprocal | Sin | Cos | Exp2 | Log2) => Some(0),
        _ => None,
    }
}

/// The results and parameters that may turn out to be constant.
fn foreseeable(function: &Function) -> FxHashSet<Value> {
    let (cfg, mut found, mut changed) = (Cfg::new(function), FxHashSet::default(), true);
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let is_known = |found: &FxHashSet<Value>, value: Value| {
                found.contains(&value) || !matches!(function.def(value), Def::Result(_) | Def::Param(_))
            };
            for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                let known = match data.op {
                    Op::Input(Input::GlobalId(_) | Input::GroupId(_)) => false,
                    Op::Select => {
                        is_known(&found, data.args[0]) && data.args[1..].iter().any(|&arm| is_known(&found, arm))
                    }
                    Op::Load(access) => {
                        let is_table =
                            matches!(function.def(function.address_root(data.args[0])), Def::Address(Base::Data, _));
                        is_known(&found, data.args[0]) && (is_table || access.place == Place::Memory(Space::Private))
                    }
                    op => op.is_pure() && data.args.iter().all(|&arg| is_known(&found, arg)),
                };
                found.extend(data.results().filter(|_| known));
            }
            for edge in &function.blocks[block].terminator.edges {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    changed |= is_known(&found, arg) && found.insert(param) && cfg.retreats(block, edge.target);
                }
            }
        }
    }
    found
}
