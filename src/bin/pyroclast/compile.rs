//! `pyroclast compile`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use pyroclast::objects::platform::Platform;
use pyroclast_compiler::back::ptx::PtxTarget;
use pyroclast_compiler::clang::Source;
use pyroclast_compiler::executable::Kernel;
use pyroclast_compiler::program::{BuildError, Compiled, Compiler, Input};
use pyroclast_compiler::{Target, binary, il, lower};

use crate::Failure;

const STANDARD_STREAM: &str = "-";
/// The oldest that every current toolkit assembles.
const USUAL_ARCHITECTURE: u32 = 75;

#[derive(clap::Args)]
pub struct Arguments {
    /// OpenCL C, Kernel SPIR-V or a program binary, told apart by their contents; - is the standard input.
    input: PathBuf,
    /// What to make.
    #[arg(long, value_enum, default_value_t = Emit::Binary)]
    emit: Emit,
    /// Where to write it; - is the standard output. For the Vulkan SPIR-V or PTX of several kernels, a folder.
    #[arg(short, long, value_name = "PATH", default_value = STANDARD_STREAM)]
    output: PathBuf,
    /// The options of clBuildProgram, as one argument.
    #[arg(long, allow_hyphen_values = true)]
    options: Option<OsString>,
    /// Emit the Vulkan SPIR-V or PTX of this kernel alone.
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Also print the IR after each run of these passes; `all` stands for every pass.
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Compile for this device, by its number or part of its name as doctor lists them [default: the first]
    #[arg(long, conflicts_with = "generic")]
    device: Option<String>,
    /// Compile for a generic device, as is done where there is none.
    #[arg(long)]
    generic: bool,
    /// Compile for NVIDIA's GPUs of this architecture, such as sm_90, without a device.
    #[arg(long, value_name = "SM", value_parser = parse_architecture, conflicts_with_all = ["device", "generic"])]
    architecture: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// An executable program binary, for clCreateProgramWithBinary.
    Binary,
    /// A compiled object, for clLinkProgram.
    Object,
    /// Kernel SPIR-V, for clCreateProgramWithIL.
    #[value(alias = "spirv")]
    KernelSpirv,
    /// The compiler's IR, as text.
    Ir,
    /// What a Vulkan driver is given: one module a kernel.
    VulkanSpirv,
    /// What the CUDA driver is given: one module a kernel.
    Ptx,
}

impl Emit {
    fn is_device_code(self) -> bool {
        matches!(self, Emit::VulkanSpirv | Emit::Ptx)
    }

    fn suits(self, target: &Target) -> bool {
        !self.is_device_code() || (self == Emit::Ptx) == matches!(target, Target::Ptx(_))
    }
}

