//! Computes on the halves of 64-bit integers, for devices that have no such type.
//!
//! What is left of them is only put together, taken apart and passed on, which a vector of two words can do.

mod arithmetic;
mod conversions;

use self::arithmetic::Long;
use crate::ir::{Builder, Cast, Exit, Function, Inst, IntTest, Op, Place, Type, Value, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function) {
    number_cases(function);
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        if !data.args.iter().copied().chain(data.results()).any(|value| builder.ty(value) == Type::I64) {
            return None;
        }
        match data.op {
            Op::Load(_) | Op::Store(_) => access_words(builder, inst),
            op => pure(builder, op, &data.args, builder.function.result_type(inst))
                .map(|result| Values::from_elem(result, 1)),
        }
    });
}

fn pure(builder: &mut Builder, op: Op, args: &[Value], ty: Type) -> Option<Value> {
    let result = match (op, args) {
        (Op::IntTest(test), &[left, right]) => {
            let [left, right] = [left, right].map(|value| Long::of(builder, value));
            return Some(left.test(builder, test, right));
        }
        (Op::Select, &[condition, yes, no]) => {
            let [yes, no] = [yes, no].map(|value| Long::of(builder, value));
            Long::select(builder, condition, yes, no)
        }
        (Op::Cast(cast @ (Cast::SignedToFloat | Cast::UnsignedToFloat)), &[value]) => {
            let value = Long::of(builder, value);
            return Some(conversions::to_float(builder, value, cast == Cast::SignedToFloat, ty));
        }
        (Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned), &[value]) => conversions::from_float(builder, value),
        (Op::Cast(Cast::SignExtend), &[value]) => {
            let low = builder.resize(value, Type::I32, Cast::SignExtend);
            Long { low, high: arithmetic::sign_mask(builder, low) }
        }
        (_, &[left, right]) => {
            let op = op.int_op()?;
            let [left, right] = [left, right].map(|value| Long::of(builder, value));
            left.apply(builder, op, right)
        }
        _ => return None,
    };
    Some(result.joined(builder))
}

/// An array of longs has vectors for its elements, but there is no vector of those.
fn access_words(builder: &mut Builder, inst: Inst) -> Option<Values> {
    let (data, (ty, count)) = (builder.function.insts[inst].clone(), builder.function.accessed(inst));
    match data.op {
        _ if ty != Type::I64 || matches!(data.op.place(), Some(Place::Array(_))) => None,
        Op::Load(access) => {
            let words = builder.load(access, data.args[0], Type::I32, count * 2);
            Some(builder.repack(&words, ty))
        }
        _ => {
            let args: Values = [data.args[0]].into_iter().chain(builder.repack(&data.args[1..], Type::I32)).collect();
            Some(builder.effect(data.op, &args, Type::Bool, 0))
        }
    }
}

/// A switch on a long becomes one on the number of the case that it equals.
fn number_cases(function: &mut Function) {
    for block in function.blocks.keys() {
        let mut terminator = function.blocks[block].terminator.clone();
        let Exit::Switch(cases) = &mut terminator.exit else { continue };
        let operand = terminator.args[0];
        if function.ty(operand) != Type::I64 {
            continue;
        }
        let builder = &mut Builder::new(function, block);
        let mut chosen = builder.word(0);
        for (number, (value, _)) in (1..).zip(cases) {
            let matches = builder.test_with(IntTest::Equal, operand, std::mem::replace(value, u64::from(number)));
            let number = builder.word(number);
            chosen = builder.select(matches, number, chosen);
        }
        terminator.args[0] = chosen;
        builder.terminate(terminator);
    }
}
