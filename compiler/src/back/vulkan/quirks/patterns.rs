//! Hides the patterns that a driver's optimiser gets wrong, behind a zero that it cannot see.
//!
//! A driver also finds a pattern after it has unrolled, folded and reassociated, so more is hidden than the pattern.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::analysis::derived_from;
use crate::back::common::opaque_zero;
use crate::ir::{
    Builder, Cast, Cfg, Function, Implicit, InstData, IntOp, IntTest, Op, Type, Value, Values, possible_bits,
};
use crate::opt::rewrite_all;

/// The same integer, in a form that the driver cannot see through.
pub fn hidden(builder: &mut Builder, value: Value) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    let zero = builder.unsigned(zero, builder.ty(value));
    builder.int(IntOp::Xor, value, zero)
}

/// Like [`hidden`], for a float too, and with no arithmetic on bytes or shorts.
pub fn with_hidden_bits(builder: &mut Builder, value: Value) -> Value {
    let ty = builder.ty(value);
    let bits = builder.as_int(value);
    let bits = builder.unsigned(bits, Type::int(ty.bytes().max(4)));
    let bits = hidden(builder, bits);
    let bits = builder.unsigned(bits, ty.as_int());
    builder.bitcast(bits, ty)
}

/// Like [`hidden`], and the driver cannot move a truncation past it either.
fn shifted_by_zero(builder: &mut Builder, value: Value) -> Value {
    let zero = opaque_zero(builder);
    let zero = builder.unsigned(zero, builder.ty(value));
    builder.int(IntOp::LShr, value, zero)
}

/// The integer operation that gives the value.
fn int_source(function: &Function, value: Value) -> Option<(IntOp, [Value; 2])> {
    let (op, args) = function.source(function.resolve(value))?;
    Some((op.int_op()?, args.try_into().ok()?))
}

fn is_extended(function: &Function, value: Value) -> bool {
    matches!(function.source(function.resolve(value)), Some((Op::Cast(Cast::ZeroExtend | Cast::SignExtend), _)))
}

/// Replaces each pure instruction of one result for which `rewrite`, given it and its result, has another value.
fn replace_results(function: &mut Function, mut rewrite: impl FnMut(&mut Builder, &InstData, Value) -> Option<Value>) {
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let result = data.results().next().filter(|_| data.op.is_pure())?;
        Some(Values::from_elem(rewrite(builder, &data, result)?, 1))
    });
}

/// Hides each operand that `is_at_risk` picks, given the instruction and the operand's place in it.
pub fn hide_operands(function: &mut Function, is_at_risk: impl Fn(&Function, &InstData, Value, usize) -> bool) {
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        for (place, &operand) in data.args.iter().enumerate() {
            if is_at_risk(builder.function, &data, operand, place) {
                builder.function.insts[inst].args[place] = hidden(builder, operand);
            }
        }
        None
    });
}

/// Those that are only passed on or stored are hidden too, since a driver follows them through loops and memory.
pub fn hide_zeros(function: &mut Function) {
    let is_zero = |&value: &Value| {
        let ty = function.ty(value);
        ty.is_float() && function.bits(value).is_some_and(|bits| bits & !ty.sign_bit() == 0)
    };
    let blocks = Cfg::new(function).order;
    let zeros: BTreeSet<_> = blocks.iter().flat_map(|&block| function.operands(block)).filter(is_zero).collect();
    // The stand-ins go before everything else.
    let entry = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    let mut builder = Builder::new(function, Function::ENTRY);
    let stand_in = |constant| (constant, with_hidden_bits(&mut builder, constant));
    let stand_ins: BTreeMap<Value, Value> = zeros.into_iter().map(stand_in).collect();
    function.blocks[Function::ENTRY].insts.extend(entry);
    for block in blocks {
        function.map_operands(block, |_, value| stand_ins.get(&value).copied().unwrap_or(value));
    }
}

