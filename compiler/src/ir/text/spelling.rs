//! How operations are spelled: each variant's name in snake case, then its fields, with dots between.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;

use crate::ir::{
    Access, Array, AtomicOp, Callee, Cast, Channels, ClockScope, Combiner, Element, FloatOp, FloatTest, Handle,
    ImageFact, ImageOp, Implicit, Inlining, Input, IntOp, IntTest, MathOp, Matrix, MatrixOp, MatrixUse, Op, Place,
    Product, Purity, Route, Space, Span, SubGroupOp, Transfer, Type, Unroll, Wrap,
};

pub trait Spelled: Sized {
    fn write(&self, words: &mut Vec<String>);

    /// Takes its words from the front.
    #[cfg(test)]
    fn read(words: &mut &[&str]) -> Option<Self>;

    fn spelling(&self) -> String {
        let mut words = Vec::new();
        self.write(&mut words);
        words.join(".")
    }

    #[cfg(test)]
    fn from_spelling(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.split('.').collect();
        let mut rest = &words[..];
        Self::read(&mut rest).filter(|_| rest.is_empty())
    }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&self.spelling())
    }
}

/// `ZeroExtend` gives `zero_extend`, and `UDiv` gives `udiv`.
fn snake_case(name: &str) -> String {
    let (mut word, mut follows_lower_case) = (String::new(), false);
    for letter in name.chars() {
        word.extend((follows_lower_case && letter.is_uppercase()).then_some('_'));
        word.push(letter.to_ascii_lowercase());
        follows_lower_case = letter.is_lowercase();
    }
    word
}

#[cfg(test)]
fn take(words: &mut &[&str], wanted: &str) -> bool {
    words.first() == Some(&wanted) && words.split_off_first().is_some()
}

/// In braces, the fields after the semicolon are flags, which are written by name where they are set.
macro_rules! spell {
    ($($ty:ident: $($variant:ident $(($($part:ident),*))? $({$($field:ident),*; $($flag:ident),*})?),*;)*) => {$(
        impl Spelled for $ty {
            fn write(&self, words: &mut Vec<String>) {
                match self {$(
                    Self::$variant $(($($part),*))? $({$($field,)* $($flag,)*})? => {
                        words.push(snake_case(stringify!($variant)));
                        $($($part.write(words);)*)?
                        $($($field.write(words);)* $(words.extend($flag.then(|| stringify!($flag).into()));)*)?
                    }
                )*}
            }

            #[cfg(test)]
            fn read(words: &mut &[&str]) -> Option<Self> {
                $(if take(words, &snake_case(stringify!($variant))) {
                    $($(let $part = Spelled::read(words)?;)*)?
                    $($(let $field = Spelled::read(words)?;)* $(let $flag = take(words, stringify!($flag));)*)?
                    return Some(Self::$variant $(($($part),*))? $({$($field,)* $($flag,)*})?);
                })*
                None
            }
        }
    )*};
}

