//! How large an integer can be, as an unsigned number. `local_size` bounds the work-group in each dimension.

use crate::ir::{Cast, Function, Input, IntOp, Op, Value};

const MAX_DEPTH: u32 = 10;

/// By a short search from the value.
pub fn greatest(function: &Function, value: Value, local_size: [u32; 3]) -> u64 {
    at_depth(function, value, local_size, 0)
}

fn at_depth(function: &Function, value: Value, local_size: [u32; 3], depth: u32) -> u64 {
    greatest_given(function, value, local_size, &|operand| match depth {
        MAX_DEPTH => function.ty(operand).mask(),
        _ => at_depth(function, operand, local_size, depth + 1),
    })
}

/// From what `of` says of its operands.
pub fn greatest_given(function: &Function, value: Value, local_size: [u32; 3], of: &dyn Fn(Value) -> u64) -> u64 {
    let any = function.ty(value).mask();
    let if_positive = |operand| Some(of(operand)).filter(|&most| most < function.ty(operand).sign_bit());
    let constant = |operand| function.bits(operand).filter(|&bits| bits > 0 && bits < function.ty(operand).sign_bit());
    let count = |operand| constant(operand).filter(|&count| count < function.ty(value).bits().into());
    let found = || match function.source(value)? {
        (Op::Input(Input::LocalId(axis)), _) => u64::from(local_size[usize::from(axis)]).checked_sub(1),
        (Op::Input(Input::LocalSize(axis)), _) => Some(local_size[usize::from(axis)].into()),
        (Op::Cast(Cast::ZeroExtend | Cast::Truncate), &[inner]) => Some(of(inner)),
        (Op::Cast(Cast::SignExtend), &[inner]) => if_positive(inner),
        (Op::Select, &[_, yes, no]) => Some(of(yes).max(of(no))),
        (Op::Int(op) | Op::NoWrap(op), &[left, right]) => match op {
            IntOp::Add => of(left).checked_add(of(right)),
            IntOp::Mul => of(left).checked_mul(of(right)),
            IntOp::And | IntOp::UMin => Some(of(left).min(of(right))),
            IntOp::Or | IntOp::Xor => Some(of(left).max(of(right)).checked_add(1)?.checked_next_power_of_two()? - 1),
            IntOp::Shl => count(right).and_then(|count| of(left).checked_mul(1 << count)),
            IntOp::LShr => count(right).map(|count| of(left) >> count),
            IntOp::AShr => count(right).and_then(|count| Some(if_positive(left)? >> count)),
            IntOp::UDiv => constant(right).map(|divisor| of(left) / divisor),
            IntOp::SDiv => constant(right).and_then(|divisor| Some(if_positive(left)? / divisor)),
            IntOp::URem => constant(right).map(|divisor| divisor - 1),
            IntOp::SRem => constant(right).and_then(|divisor| Some(if_positive(left)?.min(divisor - 1))),
            _ => None,
        },
        _ => None,
    };
    function.bits(value).or_else(found).map_or(any, |most| most.min(any))
}
