//! A GPU divides integers by a long run of instructions, and the assembler takes no short cut. So a constant divisor
//! becomes a multiplication, by the method of Granlund and Montgomery, and longs that fit in words are divided as such.

use crate::ir::IntOp::*;
use crate::ir::{Builder, Cast, Function, Inst, IntOp, IntTest, Type, Value, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function) {
    let division = |function: &Function, inst: Inst| {
        let op = function.insts[inst].op.int_op()?;
        matches!(op, UDiv | SDiv | URem | SRem).then_some(op)
    };
    if !function.placed_insts().any(|inst| division(function, inst).is_some()) {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let op = division(builder.function, inst)?;
        let [dividend, divisor] = builder.function.insts[inst].args[..].try_into().ok()?;
        match builder.function.bits(divisor) {
            Some(0) => None,
            Some(bits) => Some(Values::from_elem(by_constant(builder, op, dividend, bits), 1)),
            None => (builder.ty(dividend) == Type::I64).then(|| in_words_if_small(builder, op, [dividend, divisor])),
        }
    });
}

fn in_words_if_small(builder: &mut Builder, op: IntOp, [dividend, divisor]: [Value; 2]) -> Values {
    let both = builder.int(Or, dividend, divisor);
    let high = builder.cast(Cast::High, both, Type::I32);
    let are_small = builder.test_with(IntTest::Equal, high, 0);
    builder.if_else(are_small, |builder, are_small| {
        let (op, ty) = match op {
            UDiv | SDiv if are_small => (UDiv, Type::I32),
            _ if are_small => (URem, Type::I32),
            _ => (op, Type::I64),
        };
        let [dividend, divisor] = [dividend, divisor].map(|value| builder.unsigned(value, ty));
        let result = builder.int(op, dividend, divisor);
        Values::from_elem(builder.unsigned(result, Type::I64), 1)
    })
}

fn by_constant(builder: &mut Builder, op: IntOp, dividend: Value, divisor: u64) -> Value {
    let quotient = match op {
        UDiv | URem => unsigned_quotient(builder, dividend, divisor.into()),
        _ => signed_quotient(builder, dividend, builder.ty(dividend).sign_extend(divisor)),
    };
    if matches!(op, UDiv | SDiv) {
        return quotient;
    }
    let whole = builder.int_with(Mul, quotient, divisor);
    builder.int(Sub, dividend, whole)
}

fn unsigned_quotient(builder: &mut Builder, dividend: Value, divisor: u128) -> Value {
    let (width, log) = (builder.ty(dividend).bits(), divisor.next_power_of_two().ilog2());
    if divisor.is_power_of_two() {
        return builder.int_with(LShr, dividend, log.into());
    }
    for shift in 0..log {
        let scale = 1 << (width + shift);
        let factor = u128::div_ceil(scale, divisor);
        if factor >> width == 0 && factor * divisor - scale <= 1 << shift {
            let high = builder.int_with(UMulHigh, dividend, factor as u64);
            return builder.int_with(LShr, high, shift.into());
        }
    }
    // The factor has one bit more than a register, so the dividend is added once more.
    let high = builder.int_with(UMulHigh, dividend, ((((1 << log) - divisor) << width) / divisor + 1) as u64);
    let gap = builder.int(Sub, dividend, high);
    let half = builder.int_with(LShr, gap, 1);
    let mean = builder.int(Add, high, half);
    builder.int_with(LShr, mean, (log - 1).into())
}

fn signed_quotient(builder: &mut Builder, dividend: Value, divisor: i64) -> Value {
    let (ty, magnitude) = (builder.ty(dividend), u128::from(divisor.unsigned_abs()));
    let (width, log) = (u64::from(ty.bits()), u64::from(magnitude.next_power_of_two().ilog2()));
    let sign = builder.int_with(AShr, dividend, width - 1);
    let quotient = if magnitude.is_power_of_two() {
        let bias = builder.int_with(And, sign, magnitude as u64 - 1);
        let biased = builder.int(Add, dividend, bias);
        builder.int_with(AShr, biased, log)
    } else {
        let high = builder.int_with(SMulHigh, dividend, ((1 << (width + log - 1)) / magnitude + 1) as u64);
        let product = builder.int(Add, high, dividend);
        let floor = builder.int_with(AShr, product, log - 1);
        builder.int(Sub, floor, sign)
    };
    let zero = builder.constant(ty, 0);
    if divisor < 0 { builder.int(Sub, zero, quotient) } else { quotient }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::{Op, eval};

    fn number() -> impl Strategy<Value = u64> {
        let near_a_power = (0..64_u32, -2..3_i64).prop_map(|(log, step)| (1_u64 << log).wrapping_add_signed(step));
        prop_oneof![any::<u64>(), (-300..300_i64).prop_map(|small| small as u64), near_a_power]
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn a_multiplication_gives_what_the_division_would(dividend in number(), divisor in number()) {
            for (ty, op) in [Type::I32, Type::I64].into_iter().flat_map(|ty| [UDiv, SDiv, URem, SRem].map(|op| (ty, op))) {
                let bits = [dividend, divisor].map(|number| number & ty.mask());
                let Some(expected) = eval::evaluate(Op::Int(op), &bits, ty, ty) else { continue };
                let mut function = Function::default();
                let mut builder = Builder::new(&mut function, Function::ENTRY);
                let dividend = builder.constant(ty, bits[0]);
                let result = by_constant(&mut builder, op, dividend, bits[1]);
                prop_assert_eq!(function.bits(result), Some(expected & ty.mask()), "{:?} of {:?}", op, ty);
            }
        }
    }
}
