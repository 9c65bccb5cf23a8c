//! The syntax tree of a floating-point kernel.

use super::format::{Format, Rounding};
use crate::types::Number;

pub const ITEMS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Real(Format),
    Whole(Number),
}

impl Scalar {
    pub const INT: Self = Self::Whole(Number::INT);

    pub fn bytes(self) -> usize {
        match self {
            Self::Real(format) => format.bytes(),
            Self::Whole(number) => number.lane_bytes,
        }
    }

    /// The unsigned integer of its size.
    pub fn bits(self) -> Self {
        Self::Whole(Number { lane_bytes: self.bytes(), ..Number::UINT })
    }
}

/// An operator or a built-in whose result OpenCL defines exactly.
pub struct Function {
    /// In OpenCL C, with `$` for each operand.
    pub text: &'static str,
    /// Before rounding; `None` where OpenCL leaves a choice. A test gives 0 or 1.
    pub value: fn(&[f64]) -> Option<f64>,
}

#[derive(Clone)]
pub struct Expression {
    pub ty: Scalar,
    pub form: Form,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// Its bits.
    Constant(u64),
    /// The work-item's own value of this input.
    Input(usize),
    Variable(usize),
    /// Of operands of one format. The result has that too, or is an `int`.
    Call(&'static Function),
    Fma,
    /// On integers, of the result's type.
    Add,
    Xor,
    /// `(condition, yes, no)`.
    Choose,
    /// With no rounding, it is written as a cast. Unless it saturates, a float out of an integer's range gives 0.
    Convert {
        rounding: Option<Rounding>,
        saturate: bool,
    },
    /// A float or a double, stored as a half and loaded as a float.
    ThroughHalf(Rounding),
    Reinterpret,
}

/// What a value passes through on its way to a variable. A driver may follow it through each.
#[derive(Clone, Copy)]
pub enum Way {
    Direct,
    PrivateArray,
    Local,
    Global,
}

/// How often a statement runs.
#[derive(Clone)]
pub enum Runs {
    Once,
    If(Expression),
    /// The work-item's id, modulo 4.
    Repeatedly,
}

#[derive(Clone)]
pub struct Statement {
    pub runs: Runs,
    pub variable: usize,
    pub way: Way,
    pub value: Expression,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    /// Whether it asks for correctly rounded division and roots of floats.
    pub divides_floats: bool,
    /// For each input, eight bytes for each work-item.
    pub input_bytes: Vec<u8>,
    /// They start as 0, and are the kernel's results.
    pub variables: Vec<Scalar>,
    pub statements: Vec<Statement>,
}

/// Below this magnitude a float fits the integer however it is rounded.
pub fn safe_limit(number: Number) -> f64 {
    0.75 * (number.max() + 1) as f64
}
