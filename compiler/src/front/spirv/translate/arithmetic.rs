//! Arithmetic, comparisons and logic.

use spirv::{Decoration, Op};

use super::Translator;
use super::types::Ty;
use crate::Result;
use crate::front::spirv::reader::{Id, Instruction};
use crate::front::spirv::symbols::Role;
use crate::ir::{self, Builder, Cast, FloatOp, FloatTest, IntOp, IntTest, Type, Value, Values};

/// The bits of `FPFastMathMode` that allow fusing, and those that allow any rewriting.
const MAY_CONTRACT: u32 = 0x1_0000;
const MAY_REASSOCIATE: u32 = 0x2_0010;

impl Translator<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let id = instruction.word(1)?;
        let lanes = if let Some(int_op) = int_op(op) {
            let may_wrap = !matches!(int_op, IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl)
                || ty.odd_bits.is_some()
                || !self.module.is_decorated(id, Decoration::NoSignedWrap);
            self.map(instruction, |this, [left, right]| {
                let lane = this.builder.ty(left);
                let is_shift = matches!(int_op, IntOp::Shl | IntOp::LShr | IntOp::AShr);
                let right = if is_shift { this.builder.unsigned(right, lane) } else { right };
                let op = if may_wrap { ir::Op::Int(int_op) } else { ir::Op::NoWrap(int_op) };
                Ok(this.builder.op(op, &[left, right], lane))
            })
        } else if let Some((test, swapped)) = int_test(op) {
            self.map(instruction, |this, [left, right]| {
                Ok(if swapped { this.builder.test(test, right, left) } else { this.builder.test(test, left, right) })
            })
        } else if is_float_comparison(op) {
            self.map(instruction, |this, [left, right]| Ok(compare_floats(&mut this.builder, op, left, right)))
        } else {
            match op {
                Op::FAdd => self.map(instruction, |this, [a, b]| Ok(this.float_sum(id, FloatOp::Add, a, b))),
                Op::FSub => self.map(instruction, |this, [a, b]| Ok(this.float_sum(id, FloatOp::Sub, a, b))),
                Op::FMul | Op::VectorTimesScalar => {
                    self.map::<2>(instruction, |this, args| Ok(this.float(id, FloatOp::Mul, &args)))
                }
                Op::FDiv => self.map(instruction, |this, [left, right]| this.divide(id, left, right)),
                Op::FNegate => self.map::<1>(instruction, |this, args| Ok(this.float(id, FloatOp::Negate, &args))),
                Op::FRem => self.map::<2>(instruction, |this, args| this.built_in("fmod", &args, ty.lane()?)),
                Op::FMod => self.map(instruction, |this, [left, right]| this.floored_remainder(id, left, right)),
                Op::Dot => self.dot(id, instruction),
                Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet => {
                    self.map(instruction, |this, [value]| Ok(classify(&mut this.builder, op, value)))
                }
                _ => return self.integer_sequence(op, ty, instruction),
            }
        };
        lanes.map(Some)
    }

    /// The integer and logical instructions that are more than one operation of ours.
    fn integer_sequence(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let lanes = match op {
            Op::Not | Op::LogicalNot => self.map(instruction, |this, [value]| Ok(this.builder.not(value))),
            Op::SNegate => self.map(instruction, |this, [value]| {
                let zero = this.builder.constant(this.builder.ty(value), 0);
                Ok(this.builder.int(IntOp::Sub, zero, value))
            }),
            Op::LogicalEqual => self.map(instruction, |this, [left, right]| {
                let differ = this.builder.int(IntOp::Xor, left, right);
                Ok(this.builder.not(differ))
            }),
            Op::SMod => self.map(instruction, |this, [left, right]| Ok(signed_modulo(&mut this.builder, left, right))),
            Op::Select => self.map(instruction, |this, [test, yes, no]| Ok(this.builder.select(test, yes, no))),
            Op::Any | Op::All => {
                let combine = if op == Op::Any { IntOp::Or } else { IntOp::And };
                let lanes = self.lanes(instruction.word(2)?)?;
                Ok(lanes.into_iter().reduce(|left, right| self.builder.int(combine, left, right)).into_iter().collect())
            }
            Op::BitCount => self.map(instruction, |this, [value]| {
                let count = this.built_in("popcount", &[value], this.builder.ty(value))?;
                Ok(this.builder.unsigned(count, ty.lane()?))
            }),
            Op::BitReverse => self.map(instruction, |this, [value]| Ok(reverse_bits(&mut this.builder, value))),
            Op::BitFieldInsert => self.map(instruction, |this, args| Ok(insert_field(&mut this.builder, args))),
            Op::BitFieldSExtract | Op::BitFieldUExtract => self
                .map(instruction, |this, args| Ok(extract_field(&mut this.builder, args, op == Op::BitFieldSExtract))),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.double_width(op, instruction),
            _ => return Ok(None),
        };
        lanes.map(Some)
    }

    /// The low halves of all lanes, then the high halves.
    fn double_width(&mut self, op: Op, instruction: Instruction) -> Result<Values> {
        let low_op = match op {
            Op::IAddCarry => IntOp::Add,
            Op::ISubBorrow => IntOp::Sub,
            _ => IntOp::Mul,
        };
        let mut lanes = self.map(instruction, |this, [left, right]| Ok(this.builder.int(low_op, left, right)))?;
        lanes.extend(self.map(instruction, |this, [left, right]| {
            let ty = this.builder.ty(left);
            let (below, above) = match op {
                Op::IAddCarry => (this.builder.int(IntOp::Add, left, right), left),
                Op::ISubBorrow => (left, right),
                Op::UMulExtended => return this.built_in("u_mul_hi", &[left, right], ty),
                _ => return this.built_in("s_mul_hi", &[left, right], ty),
            };
            let wrapped = this.builder.test(IntTest::ULess, below, above);
            Ok(this.builder.widen_bool(wrapped, ty))
        })?);
        Ok(lanes)
    }

    fn fast_math(&self, id: Id) -> u32 {
        let asked = self.module.decoration(id, Decoration::FPFastMathMode).unwrap_or(0);
        let math = self.source.math;
        asked | if math.relaxed { MAY_REASSOCIATE } else { 0 } | if math.contract { MAY_CONTRACT } else { 0 }
    }

    /// `id` is the instruction whose decorations apply.
    pub(super) fn float(&mut self, id: Id, op: FloatOp, args: &[Value]) -> Value {
        let exact = self.fast_math(id) & MAY_REASSOCIATE == 0;
        self.builder.op(ir::Op::Float { op, exact }, args, self.builder.ty(args[0]))
    }

    pub(super) fn mad(&mut self, args: [Value; 3]) -> Value {
        self.builder.op(ir::Op::Math(ir::MathOp::Fma), &args, self.builder.ty(args[0]))
    }

    /// The IR has one switch for both fusing and reassociating, so where only fusing is allowed we do it ourselves.
    fn float_sum(&mut self, id: Id, op: FloatOp, left: Value, right: Value) -> Value {
        let factors = |value| match self.builder.function.source(value) {
            Some((ir::Op::Float { op: FloatOp::Mul, .. }, &[first, second])) => Some((first, second)),
            _ => None,
        };
        let may_fuse = self.fast_math(id) & (MAY_CONTRACT | MAY_REASSOCIATE) == MAY_CONTRACT;
        let products = (factors(left), factors(right));
        let mut signed = |value| if op == FloatOp::Sub { self.float(id, FloatOp::Negate, &[value]) } else { value };
        let fused = match products {
            (Some((first, second)), _) if may_fuse => [first, second, signed(right)],
            (_, Some((first, second))) if may_fuse => [signed(first), second, left],
            _ => return self.float(id, op, &[left, right]),
        };
        self.mad(fused)
    }

    pub(super) fn divide(&mut self, id: Id, left: Value, right: Value) -> Result<Value> {
        let ty = self.builder.ty(left);
        let is_foldable =
            self.builder.function.bits(right).is_some_and(|bits| {
                self.builder.function.bits(left).is_some() || ir::eval::inverse(bits, ty).is_some()
            });
        match self.library_function_for("divide", &[left, right], ty) {
            Some(hook) if self.source.role != Role::BuiltIns && !is_foldable => {
                self.call_for(&hook, &[left, right], ty)
            }
            _ => Ok(self.float(id, FloatOp::Div, &[left, right])),
        }
    }

    /// The remainder with the sign of the divisor.
    fn floored_remainder(&mut self, id: Id, left: Value, right: Value) -> Result<Value> {
        let ty = self.builder.ty(left);
        let remainder = self.built_in("fmod", &[left, right], ty)?;
        let moved = self.float(id, FloatOp::Add, &[remainder, right]);
        let builder = &mut self.builder;
        let zero = builder.constant(ty, 0);
        let nonzero = compare_floats(builder, Op::FUnordNotEqual, remainder, zero);
        let signs = [left, right].map(|value| classify(builder, Op::SignBitSet, value));
        let differ = builder.int(IntOp::Xor, signs[0], signs[1]);
        let needs_moving = builder.int(IntOp::And, nonzero, differ);
        let result = builder.select(needs_moving, moved, remainder);
        self.built_in("copysign", &[result, right], ty)
    }

    fn dot(&mut self, id: Id, instruction: Instruction) -> Result<Values> {
        let mut sum = None;
        self.map(instruction, |this, [left, right]| {
            Ok(*sum.insert(match sum {
                None => this.float(id, FloatOp::Mul, &[left, right]),
                Some(sum) => this.mad([left, right, sum]),
            }))
        })?;
        Ok(sum.into_iter().collect())
    }
}

