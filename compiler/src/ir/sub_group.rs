//! The operations between the active work-items of a sub-group. All others are built from these.

use super::{FloatOp, IntOp, MathOp, Op, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroupOp {
    /// `(condition)`, giving the first `I32` words of the mask of the lanes in which it holds.
    Ballot,
    /// `(value, lane)`, both `I32`.
    Shuffle,
    /// `(value)`, of 32 or 64 bits.
    Combine(Combiner, Span),
}

/// The work-items whose values go into a work-item's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Span {
    All,
    /// Itself and those before it.
    Inclusive,
    /// Those before it.
    Exclusive,
    /// Its own aligned run of this many lanes, a power of two.
    Cluster(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    /// `Add`, `Mul`, a bitwise operation, a minimum or a maximum.
    Int(IntOp),
    FloatAdd,
    FloatMul,
    FloatMin,
    FloatMax,
}

impl Combiner {
    pub fn takes(self, ty: Type) -> bool {
        matches!(self, Self::Int(_)) != ty.is_float()
    }

    /// The same operation on two values of one work-item.
    pub fn op(self) -> Op {
        match self {
            Self::Int(op) => Op::Int(op),
            Self::FloatAdd => Op::Float { op: FloatOp::Add, exact: true },
            Self::FloatMul => Op::Float { op: FloatOp::Mul, exact: true },
            Self::FloatMin => Op::Math(MathOp::Min),
            Self::FloatMax => Op::Math(MathOp::Max),
        }
    }

    /// The bits of the result of combining nothing, for a type of 32 or 64 bits.
    pub fn identity(self, ty: Type) -> u64 {
        let float = |value: f32| if ty == Type::F32 { value.to_bits().into() } else { f64::from(value).to_bits() };
        match self {
            Self::Int(IntOp::Mul) => 1,
            Self::Int(IntOp::And | IntOp::UMin) => ty.mask(),
            Self::Int(IntOp::SMin) => ty.sign_bit() - 1,
            Self::Int(IntOp::SMax) => ty.sign_bit(),
            Self::Int(_) | Self::FloatAdd => 0,
            Self::FloatMul => float(1.0),
            Self::FloatMin => float(f32::INFINITY),
            Self::FloatMax => float(f32::NEG_INFINITY),
        }
    }
}

impl SubGroupOp {
    pub(super) fn has_right_types(self, operands: &[Type], ty: Type, count: usize) -> bool {
        match self {
            Self::Ballot => operands == [Type::Bool] && ty == Type::I32 && (1..=4).contains(&count),
            Self::Shuffle => operands == [Type::I32; 2] && ty == Type::I32 && count == 1,
            Self::Combine(combiner, _) => operands == [ty] && ty.bytes() >= 4 && combiner.takes(ty) && count == 1,
        }
    }
}
