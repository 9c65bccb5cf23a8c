//! Algebraic simplification of one instruction. A device's compiler knows many more such rules; these are the ones
//! that expose constant addresses and trip counts, or undo what splitting and joining scalars leaves behind.

use smallvec::SmallVec;

use super::{Builder, Cast, Def, FloatOp, Function, Input, IntOp, IntTest, Op, Type, Value, eval};

/// A simpler value for the instruction, if there is one.
pub fn fold(builder: &mut Builder, op: Op, args: &[Value], ty: Type) -> Option<Value> {
    let &first = args.first()?;
    let constants: Option<SmallVec<[u64; 3]>> = args.iter().map(|&arg| builder.function.bits(arg)).collect();
    if let Some(bits) = constants.and_then(|bits| eval::evaluate(op, &bits, builder.ty(first), ty)) {
        return Some(builder.constant(ty, bits));
    }
    match (op, args) {
        (Op::Int(int_op) | Op::NoWrap(int_op), &[left, right]) => integer(builder, op, int_op, left, right),
        (Op::Offset, &[base, bytes]) => offset(builder, base, bytes),
        (Op::IntTest(test), &[left, right]) => int_test(builder, test, left, right),
        (Op::Float { op: FloatOp::Div, exact }, &[left, right]) => {
            let inverse = builder.constant(ty, eval::inverse(builder.function.bits(right)?, ty)?);
            Some(builder.op(Op::Float { op: FloatOp::Mul, exact }, &[left, inverse], ty))
        }
        (Op::Cast(cast), _) => self::cast(builder, cast, first, ty),
        (Op::Concat, &[low, high]) => concat(builder, low, high, ty),
        (Op::Select, &[condition, yes, no]) => select(builder, condition, yes, no),
        _ => None,
    }
}

/// The instruction behind `value`, if it has two operands and the second is a constant.
fn with_constant(builder: &Builder, value: Value) -> Option<(Op, Value, u64)> {
    match builder.function.source(value)? {
        (op, &[left, right]) => Some((op, builder.function.resolve(left), builder.function.bits(right)?)),
        _ => None,
    }
}

fn cast_of(builder: &Builder, value: Value) -> Option<(Cast, Value)> {
    match builder.function.source(value)? {
        (Op::Cast(cast), &[operand]) => Some((cast, builder.function.resolve(operand))),
        _ => None,
    }
}

fn integer(builder: &mut Builder, full_op: Op, op: IntOp, left: Value, right: Value) -> Option<Value> {
    use IntOp::*;
    let ty = builder.ty(left);
    let constant = match (builder.function.def(left), builder.function.def(right)) {
        (Def::Address(base, from), Def::Address(other, to)) if op == Sub && base == other => {
            return Some(builder.constant(ty, from.wrapping_sub(to) as u64));
        }
        (Def::Address(..), Def::Const(_)) if op == Add => return Some(builder.offset(left, right)),
        (_, Def::Const(bits)) => bits,
        (Def::Const(_), _) if op.commutes() => return Some(builder.op(full_op, &[right, left], ty)),
        (Def::Const(0), _) if matches!(op, Shl | LShr | AShr) => return Some(left),
        _ if left == right && matches!(op, And | Or) => return Some(left),
        _ if left == right && matches!(op, Sub | Xor) => return Some(builder.constant(ty, 0)),
        _ if matches!(op, And | Or | Xor) => return logic_of_conditions(builder, op, left, right),
        _ => return None,
    };
    match (op, constant) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv | SDiv, 1) => return Some(left),
        (Mul | And, 0) => return Some(right),
        (URem | SRem, 1) => return Some(builder.constant(ty, 0)),
        (And, _) if constant == ty.mask() => return Some(left),
        (Or, _) if constant == ty.mask() => return Some(right),
        (UDiv, _) if constant.is_power_of_two() => return Some(builder.int_with(LShr, left, constant.ilog2().into())),
        (URem, _) if constant.is_power_of_two() => return Some(builder.int_with(And, left, constant - 1)),
        (SDiv | SRem, _) if (possible_bits(builder.function, left, 0) | constant) & ty.sign_bit() == 0 => {
            return Some(builder.int(if op == SDiv { UDiv } else { URem }, left, right));
        }
        (And, _) if possible_bits(builder.function, left, 0) & !constant == 0 => return Some(left),
        (Sub, _) if constant != ty.sign_bit() => {
            let negated = builder.constant(ty, constant.wrapping_neg());
            let add = if full_op == Op::NoWrap(Sub) { Op::NoWrap(Add) } else { Op::Int(Add) };
            return Some(builder.op(add, &[left, negated], ty));
        }
        _ => {}
    }
    let (inner_op, inner, inner_constant) = with_constant(builder, left)?;
    if inner_op == Op::Offset || inner_op.int_op() != Some(op) || !matches!(op, Add | Mul | And | Or | Xor) {
        return None;
    }
    let combined = eval::evaluate(Op::Int(op), &[inner_constant, constant], ty, ty)?;
    let exact_sum = ty.sign_extend(inner_constant).checked_add(ty.sign_extend(constant));
    let still_fits = [full_op, inner_op] == [Op::NoWrap(Add); 2] && exact_sum == Some(ty.sign_extend(combined));
    let combined = builder.constant(ty, combined);
    Some(builder.op(if still_fits { full_op } else { Op::Int(op) }, &[inner, combined], ty))
}

