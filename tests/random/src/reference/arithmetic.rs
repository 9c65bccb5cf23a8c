//! What the operators give for one lane. Values are held exactly, and wrapped to their type at the end.

use crate::ast::{Atomic, Binary, Unary};
use crate::types::Number;

pub fn unary(operator: Unary, number: Number, value: i128) -> i128 {
    let bits = number.unsigned().wrap(value);
    number.wrap(match operator {
        Unary::Not => !value,
        Unary::Negate => -value,
        Unary::Abs => value.abs(),
        Unary::Clz => (bits.leading_zeros() - (i128::BITS - number.bits())).into(),
        Unary::Popcount => bits.count_ones().into(),
        Unary::ThroughFloat => (value & 63) * 3 / 2,
    })
}

pub fn binary(operator: Binary, number: Number, left: i128, right: i128) -> i128 {
    let truth = |holds: bool| if number.lanes == 1 { i128::from(holds) } else { -i128::from(holds) };
    let count = right as u32 % number.bits();
    number.wrap(match operator {
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::Multiply => left.wrapping_mul(right),
        Binary::Divide => left / right,
        Binary::Remainder => left % right,
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::ShiftLeft => left << count,
        Binary::ShiftRight => left >> count,
        Binary::Less => truth(left < right),
        Binary::LessOrEqual => truth(left <= right),
        Binary::Equal => truth(left == right),
        Binary::NotEqual => truth(left != right),
        Binary::LogicalAnd => truth(left != 0 && right != 0),
        Binary::LogicalOr => truth(left != 0 || right != 0),
        Binary::Min => left.min(right),
        Binary::Max => left.max(right),
        Binary::MulHi => left.wrapping_mul(right) >> number.bits(),
        Binary::AddSat => number.saturate(left + right),
        Binary::SubSat => number.saturate(left - right),
        Binary::Hadd => (left + right) >> 1,
        Binary::Rotate => left << count | number.unsigned().wrap(left) >> (number.bits() - count),
    })
}

pub fn atomic(operation: Atomic, old: i128, operand: i128) -> i128 {
    let operator = match operation {
        Atomic::Add => Binary::Add,
        Atomic::Xor => Binary::Xor,
        Atomic::Or => Binary::Or,
        Atomic::And => Binary::And,
        Atomic::Min => Binary::Min,
        Atomic::Max => Binary::Max,
        Atomic::Exchange => return operand,
    };
    binary(operator, Number::UINT, old, operand)
}
