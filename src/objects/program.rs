//! Program objects, and their state on each device.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pyroclast_compiler::clang::{self, Source};
use pyroclast_compiler::descriptor::ArgumentKind;
use pyroclast_compiler::program::{BinaryType, BuildError, Built, Compiled, Input};
use pyroclast_compiler::{binary, il};

use crate::cl::*;
use crate::engine::kernels::{Code, Module};
use crate::objects::builds::observed;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::header::{Header, ObjectKind};
use crate::objects::kernel::Kernel;
use crate::os::threads;
use crate::{Result, bail, ensure, error};

#[repr(C)]
pub struct Program {
    pub header: Header,
    pub devices: Vec<&'static Device>,
    pub origin: Origin,
    state: Mutex<State>,
    /// Shared with each of its kernels.
    attachment: Arc<()>,
    pub context: Arc<Context>,
}

pub enum Origin {
    Source(Vec<u8>),
    Il {
        bytes: Vec<u8>,
        spirv: Vec<u32>,
        spec_constant_sizes: BTreeMap<u32, usize>,
    },
    /// One for each device.
    Binaries(Vec<Arc<Compiled>>),
    Linked,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    /// What sub-devices have from their parents.
    inherited: Vec<Arc<Module>>,
    spec_constants: BTreeMap<u32, u64>,
}

#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: Vec<u8>,
    pub log: String,
    pub product: Option<Arc<Compiled>>,
    /// Present once an executable is built.
    pub module: Option<Arc<Module>>,
}

/// The three calls that make a program's products.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Build,
    Compile { headers: &'a [clang::Header<'a>] },
    Link { inputs: &'a [Arc<Program>] },
}

impl Step<'_> {
    /// The errors for bad options, and for any other failure.
    pub fn codes(self) -> (cl_int, cl_int) {
        match self {
            Step::Build => (CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE),
            Step::Compile { .. } => (CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE),
            Step::Link { .. } => (CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE),
        }
    }
}

impl Program {
    pub fn from_source(context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Self::new(context.devices.clone(), context, Origin::Source(source))
    }

    pub fn from_il(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let decode = || il::decode(bytes).and_then(|spirv| Ok((il::spec_constant_sizes(&spirv)?, spirv)));
        let (spec_constant_sizes, spirv) =
            threads::on_large_stack(decode)?.map_err(|cause| error!(CL_INVALID_VALUE, "{cause}"))?;
        let origin = Origin::Il { bytes: bytes.to_vec(), spirv, spec_constant_sizes };
        Ok(Self::new(context.devices.clone(), context, origin))
    }

    pub fn read_binary(device: &Device, bytes: &[u8]) -> Result<Arc<Compiled>> {
        let read = threads::on_large_stack(|| binary::read(bytes, &device.target))?;
        read.map(Arc::new).map_err(|cause| error!(CL_INVALID_BINARY, "{cause}"))
    }