fn int_op(op: Op) -> Option<IntOp> {
    Some(match op {
        Op::IAdd => IntOp::Add,
        Op::ISub => IntOp::Sub,
        Op::IMul => IntOp::Mul,
        Op::UDiv => IntOp::UDiv,
        Op::SDiv => IntOp::SDiv,
        Op::UMod => IntOp::URem,
        Op::SRem => IntOp::SRem,
        Op::BitwiseAnd | Op::LogicalAnd => IntOp::And,
        Op::BitwiseOr | Op::LogicalOr => IntOp::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => IntOp::Xor,
        Op::ShiftLeftLogical => IntOp::Shl,
        Op::ShiftRightLogical => IntOp::LShr,
        Op::ShiftRightArithmetic => IntOp::AShr,
        _ => return None,
    })
}

/// The test, and whether it takes the operands swapped.
pub(super) fn int_test(op: Op) -> Option<(IntTest, bool)> {
    Some(match op {
        Op::IEqual | Op::PtrEqual => (IntTest::Equal, false),
        Op::INotEqual | Op::PtrNotEqual => (IntTest::NotEqual, false),
        Op::ULessThan => (IntTest::ULess, false),
        Op::ULessThanEqual => (IntTest::ULessEqual, false),
        Op::UGreaterThan => (IntTest::ULess, true),
        Op::UGreaterThanEqual => (IntTest::ULessEqual, true),
        Op::SLessThan => (IntTest::SLess, false),
        Op::SLessThanEqual => (IntTest::SLessEqual, false),
        Op::SGreaterThan => (IntTest::SLess, true),
        Op::SGreaterThanEqual => (IntTest::SLessEqual, true),
        _ => return None,
    })
}