fn parse_architecture(text: &str) -> Result<u32, String> {
    let (number, oldest) = (text.strip_prefix("sm_").unwrap_or(text).parse().ok(), PtxTarget::OLDEST_ARCHITECTURE);
    number.filter(|&number| number >= oldest).ok_or_else(|| format!("give sm_{oldest} or a later one, such as sm_90"))
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<(), Failure> {
    if arguments.kernel.is_some() && !arguments.emit.is_device_code() {
        return Err(Failure::Usage("--kernel goes only with --emit vulkan-spirv or ptx".into()));
    }
    if !arguments.print_after.is_empty() && arguments.emit != Emit::Ir {
        return Err(Failure::Usage("--print-after goes only with --emit ir".into()));
    }
    let is_text = matches!(arguments.emit, Emit::Ir | Emit::Ptx);
    if !is_text && arguments.output == Path::new(STANDARD_STREAM) && io::stdout().is_terminal() {
        return Err(Failure::Usage("the output is not text; name a file for it with -o".into()));
    }
    let contents = read(&arguments.input)?;
    let target = choose_target(arguments)?;
    if !arguments.emit.suits(&target) {
        return Err(Failure::Usage("that target has the other back end; PYROCLAST_BACKEND chooses a device's".into()));
    }
    let compiler = Compiler { target: &target, settings: &pyroclast::settings().compiler };
    let program = make_program(arguments, &contents, compiler)?;
    let bytes = match (arguments.emit, program.units.as_slice()) {
        (Emit::Binary | Emit::Object, _) => binary::write(&program, &target),
        (Emit::KernelSpirv, [unit]) => binary::to_bytes(&unit.spirv),
        (Emit::KernelSpirv, _) => return Err(Failure::Refused("the binary is made of several modules".into())),
        (Emit::Ir, units) => {
            lower::print_ir(units, &target, compiler.settings.libclc.as_deref(), &arguments.print_after)
                .map_err(refused)?
                .into()
        }
        (Emit::VulkanSpirv | Emit::Ptx, _) => return write_kernels(arguments, &program, out),
    };
    write(&arguments.output, &bytes, out)
}

fn choose_target(arguments: &Arguments) -> Result<Target, Failure> {
    let Arguments { emit, architecture, .. } = *arguments;
    let generic = || {
        let architecture = architecture.or((emit == Emit::Ptx).then_some(USUAL_ARCHITECTURE));
        let mut target = architecture.map_or_else(Target::generic, |number| Target::Ptx(PtxTarget::generic(number)));
        target.checks = pyroclast::settings().check;
        target
    };
    if arguments.generic || architecture.is_some() {
        return Ok(generic());
    }
    let devices = Platform::get().devices();
    let Some(wanted) = &arguments.device else {
        return Ok(devices
            .iter()
            .map(|device| &device.target)
            .find(|target| emit.suits(target))
            .map_or_else(generic, Clone::clone));
    };
    let found = match wanted.parse() {
        Ok(number) => devices.get::<usize>(number),
        Err(_) => devices.iter().find(|device| device.name().to_lowercase().contains(&wanted.to_lowercase())),
    };
    let missing = || Failure::Unavailable(format!("there is no device '{wanted}'; `pyroclast doctor` lists them"));
    found.map(|device| device.target.clone()).ok_or_else(missing)
}

fn make_program(arguments: &Arguments, contents: &[u8], compiler: Compiler) -> Result<Compiled, Failure> {
    let mut options = arguments.options.clone().unwrap_or_default().into_encoded_bytes();
    let name = arguments.input.to_string_lossy();
    let (loaded, spirv, spec_constants);
    let input = match contents {
        [0x7f, b'E', b'L', b'F', ..] => {
            loaded = binary::read(contents, compiler.target).map_err(refused)?;
            Input::Binary(&loaded)
        }
        [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => {
            (spirv, spec_constants) = (il::decode(contents).map_err(refused)?, BTreeMap::new());
            Input::Il { spirv: &spirv, spec_constants: &spec_constants }
        }
        text => {
            if let Some(folder) = arguments.input.parent().filter(|folder| !folder.as_os_str().is_empty()) {
                let search = shlex::bytes::try_join([b"-I", folder.as_os_str().as_encoded_bytes()]).map_err(refused)?;
                options = [search, options].join(&b' ');
            }
            Input::Source(Source { name: &name, ..Source::new(text) })
        }
    };
    let built = match arguments.emit {
        Emit::Binary | Emit::VulkanSpirv | Emit::Ptx => compiler.build(input, &options),
        Emit::Object | Emit::KernelSpirv | Emit::Ir => compiler.compile(input, &options),
    };
    match built {
        Ok(built) => {
            eprint!("{}", built.log);
            Ok(built.program)
        }
        Err(BuildError::InvalidOptions(reason)) => Err(Failure::Usage(reason.to_string())),
        Err(BuildError::Failed(log)) => {
            eprint!("{log}");
            Err(Failure::Refused(format!("{name} does not build")))
        }
    }
}

fn write_kernels(arguments: &Arguments, program: &Compiled, out: &mut dyn Write) -> Result<(), Failure> {
    let Arguments { kernel: wanted, output, .. } = arguments;
    let all: Vec<&Kernel> = program.executable.iter().flat_map(|executable| &executable.kernels).collect();
    let names = all.iter().map(|kernel| kernel.descriptor.name.as_str()).collect::<Vec<_>>().join(", ");
    let chosen: Vec<_> =
        all.iter().filter(|kernel| wanted.as_ref().is_none_or(|name| *name == kernel.descriptor.name)).collect();
    match chosen.as_slice() {
        _ if all.is_empty() => Err(Failure::Refused("the program has no kernel".into())),
        [] => Err(Failure::Usage(format!("there is no such kernel; the program has {names}"))),
        [kernel] if !output.is_dir() => write(output, &kernel.code, out),
        _ if output == Path::new(STANDARD_STREAM) => {
            Err(Failure::Usage(format!("name a folder with -o, or choose with --kernel among {names}")))
        }
        kernels => {
            fs::create_dir_all(output).map_err(Failure::with_file(output))?;
            let extension = if arguments.emit == Emit::Ptx { "ptx" } else { "spv" };
            kernels.iter().try_for_each(|kernel| {
                // SPIR-V lets a kernel have any name.
                let file_name = format!("{}.{extension}", kernel.descriptor.name.replace('/', "%2F"));
                write(&output.join(file_name), &kernel.code, out)
            })
        }
    }
}

fn refused(reason: impl ToString) -> Failure {
    Failure::Refused(reason.to_string())
}

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut contents = Vec::new();
    let outcome = if path == Path::new(STANDARD_STREAM) {
        io::stdin().read_to_end(&mut contents).map(|_| contents)
    } else {
        fs::read(path)
    };
    outcome.map_err(Failure::with_file(path))
}

fn write(path: &Path, bytes: &[u8], out: &mut dyn Write) -> Result<(), Failure> {
    if path == Path::new(STANDARD_STREAM) {
        out.write_all(bytes)?;
        return Ok(out.flush()?);
    }
    fs::write(path, bytes).map_err(Failure::with_file(path))
}
