//! Compiles each `library/*.cl` into Kernel SPIR-V, as `OUT_DIR/<name>.spv`, and hashes the compiler's sources for
//! the fingerprint of program binaries.

#[path = "build/hash.rs"]
mod hash;

// The driver's own front end, of which this script needs only a part.
#[allow(dead_code)]
#[path = "src/error.rs"]
mod error;
#[allow(dead_code)]
#[path = "src/limits.rs"]
mod limits;
#[allow(dead_code, unused_imports)]
#[path = "src/front/clang"]
mod clang {
    pub mod bitcode;
    mod built_ins;
    pub mod process;
    pub mod tools;
    pub mod translate;
    mod writer;
}

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clang::tools::Clang;
use clang::translate::{Lines, translate};
use error::{Error, Result};

type Failure = Box<dyn std::error::Error>;

/// Contraction is off, as the library's error-free transformations depend on each rounding.
const FLAGS: &str = "-emit-llvm-bc -ffp-contract=off -fdeclare-opencl-builtins -cl-std=CL3.0 -D__OPENCL_VERSION__=300 \
    -cl-ext=+all -Wall -x cl";

fn main() -> ExitCode {
    match compile_library() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compile_library() -> Result<(), Failure> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo:rerun-if-env-changed=PYROCLAST_CLANG");
    let clang =
        Clang::find(env::var_os("PYROCLAST_CLANG").filter(|chosen| !chosen.is_empty()).as_ref().map(Path::new))?;
    let library_hash = hash::of_sources(&["library", "build.rs", "src/front/clang"], clang.command()?.1)?;
    println!("cargo:rustc-env=COMPILER_SOURCE_HASH={}", hash::of_sources(&["src"], &library_hash)?);

    // This script runs after every edit in src/, which mostly leaves the library as it was.
    let stamp = out_dir.join("library.hash");
    if fs::read_to_string(&stamp).is_ok_and(|built| built == library_hash) {
        return Ok(());
    }
    fs::write(&stamp, "")?;
    for entry in fs::read_dir("library")? {
        let source = entry?.path();
        if source.extension().is_some_and(|extension| extension == "cl") {
            fs::write(out_dir.join(source.strip_prefix("library")?).with_extension("spv"), compile(&clang, &source)?)?;
        }
    }
    Ok(fs::write(stamp, library_hash)?)
}

fn compile(clang: &Clang, source: &Path) -> Result<Vec<u8>, Failure> {
    let (mut command, _) = clang.command()?;
    command.args(FLAGS.split_whitespace()).arg(source);
    let finished = clang::process::run(&[], command)?;
    eprint!("{}", String::from_utf8_lossy(&finished.messages));
    if finished.failed() {
        return Err(format!("{} failed on {} ({})", clang.path.display(), source.display(), finished.ending()).into());
    }
    let words = translate(&clang::bitcode::Module::read(&finished.output)?, Lines::OfCalls)?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}
