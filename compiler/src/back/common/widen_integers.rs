//! Keeps 8 and 16-bit integers zero-extended in words, as a GPU's registers do. Drivers make better code of that,
//! and some devices have no such types. They remain only where memory, a half or a sub-group operation needs them.

use crate::ir::{Builder, Cast, Function, IntOp, IntTest, Op, Type, Value, Values};
use crate::opt::rewrite_all;

fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

pub fn run(function: &mut Function) {
    let mut values =
        function.blocks.keys().flat_map(|block| function.operands(block).chain(function.definitions(block)));
    if !values.any(|value| is_narrow(function.ty(value))) && !function.returns.iter().copied().any(is_narrow) {
        return;
    }
    drop(values);
    let before = function.clone();
    function.retype(|ty| if is_narrow(ty) { Type::I32 } else { ty });
    rewrite_all(function, |builder, inst| {
        let (op, ty) = (before.insts[inst].op, before.result_type(inst));
        let types: Vec<Type> = before.insts[inst].args.iter().map(|&arg| before.ty(arg)).collect();
        let results = before.types(before.insts[inst].results());
        // A callee is widened too.
        if op.is_call() || !types.iter().chain(&results).copied().any(is_narrow) {
            return None;
        }
        let (args, from) = (builder.function.insts[inst].args.clone(), types.first().copied().unwrap_or(ty));
        let wide = builder.function.result_type(inst);
        let result = match op {
            Op::Int(op) | Op::NoWrap(op) => arithmetic(builder, op, [args[0], args[1]], ty),
            Op::IntTest(test @ (IntTest::SLess | IntTest::SLessEqual)) => {
                let [left, right] = [args[0], args[1]].map(|arg| sign_extended(builder, arg, from));
                builder.test(test, left, right)
            }
            Op::Cast(Cast::Truncate | Cast::ZeroExtend) => builder.unsigned(args[0], wide),
            Op::Cast(Cast::SignExtend) => {
                let word = sign_extended(builder, args[0], from);
                builder.resize(word, wide, Cast::SignExtend)
            }
            Op::Cast(Cast::High) => builder.int_with(IntOp::LShr, args[0], ty.bits().into()),
            Op::Concat => {
                let high = builder.int_with(IntOp::Shl, args[1], from.bits().into());
                builder.int(IntOp::Or, args[0], high)
            }
            Op::IntTest(_) | Op::Select => return None,
            _ => {
                let narrowed = args.iter().zip(types).map(|(&arg, ty)| builder.unsigned(arg, ty)).collect::<Values>();
                let made = if op.is_opaque() {
                    builder.call(op, &narrowed, &results)
                } else {
                    builder.any(op, &narrowed, ty, results.len())
                };
                let widened = |(result, ty)| if is_narrow(ty) { builder.unsigned(result, Type::I32) } else { result };
                return Some(made.into_iter().zip(results).map(widened).collect());
            }
        };
        let is_exact = !is_narrow(ty) || op == Op::Cast(Cast::High);
        Some(Values::from_elem(if is_exact { result } else { builder.int_with(IntOp::And, result, ty.mask()) }, 1))
    });
}

fn sign_extended(builder: &mut Builder, value: Value, ty: Type) -> Value {
    let unused = u64::from(32 - ty.bits());
    let at_top = builder.int_with(IntOp::Shl, value, unused);
    builder.int_with(IntOp::AShr, at_top, unused)
}

fn arithmetic(builder: &mut Builder, op: IntOp, operands: [Value; 2], ty: Type) -> Value {
    use IntOp::*;
    let is_signed = matches!(op, SDiv | SRem | SMin | SMax | AShr | SMulHigh);
    let [left, right] = operands.map(|value| if is_signed { sign_extended(builder, value, ty) } else { value });
    if !matches!(op, UMulHigh | SMulHigh) {
        return builder.int(op, left, right);
    }
    let product = builder.int(Mul, left, right);
    builder.int_with(LShr, product, ty.bits().into())
}