spell! {
    Op: Int(op), NoWrap(op), Offset, IntTest(test), Float { op; exact }, FloatTest(test), Math(op), BitCount, BitReverse,
        PackedDot { signed; }, Cast(cast), Concat, Select, Input(input), Implicit(value), Payload(offset), PayloadAt,
        Load(access), Store(access), Atomic(op, place), Barrier, Fence, Clock(scope), SubGroup(op),
        Matrix(op), Image(op), ImageFact(fact), Mode(argument),
        Call(callee), CallIndirect, Assembly(index, purity);
    ClockScope: SubGroup, WorkGroup, Device;
    Purity: Pure, Fixed, Effect;
    IntOp: Add, Sub, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr, UMin, UMax, SMin, SMax, UMulHigh,
        SMulHigh;
    IntTest: Equal, NotEqual, ULess, ULessEqual, SLess, SLessEqual;
    FloatOp: Add, Sub, Mul, Div, Negate;
    FloatTest: Equal, NotEqual, Less, LessEqual;
    MathOp: Abs, Floor, Ceil, Trunc, RoundEven, Sqrt, InverseSqrt, Fma, FusedFma, RoughReciprocal, Sin, Cos, Exp2, Log2,
        Min, Max, HighestBit,
        LowestBit;
    Cast: Truncate, High, ZeroExtend, SignExtend, Bits, FloatToFloat, SignedToFloat, UnsignedToFloat, FloatToSigned,
        FloatToUnsigned;
    Input: GlobalId(axis), GroupId(axis), LocalId(axis), LocalSize(axis), LocalIndex, Tiled, SubGroupLane, SubGroupSize;
    Implicit: WorkDimension, GlobalOffset(axis), GlobalSize(axis), GroupCount(axis), EnqueuedLocalSize(axis),
        FirstGroup(axis), FirstGlobalId(axis), Tiles, TiledLocalSize, ProgramData, PrintfBuffer, LoopBudgetFlag,
        DefaultQueue, DeviceEvents, Launch, BlockGroupSize(block), BlockLocalBytes(block), GroupHeight,
        FaultRecords, ExtentTable, ArgumentOffset(argument), ReadableBytes(argument), WritableBytes(argument),
        AssertionRecord, SpillBuffer, SpillStrides, Zero, ImageWidthAndHeight(argument), ImageDepthAndPitch(argument),
        ImageHandle(argument, handle), ImageSlicePitch(argument);
    Handle: Texture, Filtered(wrap), Surface, Address;
    AtomicOp: Load, Store, Exchange, CompareExchange, Update(op), FloatAdd;
    SubGroupOp: Ballot, Shuffle, Combine(combiner, span);
    Combiner: Int(op), FloatAdd, FloatMul, FloatMin, FloatMax;
    MatrixOp: Load(transfer), Store(transfer), MulAdd(product);
    Element: F16, BF16, F32, I8, I32;
    MatrixUse: A, B, Accumulator;
    Span: All, Inclusive, Exclusive, Cluster(lanes);
    ImageOp: Fetch(route), Filter(wrap), Write(route);
    ImageFact: Mode, Size(axis), Pitch, SlicePitch;
    Channels: Converted, Bits, BitsOfIntegers;
    Wrap: Edge, Border, Repeat, Mirror, EdgeInPixels, BorderInPixels;
    Space: Global, Local, Private, Generic;
    Array: Local { element, lanes; }, Private { id, element, length; };
    Type: Bool, I8, I16, I32, I64, F16, F32, F64;
    Inlining: Always, Never;
    Unroll: Fully, Never, By(count);
}

macro_rules! spell_fields {
    ($($ty:ident {$($field:ident),*; $($flag:ident),*})*) => {$(
        impl Spelled for $ty {
            fn write(&self, words: &mut Vec<String>) {
                $(self.$field.write(words);)*
                $(words.extend(self.$flag.then(|| stringify!($flag).into()));)*
            }

            #[cfg(test)]
            fn read(words: &mut &[&str]) -> Option<Self> {
                Some(Self { $($field: Spelled::read(words)?,)* $($flag: take(words, stringify!($flag)),)* })
            }
        }
    )*};
}

spell_fields! {
    Access { place, align; volatile, invariant }
    Matrix { element, usage, rows, columns; }
    Transfer { place, matrix; by_columns }
    Product { m, n, k, factors, accumulator, signed; saturates }
    Route { channels; in_buffer }
}

macro_rules! spell_plainly {
    ($($ty:ty),*) => {$(
        impl Spelled for $ty {
            fn write(&self, words: &mut Vec<String>) {
                words.push(self.to_string());
            }

            #[cfg(test)]
            fn read(words: &mut &[&str]) -> Option<Self> {
                words.split_off_first()?.parse().ok()
            }
        }
    )*};
}

spell_plainly!(u8, u32, bool);

impl Spelled for [bool; 2] {
    fn write(&self, words: &mut Vec<String>) {
        self.iter().for_each(|flag| flag.write(words));
    }

    #[cfg(test)]
    fn read(words: &mut &[&str]) -> Option<Self> {
        Some([bool::read(words)?, bool::read(words)?])
    }
}

impl Spelled for Callee {
    fn write(&self, words: &mut Vec<String>) {
        words.push(format!("fn{}", self.index()));
    }

    #[cfg(test)]
    fn read(words: &mut &[&str]) -> Option<Self> {
        words.split_off_first()?.strip_prefix("fn")?.parse().ok().map(Self::new)
    }
}

impl Spelled for Place {
    fn write(&self, words: &mut Vec<String>) {
        match self {
            Self::Memory(space) => space.write(words),
            Self::Array(array) => {
                words.push("array".into());
                array.write(words);
            }
        }
    }

    #[cfg(test)]
    fn read(words: &mut &[&str]) -> Option<Self> {
        if take(words, "array") { Array::read(words).map(Self::Array) } else { Space::read(words).map(Self::Memory) }
    }
}
