//! Runs kernels on a device, compares them with the reference, and shrinks those that differ.

use std::fmt;
use std::mem::discriminant;

use cl_client::sys::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT;
use cl_client::{Error, Info, Local, Program, Range, Session};

use crate::ast::{GROUPS, Kernel};
use crate::reference::{Byte, settle};
use crate::simplify::{with_simpler_expression, without_statements};
use crate::types::Space;
use crate::{generate, print};

/// A kernel and the bytes that it must leave in its global arrays.
pub struct Case {
    kernel: Kernel,
    expected: Vec<Vec<Byte>>,
}

impl Case {
    /// The same seed gives the same case, given the same `generic_pointers`.
    pub fn new(seed: u64, generic_pointers: bool) -> Self {
        Self::of(generate::kernel(seed, generic_pointers))
    }

    fn of(mut kernel: Kernel) -> Self {
        Self { expected: settle(&mut kernel), kernel }
    }

    pub fn source(&self) -> String {
        let (items, bytes) = (self.kernel.group_size, self.local_bytes());
        let launch =
            format!("// Runs as {GROUPS} groups of {items} work-items, with a local argument of {bytes} bytes.\n");
        launch + &print::program([&self.kernel].into_iter())
    }

    fn local_bytes(&self) -> usize {
        self.kernel.in_space(Space::Local).next().expect("every kernel has local memory").ty.size()
    }

    /// The bytes of the kernel's first argument.
    pub fn input(&self) -> &[u8] {
        &self.kernel.input_bytes
    }
}

pub enum Fault {
    Build(Error),
    Run(Error),
    Mismatch(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Build(error) => write!(f, "the build failed: {error}"),
            Self::Run(error) => write!(f, "the run failed: {error}"),
            Self::Mismatch(text) => f.write_str(text),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Run(error)
    }
}

/// Tries cases on the first OpenCL device.
pub struct Tester {
    cl: Session,
    pub generic_pointers: bool,
}

impl Tester {
    pub fn open() -> cl_client::Result<Self> {
        let cl = Session::open()?;
        let generic_pointers = cl.device.info::<u32>(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT).is_ok_and(|has| has != 0);
        Ok(Self { cl, generic_pointers })
    }

    /// Builds the seeds' kernels as one program, which is cheaper than one each, and gives those that fail.
    pub fn check(&self, seeds: std::ops::Range<u64>) -> Vec<(u64, Case, Fault)> {
        let cases: Vec<_> = seeds.map(|seed| (seed, Case::new(seed, self.generic_pointers))).collect();
        let together = self.build(&print::program(cases.iter().map(|(_, case)| &case.kernel)));
        let fault_of = |case: &Case| match &together {
            Ok(program) => self.run(program, case).err(),
            Err(_) => self.check_alone(case).err(),
        };
        let (faulty, mut sound): (Vec<_>, Vec<_>) =
            cases.into_iter().map(|(seed, case)| (seed, fault_of(&case), case)).partition(|each| each.1.is_some());
        match (together, sound.pop()) {
            // The kernels fail only in company.
            (Err(fault), Some((seed, _, case))) if faulty.is_empty() => vec![(seed, case, fault)],
            _ => faulty.into_iter().filter_map(|(seed, fault, case)| Some((seed, case, fault?))).collect(),
        }
    }

    /// Removes statements and simplifies expressions for as long as the case keeps failing in the same way.
    pub fn shrink(&self, mut case: Case, mut fault: Fault) -> (Case, Fault) {
        let mut shrink_with = |smaller: &dyn Fn(&Kernel, usize) -> Option<Kernel>| {
            let mut nth = 0;
            while let Some(smaller) = smaller(&case.kernel, nth).map(Case::of) {
                match self.check_alone(&smaller) {
                    Err(found) if discriminant(&found) == discriminant(&fault) => (case, fault) = (smaller, found),
                    _ => nth += 1,
                }
            }
        };
        for run_length in [32, 8, 2, 1] {
            shrink_with(&|kernel, nth| without_statements(kernel, nth * run_length, run_length));
        }
        shrink_with(&with_simpler_expression);
        shrink_with(&|kernel, nth| without_statements(kernel, nth, 1));
        (case, fault)
    }

    fn build(&self, source: &str) -> Result<Program, Fault> {
        let options = if self.generic_pointers { "-w -cl-std=CL3.0" } else { "-w" };
        self.cl.build(source, options).map_err(Fault::Build)
    }

    fn check_alone(&self, case: &Case) -> Result<(), Fault> {
        self.run(&self.build(&case.source())?, case)
    }

    fn run(&self, program: &Program, case: &Case) -> Result<(), Fault> {
        let (cl, size) = (&self.cl, case.kernel.group_size);
        let (kernel, input) = (program.kernel(&case.kernel.name)?, cl.buffer(&case.kernel.input_bytes)?);
        let local = Local(case.local_bytes());
        let mut outputs = Vec::new();
        for (index, expected) in (2..).zip(&case.expected) {
            let output = cl.buffer(&vec![0_u8; expected.len()])?;
            kernel.set_arg(index, &output)?;
            outputs.push(output);
        }
        cl.queue.launch(&kernel, &[&input, &local], Range::new([GROUPS * size], [size]))?;
        for ((output, expected), array) in outputs.iter().zip(&case.expected).zip(case.kernel.in_space(Space::Global)) {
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