/// Drivers take a choice between the bits of a one and of a zero for a choice between those floats.
pub fn hide_chosen_bits_of_zeros(function: &mut Function) {
    hide_operands(function, |function, data, operand, place| {
        let ty = function.ty(operand);
        let one = match ty {
            Type::I32 => 1_f32.to_bits().into(),
            Type::I64 => 1_f64.to_bits(),
            _ => return false,
        };
        let magnitude = |value| function.bits(value).map(|bits| bits & !ty.sign_bit());
        data.op == Op::Select && magnitude(operand) == Some(0) && magnitude(data.args[3 - place]) == Some(one)
    });
}

/// A driver follows a rounded value through choices and memory to the next conversion, and may widen it by itself to
/// compute on it. It is only the first that an integer is at risk of.
pub fn hide_rounded_conversions(function: &mut Function) {
    let insts = function.placed_insts().map(|inst| &function.insts[inst]);
    let leaves_float = |op| matches!(op, Op::Cast(Cast::FloatToFloat | Cast::FloatToSigned | Cast::FloatToUnsigned));
    let converted: BTreeSet<Type> =
        insts.filter(|data| leaves_float(data.op)).map(|data| function.ty(data.args[0])).collect();
    replace_results(function, |builder, data, result| {
        let (&from, to) = (data.args.first()?, builder.ty(result));
        let is_at_risk = match data.op {
            Op::Cast(Cast::FloatToFloat) => to < builder.ty(from),
            Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat) => {
                converted.contains(&to) && possible_bits(builder.function, from, 0) >> to.significand_bits() != 0
            }
            _ => false,
        };
        is_at_risk.then(|| {
            let rounded = builder.op(data.op, &data.args, to);
            with_hidden_bits(builder, rounded)
        })
    });
}

/// A sign that is copied onto a float.
pub fn hide_copied_signs(function: &mut Function) {
    hide_operands(function, |function, data, operand, _| {
        data.op == Op::Cast(Cast::Bits) && matches!(int_source(function, operand), Some((IntOp::Or, _)))
    });
}

/// The driver would move arithmetic into the type that its operands came from.
pub fn hide_narrow_sources(function: &mut Function) {
    replace_results(function, |builder, data, result| {
        (data.op == Op::Cast(Cast::ZeroExtend) && builder.ty(data.args[0]).bytes() < 4).then(|| {
            let word = builder.unsigned(data.args[0], Type::I32);
            let word = shifted_by_zero(builder, word);
            builder.unsigned(word, builder.ty(result))
        })
    });
}

/// The driver looks for the swap behind a truncation, and where two shifts by a byte meet.
pub fn hide_short_swaps(function: &mut Function) {
    hide_operands(function, |function, data, operand, place| match data.op {
        Op::Cast(Cast::Truncate) => data.results().all(|result| function.ty(result) == Type::I16),
        _ if matches!(data.op.int_op(), Some(IntOp::Or | IntOp::Xor | IntOp::Add)) => {
            let other = data.args[1 - place];
            shifts_by_a_byte(function, operand, IntOp::Shl, 0)
                && [IntOp::LShr, IntOp::AShr].iter().any(|&shift| shifts_by_a_byte(function, other, shift, 0))
        }
        _ => false,
    });
}

/// The driver moves a shift out of logic and choices where each operand is shifted alike or is a constant.
fn shifts_by_a_byte(function: &Function, value: Value, shift: IntOp, depth: u32) -> bool {
    const MAX_DEPTH: u32 = 4;
    let operands = match function.source(function.resolve(value)) {
        Some((Op::Select, [_, arms @ ..])) => arms,
        Some((op, operands)) if matches!(op.int_op(), Some(IntOp::And | IntOp::Or | IntOp::Xor)) => operands,
        Some((op, &[_, count])) => return op.int_op() == Some(shift) && function.bits(count) == Some(8),
        _ => return false,
    };
    let mut variables = operands.iter().filter(|&&operand| function.bits(operand).is_none()).peekable();
    depth < MAX_DEPTH
        && variables.peek().is_some()
        && variables.all(|&operand| shifts_by_a_byte(function, operand, shift, depth + 1))
}

