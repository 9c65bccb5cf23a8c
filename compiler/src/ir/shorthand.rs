//! Short ways to build common instructions and sequences.

use std::cmp::Ordering;

use spirv::Scope;

use super::{Access, AtomicOp, Builder, Cast, FloatOp, IntOp, IntTest, Op, Place, Space, Type, Value, Values};

impl Builder<'_> {
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.constant(Type::I32, bits.into())
    }

    pub fn int(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        self.op(Op::Int(op), &[left, right], self.ty(left))
    }

    pub fn int_with(&mut self, op: IntOp, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.int(op, left, right)
    }

    pub fn test(&mut self, test: IntTest, left: Value, right: Value) -> Value {
        self.op(Op::IntTest(test), &[left, right], Type::Bool)
    }

    pub fn test_with(&mut self, test: IntTest, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.test(test, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.int_with(IntOp::Xor, value, u64::MAX)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.op(Op::Select, &[condition, yes, no], self.ty(yes))
    }

    /// The bits of `set` where `mask` has a one, and those of `clear` elsewhere.
    pub fn blend(&mut self, mask: Value, set: Value, clear: Value) -> Value {
        let differing = self.int(IntOp::Xor, set, clear);
        let flipped = self.int(IntOp::And, differing, mask);
        self.int(IntOp::Xor, clear, flipped)
    }

    /// `for (index = start; index < end; index += step) body(index)`, on unsigned numbers.
    pub fn count_up(&mut self, start: Value, end: Value, step: Value, mut body: impl FnMut(&mut Self, Value)) {
        let runs = self.test(IntTest::ULess, start, end);
        self.if_then(runs, |builder| {
            builder.repeat(start, |builder, index| {
                body(builder, index);
                let next = builder.int(IntOp::Add, index, step);
                (next, builder.test(IntTest::ULess, next, end))
            });
        });
    }

    /// `choices[index]`, or `beyond` if there is none.
    pub fn choose(&mut self, index: Value, choices: &[Value], beyond: Value) -> Value {
        choices.iter().enumerate().fold(beyond, |other, (position, &choice)| {
            let chosen = self.test_with(IntTest::Equal, index, position as u64);
            self.select(chosen, choice, other)
        })
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        self.op(Op::Cast(cast), &[value], ty)
    }

    /// Reinterprets a value as another type of its size.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.cast(Cast::Bits, value, ty) }
    }

    pub fn as_int(&mut self, value: Value) -> Value {
        self.bitcast(value, self.ty(value).as_int())
    }

    /// Truncates an integer, or extends it by `extension`.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Cast) -> Value {
        match self.ty(value).bytes().cmp(&ty.bytes()) {
            Ordering::Less => self.cast(extension, value, ty),
            Ordering::Equal => self.bitcast(value, ty),
            Ordering::Greater => self.cast(Cast::Truncate, value, ty),
        }
    }

    pub fn unsigned(&mut self, value: Value, ty: Type) -> Value {
        self.resize(value, ty, Cast::ZeroExtend)
    }

    pub fn widen_bool(&mut self, condition: Value, ty: Type) -> Value {
        let (one, zero) = (self.constant(ty, 1), self.constant(ty, 0));
        self.select(condition, one, zero)
    }

    pub fn offset(&mut self, base: Value, bytes: Value) -> Value {
        self.op(Op::Offset, &[base, bytes], Type::I64)
    }

    pub fn offset_by(&mut self, base: Value, bytes: u64) -> Value {
        let bytes = self.constant(Type::I64, bytes);
        self.offset(base, bytes)
    }

    /// The address of element `index`, which is an `I64`.
    pub fn element(&mut self, base: Value, index: Value, stride: u64) -> Value {
        let bytes = self.int_with(IntOp::Mul, index, stride);
        self.offset(base, bytes)
    }

    /// Whether a generic address is in the local or private space.
    pub fn is_in(&mut self, address: Value, space: Space) -> Value {
        let high = self.cast(Cast::High, address, Type::I32);
        let tag = self.int_with(IntOp::LShr, high, Space::TAG_SHIFT - 32);
        self.test_with(IntTest::Equal, tag, space.tag())
    }

    /// The bytes of `value` from `offset` on, as a `ty`.
    pub fn extract(&mut self, value: Value, offset: u32, ty: Type) -> Value {
        let (whole, half) = (self.ty(value).bytes(), self.ty(value).bytes() / 2);
        if whole == ty.bytes() {
            return self.bitcast(value, ty);
        }
        let value = self.as_int(value);
        let (part, offset) = if offset >= half {
            (self.cast(Cast::High, value, Type::int(half)), offset - half)
        } else if offset + ty.bytes() <= half {
            (self.cast(Cast::Truncate, value, Type::int(half)), offset)
        } else {
            (self.int_with(IntOp::LShr, value, u64::from(offset) * 8), 0)
        };
        self.extract(part, offset, ty)
    }

    /// The `ty` whose bytes are those of `parts`, in order.
    pub fn join(&mut self, parts: &[Value], ty: Type) -> Value {
        if let &[only] = parts {
            return self.bitcast(only, ty);
        }
        let half = Type::int(ty.bytes() / 2);
        let mut ends = parts.iter().scan(0, |end, &part| {
            *end += self.ty(part).bytes();
            Some(*end)
        });
        let joined = match ends.position(|end| end == half.bytes()) {
            Some(last) => {
                let halves = [self.join(&parts[..=last], half), self.join(&parts[last + 1..], half)];
                self.op(Op::Concat, &halves, ty.as_int())
            }
            None => {
                let bytes = self.repack(parts, Type::I8);
                self.join(&bytes, ty.as_int())
            }
        };
        self.bitcast(joined, ty)
    }

    /// The same bytes as scalars of `ty`. No value may straddle two of the results.
    pub fn repack(&mut self, values: &[Value], ty: Type) -> Values {
        let (mut packed, mut parts, mut filled) = (Values::new(), Values::new(), 0);
        for &value in values {
            let size = self.ty(value).bytes();
            if size >= ty.bytes() {
                packed.extend((0..size).step_by(ty.bytes() as usize).map(|offset| self.extract(value, offset, ty)));
                continue;
            }
            parts.push(value);
            filled += size;
            if filled == ty.bytes() {
                packed.push(self.join(&parts, ty));
                (parts, filled) = (Values::new(), 0);
            }
        }
        packed
    }

    pub fn load(&mut self, access: Access, address: Value, ty: Type, count: usize) -> Values {
        self.effect(Op::Load(access), &[address], ty, count)
    }

    pub fn store(&mut self, access: Access, address: Value, values: &[Value]) {
        let args: Values = std::iter::once(address).chain(values.iter().copied()).collect();
        self.effect(Op::Store(access), &args, Type::Bool, 0);
    }

    /// The scope and semantics of an atomic that orders nothing.
    pub fn relaxed(&mut self) -> [Value; 2] {
        [self.word(Scope::Device as u32), self.word(0)]
    }

    pub fn atomic(
        &mut self,
        op: AtomicOp,
        at: (Place, Value),
        order: [Value; 2],
        operands: &[Value],
        ty: Type,
    ) -> Values {
        let args: Values = [at.1].into_iter().chain(order).chain(operands.iter().copied()).collect();
        self.effect(Op::Atomic(op, at.0), &args, ty, usize::from(op != AtomicOp::Store))
    }

    /// What an atomic leaves in memory.
    pub fn updated(&mut self, op: AtomicOp, before: Value, operands: &[Value]) -> Value {
        match op {
            AtomicOp::Load => before,
            AtomicOp::Store | AtomicOp::Exchange => operands[0],
            AtomicOp::Update(op) => self.int(op, before, operands[0]),
            AtomicOp::FloatAdd => {
                self.op(Op::Float { op: FloatOp::Add, exact: true }, &[before, operands[0]], self.ty(before))
            }
            AtomicOp::CompareExchange => {
                let matches = self.test(IntTest::Equal, before, operands[1]);
                self.select(matches, operands[0], before)
            }
        }
    }

    /// Atomically replaces an integer by a function of it, and returns what it was.
    pub fn atomic_update(
        &mut self,
        at: (Place, Value),
        order: [Value; 2],
        ty: Type,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let relaxed = self.relaxed();
        let first = self.atomic(AtomicOp::Load, at, relaxed, &[], ty)[0];
        self.repeat(first, |builder, expected| {
            let wanted = update(builder, expected);
            let found = builder.atomic(AtomicOp::CompareExchange, at, order, &[wanted, expected], ty)[0];
            (found, builder.test(IntTest::NotEqual, found, expected))
        })
    }

    /// Atomically combines a float with `operand`, and returns what it was.
    pub fn atomic_float_update(&mut self, at: (Place, Value), order: [Value; 2], combine: Op, operand: Value) -> Value {
        let ty = self.ty(operand);
        let before = self.atomic_update(at, order, ty.as_int(), |builder, bits| {
            let current = builder.bitcast(bits, ty);
            let combined = builder.op(combine, &[current, operand], ty);
            builder.as_int(combined)
        });
        self.bitcast(before, ty)
    }
}
