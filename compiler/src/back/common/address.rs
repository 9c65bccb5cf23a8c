//! Addresses as sums of scaled terms.

use smallvec::SmallVec;

use crate::ir::{Base, Builder, Cast, Def, Function, IntOp, Op, Type, Value, possible_bits};

/// Bounds the work on long chains of additions.
const MAX_DEPTH: u32 = 8;

/// One level of an integer, taken as an `I64` or as its sign extension to one.
enum Form {
    Constant(i64),
    /// `left + right × sign`.
    Sum(Value, Value, i64),
    Scaled(Value, i64),
    Opaque,
}

/// So small that no sum of two such wraps, and either extension gives the same.
fn is_small(function: &Function, value: Value) -> bool {
    possible_bits(function, value, 0) < function.ty(value).sign_bit() / 2
}

fn is_small_sum(function: &Function, op: Op, parts: [Value; 2]) -> bool {
    op == Op::Int(IntOp::Add) && parts.iter().all(|&part| is_small(function, part))
}

fn form(function: &Function, value: Value, depth: u32) -> Form {
    let (value, ty) = (function.resolve(value), function.ty(value));
    let constant_of = |value| function.bits(function.resolve(value)).map(|bits| ty.sign_extend(bits));
    if let Some(constant) = constant_of(value) {
        return Form::Constant(constant);
    }
    match function.source(value).filter(|_| depth < MAX_DEPTH) {
        Some((Op::Cast(Cast::SignExtend), &[inner])) => form(function, inner, depth),
        Some((Op::Cast(Cast::ZeroExtend), &[inner])) if is_small(function, inner) => match form(function, inner, depth)
        {
            sum @ Form::Sum(..) => sum,
            _ => Form::Opaque,
        },
        // Sign extension passes through narrow arithmetic only if that does not wrap.
        Some((op, &[left, right]))
            if ty == Type::I64 || matches!(op, Op::NoWrap(_)) || is_small_sum(function, op, [left, right]) =>
        {
            match (op.int_op(), constant_of(right)) {
                (Some(IntOp::Add), _) => Form::Sum(left, right, 1),
                (Some(IntOp::Sub), _) => Form::Sum(left, right, -1),
                (Some(IntOp::Mul), Some(factor)) => Form::Scaled(left, factor),
                (Some(IntOp::Shl), Some(count @ 0..32)) => Form::Scaled(left, 1 << count),
                _ => Form::Opaque,
            }
        }
        _ => Form::Opaque,
    }
}

/// An address as `variable + constant`. The parts of it that hold no constant stay as they are, and so stay shared.
pub fn split_constant(builder: &mut Builder, address: Value) -> (Value, i64) {
    split_at(builder, address, 0)
}

fn split_at(builder: &mut Builder, value: Value, depth: u32) -> (Value, i64) {
    let split = match form(builder.function, value, depth) {
        Form::Constant(constant) => Some((builder.constant(Type::I64, 0), constant)),
        // Taking such a sum apart would make 64-bit arithmetic of it.
        Form::Sum(left, right, _) if is_narrow_sum(builder.function, [left, right]) => None,
        Form::Sum(left, right, sign) => {
            let [left, right] = [left, right].map(|part| split_at(builder, part, depth + 1));
            let op = if sign < 0 { IntOp::Sub } else { IntOp::Add };
            (left.1 != 0 || right.1 != 0)
                .then(|| (builder.int(op, left.0, right.0), left.1.wrapping_add(right.1.wrapping_mul(sign))))
        }
        Form::Scaled(inner, factor) => {
            let (variable, constant) = split_at(builder, inner, depth + 1);
            (constant != 0)
                .then(|| (builder.int_with(IntOp::Mul, variable, factor as u64), constant.wrapping_mul(factor)))
        }
        Form::Opaque => None,
    };
    split.unwrap_or_else(|| (builder.resize(builder.function.resolve(value), Type::I64, Cast::SignExtend), 0))
}