/// The driver makes a multiplication of a shift only when it knows the count.
pub fn hide_shifts_by_31(function: &mut Function) {
    replace_results(function, |builder, data, _| {
        let &[value, right] = &data.args[..] else { return None };
        let shift = (data.op.int_op()?, builder.ty(value), builder.function.bits(right)?);
        matches!(shift, (IntOp::Shl, Type::I64, 31) | (IntOp::Mul, Type::I64, 0x8000_0000)).then(|| {
            let count = builder.word(31);
            let count = hidden(builder, count);
            let count = builder.unsigned(count, Type::I64);
            builder.int(IntOp::Shl, value, count)
        })
    });
}

/// Only a `long` and what was loaded are at risk, so the driver can still work out the bits of a loop's counter.
pub fn hide_lowest_bits(function: &mut Function) {
    let insts = function.placed_insts().map(|inst| &function.insts[inst]);
    // What crosses a call comes from out of the driver's sight too.
    let params = function.blocks[Function::ENTRY].params.iter().copied().filter(|_| function.is_callee);
    let results = insts.filter(|data| matches!(data.op, Op::Load(_) | Op::Call(_))).flat_map(InstData::results);
    let loaded = derived_from(function, results.chain(params));
    let operands = function.blocks.keys().flat_map(|block| function.operands(block));
    let longs = operands.filter(|&value| function.ty(value) == Type::I64);
    let (at_risk, factors) = (derived_from(function, longs.chain(loaded.iter().copied())), factors(function));
    replace_results(function, |builder, data, result| {
        // Arithmetic on the lower half of a `long` has many more ways to its lowest bit.
        if data.op == Op::Cast(Cast::Truncate) && builder.ty(result) == Type::I32 && loaded.contains(&result) {
            let half = builder.unsigned(data.args[0], Type::I32);
            return Some(shifted_by_zero(builder, half));
        }
        let (op, ty) = (data.op.int_op().filter(|_| at_risk.contains(&result))?, builder.ty(result));
        let [left, right] = [data.args[0], data.args[1]];
        let [left_is_bit, right_is_bit] = [left, right].map(|operand| possible_bits(builder.function, operand, 0) == 1);
        if op == IntOp::And && left_is_bit != right_is_bit {
            let (bit, number) = if left_is_bit { (left, right) } else { (right, left) };
            let bit = builder.unsigned(bit, Type::I32);
            let zero = zero_of_no_long(builder);
            let bit = builder.int(IntOp::Xor, bit, zero);
            let bit = builder.unsigned(bit, ty);
            return Some(builder.int(op, number, bit));
        }
        // A variable may become 1 or 2, but is too common to hide unless the result is a factor.
        let may_give_bit =
            builder.function.bits(right).map_or(factors.contains(&result), |bits| bits == 2 && op != IntOp::And);
        (matches!(op, IntOp::And | IntOp::URem | IntOp::SRem) && may_give_bit).then(|| {
            let plain = builder.op(data.op, &data.args, ty);
            hidden(builder, plain)
        })
    });
}

/// The usual zero is the lower half of a `long`, whose own lowest bit the driver would come to test.
fn zero_of_no_long(builder: &mut Builder) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    let upper = builder.cast(Cast::High, zero, Type::I32);
    shifted_by_zero(builder, upper)
}

/// What is multiplied, before any cast.
fn factors(function: &Function) -> FxHashSet<Value> {
    let uncast = |mut value| {
        while let Some((Op::Cast(_), &[inner])) = function.source(value) {
            value = inner;
        }
        value
    };
    let insts = function.placed_insts().map(|inst| &function.insts[inst]);
    let products = insts.filter(|data| data.op.int_op() == Some(IntOp::Mul));
    products.flat_map(|data| data.args.iter().copied().map(uncast)).collect()
}