/// `(a < b) & (c < d)`, which C computes on integers.
fn logic_of_conditions(builder: &mut Builder, op: IntOp, left: Value, right: Value) -> Option<Value> {
    let function = &builder.function;
    let condition = |value| match function.source(value)? {
        (Op::Select, &[condition, yes, no]) if function.bits(no) == Some(0) => {
            Some((function.resolve(condition), function.bits(yes)?))
        }
        _ => None,
    };
    let ((first, truth), (second, other_truth)) = (condition(left)?, condition(right)?);
    (truth == other_truth).then(|| {
        let (ty, both) = (builder.ty(left), builder.int(op, first, second));
        let (yes, no) = (builder.constant(ty, truth), builder.constant(ty, 0));
        builder.select(both, yes, no)
    })
}

/// The bits of an integer that are not known to be zero.
pub fn possible_bits(function: &Function, value: Value, depth: u32) -> u64 {
    const MAX_DEPTH: u32 = 3;
    let (value, all) = (function.resolve(value), function.ty(value).mask());
    let of = |operand| possible_bits(function, operand, depth + 1);
    let count = |operand| function.bits(operand).filter(|&count| count < function.ty(value).bits().into());
    match function.source(value).filter(|_| depth < MAX_DEPTH) {
        // No device has work-groups anywhere near this large.
        Some((Op::Input(Input::LocalId(_) | Input::LocalSize(_) | Input::LocalIndex), _)) => 0xff_ffff,
        Some((Op::Cast(Cast::ZeroExtend), &[inner])) => function.ty(inner).mask(),
        Some((Op::Int(IntOp::And), &[left, right])) => of(left) & of(right),
        Some((Op::Int(IntOp::Or | IntOp::Xor), &[left, right]) | (Op::Select, &[_, left, right])) => {
            of(left) | of(right)
        }
        Some((Op::Int(IntOp::LShr), &[left, right])) => count(right).map_or(all, |count| of(left) >> count),
        Some((Op::Int(IntOp::Shl), &[left, right])) => count(right).map_or(all, |count| of(left) << count & all),
        Some((op, &[left, right])) if matches!(op.int_op(), Some(IntOp::Add | IntOp::Mul)) => {
            let [left, right] = [left, right].map(of);
            let (most, zeros) = match op.int_op() {
                Some(IntOp::Add) => (left.checked_add(right), (left | right).trailing_zeros()),
                _ => (left.checked_mul(right), left.trailing_zeros() + right.trailing_zeros()),
            };
            let up_to_most = u64::MAX.unbounded_shr(most.map_or(0, u64::leading_zeros));
            up_to_most & u64::MAX.unbounded_shl(zeros) & all
        }
        _ => function.bits(value).unwrap_or(all),
    }
}

fn offset(builder: &mut Builder, base: Value, bytes: Value) -> Option<Value> {
    match (builder.function.def(base), builder.function.bits(bytes)) {
        (_, Some(0)) => Some(base),
        (Def::Address(object, start), Some(bytes)) => {
            Some(builder.function.address(object, start.wrapping_add(bytes as i64)))
        }
        // A null base names no object, so the offset must be what does.
        (Def::Const(0), _) => Some(bytes),
        (_, Some(bytes)) => match with_constant(builder, base)? {
            (Op::Offset, inner, earlier) => Some(builder.offset_by(inner, earlier.wrapping_add(bytes))),
            _ => None,
        },
        _ => None,
    }
}

fn int_test(builder: &mut Builder, test: IntTest, left: Value, right: Value) -> Option<Value> {
    let is_equality = matches!(test, IntTest::Equal | IntTest::NotEqual);
    let known = match (builder.function.def(left), builder.function.def(right)) {
        _ if left == right => eval::compare(test, 0, 0, Type::I64),
        (Def::Address(base, first), Def::Address(other, second)) if base == other => {
            eval::compare_offsets(test, first, second)
        }
        (Def::Address(..), Def::Const(0)) if is_equality => test == IntTest::NotEqual,
        (_, Def::Const(bits)) => return test_of_choice(builder, test, left, bits),
        (Def::Const(_), _) if is_equality => return Some(builder.test(test, right, left)),
        _ => return None,
    };
    Some(builder.constant(Type::Bool, known.into()))
}

/// C turns every condition into an integer and back.
fn test_of_choice(builder: &mut Builder, test: IntTest, value: Value, bits: u64) -> Option<Value> {
    let (Op::Select, &[condition, yes, no]) = builder.function.source(value)? else { return None };
    let outcomes = [builder.function.bits(yes)?, builder.function.bits(no)?];
    let [yes, no] = outcomes.map(|outcome| {
        let holds = eval::compare(test, outcome, bits, builder.ty(value));
        builder.constant(Type::Bool, holds.into())
    });
    Some(builder.select(builder.function.resolve(condition), yes, no))
}

