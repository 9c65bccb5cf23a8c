//! The operations of the IR.

use spirv::MemorySemantics;

use super::{Callee, ImageFact, ImageOp, Implicit, MatrixOp, Purity, Space, SubGroupOp, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Int(IntOp),
    /// An addition, subtraction, multiplication or left shift that does not overflow as a signed number.
    NoWrap(IntOp),
    /// `(base, byte offset)`. Unlike an addition, the result points into the same object as `base`.
    Offset,
    IntTest(IntTest),
    /// `exact` forbids the device's compiler to fuse or reassociate.
    Float {
        op: FloatOp,
        exact: bool,
    },
    FloatTest(FloatTest),
    Math(MathOp),
    BitCount,
    BitReverse,
    /// The dot product of the bytes of two `I32`. The second is `signed` only if the first is.
    PackedDot {
        signed: [bool; 2],
    },
    Cast(Cast),
    /// `(low half, high half)`.
    Concat,
    /// `(condition, if true, if false)`.
    Select,
    Input(Input),
    Implicit(Implicit),
    /// The 4 or 8 bytes at this offset of the payload.
    Payload(u32),
    /// `(I32 offset)`: the same, at a multiple of the size that is known only as the kernel runs.
    PayloadAt,
    /// `(address)`, giving one or more consecutive scalars of one type.
    Load(Access),
    /// `(address, scalars...)`.
    Store(Access),
    /// `(address, scope, semantics, value, comparator)`, the last two as far as needed. Scope and semantics are
    /// Kernel SPIR-V's.
    Atomic(AtomicOp, Place),
    /// `(execution scope, memory scope, semantics)`.
    Barrier,
    /// `(scope, semantics)`.
    Fence,
    /// The `I64` ticks of a clock that at least this scope shares.
    Clock(ClockScope),
    /// Its result depends on which work-items reach it together, so it is never moved or shared.
    SubGroup(SubGroupOp),
    /// Every work-item of a full sub-group reaches it together, so it is never moved or shared either.
    Matrix(MatrixOp),
    Image(ImageOp),
    ImageFact(ImageFact),
    /// The `I32` mode of the image or sampler argument of this index.
    Mode(u32),
    /// `(arguments...)`, giving the scalars that the function returns.
    Call(Callee),
    /// `(function's address, arguments...)`. No back end sees one.
    CallIndirect,
    /// The module's statement of this index.
    Assembly(u32, Purity),
}

impl Op {
    /// Whether the result depends on nothing but the operands, wherever the instruction stands.
    pub fn is_pure(self) -> bool {
        match self {
            Self::Load(_) | Self::SubGroup(_) | Self::Matrix(_) | Self::Image(_) | Self::Assembly(_, Purity::Fixed) => {
                false
            }
            _ => !self.has_effect(),
        }
    }

    /// Whether the instruction must stay when its results are unused.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => access.volatile,
            Self::Matrix(op) => matches!(op, MatrixOp::Store(_)),
            Self::Image(op) => matches!(op, ImageOp::Write(_)),
            Self::Assembly(_, purity) => purity == Purity::Effect,
            Self::Store(_) | Self::Atomic(..) | Self::Barrier | Self::Fence | Self::Clock(_) => true,
            _ => self.is_call(),
        }
    }

    /// Whether its results can differ in type, and it may reach any memory whose address it is handed or can find.
    pub fn is_opaque(self) -> bool {
        self.is_call() || matches!(self, Self::Assembly(_, Purity::Fixed | Purity::Effect))
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call(_) | Self::CallIndirect)
    }

    /// What the instruction accesses through its first operand.
    pub fn place(self) -> Option<Place> {
        match self {
            Self::Load(access) | Self::Store(access) => Some(access.place),
            Self::Atomic(_, place) => Some(place),
            Self::Matrix(op) => op.transfer().map(|transfer| transfer.place),
            _ => None,
        }
    }

    pub fn with_place(self, place: Place) -> Self {
        match self {
            Self::Load(access) => Self::Load(Access { place, ..access }),
            Self::Store(access) => Self::Store(Access { place, ..access }),
            Self::Atomic(op, _) => Self::Atomic(op, place),
            Self::Matrix(op) => Self::Matrix(op.with_place(place)),
            other => other,
        }
    }

    /// The integer operation, whether or not it may wrap.
    pub fn int_op(self) -> Option<IntOp> {
        match self {
            Self::Int(op) | Self::NoWrap(op) => Some(op),
            Self::Offset => Some(IntOp::Add),
            _ => None,
        }
    }
}

