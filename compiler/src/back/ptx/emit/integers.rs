//! Operations on integers and booleans. The assembler finds few combined instructions, so they are chosen here.

use super::Emitter;
use super::operands::{Operand, register_type};
use crate::ir::{Cast, Def, IntOp, IntTest, Op, Type, Value};

impl Emitter<'_> {
    /// The operands of the integer operation that computes the value.
    pub(super) fn operands_of(&self, op: IntOp, value: Value) -> Option<[Value; 2]> {
        let (source, args) = self.function.source(value)?;
        args.try_into().ok().filter(|_| source.int_op() == Some(op))
    }

    pub(super) fn operand_of(&self, cast: Cast, value: Value) -> Option<Value> {
        self.function.source(value).filter(|source| source.0 == Op::Cast(cast)).map(|source| source.1[0])
    }

    /// `None` for bytes and shorts, which are widened before.
    pub(super) fn integer(&mut self, op: IntOp, args: [Value; 2], result: Value) -> Option<()> {
        use IntOp::*;
        let ty = Some(self.function.ty(result)).filter(|ty| !matches!(ty, Type::I8 | Type::I16))?;
        if self.combined(op, args, result).is_some() {
            return Some(());
        }
        let (to, left) = (self.home(result), self.operand(args[0]));
        if op == Xor && self.function.bits(args[1]) == Some(ty.mask()) {
            put!(self, "not.{} {to}, {left}", register_type(ty));
            return Some(());
        }
        let right = if matches!(op, Shl | LShr | AShr) { self.low_word(args[1]) } else { self.operand(args[1]) };
        let (name, kind) = match op {
            Add => ("add", 's'),
            Sub => ("sub", 's'),
            Mul => ("mul.lo", 's'),
            UDiv => ("div", 'u'),
            SDiv => ("div", 's'),
            URem => ("rem", 'u'),
            SRem => ("rem", 's'),
            And => ("and", 'b'),
            Or => ("or", 'b'),
            Xor => ("xor", 'b'),
            Shl => ("shl", 'b'),
            LShr => ("shr", 'u'),
            AShr => ("shr", 's'),
            UMin => ("min", 'u'),
            UMax => ("max", 'u'),
            SMin => ("min", 's'),
            SMax => ("max", 's'),
            UMulHigh => ("mul.hi", 'u'),
            SMulHigh => ("mul.hi", 's'),
        };
        match ty {
            Type::Bool => put!(self, "{name}.pred {to}, {left}, {right}"),
            _ => put!(self, "{name}.{kind}{} {to}, {left}, {right}", ty.bits()),
        }
        Some(())
    }

    pub(super) fn low_word(&mut self, value: Value) -> Operand {
        match (self.function.ty(value), self.function.def(value)) {
            (Type::I64, Def::Const(bits)) => Operand::Constant(Type::I32, bits & Type::I32.mask()),
            (Type::I64, Def::Address(base, offset)) => self.variable_address(base, offset),
            (Type::I64, _) => {
                let (word, whole) = (self.registers.fresh(Type::I32), self.in_register(value));
                put!(self, "cvt.u32.u64 {word}, {whole}");
                word
            }
            _ => self.operand(value),
        }
    }

    /// One instruction for this operation and those behind its operands, if there is one.
    fn combined(&mut self, op: IntOp, [left, right]: [Value; 2], result: Value) -> Option<()> {
        let either_way = [[left, right], [right, left]];
        match op {
            IntOp::Mul | IntOp::Shl => self.wide_product(op, [left, right], result),
            IntOp::UMulHigh => self.high_word('u', [left, right], result),
            IntOp::SMulHigh => self.high_word('s', [left, right], result),
            IntOp::Add | IntOp::Or | IntOp::Xor => either_way.into_iter().find_map(|parts| {
                self.rotation(op, parts, result).or_else(|| (op == IntOp::Add).then(|| self.dot_sum(parts, result))?)
            }),
            _ => None,
        }
    }

    fn wide_product(&mut self, op: IntOp, [left, right]: [Value; 2], result: Value) -> Option<()> {
        let constant = self.function.bits(right).filter(|_| self.function.ty(result) == Type::I64);
        let factor = if op == IntOp::Shl { Some(1_u64.checked_shl(constant?.try_into().ok()?)?) } else { constant };
        [(Cast::SignExtend, 's'), (Cast::ZeroExtend, 'u')].into_iter().find_map(|(extension, kind)| {
            let word = |value| self.operand_of(extension, value).filter(|&word| self.function.ty(word) == Type::I32);
            let first = word(left)?;
            let second = match factor {
                Some(bits) if kind == 's' => {
                    Operand::Constant(Type::I32, i32::try_from(bits as i64).ok()? as u32 as u64)
                }
                Some(bits) => Operand::Constant(Type::I32, u32::try_from(bits).ok()?.into()),
                None => word(right).map(|word| self.operand(word))?,
            };
            let (to, first) = (self.home(result), self.operand(first));
            put!(self, "mul.wide.{kind}32 {to}, {first}, {second}");
            Some(())
        })
    }

    /// Not `mul.hi`: the assembler loses terms of a sum that adds one such product three times or more.
    fn high_word(&mut self, kind: char, [left, right]: [Value; 2], result: Value) -> Option<()> {
        let product = (self.function.ty(result) == Type::I32).then(|| self.registers.fresh(Type::I64))?;
        let (to, left, right) = (self.home(result), self.operand(left), self.operand(right));
        put!(self, "mul.wide.{kind}32 {product}, {left}, {right}");
        put!(self, "mov.b64 {{_, {to}}}, {product}");
        Some(())
    }

    fn dot_sum(&mut self, [product, sum]: [Value; 2], result: Value) -> Option<()> {
        let (Op::PackedDot { signed }, args) = self.function.source(product)? else { return None };
        let sum = self.operand(sum);
        self.packed_dot(signed, args, sum, result);
        Some(())
    }

    fn packed_dot(&mut self, signed: [bool; 2], args: &[Value], sum: Operand, result: Value) {
        let (to, [left, right]) = (self.home(result), self.operands(args));
        let [first, second] = signed.map(|signed| if signed { 's' } else { 'u' });
        put!(self, "dp4a.{first}32.{second}32 {to}, {left}, {right}, {sum}");
    }

    fn rotation(&mut self, op: IntOp, [upper, lower]: [Value; 2], result: Value) -> Option<()> {
        let ([value, up], [same, down]) = (self.operands_of(IntOp::Shl, upper)?, self.operands_of(IntOp::LShr, lower)?);
        let width = u64::from(self.function.ty(result).bits());
        let constants = self.function.bits(up).zip(self.function.bits(down));
        let count = constants.filter(|&(up, down)| (1..width).contains(&up) && down == width - up).map(|(up, _)| up);
        let is_variable = op == IntOp::Or && width == 32 && (self.is_negation(up, down) || self.is_negation(down, up));
        (value == same && (count.is_some() || is_variable)).then_some(())?;
        let to = self.home(result);
        if width == 32 {
            let [value, up] = self.operands(&[value, up]);
            put!(self, "shf.l.wrap.b32 {to}, {value}, {value}, {up}");
            return Some(());
        }
        let (count, mut halves) = (count?, self.halves(value));
        halves.rotate_left(count as usize / 32);
        let ([low, high], [new_low, new_high]) = (halves, [Type::I32; 2].map(|ty| self.registers.fresh(ty)));
        put!(self, "shf.l.wrap.b32 {new_low}, {high}, {low}, {}", count % 32);
        put!(self, "shf.l.wrap.b32 {new_high}, {low}, {high}, {}", count % 32);
        put!(self, "mov.b64 {to}, {{{new_low}, {new_high}}}");
        Some(())
    }

    /// Whether one count of a shift is minus the other, modulo 32.
    fn is_negation(&self, count: Value, other: Value) -> bool {
        let unmasked = |mut count| {
            while let Some([inner, mask]) = self.operands_of(IntOp::And, count)
                && self.function.bits(mask) == Some(31)
            {
                count = inner;
            }
            count
        };
        self.operands_of(IntOp::Sub, unmasked(count)).is_some_and(|[whole, part]| {
            self.function.bits(whole).is_some_and(|bits| bits % 32 == 0) && unmasked(part) == unmasked(other)
        })
    }

    pub(super) fn integer_test(&mut self, test: IntTest, args: &[Value], result: Value) -> Option<()> {
        let bits = Some(self.function.ty(args[0]).bits()).filter(|&bits| bits >= 32)?;
        let (to, [left, right]) = (self.home(result), self.operands(args));
        let name = match test {
            IntTest::Equal => "eq.s",
            IntTest::NotEqual => "ne.s",
            IntTest::ULess => "lt.u",
            IntTest::ULessEqual => "le.u",
            IntTest::SLess => "lt.s",
            IntTest::SLessEqual => "le.s",
        };
        put!(self, "setp.{name}{bits} {to}, {left}, {right}");
        Some(())
    }

    pub(super) fn bit_operation(&mut self, op: Op, args: &[Value], result: Value) {
        let to = self.home(result);
        match op {
            Op::PackedDot { signed } => self.packed_dot(signed, args, Operand::Constant(Type::I32, 0), result),
            Op::Concat => {
                let [low, high] = [args[0], args[1]].map(|half| self.in_register(half));
                match self.function.ty(args[0]).bits() {
                    32 => put!(self, "mov.b64 {to}, {{{low}, {high}}}"),
                    bits => put!(self, "bfi.b32 {to}, {high}, {low}, {bits}, {bits}"),
                }
            }
            _ => {
                let value = self.operand(args[0]);
                put!(self, "{}.b32 {to}, {value}", if op == Op::BitCount { "popc" } else { "brev" });
            }
        }
    }

    pub(super) fn select(&mut self, args: &[Value], result: Value) {
        let (to, [condition, yes, no]) = (self.home(result), self.operands(args));
        if self.function.ty(result) != Type::Bool {
            return put!(self, "selp.{} {to}, {yes}, {no}, {condition}", register_type(self.function.ty(result)));
        }
        let differing = self.registers.fresh(Type::Bool);
        put!(self, "xor.pred {differing}, {yes}, {no}");
        put!(self, "and.pred {differing}, {differing}, {condition}");
        put!(self, "xor.pred {to}, {differing}, {no}");
    }

    pub(super) fn cast(&mut self, cast: Cast, value: Value, result: Value) {
        let (to, from, ty) = (self.home(result), self.function.ty(value), self.function.ty(result));
        if cast == Cast::Truncate {
            let word = self.low_word(value);
            return if ty == Type::I32 {
                self.copy(to, word, ty)
            } else {
                put!(self, "and.b32 {to}, {word}, {}", ty.mask())
            };
        }
        if (cast, from) == (Cast::High, Type::I64) {
            let [_, high] = self.halves(value);
            return self.copy(to, high, ty);
        }
        let (value, [source, width]) = (self.in_register(value), [from.bits(), ty.bits()]);
        match cast {
            Cast::High => put!(self, "shr.u32 {to}, {value}, {width}"),
            Cast::ZeroExtend if ty == Type::I64 => put!(self, "cvt.u64.u32 {to}, {value}"),
            Cast::SignExtend => put!(self, "cvt.s{}.s{source} {to}, {value}", width.max(32)),
            Cast::Bits if ty == Type::F16 => put!(self, "cvt.u16.u32 {to}, {value}"),
            Cast::Bits if from == Type::F16 => put!(self, "cvt.u32.u16 {to}, {value}"),
            Cast::Truncate | Cast::ZeroExtend | Cast::Bits => put!(self, "mov.b{} {to}, {value}", width.max(32)),
            Cast::FloatToFloat if width > source => put!(self, "cvt.f{width}.f{source} {to}, {value}"),
            Cast::FloatToFloat => put!(self, "cvt.rn.f{width}.f{source} {to}, {value}"),
            Cast::SignedToFloat => put!(self, "cvt.rn.f{width}.s{source} {to}, {value}"),
            Cast::UnsignedToFloat => put!(self, "cvt.rn.f{width}.u{source} {to}, {value}"),
            Cast::FloatToSigned => put!(self, "cvt.rzi.s{width}.f{source} {to}, {value}"),
            Cast::FloatToUnsigned => put!(self, "cvt.rzi.u{width}.f{source} {to}, {value}"),
        }
        if width < 32 && matches!(cast, Cast::SignExtend | Cast::FloatToSigned) {
            put!(self, "and.b32 {to}, {to}, {}", ty.mask());
        }
    }
}
