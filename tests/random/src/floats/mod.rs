//! Kernels of floating-point work whose results OpenCL defines to the bit: arithmetic in half, float and double, every
//! conversion and rounding mode, and comparisons, on NaNs, infinities, signed zeros and numbers that are hard to round.

mod format;
mod functions;
mod generate;
mod print;
mod reference;
mod tree;

use cl_client::{Program, Range, Session};
use tree::{Expression, Form, ITEMS, Kernel, Runs, Scalar};

use crate::{Abilities, Case, Fault};

pub struct FloatCase {
    kernel: Kernel,
    abilities: Abilities,
}

impl Case for FloatCase {
    fn new(seed: u64, abilities: Abilities) -> Self {
        Self { kernel: generate::kernel(seed, abilities), abilities }
    }

    fn options(&self) -> &'static str {
        if self.kernel.divides_floats { "-w -cl-fp32-correctly-rounded-divide-sqrt" } else { "-w" }
    }

    fn program(cases: &[&Self]) -> String {
        print::program(cases.iter().map(|case| &case.kernel))
    }

    fn source(&self) -> String {
        format!(
            "// Runs as one group of {ITEMS} work-items, built with {}.\n{}",
            self.options(),
            Self::program(&[self])
        )
    }

    fn input(&self) -> &[u8] {
        &self.kernel.input_bytes
    }

    fn run(&self, cl: &Session, program: &Program) -> Result<(), Fault> {
        let Kernel { name, variables, input_bytes, .. } = &self.kernel;
        let (input, output) =
            (cl.buffer(&[input_bytes, &[0][..]].concat())?, cl.buffer(&vec![0_u64; variables.len() * ITEMS])?);
        cl.queue.launch(&program.kernel(name)?, &[&input, &output], Range::new([ITEMS], [ITEMS]))?;
        let results = cl.queue.read(&output)?;
        for id in 0..ITEMS {
            for (index, expected) in reference::run(&self.kernel, self.abilities, id).into_iter().enumerate() {
                let (ty, got) = (variables[index], results[index * ITEMS + id]);
                let is_nan = |bits| matches!(ty, Scalar::Real(format) if format.decode(bits).is_nan());
                if let Some(expected) =
                    expected.filter(|&expected| got != expected && !(is_nan(got) && is_nan(expected)))
                {
                    let inputs = input_bytes
                        .as_chunks()
                        .0
                        .iter()
                        .skip(id)
                        .step_by(ITEMS)
                        .map(|&bytes| u64::from_le_bytes(bytes));
                    return Err(Fault::Mismatch(format!(
                        "v{index} of work-item {id} is {got:#x}, expected {expected:#x}; its inputs are {:x?}",
                        Vec::from_iter(inputs)
                    )));
                }
            }
        }
        Ok(())
    }

    const SHRINKINGS: usize = 3;

    fn smaller(&self, way: usize, mut nth: usize) -> Option<Self> {
        let mut kernel = self.kernel.clone();
        if way == 1 {
            let mut expressions = kernel.statements.iter_mut().flat_map(|statement| {
                let condition = if let Runs::If(condition) = &mut statement.runs { Some(condition) } else { None };
                condition.into_iter().chain([&mut statement.value])
            });
            expressions.any(|expression| simplify(expression, &mut nth)).then_some(())?;
        } else {
            (nth < kernel.statements.len()).then(|| kernel.statements.remove(nth))?;
        }
        Some(Self { kernel, ..*self })
    }
}

/// Makes the `nth` simplification and says so, or else counts `nth` down by those that the expression has.
fn simplify(expression: &mut Expression, nth: &mut usize) -> bool {
    let zero = Expression { ty: expression.ty, form: Form::Constant(0), operands: Vec::new() };
    let mut simpler: Vec<_> =
        expression.operands.iter().filter(|operand| operand.ty == expression.ty).cloned().collect();
    simpler.extend((!expression.operands.is_empty()).then_some(zero));
    if *nth < simpler.len() {
        *expression = simpler.swap_remove(*nth);
        return true;
    }
    *nth -= simpler.len();
    expression.operands.iter_mut().any(|operand| simplify(operand, nth))
}
