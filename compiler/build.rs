//! Compiles each `library/*.cl` into Kernel SPIR-V, as `OUT_DIR/<name>.spv`, and hashes the compiler's sources for
//! the fingerprint of program binaries.

#[path = "build/hash.rs"]
mod hash;

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const OLDEST_LLVM: u32 = 15;
const NEWEST_LLVM_SEARCHED: u32 = 30;
const LAST_LLVM_WITH_TYPED_POINTERS: u32 = 16;

/// LLVM's optimiser stays off, as it makes code that SPIR-V cannot express. Contraction is off, as the library's
/// error-free transformations depend on each rounding.
const CLANG_FLAGS: &str = "-cc1 -triple spir64 -emit-llvm-bc -O2 -disable-llvm-passes -disable-lifetime-markers \
    -relaxed-aliasing -ffp-contract=off -finclude-default-header -fdeclare-opencl-builtins -discard-value-names \
    -cl-std=CL3.0 -D__OPENCL_VERSION__=300 -cl-ext=+all -Wall -x cl";

fn main() -> ExitCode {
    match compile_library() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compile_library() -> Result<()> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let tools = Tools::find()?;
    let library_hash = hash::of_sources(&["library", "build.rs"], tools.version)?;
    println!("cargo:rustc-env=COMPILER_SOURCE_HASH={}", hash::of_sources(&["src"], &library_hash)?);

    // This script runs after every edit in src/, which leaves the library as it was.
    let stamp = out_dir.join("library.hash");
    if fs::read_to_string(&stamp).is_ok_and(|built| built == library_hash) {
        return Ok(());
    }
    fs::write(&stamp, "")?;
    for entry in fs::read_dir("library")? {
        let source = entry?.path();
        if source.extension().is_some_and(|extension| extension == "cl") {
            tools.compile(&source, &out_dir.join(source.strip_prefix("library")?).with_extension("spv"))?;
        }
    }
    Ok(fs::write(stamp, library_hash)?)
}

/// A clang and an llvm-spirv of the same LLVM release.
struct Tools {
    clang: String,
    llvm_spirv: String,
    version: u32,
}

impl Tools {
    fn find() -> Result<Self> {
        let [chosen_clang, chosen_llvm_spirv] = ["PYROCLAST_CLANG", "PYROCLAST_LLVM_SPIRV"].map(|variable| {
            println!("cargo:rerun-if-env-changed={variable}");
            env::var(variable).ok().filter(|value| !value.is_empty())
        });
        let translators = installed("llvm-spirv", chosen_llvm_spirv);
        installed("clang", chosen_clang)
            .into_iter()
            .find_map(|(clang, version)| {
                let (llvm_spirv, _) = translators.iter().find(|(_, other)| *other == version)?;
                Some(Self { clang, llvm_spirv: llvm_spirv.clone(), version })
            })
            .ok_or_else(|| {
                format!(
                    "building Pyroclast needs clang and llvm-spirv of the same version, {OLDEST_LLVM} or later. \
                     Install them (on Debian 12: apt install clang-15 llvm-spirv-15), \
                     or name them in PYROCLAST_CLANG and PYROCLAST_LLVM_SPIRV."
                )
                .into()
            })
    }

    fn compile(&self, source: &Path, output: &Path) -> Result<()> {
        let bitcode = output.with_extension("bc");
        let resources = run(Command::new(&self.clang).arg("-print-resource-dir"))?;
        run(Command::new(&self.clang)
            .args(CLANG_FLAGS.split_whitespace())
            .args((self.version <= LAST_LLVM_WITH_TYPED_POINTERS).then_some("-no-opaque-pointers"))
            .arg("-internal-isystem")
            .arg(Path::new(resources.trim()).join("include"))
            .arg(source)
            .arg("-o")
            .arg(&bitcode))?;
        run(Command::new(&self.llvm_spirv).arg("--spirv-mem2reg").arg(&bitcode).arg("-o").arg(output))?;
        Ok(())
    }
}

/// The usable commands for `tool` with their LLVM versions: only `chosen`, if the user chose one.
fn installed(tool: &str, chosen: Option<String>) -> Vec<(String, u32)> {
    let numbered = (OLDEST_LLVM..=NEWEST_LLVM_SEARCHED).map(|version| format!("{tool}-{version}"));
    let candidates = chosen.map_or_else(|| numbered.chain([tool.to_owned()]).collect(), |command| vec![command]);
    candidates
        .into_iter()
        .filter_map(|command| major_version(&command).map(|version| (command, version)))
        .filter(|&(_, version)| version >= OLDEST_LLVM)
        .collect()
}

fn major_version(command: &str) -> Option<u32> {
    let banner = run(Command::new(command).arg("--version")).ok()?;
    banner.split_once("version ")?.1.split('.').next()?.parse().ok()
}

/// Returns the command's standard output; its diagnostics go to ours.
fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed ({})", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
