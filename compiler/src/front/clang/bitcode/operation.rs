//! What an instruction or a constant expression does.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Attributes, BlockIndex, TypeIndex, ValueIndex, entry};
use crate::Result;

#[derive(Clone, Debug)]
pub struct Operation {
    pub kind: Kind,
    pub operands: SmallVec<[ValueIndex; 3]>,
}

/// The comments give the operands where they are not obvious.
#[derive(Clone, Debug)]
pub enum Kind {
    Binary {
        op: Binary,
        no_signed_wrap: bool,
    },
    Negate,
    Freeze,
    Cast(Cast, TypeIndex),
    /// By LLVM's number for the predicate.
    Compare(u64),
    /// The value if true, the value if false, the condition.
    Select,
    /// A pointer to this type, then indices.
    ElementPointer {
        ty: TypeIndex,
        in_bounds: bool,
    },
    ExtractElement,
    InsertElement,
    Shuffle,
    ExtractValue(Vec<u64>),
    InsertValue(Vec<u64>),
    /// The number of elements.
    Alloca {
        ty: TypeIndex,
        alignment: u32,
    },
    Load(TypeIndex, Access),
    /// The pointer, the value.
    Store(Access),
    /// The pointer, the expected value, the new value. The orderings are for success and for failure.
    CompareExchange(Ordering, Ordering),
    Update(Update, Ordering),
    Fence(Ordering),
    /// The callee, of this function type, then the arguments.
    Call(TypeIndex, Rc<Attributes>),
    /// A value for each of the blocks.
    Phi(TypeIndex, Vec<BlockIndex>),
    Return,
    /// A condition, if there are two targets.
    Branch(SmallVec<[BlockIndex; 2]>),
    /// The selector, then a constant for each target but the first.
    Switch(Vec<BlockIndex>),
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    /// Of floats too, like `SRem`.
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// Truncates or zero-extends.
    Unsigned,
    Signed,
    FloatToUnsigned,
    FloatToSigned,
    UnsignedToFloat,
    SignedToFloat,
    Float,
    PointerToInt,
    IntToPointer,
    Bits,
    AddressSpace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    NotAtomic,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub alignment: u32,
    pub volatile: bool,
    pub ordering: Ordering,
}

impl Kind {
    /// `flags` is the field that may follow the operator's.
    pub(super) fn binary(field: u64, flags: Option<&u64>) -> Result<Self> {
        use Binary::*;
        let op = *entry(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], field as usize)?;
        let no_signed_wrap = matches!(op, Add | Sub | Mul | Shl) && flags.is_some_and(|flags| flags & 2 != 0);
        Ok(Self::Binary { op, no_signed_wrap })
    }

    pub(super) fn cast(field: u64, ty: TypeIndex) -> Result<Self> {
        use Cast::*;
        let numbers = [Unsigned, Unsigned, Signed, FloatToUnsigned, FloatToSigned, UnsignedToFloat, SignedToFloat];
        let others = [Float, Float, PointerToInt, IntToPointer, Bits, AddressSpace, PointerToInt];
        Ok(Self::Cast(*entry([numbers, others].as_flattened(), field as usize)?, ty))
    }

    /// The blocks that a terminator leads to, and `None` for any other instruction.
    pub fn targets(&self) -> Option<&[BlockIndex]> {
        match self {
            Self::Branch(targets) => Some(targets),
            Self::Switch(targets) => Some(targets),
            Self::Return | Self::Unreachable => Some(&[]),
            _ => None,
        }
    }
}

impl Update {
    pub(super) fn of(field: u64) -> Option<Self> {
        use Update::*;
        let all = [Exchange, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin];
        all.get(field as usize).copied()
    }
}

impl Ordering {
    pub(super) fn of(field: u64) -> Result<Self> {
        use Ordering::*;
        entry(&[NotAtomic, Relaxed, Relaxed, Acquire, Release, AcquireRelease, Sequential], field as usize).copied()
    }
}
