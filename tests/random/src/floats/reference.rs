//! What a floating-point kernel must give. A value is the bits of its type, or `None` where OpenCL leaves a choice.

use cl_client::sys::CL_FP_DENORM;

use super::format::{Format, Rounding};
use super::tree::*;
use crate::Abilities;
use crate::types::Number;

struct Item<'a> {
    kernel: &'a Kernel,
    abilities: Abilities,
    id: usize,
    variables: Vec<Option<u64>>,
}

/// The variables at the end of one work-item.
pub fn run(kernel: &Kernel, abilities: Abilities, id: usize) -> Vec<Option<u64>> {
    let mut item = Item { kernel, abilities, id, variables: vec![Some(0); kernel.variables.len()] };
    for Statement { runs, variable, value, .. } in &kernel.statements {
        let count = match runs {
            Runs::Once => Some(1),
            Runs::If(condition) => item.bits(condition).map(|bits| usize::from(bits != 0)),
            Runs::Repeatedly => Some(id % 4),
        };
        match count {
            Some(count) => (0..count).for_each(|_| item.variables[*variable] = item.bits(value)),
            None => item.variables[*variable] = None,
        }
    }
    item.variables
}

fn whole_bits(number: Number, value: i128) -> u64 {
    number.unsigned().wrap(value) as u64
}

impl Item<'_> {
    /// A device without denormals may flush one at any step, and may decide that before or after rounding.
    fn may_be_flushed(&self, format: Format, value: f64) -> bool {
        self.abilities.floats[format as usize] & CL_FP_DENORM == 0
            && value != 0.0
            && value.abs() <= format.least_normal()
    }

    fn round(&self, format: Format, value: f64, rounding: Rounding) -> Option<u64> {
        (!self.may_be_flushed(format, value)).then(|| format.encode(value, rounding))
    }

    fn real(&self, expression: &Expression) -> Option<f64> {
        let Scalar::Real(format) = expression.ty else { unreachable!("the operand is a float") };
        self.bits(expression).map(|bits| format.decode(bits))
    }

    fn bits(&self, expression: &Expression) -> Option<u64> {
        let bits = self.unflushed_bits(expression)?;
        let Scalar::Real(format) = expression.ty else { return Some(bits) };
        let value = format.decode(bits);
        let is_signalling = value.is_nan() && bits & format.quiet_bit() == 0;
        (!is_signalling && !self.may_be_flushed(format, value)).then_some(bits)
    }

    fn unflushed_bits(&self, Expression { ty, form, operands }: &Expression) -> Option<u64> {
        let reals = || operands.iter().map(|operand| self.real(operand)).collect::<Option<Vec<_>>>();
        match (*form, *ty) {
            (Form::Constant(bits), _) => Some(bits),
            (Form::Input(index), _) => {
                Some(u64::from_le_bytes(self.kernel.input_bytes.as_chunks().0[index * ITEMS + self.id]))
            }
            (Form::Variable(index), _) => self.variables[index],
            (Form::Call(function), Scalar::Real(format)) => {
                self.round(format, (function.value)(&reals()?)?, Rounding::Nearest)
            }
            (Form::Call(function), Scalar::Whole(_)) => Some((function.value)(&reals()?)? as u64),
            (Form::Fma, Scalar::Real(format)) => {
                let x = reals()?;
                let (double, float) = (x[0].mul_add(x[1], x[2]), (x[0] as f32).mul_add(x[1] as f32, x[2] as f32));
                // Only a float could be rounded wrongly on its way through a double.
                self.round(format, if format == Format::Float { float.into() } else { double }, Rounding::Nearest)
            }
            (Form::Add, Scalar::Whole(number)) => {
                Some(whole_bits(number, self.bits(&operands[0])?.wrapping_add(self.bits(&operands[1])?).into()))
            }
            (Form::Xor, _) => Some(self.bits(&operands[0])? ^ self.bits(&operands[1])?),
            (Form::Choose, _) => self.bits(&operands[if self.bits(&operands[0])? != 0 { 1 } else { 2 }]),
            (Form::ThroughHalf(rounding), _) => Some(
                Format::Float
                    .encode(Format::Half.decode(Format::Half.encode(self.real(&operands[0])?, rounding)), rounding),
            ),
            // The bits of a NaN are the device's choice.
            (Form::Reinterpret, Scalar::Whole(_)) => {
                self.bits(&operands[0]).filter(|_| reals().is_some_and(|x| !x[0].is_nan()))
            }
            (Form::Reinterpret, Scalar::Real(_)) => self.bits(&operands[0]),
            (Form::Convert { rounding, .. }, Scalar::Real(format)) => {
                let rounding = rounding.unwrap_or(Rounding::Nearest);
                let Scalar::Whole(number) = operands[0].ty else {
                    return self.round(format, self.real(&operands[0])?, rounding);
                };
                let value = number.wrap(self.bits(&operands[0])?.into());
                Some(format.encode_exact(value < 0, value.unsigned_abs(), 0, rounding))
            }
            (Form::Convert { rounding, saturate }, Scalar::Whole(number)) => {
                let value = self.real(&operands[0])?;
                let is_converted = saturate || (value.abs() < safe_limit(number) && (number.signed || value >= 0.0));
                let whole = rounding.unwrap_or(Rounding::TowardZero).to_whole(value) as i128;
                Some(if is_converted { whole_bits(number, number.saturate(whole)) } else { 0 })
            }
            (Form::Fma | Form::Add, _) => unreachable!("the generator gives each operation its kind of type"),
        }
    }
}