/// The work-items that read one clock, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum ClockScope {
    SubGroup,
    WorkGroup,
    Device,
}

/// Both operands have the result's type. `And`, `Or` and `Xor` take booleans too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    UMin,
    UMax,
    SMin,
    SMax,
    UMulHigh,
    SMulHigh,
}

impl IntOp {
    pub fn commutes(self) -> bool {
        use IntOp::*;
        !matches!(self, Sub | UDiv | SDiv | URem | SRem | Shl | LShr | AShr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntTest {
    Equal,
    NotEqual,
    ULess,
    ULessEqual,
    SLess,
    SLessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Negate,
}

/// What devices have an instruction for. The operands and the result share one type. The target says how exact the
/// roots, `Fma` and the transcendental functions are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MathOp {
    Abs,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Sqrt,
    InverseSqrt,
    Fma,
    /// An `Fma` that must round once, for targets where that has to be asked for.
    FusedFma,
    /// That of an `F64` to about a float's precision, and only within a float's range.
    RoughReciprocal,
    Sin,
    Cos,
    Exp2,
    Log2,
    /// This and `Max` give the other operand where one is a NaN.
    Min,
    Max,
    /// The position of an integer's highest set bit, or -1.
    HighestBit,
    /// The position of an integer's lowest set bit, or -1.
    LowestBit,
}

impl MathOp {
    pub fn operand_count(self) -> usize {
        match self {
            Self::Fma | Self::FusedFma => 3,
            Self::Min | Self::Max => 2,
            _ => 1,
        }
    }
}

/// All but `NotEqual` are false when an operand is a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatTest {
    Equal,
    NotEqual,
    Less,
    LessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Truncate,
    /// The upper half of an integer.
    High,
    ZeroExtend,
    SignExtend,
    Bits,
    FloatToFloat,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
}

/// An `I32` that the device gives each work-item. The `u8` is a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Within the dispatch.
    GlobalId(u8),
    /// Within the dispatch.
    GroupId(u8),
    LocalId(u8),
    LocalSize(u8),
    LocalIndex,
    /// 1 in the variant that runs in tiles, and 0 in the others.
    Tiled,
    SubGroupLane,
    /// Of a full sub-group. It becomes a constant once the kernel is known.
    SubGroupSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    /// A power of two that divides the address.
    pub align: u32,
    pub volatile: bool,
    /// Nothing writes this memory while the kernel runs.
    pub invariant: bool,
}

impl Access {
    pub const fn plain(space: Space, align: u32) -> Self {
        Self { place: Place::Memory(space), align, volatile: false, invariant: false }
    }

    /// The same access, moved by `offset` bytes.
    pub fn at(self, offset: u64) -> Self {
        Self { align: 1 << (u64::from(self.align) | offset).trailing_zeros(), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The address is an `I64`.
    Memory(Space),
    /// The address is an `I32` index. Local and private memory end up so once they are laid out.
    Array(Array),
}

/// A variable of the emitted module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Array {
    /// The local block, seen as vectors of `lanes` scalars.
    Local {
        element: Type,
        lanes: u8,
    },
    Private {
        id: u32,
        element: Type,
        length: u32,
    },
}

/// The bits of an atomic's semantics that make it more than relaxed.
pub const ORDERS: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    CompareExchange,
    /// `Add`, `Sub`, a bitwise operation, a minimum or a maximum.
    Update(IntOp),
    FloatAdd,
}