fn is_float_comparison(op: Op) -> bool {
    matches!(op, Op::LessOrGreater | Op::Ordered | Op::Unordered)
        || (Op::FOrdEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(op as u32))
}

/// Drivers are least reliable on the rarer comparisons, so all are built from the four of C.
fn compare_floats(builder: &mut Builder, op: Op, left: Value, right: Value) -> Value {
    let mut test = |test, left, right| builder.op(ir::Op::FloatTest(test), &[left, right], Type::Bool);
    let opposite = match op {
        Op::FOrdEqual => return test(FloatTest::Equal, left, right),
        Op::FUnordNotEqual => return test(FloatTest::NotEqual, left, right),
        Op::FOrdLessThan => return test(FloatTest::Less, left, right),
        Op::FOrdLessThanEqual => return test(FloatTest::LessEqual, left, right),
        Op::FOrdGreaterThan => return test(FloatTest::Less, right, left),
        Op::FOrdGreaterThanEqual => return test(FloatTest::LessEqual, right, left),
        Op::FOrdNotEqual | Op::LessOrGreater => {
            let (less, greater) = (test(FloatTest::Less, left, right), test(FloatTest::Less, right, left));
            return builder.int(IntOp::Or, less, greater);
        }
        Op::Unordered => {
            let [left, right] = [left, right].map(|value| classify(builder, Op::IsNan, value));
            return builder.int(IntOp::Or, left, right);
        }
        Op::Ordered => Op::Unordered,
        Op::FUnordEqual => Op::FOrdNotEqual,
        Op::FUnordLessThan => Op::FOrdGreaterThanEqual,
        Op::FUnordLessThanEqual => Op::FOrdGreaterThan,
        Op::FUnordGreaterThan => Op::FOrdLessThanEqual,
        _ => Op::FOrdLessThan,
    };
    let holds = compare_floats(builder, opposite, left, right);
    builder.not(holds)
}