/// A conversion to a float counts, since the driver compares the integer instead. Counters and ids stay in sight.
pub fn hide_compared_longs(function: &mut Function) {
    hide_operands(function, |function, data, operand, _| {
        let compares =
            matches!(data.op, Op::IntTest(IntTest::SLess | IntTest::SLessEqual) | Op::Cast(Cast::SignedToFloat));
        let may_be_shifted = || match function.source(operand) {
            Some((op, terms)) if op.int_op() == Some(IntOp::Add) => {
                !terms.iter().any(|&term| function.bits(term).is_some() || is_extended(function, term))
            }
            Some((op, _)) => op.int_op().is_some() || op == Op::Select,
            None => false,
        };
        compares && function.ty(operand) == Type::I64 && may_be_shifted()
    });
}

/// Any operand may turn out to be a widened `int`, and the other a constant.
pub fn hide_longs_in_signed_tests(function: &mut Function) {
    hide_operands(function, |function, data, operand, _| {
        matches!(data.op, Op::IntTest(IntTest::SLess | IntTest::SLessEqual))
            && function.ty(operand) == Type::I64
            && function.bits(operand).is_none()
    });
}

/// The driver makes one operation of a product or a sum and the test whether it overflows.
pub fn hide_overflow_checks(function: &mut Function) {
    use IntOp::*;
    let is_product = |function: &Function, value| matches!(int_source(function, value), Some((Mul, _)));
    hide_operands(function, |function, data, operand, place| {
        let ty = function.ty(operand);
        if matches!(data.op.int_op(), Some(UDiv | SDiv)) {
            return place == 0 && (function.bits(operand) == Some(ty.mask()) || is_product(function, operand));
        }
        matches!(data.op, Op::IntTest(_))
            && match (int_source(function, operand), function.source(operand)) {
                (Some((UMulHigh | SMulHigh, _)), _) => true,
                (Some((LShr, [whole, _])), _) | (_, Some((Op::Cast(Cast::High), &[whole]))) => {
                    is_product(function, whole)
                }
                (Some((Mul | Add, parts)), _) => parts.iter().all(|&part| is_extended(function, part)),
                _ => false,
            }
    });
}

/// The driver makes such products itself of a division by a constant.
pub fn hide_high_products(function: &mut Function) {
    use IntOp::*;
    replace_results(function, |builder, data, result| {
        let function = &*builder.function;
        let is_wide_product =
            |value| function.ty(value) == Type::I64 && matches!(int_source(function, value), Some((Mul, _)));
        let is_high = match (data.op, &data.args[..]) {
            (Op::Int(UMulHigh | SMulHigh), _) => function.ty(result) == Type::I32,
            (Op::Int(UDiv | SDiv), &[_, by]) => {
                function.ty(by) == Type::I32 && function.bits(by).is_some_and(|it| !it.is_power_of_two())
            }
            (Op::Int(LShr | AShr), &[whole, count]) => is_wide_product(whole) && function.bits(count) == Some(32),
            (Op::Cast(Cast::High), &[whole]) => is_wide_product(whole),
            _ => false,
        };
        is_high.then(|| {
            let high = builder.op(data.op, &data.args, builder.ty(result));
            hidden(builder, high)
        })
    });
}

pub fn hide_conversions_to_longs(function: &mut Function) {
    replace_results(function, |builder, data, result| {
        let converts = matches!(data.op, Op::Cast(Cast::FloatToUnsigned | Cast::FloatToSigned));
        (converts && builder.ty(result) == Type::I64).then(|| {
            let whole = builder.op(data.op, &data.args, Type::I64);
            shifted_by_zero(builder, whole)
        })
    });
}

/// Keeps two maxima, or two minima, apart where either has a negated operand.
pub fn hide_extremes_of_negations(function: &mut Function) {
    use IntOp::*;
    hide_operands(function, |function, data, operand, _| {
        let is_negated = |&value: &Value| match int_source(function, value) {
            Some((Sub, [left, _])) => function.bits(left) == Some(0),
            Some((Mul, [_, right])) => function.bits(right) == Some(function.ty(value).mask()),
            _ => false,
        };
        let Some((op @ (SMin | SMax | UMin | UMax), inner)) = int_source(function, operand) else { return false };
        data.op.int_op() == Some(op) && inner.iter().chain(&data.args).any(is_negated)
    });
}