fn cast(builder: &mut Builder, cast: Cast, value: Value, ty: Type) -> Option<Value> {
    use Cast::*;
    if builder.function.def(value) == Def::Undef {
        return Some(if cast == ZeroExtend { builder.constant(ty, 0) } else { builder.function.undef(ty) });
    }
    let (op, args) = builder.function.source(value)?;
    let args: SmallVec<[Value; 3]> = args.iter().map(|&arg| builder.function.resolve(arg)).collect();
    match (cast, op, &args[..]) {
        (Bits, Op::Cast(Bits), &[inner]) => Some(builder.bitcast(inner, ty)),
        (Truncate, Op::Cast(Truncate), &[inner]) => Some(builder.cast(Truncate, inner, ty)),
        (Truncate, Op::Cast(extension @ (ZeroExtend | SignExtend)), &[inner])
        | (ZeroExtend | SignExtend, Op::Cast(extension @ ZeroExtend), &[inner])
        | (SignExtend, Op::Cast(extension @ SignExtend), &[inner]) => Some(builder.resize(inner, ty, extension)),
        (High, Op::Cast(ZeroExtend), _) => Some(builder.constant(ty, 0)),
        (Truncate, Op::Concat, &[low, _]) => Some(builder.unsigned(low, ty)),
        (High, Op::Concat, &[_, high]) => Some(high),
        (_, Op::Select, &[condition, yes, no]) if [yes, no].iter().all(|&arm| builder.function.bits(arm).is_some()) => {
            let (yes, no) = (builder.cast(cast, yes, ty), builder.cast(cast, no, ty));
            Some(builder.select(condition, yes, no))
        }
        // The constant can then become part of an access.
        (ZeroExtend, Op::Int(IntOp::Add), &[left, right]) if ty == Type::I64 => {
            let (variable, constant) = (possible_bits(builder.function, left, 0), builder.function.bits(right)?);
            (variable + constant <= builder.ty(left).mask()).then(|| {
                let wide = builder.cast(ZeroExtend, left, ty);
                builder.int_with(IntOp::Add, wide, constant)
            })
        }
        (Truncate, _, &[left, right]) if ty == Type::I32 => narrow_arithmetic(builder, op.int_op()?, left, right),
        _ => None,
    }
}

/// `size_t` arithmetic that ends in an `int` is done in 32 bits, as far as that makes an operand simpler.
fn narrow_arithmetic(builder: &mut Builder, op: IntOp, left: Value, right: Value) -> Option<Value> {
    let is_extended = |value| matches!(cast_of(builder, value), Some((Cast::ZeroExtend | Cast::SignExtend, _)));
    let constant = builder.function.bits(right);
    let pays = match op {
        IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::And => {
            constant.is_some() || is_extended(left) || is_extended(right)
        }
        IntOp::Shl => constant.is_some_and(|count| count < 32),
        _ => false,
    };
    pays.then(|| {
        let [left, right] = [left, right].map(|value| builder.cast(Cast::Truncate, value, Type::I32));
        builder.int(op, left, right)
    })
}

fn concat(builder: &mut Builder, low: Value, high: Value, ty: Type) -> Option<Value> {
    match (builder.function.def(low), builder.function.def(high)) {
        (Def::Undef, Def::Undef) => return Some(builder.function.undef(ty)),
        // A device's compiler may take a value with one undefined half as undefined throughout.
        (_, Def::Undef) => return Some(builder.cast(Cast::ZeroExtend, low, ty)),
        (Def::Undef, _) => {
            let zero = builder.constant(builder.ty(low), 0);
            return Some(builder.op(Op::Concat, &[zero, high], ty));
        }
        _ => {}
    }
    let (Cast::High, whole) = cast_of(builder, high)? else { return None };
    let (Cast::Truncate, low_source) = cast_of(builder, low)? else { return None };
    (low_source == whole || cast_of(builder, whole) == Some((Cast::Truncate, low_source))).then_some(whole)
}

fn select(builder: &mut Builder, condition: Value, yes: Value, no: Value) -> Option<Value> {
    let function = &builder.function;
    match (function.def(condition), function.def(yes), function.def(no)) {
        (Def::Const(0), ..) | (_, Def::Undef, _) => Some(no),
        (Def::Const(_) | Def::Undef, ..) | (.., Def::Undef) => Some(yes),
        _ if yes == no => Some(yes),
        _ if function.ty(yes) != Type::Bool => None,
        (_, Def::Const(1), _) => Some(builder.int(IntOp::Or, condition, no)),
        (.., Def::Const(0)) => Some(builder.int(IntOp::And, condition, yes)),
        (_, Def::Const(0), Def::Const(1)) => Some(builder.not(condition)),
        _ => None,
    }
}