fn is_narrow_sum(function: &Function, parts: [Value; 2]) -> bool {
    parts.iter().all(|&part| function.ty(part) != Type::I64 && function.bits(function.resolve(part)).is_none())
}

/// The part of an address that varies. Two addresses with equal stems are a constant apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stem(Option<Base>, SmallVec<[(Value, i64); 4]>);

/// The stem, and the constant that is added to it.
pub fn stem_of(function: &Function, address: Value) -> (Stem, i64) {
    let (mut sum, mut object) = (Sum::default(), None);
    sum.add(function, address, 1, 0);
    sum.terms.retain(|&mut (value, scale)| match function.def(value) {
        Def::Address(base, offset) if scale == 1 && object.is_none() => {
            (object, sum.constant) = (Some(base), sum.constant.wrapping_add(offset));
            false
        }
        _ => true,
    });
    sum.terms.sort_unstable();
    (Stem(object, sum.terms), sum.constant)
}

/// `constant + Σ value × scale`.
#[derive(Default)]
struct Sum {
    terms: SmallVec<[(Value, i64); 4]>,
    constant: i64,
}

impl Sum {
    fn add(&mut self, function: &Function, value: Value, scale: i64, depth: u32) {
        match form(function, value, depth) {
            Form::Constant(constant) => self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale)),
            Form::Sum(left, right, sign) => {
                self.add(function, left, scale, depth + 1);
                self.add(function, right, scale.wrapping_mul(sign), depth + 1);
            }
            Form::Scaled(inner, factor) => self.add(function, inner, scale.wrapping_mul(factor), depth + 1),
            Form::Opaque => self.terms.push((function.resolve(value), scale)),
        }
    }
}

/// Builds the low 32 bits of the sum of some terms.
fn total(builder: &mut Builder, terms: impl Iterator<Item = (Value, i64)>) -> Value {
    let zero = builder.word(0);
    terms.fold(zero, |sum, (value, scale)| {
        let value = builder.resize(value, Type::I32, Cast::SignExtend);
        let scaled = builder.int_with(IntOp::Mul, value, scale as u64);
        builder.int(IntOp::Add, sum, scaled)
    })
}

/// An address within an array, as `index + constant` elements of `width` bytes, rounded down.
pub struct Index {
    variable: Value,
    constant: u32,
}

impl Index {
    /// The division is done on the scales as far as possible, which leaves the device's compiler a plain index whose
    /// constant part it can put into the instruction. `start` is the offset of the array in its space.
    pub fn new(builder: &mut Builder, address: Value, start: u32, width: u32) -> Self {
        let width = i64::from(width);
        let [mut sum, root] = [address, builder.function.address_root(address)].map(|value| {
            let mut sum = Sum::default();
            sum.add(builder.function, value, 1, 0);
            sum
        });
        // Shifting a part of the sum is right only if that part is small, as a pointer's low bits are.
        if sum.terms.iter().any(|term| term.1 % width != 0 && root.terms[..] != [*term]) {
            sum = Sum { terms: SmallVec::from_elem((address, 1), 1), constant: 0 };
        }
        let constant = i64::from((sum.constant as u32).wrapping_sub(start) as i32);
        let whole = sum.terms.iter().filter(|term| term.1 % width == 0).map(|&(value, scale)| (value, scale / width));
        let whole = total(builder, whole);
        let bytes = total(builder, sum.terms.iter().copied().filter(|term| term.1 % width != 0));
        let bytes = builder.int_with(IntOp::Add, bytes, constant.rem_euclid(width) as u64);
        let elements = builder.int_with(IntOp::AShr, bytes, width.ilog2().into());
        Self { variable: builder.int(IntOp::Add, elements, whole), constant: constant.div_euclid(width) as u32 }
    }

    pub fn plus(&self, builder: &mut Builder, elements: u32) -> Value {
        builder.int_with(IntOp::Add, self.variable, self.constant.wrapping_add(elements).into())
    }
}