    pub fn from_binaries(context: Arc<Context>, binaries: Vec<(&'static Device, Arc<Compiled>)>) -> Arc<Self> {
        let (devices, binaries) = binaries.into_iter().unzip();
        Self::new(devices, context, Origin::Binaries(binaries))
    }

    /// A program to run [`Step::Link`] on, and those of `devices` that the inputs can be linked for.
    pub fn for_link(
        context: Arc<Context>,
        devices: Vec<&'static Device>,
        inputs: &[Arc<Program>],
    ) -> Result<(Arc<Self>, Vec<&'static Device>)> {
        let mut linkable = Vec::new();
        for &device in &devices {
            match inputs.iter().filter_map(|input| input.linkable(device)).count() {
                0 => {}
                count if count == inputs.len() => linkable.push(device),
                _ => bail!(CL_INVALID_OPERATION, "only some inputs are objects or libraries for {}", device.name()),
            }
        }
        ensure!(!linkable.is_empty(), CL_INVALID_OPERATION, "the inputs are not compiled objects or libraries");
        Ok((Self::new(devices, context, Origin::Linked), linkable))
    }

    fn new(devices: Vec<&'static Device>, context: Arc<Context>, origin: Origin) -> Arc<Self> {
        let build = |index: usize| Build {
            status: CL_BUILD_NONE,
            options: Vec::new(),
            log: String::new(),
            product: if let Origin::Binaries(binaries) = &origin { Some(binaries[index].clone()) } else { None },
            module: None,
        };
        let state = Mutex::new(State {
            builds: (0..devices.len()).map(build).collect(),
            inherited: Vec::new(),
            spec_constants: BTreeMap::new(),
        });
        Arc::new(Program {
            header: Header::new(ObjectKind::Program),
            devices,
            origin,
            state,
            attachment: Arc::new(()),
            context,
        })
    }

    fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|&own| own == device);
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "{} is not a device of the program", device.name()))
    }

    /// A sub-device with no build of its own has its parent's.
    pub fn build_on(&self, device: &Device) -> Result<Build> {
        let (index, state) = (self.index_of(device)?, self.state.lock());
        let own = &state.builds[index];
        let parent = device.parent.filter(|_| own.status == CL_BUILD_NONE).and_then(|it| self.index_of(it).ok());
        Ok(parent.map_or_else(
            || own.clone(),
            |parent| {
                let module = state.inherited.iter().find(|module| device.is_run_by(module.engine)).cloned();
                Build { module, ..state.builds[parent].clone() }
            },
        ))
    }

    fn linkable(&self, device: &Device) -> Option<Arc<Compiled>> {
        self.build_on(device).ok()?.product.filter(|product| product.binary_type != BinaryType::Executable)
    }

    /// One for each device; empty where there is none.
    pub fn binaries(&self) -> Vec<Vec<u8>> {
        let products: Vec<_> = self.state.lock().builds.iter().map(|build| build.product.clone()).collect();
        let write = |(product, device): (Option<Arc<_>>, &&Device)| {
            product.map(|product| binary::write(&product, &device.target))
        };
        products.into_iter().zip(&self.devices).map(write).map(Option::unwrap_or_default).collect()
    }

    /// The size of a specialisation constant.
    pub fn spec_constant_size(&self, id: u32) -> Result<usize> {
        let Origin::Il { spec_constant_sizes, .. } = &self.origin else {
            bail!(CL_INVALID_PROGRAM, "the program was not created from IL");
        };
        spec_constant_sizes
            .get(&id)
            .copied()
            .ok_or_else(|| error!(CL_INVALID_SPEC_ID, "the module has no constant {id}"))
    }

    pub fn set_spec_constant(&self, id: u32, bits: u64) {
        self.state.lock().spec_constants.insert(id, bits);
    }

    pub fn make(&self, step: Step, devices: &[&'static Device], options: &[u8]) -> Result<()> {
        let indices = devices.iter().map(|device| self.index_of(device)).collect::<Result<Vec<_>>>()?;
        let spec_constants = self.begin(step, &indices)?;
        let mut outcome = Ok(());
        for index in indices {
            let device = self.devices[index];
            let made = observed(&self.origin, step, device, options, || {
                let made = threads::on_large_stack(|| self.make_for(step, index, options, &spec_constants));
                made.unwrap_or_else(|error| Err(BuildError::Failed(format!("error: {error}\n"))))
            });
            let made = made.and_then(|built| Ok((load(device, &built.program)?, built)));
            let mut state = self.state.lock();
            let build = &mut state.builds[index];
            build.options = options.to_vec();
            match made {
                Ok((module, Built { program, log, .. })) => {
                    build.module = module;
                    (build.status, build.log, build.product) = (CL_BUILD_SUCCESS, log, Some(Arc::new(program)));
                }
                Err(failure) => {
                    (build.status, build.log, build.product) = (CL_BUILD_ERROR, failure.to_string(), None);
                    let (bad_options, failed) = step.codes();
                    let code = if matches!(failure, BuildError::InvalidOptions(_)) { bad_options } else { failed };
                    outcome = outcome.and(Err(error!(code, "{}", build.log.trim_end())));
                }
            }
        }
        outcome
    }

    /// Claims the builds at `indices`, and gives the specialisation constants to use.
    fn begin(&self, step: Step, indices: &[usize]) -> Result<BTreeMap<u32, u64>> {
        match (step, &self.origin) {
            (Step::Build, Origin::Linked) => bail!(CL_INVALID_OPERATION, "a linked program cannot be built"),
            (Step::Compile { .. }, Origin::Binaries(_) | Origin::Linked) => {
                bail!(CL_INVALID_OPERATION, "the program has no source or IL")
            }
            _ => {}
        }
        let mut state = self.state.lock();
        ensure!(Arc::strong_count(&self.attachment) == 1, CL_INVALID_OPERATION, "the program has kernel objects");
        let is_busy = indices.iter().any(|&index| state.builds[index].status == CL_BUILD_IN_PROGRESS);
        ensure!(!is_busy, CL_INVALID_OPERATION, "the program is being built");
        state.inherited.clear();
        for &index in indices {
            (state.builds[index].status, state.builds[index].module) = (CL_BUILD_IN_PROGRESS, None);
        }
        Ok(state.spec_constants.clone())
    }

    fn make_for(
        &self,
        step: Step,
        index: usize,
        options: &[u8],
        spec_constants: &BTreeMap<u32, u64>,
    ) -> Result<Built, BuildError> {
        let device = self.devices[index];
        let input = |headers| match &self.origin {
            Origin::Source(text) => Input::Source(Source { headers, ..Source::new(text) }),
            Origin::Il { spirv, .. } => Input::Il { spirv, spec_constants },
            Origin::Binaries(binaries) => Input::Binary(&binaries[index]),
            Origin::Linked => unreachable!("`begin` refuses to compile a linked program"),
        };
        match step {
            Step::Build => device.compiler().build(input(&[]), options),
            Step::Compile { headers } => device.compiler().compile(input(headers), options),
            Step::Link { inputs } => {
                let products: Option<Vec<_>> = inputs.iter().map(|input| input.linkable(device)).collect();
                let products =
                    products.ok_or_else(|| BuildError::Failed("error: an input was rebuilt meanwhile\n".into()))?;
                device.compiler().link(&products.iter().map(Arc::as_ref).collect::<Vec<_>>(), options)
            }
        }
    }

    fn modules(state: &State) -> Result<Vec<&Arc<Module>>> {
        let modules: Vec<_> = state.builds.iter().filter_map(|build| build.module.as_ref()).collect();
        ensure!(!modules.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has no executable");
        Ok(modules)
    }

    /// Those of the first device that it is built for.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let state = self.state.lock();
        Ok(Self::modules(&state)?[0].kernel_names())
    }

    /// A sub-device with no executable of its own runs its parent's.
    fn pass_to_sub_devices(&self, state: &mut State) {
        for &device in &self.context.devices {
            let of = |device: &Device| {
                let mut all = state.builds.iter().filter_map(|build| build.module.as_ref()).chain(&state.inherited);
                all.find(|module| device.is_run_by(module.engine)).cloned()
            };
            if let Some(module) = device.parent.filter(|_| of(device).is_none()).and_then(of) {
                state.inherited.push(module.copy_for(device.engine()));
            }
        }
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Arc<Kernel>> {
        let mut state = self.state.lock();
        self.pass_to_sub_devices(&mut state);
        let mut modules = Self::modules(&state)?;
        modules.extend(&state.inherited);
        let codes: Vec<Code> = modules.iter().filter_map(|module| module.code(name)).collect();
        ensure!(!codes.is_empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel named {name}");
        let agree = codes.len() == modules.len() && codes.iter().all(|code| signature(code).eq(signature(&codes[0])));
        ensure!(agree, CL_INVALID_KERNEL_DEFINITION, "the kernel {name} differs between the program's devices");
        let kernel = Kernel::new(self.clone(), codes, self.attachment.clone());
        drop(state);
        kernel.codes().iter().for_each(Code::await_first_pipeline);
        Ok(kernel)
    }
}

/// `None` unless it is an executable.
fn load(device: &'static Device, program: &Compiled) -> Result<Option<Arc<Module>>, BuildError> {
    let Some(executable) = &program.executable else { return Ok(None) };
    let module = Module::new(device.engine(), executable.clone(), &program.units);
    module.compile_ahead();
    module.check_assembly().map_err(|error| BuildError::Failed(format!("error: {}\n", error.reason)))?;
    Ok(Some(module))
}

fn signature(code: &Code) -> impl Iterator<Item = (std::mem::Discriminant<ArgumentKind>, u32)> {
    code.descriptor().arguments.iter().map(|argument| (std::mem::discriminant(&argument.kind), argument.size))
}
