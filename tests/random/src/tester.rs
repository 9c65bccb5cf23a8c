//! Runs cases on a device, and shrinks those that differ from their reference.

use std::fmt;
use std::mem::discriminant;

use cl_client::sys::*;
use cl_client::{Error, Info, Program, Session};

/// What the generators may use of a device.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub generic_pointers: bool,
    /// The `CL_FP_*` bits of half, float and double; 0 for a type that the device lacks.
    pub floats: [cl_device_fp_config; 3],
}

/// A kernel and the results that it must give.
pub trait Case: Sized {
    /// The same seed gives the same case, given the same abilities.
    fn new(seed: u64, abilities: Abilities) -> Self;
    fn options(&self) -> &'static str;
    /// The kernels of cases with the same options, as one source.
    fn program(cases: &[&Self]) -> String;
    /// With a comment on how to launch it.
    fn source(&self) -> String;
    /// The bytes of the kernel's first argument.
    fn input(&self) -> &[u8];
    fn run(&self, cl: &Session, program: &Program) -> Result<(), Fault>;

    /// How many ways of shrinking there are, from the boldest on.
    const SHRINKINGS: usize;
    /// The `nth` smaller case of one way, if there are that many.
    fn smaller(&self, way: usize, nth: usize) -> Option<Self>;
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
    pub abilities: Abilities,
}

impl Tester {
    pub fn open() -> cl_client::Result<Self> {
        let cl = Session::open()?;
        let generic_pointers = cl.device.info::<u32>(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT).is_ok_and(|has| has != 0);
        let floats = [CL_DEVICE_HALF_FP_CONFIG, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG];
        let floats = floats.map(|name| cl.device.info(name).unwrap_or(0));
        Ok(Self { cl, abilities: Abilities { generic_pointers, floats } })
    }

    /// Gives the seeds that fail.
    pub fn check<C: Case>(&self, seeds: std::ops::Range<u64>) -> Vec<(u64, C, Fault)> {
        let cases: Vec<_> = seeds.clone().map(|seed| C::new(seed, self.abilities)).collect();
        let alike = cases.chunk_by(|first, second| first.options() == second.options());
        let faults: Vec<_> = alike.flat_map(|cases| self.check_together(cases)).collect();
        seeds.zip(cases).zip(faults).filter_map(|((seed, case), fault)| Some((seed, case, fault?))).collect()
    }

    /// One program is cheaper than one each.
    fn check_together<C: Case>(&self, cases: &[C]) -> Vec<Option<Fault>> {
        match self.cl.build(C::program(&Vec::from_iter(cases)), cases[0].options()) {
            Ok(program) => cases.iter().map(|case| case.run(&self.cl, &program).err()).collect(),
            Err(error) => {
                let mut faults: Vec<_> = cases.iter().map(|case| self.check_alone(case).err()).collect();
                // The kernels may fail only in company.
                if faults.iter().all(Option::is_none) {
                    faults[0] = Some(Fault::Build(error));
                }
                faults
            }
        }
    }

    fn check_alone(&self, case: &impl Case) -> Result<(), Fault> {
        case.run(&self.cl, &self.cl.build(case.source(), case.options()).map_err(Fault::Build)?)
    }

    /// Makes the case smaller for as long as it keeps failing in the same way.
    pub fn shrink<C: Case>(&self, mut case: C, mut fault: Fault) -> (C, Fault) {
        for way in 0..C::SHRINKINGS {
            let mut nth = 0;
            while let Some(smaller) = case.smaller(way, nth) {
                match self.check_alone(&smaller) {
                    Err(found) if discriminant(&found) == discriminant(&fault) => (case, fault) = (smaller, found),
                    _ => nth += 1,
                }
            }
        }
        (case, fault)
    }
}
