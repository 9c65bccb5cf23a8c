//! Matrices that the work-items of a sub-group hold together.
//!
//! Each work-item has some of the elements as plain scalars. Only the back end knows which, so only it can move a
//! matrix to or from memory, or multiply two.

use serde::{Deserialize, Serialize};

use super::{Place, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOp {
    /// `(address, stride)`, giving the work-item's elements. The stride is an `I32` of bytes.
    Load(Transfer),
    /// `(address, stride, elements...)`.
    Store(Transfer),
    /// The elements of A, B and C, giving those of A × B + C.
    MulAdd(Product),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    F16,
    /// It is held as an `I16`.
    BF16,
    F32,
    I8,
    I32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixUse {
    A,
    B,
    Accumulator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    pub element: Element,
    pub usage: MatrixUse,
    pub rows: u8,
    pub columns: u8,
}

/// A matrix in memory. Its start and its stride are multiples of 16 bytes, or of a shorter row's or column's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub place: Place,
    pub matrix: Matrix,
    pub by_columns: bool,
}

/// A is `m` × `k`, B is `k` × `n`, and C and the result are `m` × `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Product {
    pub m: u8,
    pub n: u8,
    pub k: u8,
    pub factors: Element,
    pub accumulator: Element,
    /// Of the integers of A and B. Those of C and the result are signed if either is.
    pub signed: [bool; 2],
    pub saturates: bool,
}

impl Element {
    pub fn ty(self) -> Type {
        match self {
            Self::F16 => Type::F16,
            Self::BF16 => Type::I16,
            Self::F32 => Type::F32,
            Self::I8 => Type::I8,
            Self::I32 => Type::I32,
        }
    }

    /// As OpenCL C spells it.
    fn name(self, signed: bool) -> &'static str {
        match (self, signed) {
            (Self::F16, _) => "half",
            (Self::BF16, _) => "bfloat16",
            (Self::F32, _) => "float",
            (Self::I8, true) => "char",
            (Self::I8, false) => "uchar",
            (Self::I32, true) => "int",
            (Self::I32, false) => "uint",
        }
    }
}

impl Matrix {
    pub fn elements(self) -> usize {
        usize::from(self.rows) * usize::from(self.columns)
    }
}

impl Transfer {
    /// How many rows or columns lie a stride apart, and the bytes of each.
    pub fn lines(self) -> (u32, u32) {
        let Matrix { element, rows, columns, .. } = self.matrix;
        let (count, length) = if self.by_columns { (columns, rows) } else { (rows, columns) };
        (count.into(), u32::from(length) * element.ty().bytes())
    }

    pub fn alignment(self) -> u32 {
        self.lines().1.min(16)
    }
}

impl Product {
    /// A, B and C.
    pub fn matrices(self) -> [Matrix; 3] {
        let Self { m, n, k, factors, accumulator, .. } = self;
        let shapes =
            [(factors, MatrixUse::A, m, k), (factors, MatrixUse::B, k, n), (accumulator, MatrixUse::Accumulator, m, n)];
        shapes.map(|(element, usage, rows, columns)| Matrix { element, usage, rows, columns })
    }

    /// Such as `half_half_float_16x16x16`.
    pub fn name(self) -> String {
        let ([a, b], Self { m, n, k, .. }) = (self.signed.map(|signed| self.factors.name(signed)), self);
        let (sum, ending) =
            (self.accumulator.name(self.signed.contains(&true)), if self.saturates { "_sat" } else { "" });
        format!("{a}_{b}_{sum}_{m}x{n}x{k}{ending}")
    }

    /// The feature of OpenCL C by which a device offers it.
    pub fn feature(self) -> String {
        format!("__opencl_c_coop_mat_{}", self.name())
    }
}

impl MatrixOp {
    pub fn transfer(self) -> Option<Transfer> {
        match self {
            Self::Load(transfer) | Self::Store(transfer) => Some(transfer),
            Self::MulAdd(_) => None,
        }
    }

    pub(super) fn with_place(self, place: Place) -> Self {
        match self {
            Self::Load(transfer) => Self::Load(Transfer { place, ..transfer }),
            Self::Store(transfer) => Self::Store(Transfer { place, ..transfer }),
            Self::MulAdd(_) => self,
        }
    }

    pub(super) fn has_right_types(self, operands: &[Type], ty: Type, count: usize) -> bool {
        let are = |types: &[Type], element: Element| !types.is_empty() && types.iter().all(|&ty| ty == element.ty());
        match (self, operands) {
            (Self::Load(transfer), [_, Type::I32]) => count > 0 && ty == transfer.matrix.element.ty(),
            (Self::Store(transfer), [_, Type::I32, elements @ ..]) => are(elements, transfer.matrix.element),
            (Self::MulAdd(product), _) => {
                let (factors, sum) = operands.split_at(operands.len().saturating_sub(count));
                are(factors, product.factors) && are(sum, product.accumulator) && ty == product.accumulator.ty()
            }
            _ => false,
        }
    }
}
