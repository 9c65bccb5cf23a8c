//! Addresses as sums of scaled terms.

use smallvec::SmallVec;

use crate::ir::{Builder, Cast, Function, IntOp, Op, Type, Value};

/// Bounds the work on long chains of additions.
const MAX_STEPS: u32 = 24;

/// `constant + Σ value × scale`, where each value is an `I64` or stands for its sign extension.
#[derive(Default)]
pub struct Sum {
    pub terms: SmallVec<[(Value, i64); 4]>,
    pub constant: i64,
    steps: u32,
}

impl Sum {
    pub fn of(function: &Function, address: Value) -> Self {
        let mut sum = Self::default();
        sum.add(function, address, 1);
        sum
    }

    fn add(&mut self, function: &Function, value: Value, scale: i64) {
        let (value, ty) = (function.resolve(value), function.ty(value));
        let constant_of = |value| function.bits(function.resolve(value)).map(|bits| ty.sign_extend(bits));
        if let Some(constant) = constant_of(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        self.steps += 1;
        // Sign extension passes through narrow arithmetic only if that does not wrap.
        let source = function.source(value).filter(|&(op, _)| {
            self.steps <= MAX_STEPS && (ty == Type::I64 || matches!(op, Op::NoWrap(_) | Op::Cast(Cast::SignExtend)))
        });
        match source {
            Some((Op::Cast(Cast::SignExtend), &[inner])) => self.add(function, inner, scale),
            Some((op, &[left, right])) => match (op.int_op(), constant_of(right)) {
                (Some(op @ (IntOp::Add | IntOp::Sub)), _) => {
                    self.add(function, left, scale);
                    self.add(function, right, if op == IntOp::Add { scale } else { scale.wrapping_neg() });
                }
                (Some(IntOp::Mul), Some(factor)) => self.add(function, left, scale.wrapping_mul(factor)),
                (Some(IntOp::Shl), Some(count @ 0..32)) => self.add(function, left, scale << count),
                _ => self.terms.push((value, scale)),
            },
            _ => self.terms.push((value, scale)),
        }
    }
}

/// Builds the sum of some terms in `ty`.
pub fn total(builder: &mut Builder, terms: impl Iterator<Item = (Value, i64)>, ty: Type) -> Value {
    let zero = builder.constant(ty, 0);
    terms.fold(zero, |sum, (value, scale)| {
        let value = builder.resize(value, ty, Cast::SignExtend);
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
    /// The division is done on the scales as far as possible, which leaves the Vulkan driver a plain index whose
    /// constant part it can put into the instruction. `start` is the offset of the array in its space.
    pub fn new(builder: &mut Builder, address: Value, start: u32, width: u32) -> Self {
        let (sum, width) = (Sum::of(builder.function, address), i64::from(width));
        let constant = i64::from((sum.constant as u32).wrapping_sub(start) as i32);
        let whole = sum.terms.iter().filter(|term| term.1 % width == 0).map(|&(value, scale)| (value, scale / width));
        let whole = total(builder, whole, Type::I32);
        let bytes = total(builder, sum.terms.iter().copied().filter(|term| term.1 % width != 0), Type::I32);
        let bytes = builder.int_with(IntOp::Add, bytes, constant.rem_euclid(width) as u64);
        let elements = builder.int_with(IntOp::AShr, bytes, width.ilog2().into());
        Self { variable: builder.int(IntOp::Add, elements, whole), constant: constant.div_euclid(width) as u32 }
    }

    pub fn plus(&self, builder: &mut Builder, elements: u32) -> Value {
        builder.int_with(IntOp::Add, self.variable, self.constant.wrapping_add(elements).into())
    }
}

/// A part of an access that one Vulkan instruction can make.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub offset: u32,
    pub element: Type,
    pub lanes: u8,
}

impl Chunk {
    pub fn bytes(self) -> u32 {
        self.element.bytes() * u32::from(self.lanes)
    }
}

/// Cuts an access into the widest naturally aligned parts. Narrow lanes travel together in words.
pub fn chunks(ty: Type, count: usize, align: u32) -> SmallVec<[Chunk; 4]> {
    const WIDEST: u32 = 16;
    let (mut chunks, mut offset, total) = (SmallVec::new(), 0, ty.bytes() * count as u32);
    while offset < total {
        let size = align.min(WIDEST).min(1 << (total - offset).ilog2());
        let element = if ty.bytes() >= 4 && size >= ty.bytes() { ty } else { Type::int(size.min(4)) };
        chunks.push(Chunk { offset, element, lanes: (size / element.bytes()) as u8 });
        offset += size;
    }
    chunks
}
