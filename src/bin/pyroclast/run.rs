//! `pyroclast run`.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pyroclast::overrides::DeviceType;

use crate::Failure;
use crate::doctor::REGISTRATION;

const LIBRARY: &str = "libpyroclast_icd.so";

#[derive(clap::Args)]
pub struct Arguments {
    /// Stop and report accesses out of bounds, after a free or to read-only memory, and barriers that some work-items miss.
    #[arg(long)]
    check: bool,
    /// Write a timeline of calls, builds, transfers and kernels, which Perfetto opens.
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print each kernel's launches, time, registers, spills and local memory at exit.
    #[arg(long)]
    summary: bool,
    /// Keep each program's source and options, for `pyroclast compile`.
    #[arg(long, value_name = "FOLDER")]
    save_programs: Option<PathBuf>,
    /// Offer these devices: numbers, parts of names, or `rank` for one to each MPI rank.
    #[arg(long, value_name = "LIST")]
    devices: Option<String>,
    /// Do not offer these extensions.
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    hide_extensions: Vec<String>,
    /// Report this as the vendor of the platform and its devices; nvidia, amd and intel stand for those makers' names and ids.
    #[arg(long, value_name = "NAME")]
    vendor: Option<String>,
    /// Report this as the devices' name.
    #[arg(long, value_name = "NAME")]
    device_name: Option<String>,
    /// Report this as the devices' type.
    #[arg(long, value_name = "TYPE", value_parser = DeviceType::NAMES)]
    device_type: Option<String>,
    /// The program and its arguments.
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Returns only if the program cannot be started: it takes the place of this process.
pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let program = Path::new(&arguments.command[0]);
    let mut command = Command::new(program);
    command.args(&arguments.command[1..]).envs(loader_variables()?).env_remove("OCL_ICD_FILENAMES");
    let prepared = |path: &Option<PathBuf>, prepare: fn(&Path) -> std::io::Result<()>| {
        let absolute = |path| prepare(path).and_then(|()| path::absolute(path)).map_err(Failure::with_file(path));
        path.as_deref().map(absolute).transpose().map(|path| path.map(OsString::from))
    };
    let hidden = &arguments.hide_extensions;
    let settings = [
        ("PYROCLAST_CHECK", arguments.check.then(|| "1".into())),
        ("PYROCLAST_TRACE", prepared(&arguments.trace, |file| fs::write(file, ""))?),
        ("PYROCLAST_SUMMARY", arguments.summary.then(|| "1".into())),
        ("PYROCLAST_SAVE_PROGRAMS", prepared(&arguments.save_programs, |folder| fs::create_dir_all(folder))?),
        ("PYROCLAST_DEVICES", arguments.devices.clone().map(Into::into)),
        ("PYROCLAST_HIDE_EXTENSIONS", (!hidden.is_empty()).then(|| hidden.join(",").into())),
        ("PYROCLAST_VENDOR", arguments.vendor.clone().map(Into::into)),
        ("PYROCLAST_DEVICE_NAME", arguments.device_name.clone().map(Into::into)),
        ("PYROCLAST_DEVICE_TYPE", arguments.device_type.clone().map(Into::into)),
    ];
    command.envs(settings.into_iter().filter_map(|(name, value)| Some((name, value?))));
    Err(Failure::with_file(program)(command.exec()))
}

/// What makes Pyroclast the only platform, whichever loader and runtime the program brings.
fn loader_variables() -> Result<Vec<(&'static str, OsString)>, Failure> {
    let driver = find_driver()?;
    // Every loader reads a folder of vendors. Only some take a library in its place.
    let mut variables = vec![("OCL_ICD_VENDORS", vendors_folder(&driver).unwrap_or(driver).into())];
    // DPC++ otherwise hides the platforms of other vendors.
    variables.push(("SYCL_DEVICE_ALLOWLIST", env::var_os("SYCL_DEVICE_ALLOWLIST").unwrap_or_default()));
    // A program that conda's DPC++ has built does not know where its runtime is.
    let libraries = env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    if let Some(libraries) = libraries.filter(|folder| folder.join("libsycl.so").exists()) {
        let given = env::var_os("LD_LIBRARY_PATH").filter(|folders| !folders.is_empty());
        let folders: Vec<_> = given.into_iter().chain([libraries.into()]).collect();
        variables.push(("LD_LIBRARY_PATH", folders.join(":".as_ref())));
    }
    Ok(variables)
}

/// A folder in the cache that lists this driver alone.
fn vendors_folder(driver: &Path) -> Option<PathBuf> {
    let name = format!("vendors-{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(driver));
    let folder = path::absolute(pyroclast::settings().compiler.cache.as_ref()?.prepare().ok()?.join(name)).ok()?;
    let (file, draft) = (folder.join("pyroclast.icd"), folder.join(std::process::id().to_string()));
    if !file.exists() {
        // Other ranks of a job may be reading it.
        fs::create_dir_all(&folder).ok()?;
        fs::write(&draft, [driver.as_os_str().as_encoded_bytes(), b"\n"].concat()).ok()?;
        fs::rename(draft, file).ok()?;
    }
    Some(folder)
}

/// The one that was built or installed with this command, or else the registered one.
fn find_driver() -> Result<PathBuf, Failure> {
    let own = env::current_exe().unwrap_or_default();
    let beside = [LIBRARY.into(), Path::new("../lib/pyroclast").join(LIBRARY)].map(|path| own.with_file_name(path));
    let registered = fs::read_to_string(REGISTRATION).map(|text| text.trim().into());
    let found = beside.into_iter().chain(registered).find_map(|path| path.canonicalize().ok());
    found.ok_or_else(|| Failure::Unavailable(format!("{LIBRARY} is neither beside this command nor registered")))
}
