//! Scalar types and address spaces.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Type {
    /// The integer type of 1, 2, 4 or 8 bytes.
    pub fn int(bytes: u32) -> Self {
        match bytes {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::I8 => 1,
            Self::I16 | Self::F16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { self.bytes() * 8 }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Of a float, with the leading one that is not stored.
    pub fn significand_bits(self) -> u32 {
        match self {
            Self::F64 => 53,
            Self::F32 => 24,
            _ => 11,
        }
    }

    pub fn is_int(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// The integer type of the same size.
    pub fn as_int(self) -> Self {
        Self::int(self.bytes())
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }
}

/// Constant memory is global memory that an access marks as invariant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Local,
    Private,
    Generic,
}

impl Space {
    /// How far an address is shifted right to leave its tag.
    pub const TAG_SHIFT: u64 = 56;

    /// The address of the space's first byte. Local and private addresses are tagged in their top byte, with values
    /// that no canonical 64-bit address has. That keeps them apart from each other, from global ones and from null.
    /// Their low 32 bits are the offset, and the bit between keeps a pointer just before the start in its space.
    pub fn origin(self) -> u64 {
        match self {
            Self::Local => 0x41 << Self::TAG_SHIFT | 1 << 40,
            Self::Private => 0x42 << Self::TAG_SHIFT | 1 << 40,
            Self::Global | Self::Generic => 0,
        }
    }

    pub fn tag(self) -> u64 {
        self.origin() >> Self::TAG_SHIFT
    }
}
