//! Conversions between floats and longs that are held in words. Such a device offers no `double`.

use super::arithmetic::{Long, sign_mask};
use crate::ir::{Builder, Cast, FloatOp, IntOp, IntTest, MathOp, Op, Type, Value};

fn float(builder: &mut Builder, op: FloatOp, left: Value, right: Value) -> Value {
    builder.op(Op::Float { op, exact: true }, &[left, right], Type::F32)
}

fn scaled(builder: &mut Builder, value: Value, factor: f32) -> Value {
    let factor = builder.constant(Type::F32, factor.to_bits().into());
    float(builder, FloatOp::Mul, value, factor)
}

/// The leading 31 bits are converted, the last of them set if any that follow is, so that they round as the whole would.
pub fn to_float(builder: &mut Builder, value: Long, is_signed: bool, ty: Type) -> Value {
    let sign = if is_signed { sign_mask(builder, value.high) } else { builder.word(0) };
    let size = value.negated_by(builder, sign);
    let (top_of_high, top_of_low) = (
        builder.op(Op::Math(MathOp::HighestBit), &[size.high], Type::I32),
        builder.int_with(IntOp::LShr, size.low, 31),
    );
    let (is_wide, for_wide) =
        (builder.test_with(IntTest::NotEqual, size.high, 0), builder.int_with(IntOp::Add, top_of_high, 2));
    let dropped = builder.select(is_wide, for_wide, top_of_low);
    let leading = size.shift(builder, IntOp::LShr, dropped);
    let is_inexact = leading.shift(builder, IntOp::Shl, dropped).test(builder, IntTest::NotEqual, size);
    let sticky = builder.widen_bool(is_inexact, Type::I32);
    let word = builder.int(IntOp::Or, leading.low, sticky);
    let rounded = builder.cast(Cast::SignedToFloat, word, Type::F32);
    let (bits, exponent) = (builder.as_int(rounded), builder.int_with(IntOp::Shl, dropped, 23));
    let (bits, sign) = (builder.int(IntOp::Add, bits, exponent), builder.int_with(IntOp::Shl, sign, 31));
    let bits = builder.int(IntOp::Or, bits, sign);
    let single = builder.bitcast(bits, Type::F32);
    // Whatever a half can hold is exact in a float.
    if ty == Type::F32 { single } else { builder.cast(Cast::FloatToFloat, single, ty) }
}

/// Rounds towards zero. Every step is exact.
pub fn from_float(builder: &mut Builder, value: Value) -> Long {
    const WORD: f32 = (1_u64 << 32) as f32;
    let value = if builder.ty(value) == Type::F32 { value } else { builder.cast(Cast::FloatToFloat, value, Type::F32) };
    let size = builder.op(Op::Math(MathOp::Abs), &[value], Type::F32);
    let words = scaled(builder, size, 1.0 / WORD);
    let high = builder.op(Op::Math(MathOp::Floor), &[words], Type::F32);
    let upper = scaled(builder, high, WORD);
    let low = float(builder, FloatOp::Sub, size, upper);
    let [low, high] = [low, high].map(|half| builder.cast(Cast::FloatToUnsigned, half, Type::I32));
    let bits = builder.as_int(value);
    let sign = sign_mask(builder, bits);
    Long { low, high }.negated_by(builder, sign)
}
