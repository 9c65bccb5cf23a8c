//! The assembler converts a byte or a short of a word to a float on the special-function unit, which takes eight cycles. A
//! permutation and a subtraction take two. The unit keeps the word's lowest part, as it would else be idle.

use crate::back::ptx::statements::Statements;
use crate::ir::{Cast, FloatOp, Function, IntOp, Op, Purity, Type, Value, Values};
use crate::opt::rewrite_all;

const MAX_DEPTH: u32 = 6;
/// 2^23, whose lowest bits count in ones.
const UNITS: u32 = 0x4b00_0000;

/// Some bits of a word, extended.
#[derive(Clone, Copy)]
struct Field {
    word: Value,
    low: u32,
    width: u32,
    is_signed: bool,
}

/// Returns whether it changed anything.
pub fn run(function: &mut Function, statements: &mut Statements) -> bool {
    let packed = |function: &Function, inst| {
        let data = &function.insts[inst];
        let (Op::Cast(cast @ (Cast::SignedToFloat | Cast::UnsignedToFloat)), &[number]) = (data.op, &data.args[..])
        else {
            return None;
        };
        let field = (function.ty(number) == Type::I32).then(|| Field::of(function, number, 0))?;
        let is_part = matches!((field.low, field.width), (8 | 16 | 24, 8) | (16, 16));
        (is_part && function.result_type(inst) == Type::F32 && (cast == Cast::SignedToFloat || !field.is_signed))
            .then_some(field)
    };
    if !function.placed_insts().any(|inst| packed(function, inst).is_some()) {
        return false;
    }
    rewrite_all(function, |builder, inst| {
        let Field { word, low, width, is_signed } = packed(builder.function, inst)?;
        // With its sign flipped, a signed part is an unsigned one that is greater by the bias.
        let (signs, bias) =
            if is_signed { (if width == 8 { 0x8080_8080 } else { 0x8000_8000 }, 1 << (width - 1)) } else { (0, 0) };
        let word = builder.int_with(IntOp::Xor, word, signs);
        let selector = if width == 8 { 0x7440 + low / 8 } else { 0x7432 };
        let bits =
            statements.word(builder, (&format!("prmt.b32 $0, $1, {UNITS:#x}, {selector:#x};"), Purity::Pure), &[word]);
        let (raised, excess) = (builder.bitcast(bits, Type::F32), builder.constant(Type::F32, (UNITS + bias).into()));
        Some(Values::from_elem(
            builder.op(Op::Float { op: FloatOp::Sub, exact: true }, &[raised, excess], Type::F32),
            1,
        ))
    });
    true
}

impl Field {
    fn of(function: &Function, word: Value, depth: u32) -> Self {
        let whole = Field { word, low: 0, width: 32, is_signed: false };
        let with_constant = |value| match function.source(value)? {
            (op, &[left, right]) if depth < MAX_DEPTH => Some((op.int_op()?, left, function.bits(right)? as u32)),
            _ => None,
        };
        // Bits `from..to` of a value, if all of those are its field's own.
        let part = |value, from: u32, to: u32, is_signed| {
            let inner = Field::of(function, value, depth + 1);
            let to = if is_signed || inner.is_signed { to } else { to.min(inner.width) };
            (from < to && to <= inner.width).then(|| Field {
                low: inner.low + from,
                width: to - from,
                is_signed,
                ..inner
            })
        };
        let field = || match with_constant(word)? {
            (IntOp::And, value, mask) if mask & mask.wrapping_add(1) == 0 => part(value, 0, mask.count_ones(), false),
            (IntOp::LShr, value, count) => part(value, count, 32, false),
            (IntOp::AShr, value, count) => match with_constant(value) {
                Some((IntOp::Shl, value, raise @ 0..32)) => part(value, count.checked_sub(raise)?, 32 - raise, true),
                _ => part(value, count, 32, true),
            },
            _ => None,
        };
        field().unwrap_or(whole)
    }
}
