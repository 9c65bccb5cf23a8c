//! Kernels of integers, pointers, control flow and barriers.

use cl_client::{Local, Program, Range, Session};

use crate::ast::{GROUPS, Kernel};
use crate::reference::{Byte, settle};
use crate::simplify::{with_simpler_expression, without_statements};
use crate::types::Space;
use crate::{Abilities, Case, Fault, generate, print};

/// A kernel and the bytes that it must leave in its global arrays.
pub struct MemoryCase {
    kernel: Kernel,
    generic_pointers: bool,
    expected: Vec<Vec<Byte>>,
}

impl MemoryCase {
    fn of(mut kernel: Kernel, generic_pointers: bool) -> Self {
        Self { expected: settle(&mut kernel), kernel, generic_pointers }
    }

    fn local_bytes(&self) -> usize {
        self.kernel.in_space(Space::Local).next().expect("every kernel has local memory").ty.size()
    }
}

impl Case for MemoryCase {
    fn new(seed: u64, Abilities { generic_pointers, .. }: Abilities) -> Self {
        Self::of(generate::kernel(seed, generic_pointers), generic_pointers)
    }

    fn options(&self) -> &'static str {
        if self.generic_pointers { "-w -cl-std=CL3.0" } else { "-w" }
    }

    fn program(cases: &[&Self]) -> String {
        print::program(cases.iter().map(|case| &case.kernel))
    }

    fn source(&self) -> String {
        let (items, bytes) = (self.kernel.group_size, self.local_bytes());
        let launch =
            format!("// Runs as {GROUPS} groups of {items} work-items, with a local argument of {bytes} bytes.\n");
        launch + &Self::program(&[self])
    }

    fn input(&self) -> &[u8] {
        &self.kernel.input_bytes
    }

    const SHRINKINGS: usize = 6;

    fn smaller(&self, way: usize, nth: usize) -> Option<Self> {
        let kernel = match [Some(32), Some(8), Some(2), Some(1), None, Some(1)][way] {
            Some(run_length) => without_statements(&self.kernel, nth * run_length, run_length),
            None => with_simpler_expression(&self.kernel, nth),
        };
        kernel.map(|kernel| Self::of(kernel, self.generic_pointers))
    }

    fn run(&self, cl: &Session, program: &Program) -> Result<(), Fault> {
        let size = self.kernel.group_size;
        let (kernel, input) = (program.kernel(&self.kernel.name)?, cl.buffer(&self.kernel.input_bytes)?);
        let local = Local(self.local_bytes());
        let mut outputs = Vec::new();
        for (index, expected) in (2..).zip(&self.expected) {
            let output = cl.buffer(&vec![0_u8; expected.len()])?;
            kernel.set_arg(index, &output)?;
            outputs.push(output);
        }
        cl.queue.launch(&kernel, &[&input, &local], Range::new([GROUPS * size], [size]))?;
        for ((output, expected), array) in outputs.iter().zip(&self.expected).zip(self.kernel.in_space(Space::Global)) {
            for (at, (got, &expected)) in cl.queue.read(output)?.into_iter().zip(expected).enumerate() {
                if let Some(expected) = expected.filter(|&expected| expected != got) {
                    let stride = array.ty.size() / size;
                    let place = format!("byte {} of {}[{}]", at % stride, array.name, at / stride);
                    return Err(Fault::Mismatch(format!("{place} is {got:#04x}, expected {expected:#04x}")));
                }
            }
        }
        Ok(())
    }
}
