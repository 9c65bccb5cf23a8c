//! Pure operations.

use smallvec::SmallVec;
use spirv::{Capability, GlslStd450Op as Glsl, Op as Spv, PackedVectorFormat, Word};

use super::Emitter;
use crate::ir::{Cast, FloatOp, FloatTest, IntOp, IntTest, MathOp, Op, Type, Value, eval};

impl Emitter<'_> {
    pub(super) fn arithmetic(&mut self, op: Op, args: &[Value], ty: Type) -> Word {
        let ids: SmallVec<[Word; 3]> = args.iter().map(|&arg| self.id(arg)).collect();
        let opcode = match op {
            Op::Int(int_op) | Op::NoWrap(int_op) => return self.integer(int_op, &ids, ty),
            Op::Offset => Spv::IAdd,
            Op::Float { op, exact } => return self.float(op, exact, &ids, ty),
            Op::Math(op) => return self.math(op, &ids, ty),
            Op::Cast(Cast::High) => return self.high_half(ids[0], ty),
            Op::PackedDot { signed } => return self.packed_dot(signed, &ids),
            Op::Concat => return self.concat(&ids, ty),
            Op::IntTest(IntTest::Equal) => Spv::IEqual,
            Op::IntTest(IntTest::NotEqual) => Spv::INotEqual,
            Op::IntTest(IntTest::ULess) => Spv::ULessThan,
            Op::IntTest(IntTest::ULessEqual) => Spv::ULessThanEqual,
            Op::IntTest(IntTest::SLess) => Spv::SLessThan,
            Op::IntTest(IntTest::SLessEqual) => Spv::SLessThanEqual,
            Op::FloatTest(FloatTest::Equal) => Spv::FOrdEqual,
            Op::FloatTest(FloatTest::NotEqual) => Spv::FUnordNotEqual,
            Op::FloatTest(FloatTest::Less) => Spv::FOrdLessThan,
            Op::FloatTest(FloatTest::LessEqual) => Spv::FOrdLessThanEqual,
            Op::BitCount => Spv::BitCount,
            Op::BitReverse => Spv::BitReverse,
            Op::Cast(Cast::Truncate | Cast::ZeroExtend) => Spv::UConvert,
            Op::Cast(Cast::SignExtend) => Spv::SConvert,
            Op::Cast(Cast::Bits) => Spv::Bitcast,
            Op::Cast(Cast::FloatToFloat) => Spv::FConvert,
            Op::Cast(Cast::SignedToFloat) => Spv::ConvertSToF,
            Op::Cast(Cast::UnsignedToFloat) => Spv::ConvertUToF,
            Op::Cast(Cast::FloatToSigned) => Spv::ConvertFToS,
            Op::Cast(Cast::FloatToUnsigned) => Spv::ConvertFToU,
            Op::Select => Spv::Select,
            _ => unreachable!("{op:?} is lowered before emission"),
        };
        self.out.scalar_op(opcode, ty, &ids)
    }

    fn integer(&mut self, op: IntOp, ids: &[Word], ty: Type) -> Word {
        let opcode = match op {
            IntOp::And if ty == Type::Bool => Spv::LogicalAnd,
            IntOp::Or if ty == Type::Bool => Spv::LogicalOr,
            IntOp::Xor if ids[1] == self.out.constant(ty, ty.mask()) => {
                return self.out.scalar_op(if ty == Type::Bool { Spv::LogicalNot } else { Spv::Not }, ty, &ids[..1]);
            }
            IntOp::Xor if ty == Type::Bool => Spv::LogicalNotEqual,
            IntOp::Add => Spv::IAdd,
            IntOp::Sub => Spv::ISub,
            IntOp::Mul => Spv::IMul,
            IntOp::UDiv => Spv::UDiv,
            IntOp::SDiv => Spv::SDiv,
            IntOp::URem => Spv::UMod,
            IntOp::And => Spv::BitwiseAnd,
            IntOp::Or => Spv::BitwiseOr,
            IntOp::Xor => Spv::BitwiseXor,
            IntOp::Shl => Spv::ShiftLeftLogical,
            IntOp::LShr => Spv::ShiftRightLogical,
            IntOp::AShr => Spv::ShiftRightArithmetic,
            IntOp::UMin => return self.out.glsl(Glsl::UMin, ty, ids),
            IntOp::UMax => return self.out.glsl(Glsl::UMax, ty, ids),
            IntOp::SMin => return self.out.glsl(Glsl::SMin, ty, ids),
            IntOp::SMax => return self.out.glsl(Glsl::SMax, ty, ids),
            // Vulkan leaves `OpSRem` undefined for negative operands.
            IntOp::SRem => {
                let quotient = self.out.scalar_op(Spv::SDiv, ty, ids);
                let product = self.out.scalar_op(Spv::IMul, ty, &[quotient, ids[1]]);
                return self.out.scalar_op(Spv::ISub, ty, &[ids[0], product]);
            }
            IntOp::UMulHigh | IntOp::SMulHigh => return self.multiply_high(op == IntOp::SMulHigh, ids, ty),
        };
        self.out.scalar_op(opcode, ty, ids)
    }

    fn multiply_high(&mut self, signed: bool, ids: &[Word], ty: Type) -> Word {
        if ty.bytes() < 4 {
            let extend = if signed { Spv::SConvert } else { Spv::UConvert };
            let wide = [ids[0], ids[1]].map(|id| self.out.scalar_op(extend, Type::I32, &[id]));
            let (product, bits) = (self.out.scalar_op(Spv::IMul, Type::I32, &wide), self.out.word(ty.bits()));
            let high = self.out.scalar_op(Spv::ShiftRightLogical, Type::I32, &[product, bits]);
            return self.out.scalar_op(Spv::UConvert, ty, &[high]);
        }
        let half = self.out.ty(ty);
        let pair = self.out.declare(Spv::TypeStruct, None, &[half, half]);
        let both = self.out.op(if signed { Spv::SMulExtended } else { Spv::UMulExtended }, pair, ids);
        self.out.op(Spv::CompositeExtract, half, &[both, 1])
    }

    fn float(&mut self, op: FloatOp, exact: bool, ids: &[Word], ty: Type) -> Word {
        let opcode = match op {
            FloatOp::Add => Spv::FAdd,
            FloatOp::Sub => Spv::FSub,
            FloatOp::Mul => Spv::FMul,
            FloatOp::Div if self.target.divides_by_reciprocal => {
                let factors = [ids[0], self.reciprocal(ids[1], ty)];
                return self.float(FloatOp::Mul, exact, &factors, ty);
            }
            FloatOp::Div => Spv::FDiv,
            FloatOp::Negate => Spv::FNegate,
        };
        let id = self.out.scalar_op(opcode, ty, ids);
        // Negation is exact anyway, and marking it keeps drivers from folding it into the next instruction.
        self.mark_exactness(id, ty, exact && op != FloatOp::Negate);
        id
    }

    fn math(&mut self, op: MathOp, ids: &[Word], ty: Type) -> Word {
        let instruction = match op {
            MathOp::FusedFma => return self.fused_fma(ids, ty),
            MathOp::RoughReciprocal => return self.rough_reciprocal(ids[0]),
            MathOp::Abs => Glsl::FAbs,
            MathOp::Floor => Glsl::Floor,
            MathOp::Ceil => Glsl::Ceil,
            MathOp::Trunc => Glsl::Trunc,
            MathOp::RoundEven => Glsl::RoundEven,
            MathOp::Sqrt => Glsl::Sqrt,
            MathOp::InverseSqrt => Glsl::InverseSqrt,
            MathOp::Fma => Glsl::Fma,
            MathOp::Sin => Glsl::Sin,
            MathOp::Cos => Glsl::Cos,
            MathOp::Exp2 => Glsl::Exp2,
            MathOp::Log2 => Glsl::Log2,
            MathOp::Min => Glsl::NMin,
            MathOp::Max => Glsl::NMax,
            MathOp::HighestBit => Glsl::FindUMsb,
            MathOp::LowestBit => Glsl::FindILsb,
        };
        let id = self.out.glsl(instruction, ty, ids);
        if op == MathOp::Fma {
            self.mark_exactness(id, ty, true);
        }
        id
    }

    fn fused_fma(&mut self, ids: &[Word], ty: Type) -> Word {
        self.out.extension("SPV_KHR_fma");
        self.out.require(Capability::FMAKHR);
        let id = self.out.scalar_op(Spv::FmaKHR, ty, ids);
        self.mark_exactness(id, ty, true);
        id
    }

    /// Drivers take many more instructions to divide doubles, and promise no more than this.
    fn rough_reciprocal(&mut self, double: Word) -> Word {
        let float = self.out.scalar_op(Spv::FConvert, Type::F32, &[double]);
        let reciprocal = self.reciprocal(float, Type::F32);
        self.out.scalar_op(Spv::FConvert, Type::F64, &[reciprocal])
    }

    fn reciprocal(&mut self, divisor: Word, ty: Type) -> Word {
        let one = self.out.constant(ty, eval::encode(1.0, ty).expect("one is no denormal"));
        let id = self.out.scalar_op(Spv::FDiv, ty, &[one, divisor]);
        self.mark_exactness(id, ty, true);
        id
    }

    fn packed_dot(&mut self, signed: [bool; 2], ids: &[Word]) -> Word {
        self.out.extension("SPV_KHR_integer_dot_product");
        self.out.require(Capability::DotProduct);
        self.out.require(Capability::DotProductInput4x8BitPacked);
        let opcode = match signed {
            [true, true] => Spv::SDot,
            [true, false] => Spv::SUDot,
            [false, _] => Spv::UDot,
        };
        self.out.scalar_op(opcode, Type::I32, &[ids[0], ids[1], PackedVectorFormat::PackedVectorFormat4x8Bit as Word])
    }

    fn high_half(&mut self, whole: Word, half: Type) -> Word {
        if half == Type::I32 {
            let pair = self.out.vector(half, 2);
            let halves = self.out.op(Spv::Bitcast, pair, &[whole]);
            return self.out.scalar_op(Spv::CompositeExtract, half, &[halves, 1]);
        }
        let bits = self.out.word(half.bits());
        let shifted = self.out.scalar_op(Spv::ShiftRightLogical, Type::int(half.bytes() * 2), &[whole, bits]);
        self.out.scalar_op(Spv::UConvert, half, &[shifted])
    }

    fn concat(&mut self, halves: &[Word], ty: Type) -> Word {
        if ty == Type::I64 {
            let pair = self.out.gather(Type::I32, halves);
            return self.out.scalar_op(Spv::Bitcast, ty, &[pair]);
        }
        let [low, high] = [halves[0], halves[1]].map(|half| self.out.scalar_op(Spv::UConvert, ty, &[half]));
        let bits = self.out.word(ty.bits() / 2);
        let high = self.out.scalar_op(Spv::ShiftLeftLogical, ty, &[high, bits]);
        self.out.scalar_op(Spv::BitwiseOr, ty, &[low, high])
    }
}