/// Looks at the bits, which no driver's assumptions about floats can spoil.
fn classify(builder: &mut Builder, op: Op, value: Value) -> Value {
    let ty = builder.ty(value);
    let least_normal: u64 = 1 << (ty.significand_bits() - 1);
    let infinity = ty.sign_bit().wrapping_sub(least_normal);
    let bits = builder.as_int(value);
    let magnitude = builder.int_with(IntOp::And, bits, ty.sign_bit() - 1);
    match op {
        Op::IsNan => {
            let infinity = builder.constant(ty.as_int(), infinity);
            builder.test(IntTest::ULess, infinity, magnitude)
        }
        Op::IsInf => builder.test_with(IntTest::Equal, magnitude, infinity),
        Op::IsFinite => builder.test_with(IntTest::ULess, magnitude, infinity),
        Op::IsNormal => {
            let above_least = builder.int_with(IntOp::Sub, magnitude, least_normal);
            builder.test_with(IntTest::ULess, above_least, infinity.wrapping_sub(least_normal))
        }
        _ => builder.test_with(IntTest::SLess, bits, 0),
    }
}

fn signed_modulo(builder: &mut Builder, left: Value, right: Value) -> Value {
    let remainder = builder.int(IntOp::SRem, left, right);
    let signs = builder.int(IntOp::Xor, remainder, right);
    let differ = builder.test_with(IntTest::SLess, signs, 0);
    let nonzero = builder.test_with(IntTest::NotEqual, remainder, 0);
    let needs_moving = builder.int(IntOp::And, differ, nonzero);
    let moved = builder.int(IntOp::Add, remainder, right);
    builder.select(needs_moving, moved, remainder)
}

pub(super) fn reverse_bits(builder: &mut Builder, value: Value) -> Value {
    let ty = builder.ty(value);
    if ty == Type::I64 {
        let halves = [4, 0].map(|offset| {
            let half = builder.extract(value, offset, Type::I32);
            reverse_bits(builder, half)
        });
        return builder.join(&halves, ty);
    }
    let word = builder.unsigned(value, Type::I32);
    let reversed = builder.op(ir::Op::BitReverse, &[word], Type::I32);
    let aligned = builder.int_with(IntOp::LShr, reversed, 32_u64.saturating_sub(ty.bits().into()));
    builder.unsigned(aligned, ty)
}

/// `count` ones in the lowest bits, for any count up to the width.
pub(super) fn low_mask(builder: &mut Builder, count: Value) -> Value {
    let ty = builder.ty(count);
    let all = builder.constant(ty, u64::MAX);
    let shifted = builder.int(IntOp::Shl, all, count);
    let mask = builder.not(shifted);
    let is_partial = builder.test_with(IntTest::ULess, count, ty.bits().into());
    builder.select(is_partial, mask, all)
}

fn insert_field(builder: &mut Builder, [base, field, offset, count]: [Value; 4]) -> Value {
    let ty = builder.ty(base);
    let [offset, count] = [offset, count].map(|value| builder.unsigned(value, ty));
    // An empty field may start at the width.
    let offset = builder.int_with(IntOp::And, offset, u64::from(ty.bits()) - 1);
    let mask = low_mask(builder, count);
    let [mask, field] = [mask, field].map(|value| builder.int(IntOp::Shl, value, offset));
    builder.blend(mask, field, base)
}

fn extract_field(builder: &mut Builder, [base, offset, count]: [Value; 3], signed: bool) -> Value {
    let ty = builder.ty(base);
    let [offset, count] = [offset, count].map(|value| builder.resize(value, ty, Cast::ZeroExtend));
    let offset = builder.int_with(IntOp::And, offset, u64::from(ty.bits()) - 1);
    let mask = low_mask(builder, count);
    let shifted = builder.int(IntOp::LShr, base, offset);
    let field = builder.int(IntOp::And, shifted, mask);
    if !signed {
        return field;
    }
    let below_sign = builder.int_with(IntOp::LShr, mask, 1);
    let sign = builder.int(IntOp::Xor, mask, below_sign);
    let flipped = builder.int(IntOp::Xor, field, sign);
    builder.int(IntOp::Sub, flipped, sign)
}
