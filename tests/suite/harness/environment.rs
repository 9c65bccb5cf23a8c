//! Builds the driver and points the ICD loader at it, before any test starts.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

/// Names the driver to test, as `OCL_ICD_VENDORS` would. Unless it is set, this checkout's is built and tested.
const DRIVER: &str = "PYROCLAST_TEST_DRIVER";

static CACHE_FOLDER: OnceLock<PathBuf> = OnceLock::new();

// The environment can be changed safely only while there is one thread, and the test runner has no hook that early.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = prepare;

extern "C" fn prepare() {
    if super::child::is_child() || env::args().any(|arg| arg == "--list") {
        return;
    }
    set("OCL_ICD_VENDORS", env::var_os(DRIVER).unwrap_or_else(|| build_driver().into()));
    if env::var_os("VK_DRIVER_FILES").is_none()
        && let Some(manifest) = test_tool("lavapipe25.json")
    {
        set("VK_DRIVER_FILES", manifest);
        set("PYROCLAST_BACKEND", env::var_os("PYROCLAST_BACKEND").unwrap_or("vulkan".into()));
    }
    if let Some(folder) = test_tool("ptxas/nvidia/cuda_nvcc/bin") {
        set("PATH", [folder.into(), env::var_os("PATH").unwrap_or_default()].join(OsStr::new(":")));
    }
    set("XDG_CACHE_HOME", CACHE_FOLDER.get_or_init(|| tempfile::tempdir().expect("a temporary folder").keep()));
    // SAFETY: the handler is a plain function that does not unwind.
    unsafe { libc::atexit(remove_cache_folder) };
}

extern "C" fn remove_cache_folder() {
    if let Some(Err(error)) = CACHE_FOLDER.get().map(std::fs::remove_dir_all) {
        eprintln!("the tests' cache folder was not removed: {error}");
    }
}

fn set(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: this runs before `main`, on the only thread.
    unsafe { env::set_var(name, value) }
}

fn test_tool(name: &str) -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("pyroclast-test-tools").join(name)).filter(|path| path.exists())
}

/// The folder of the cargo profile that this executable was built in.
fn profile_folder() -> PathBuf {
    let executable = env::current_exe().expect("the test executable has a path");
    executable.ancestors().nth(2).expect("test executables are in PROFILE/deps").to_owned()
}

/// `cargo test` builds no C library, so this does.
fn build_driver() -> PathBuf {
    let folder = profile_folder();
    let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let status = Command::new(env!("CARGO")).args(["build", "--profile"]).arg(profile).current_dir(root).status();
    if !status.is_ok_and(|status| status.success()) {
        eprintln!("the driver could not be built; set {DRIVER} to test one that is");
        std::process::exit(1);
    }
    folder.join("libpyroclast_icd.so")
}

/// The `pyroclast` command that was built with the driver.
pub fn pyroclast_command() -> Command {
    built_program(profile_folder().join("pyroclast"))
}

/// A program of this build. One for another processor goes through `PYROCLAST_TEST_EMULATOR`.
pub(super) fn built_program(path: PathBuf) -> Command {
    let Some(emulator) = env::var_os("PYROCLAST_TEST_EMULATOR") else { return Command::new(path) };
    let mut command = Command::new(emulator);
    command.arg(path);
    command
}

/// Runs a command, and fails the test with its output unless it succeeds.
#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} ended with {}\n{stdout}{stderr}", output.status);
    output
}

/// Compiles `examples/NAME.c` into `folder`, and gives the program.
pub fn build_example(name: &str, folder: &Path, libraries: &[&str]) -> PathBuf {
    let (source, program) = (format!("{}/../examples/{name}.c", env!("CARGO_MANIFEST_DIR")), folder.join(name));
    let options = ["-Wall", "-Wextra", "-Werror", &source, "-lOpenCL"];
    succeed(Command::new("cc").args(options).args(libraries).arg("-o").arg(&program));
    program
}

/// A value of `VK_DRIVER_FILES` that adds the system's lavapipe to the device under test. It names a file in `folder`.
pub fn two_drivers(folder: &Path) -> String {
    let manifests = [format!("{}.json", env::consts::ARCH), "json".into()]
        .map(|end| format!("/usr/share/vulkan/icd.d/lvp_icd.{end}"));
    let system = manifests.into_iter().find(|path| Path::new(path).exists()).expect("lavapipe is installed");
    let second = folder.join("second.json");
    std::fs::copy(&system, &second).expect("the folder takes a file");
    format!("{}:{}", env::var("VK_DRIVER_FILES").unwrap_or(system), second.display())
}
