//! Makes a floating-point kernel from a seed.

use cl_client::sys::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use fastrand::Rng;

use super::format::{Format, Rounding};
use super::functions::{ARITHMETIC, DIVISIONS, TESTS};
use super::tree::*;
use crate::Abilities;
use crate::types::Number;

/// Neighbouring seeds share their options, and so can share a program.
const SEEDS_WITH_SAME_OPTIONS: u64 = 8;

struct Generator {
    rng: Rng,
    formats: Vec<Format>,
    inputs: Vec<Scalar>,
    kernel: Kernel,
}

pub fn kernel(seed: u64, abilities: Abilities) -> Kernel {
    let formats = Format::ALL.into_iter().filter(|&format| abilities.floats[format as usize] != 0).collect();
    let divides_floats = abilities.floats[Format::Float as usize] & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0
        && seed / SEEDS_WITH_SAME_OPTIONS % 4 == 1;
    let (inputs, input_bytes, variables, statements) = Default::default();
    let kernel = Kernel { name: format!("seed{seed}"), divides_floats, input_bytes, variables, statements };
    let mut generator = Generator { rng: Rng::with_seed(seed), formats, inputs, kernel };
    (0..generator.rng.usize(6..14)).for_each(|_| generator.statement());
    generator.kernel
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn format(&mut self) -> Format {
        self.pick(&self.formats.clone())
    }

    fn scalar(&mut self) -> Scalar {
        match self.rng.usize(..4) {
            0 => Scalar::Whole(Number { signed: self.rng.bool(), lane_bytes: self.pick(&[1, 2, 4, 4, 8]), lanes: 1 }),
            _ => Scalar::Real(self.format()),
        }
    }

    /// Mostly at or beside the numbers where rounding, range or sign matter, in this format or another.
    fn real_bits(&mut self, format: Format) -> u64 {
        let other = self.pick(&Format::ALL);
        let value = match self.rng.usize(..12) {
            0 => self.pick(&[0.0, 0.0, f64::INFINITY, f64::NAN]),
            1 => self.pick(&[0.0, 0.5, 1.0, 1.0, 2.0]),
            2 => f64::from(self.rng.u8(..40)) / 4.0,
            3 => 2_f64.powi(self.pick(&[7, 8, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64])),
            4 => other.decode(self.pick(&[1, 1 << other.fraction_bits(), other.infinity_bits() - 1])),
            5 => other.decode(self.rng.u64(..other.infinity_bits())),
            6 => {
                let below = other.encode(self.rng.f64() * 5000.0, Rounding::Down);
                other.decode(below).midpoint(other.decode(below + 1))
            }
            _ => self.rng.f64() * 2_f64.powi(self.rng.i32(-6..18)),
        };
        let bits = format.encode(value, Rounding::Nearest);
        let may_move = (1..format.infinity_bits()).contains(&bits) && self.rng.usize(..4) == 0;
        let bits = if may_move { bits + 2 * self.rng.u64(..2) - 1 } else { bits };
        bits | if self.rng.bool() { format.sign_bit() } else { 0 }
    }

    fn bits(&mut self, ty: Scalar) -> u64 {
        let number = match ty {
            Scalar::Real(format) => return self.real_bits(format),
            Scalar::Whole(number) => number,
        };
        let magnitude = match self.rng.usize(..3) {
            0 => self.rng.u64(..) >> self.rng.u32(..64),
            // Halfway between two floats, or just beside that.
            _ => ((self.rng.u64(..) >> self.pick(&[10, 39, 52]) | 1) << self.rng.u32(..12)) + self.rng.u64(..3) - 1,
        };
        number.unsigned().wrap(if self.rng.bool() { magnitude.into() } else { -i128::from(magnitude) }) as u64
    }

    fn leaf(&mut self, ty: Scalar) -> Form {
        let of_type = |types: &[Scalar]| (0..types.len()).filter(|&index| types[index] == ty).collect::<Vec<_>>();
        let (variables, inputs) = (of_type(&self.kernel.variables), of_type(&self.inputs));
        match self.rng.usize(..8) {
            0 | 1 => Form::Constant(self.bits(ty)),
            2 | 3 if !variables.is_empty() => Form::Variable(self.pick(&variables)),
            4..7 if !inputs.is_empty() => Form::Input(self.pick(&inputs)),
            _ => {
                let values: Vec<u64> = (0..ITEMS).map(|_| self.bits(ty)).collect();
                self.kernel.input_bytes.extend(values.into_iter().flat_map(u64::to_le_bytes));
                self.inputs.push(ty);
                Form::Input(self.inputs.len() - 1)
            }
        }
    }

    fn call(&mut self, table: &'static [Function], format: Format) -> (Form, Vec<Scalar>) {
        let function = &table[self.rng.usize(..table.len())];
        (Form::Call(function), vec![Scalar::Real(format); function.text.matches('$').count()])
    }

    fn conversion(&mut self, to: Scalar) -> (Form, Vec<Scalar>) {
        let from = if let Scalar::Whole(_) = to { Scalar::Real(self.format()) } else { self.scalar() };
        let rounding = self.rng.bool().then(|| self.pick(&Rounding::ALL));
        let saturate = matches!(to, Scalar::Whole(_)) && rounding.is_some() && self.rng.bool();
        (Form::Convert { rounding, saturate }, vec![from])
    }

    /// An operation that gives this type, and the types of its operands.
    fn operation(&mut self, ty: Scalar) -> (Form, Vec<Scalar>) {
        let other = self.format();
        match (ty, self.rng.usize(..20)) {
            (Scalar::INT, 0..12) => self.call(TESTS, other),
            (_, 0..2) => (Form::Choose, vec![Scalar::INT, ty, ty]),
            (Scalar::Whole(_), 2..5) => (self.pick(&[Form::Add, Form::Xor]), vec![ty; 2]),
            (Scalar::Whole(_), 5..8 | 12) if other.bytes() == ty.bytes() => {
                (Form::Reinterpret, vec![Scalar::Real(other)])
            }
            (Scalar::Real(_), 2) => (Form::Reinterpret, vec![ty.bits()]),
            (Scalar::Real(_), 3) => (Form::Fma, vec![ty; 3]),
            (Scalar::Real(Format::Float), 4) => {
                (Form::ThroughHalf(self.pick(&Rounding::ALL)), vec![Scalar::Real(other.max(Format::Float))])
            }
            (Scalar::Real(Format::Float), 5) if self.kernel.divides_floats => self.call(DIVISIONS, Format::Float),
            (Scalar::Real(Format::Double), 5) => self.call(DIVISIONS, Format::Double),
            (Scalar::Real(format), 4..14) => self.call(ARITHMETIC, format),
            _ => self.conversion(ty),
        }
    }

    fn expression(&mut self, ty: Scalar, depth: usize) -> Expression {
        let (form, types) =
            if depth == 0 || self.rng.usize(..8) == 0 { (self.leaf(ty), Vec::new()) } else { self.operation(ty) };
        Expression { ty, form, operands: types.into_iter().map(|ty| self.expression(ty, depth - 1)).collect() }
    }

    fn statement(&mut self) {
        let known = self.kernel.variables.len();
        let variable = if known > 0 && self.rng.usize(..4) == 0 { self.rng.usize(..known) } else { known };
        let ty = self.kernel.variables.get(variable).copied().unwrap_or_else(|| self.scalar());
        let runs = match self.rng.usize(..3) {
            0 if variable < known => Runs::If(self.expression(Scalar::INT, 2)),
            1 if variable < known => Runs::Repeatedly,
            _ => Runs::Once,
        };
        let way = if self.rng.usize(..4) == 0 {
            self.pick(&[Way::PrivateArray, Way::Local, Way::Global])
        } else {
            Way::Direct
        };
        let depth = self.rng.usize(1..5);
        let value = self.expression(ty, depth);
        self.kernel.variables.extend((variable == known).then_some(ty));
        self.kernel.statements.push(Statement { runs, variable, way, value });
    }
}
