//! From OpenCL C to Kernel SPIR-V, through the system's clang and llvm-spirv.

mod arguments;
mod process;
mod source;
mod tools;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use process::Finished;
pub use source::{Header, Source};
pub use tools::Tools;

use crate::abi::Machine;
use crate::front::options::{Options, Standard};
use crate::{Error, Result};

pub struct Translation {
    pub spirv: Vec<u32>,
    /// clang's warnings.
    pub log: String,
    /// The files that were included, spelled as clang found them: a search folder, then the name.
    pub included: Vec<PathBuf>,
}

/// Compiles one source. The message of an [`Error::Program`] is clang's diagnostics.
pub fn translate(source: &Source, options: &Options, target: &Machine, tools: &Tools) -> Result<Translation> {
    if options.standard == Standard::C3_1 && target.language.version < 310 {
        return Err(Error::Unsupported("OpenCL C 3.1 on this device".into()));
    }
    let installation = tools.installation()?;
    let mut clang = arguments::clang(&tools.clang, &installation, options, target);
    let overlay = source::Overlay::write(source.headers).map_err(|error| {
        Error::Toolchain(format!("cannot write the embedded headers to a temporary folder: {error}"))
    })?;
    if let Some(overlay) = &overlay {
        // Without `PWD`, clang spells the working directory as we do.
        clang.arg("-ivfsoverlay").arg(overlay.description()).env_remove("PWD");
    }
    let input = source.with_prelude(&arguments::prelude(options, target));
    let (clang, translator, output) = if options.standard >= Standard::Cxx1_0 && installation.version > 15 {
        run_with_cxx_unmarked(&input, clang, tools)?
    } else {
        clang.arg("-emit-llvm-bc");
        process::run_piped(&input, clang, arguments::llvm_spirv(&tools.llvm_spirv))?
    };
    let (log, included) = separate_includes(&clang.messages);

    // The exit statuses are lost where the host ignores SIGCHLD, so the output has the last word.
    if !clang.failed() && !translator.failed() && output.starts_with(&spirv::MAGIC_NUMBER.to_ne_bytes()) {
        let spirv = output.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
        return Ok(Translation { spirv, log, included });
    }
    Err(explain_failure(&clang, &translator, log, tools))
}

/// Later clangs mark a module as C++, and llvm-spirv then leaves all its built-ins untranslated. The mark can be taken
/// out only in LLVM's text form.
fn run_with_cxx_unmarked(input: &[u8], mut clang: Command, tools: &Tools) -> Result<(Finished, Finished, Vec<u8>)> {
    clang.arg("-emit-llvm");
    let (clang, text) = process::run(input, clang)?;
    let lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"!opencl.cxx.version"));
    let unmarked = lines.collect::<Vec<_>>().concat();
    let (_, translator, output) =
        process::run_piped(&unmarked, arguments::assembler(&tools.clang), arguments::llvm_spirv(&tools.llvm_spirv))?;
    // No text assembles into a valid empty module, which must not pass for the result of a failed compilation.
    Ok((clang, translator, if text.is_empty() { text } else { output }))
}

fn explain_failure(clang: &Finished, translator: &Finished, log: String, tools: &Tools) -> Error {
    let crashed = ["Stack dump", "error in backend"].iter().any(|sign| log.contains(sign));
    if log.contains("error: ") && !crashed {
        return Error::Program(log);
    }
    let Tools { clang: clang_path, llvm_spirv } = tools;
    let (clang_path, llvm_spirv) = (clang_path.display(), llvm_spirv.display());
    let culprit = if clang.failed() && !clang.lost_its_reader() {
        format!("{clang_path} crashed ({})", clang.ending())
    } else if clang.status.is_some() {
        format!("{llvm_spirv} could not translate the output of {clang_path} ({})", translator.ending())
    } else {
        format!("{clang_path} or {llvm_spirv} crashed")
    };
    let translator_log = String::from_utf8_lossy(&translator.messages);
    Error::Toolchain(format!("{culprit}. {}\n{log}{translator_log}", tools::ADVICE))
}

/// Under `-H`, clang lists each included file among its messages, after a dot for each level of nesting.
fn separate_includes(messages: &[u8]) -> (String, Vec<PathBuf>) {
    let mut log = String::new();
    let mut included = Vec::new();
    for line in messages.split_inclusive(|&byte| byte == b'\n') {
        let depth = line.iter().take_while(|&&byte| byte == b'.').count();
        match &line[depth..] {
            [b' ', path @ .., b'\n'] if depth > 0 => included.push(OsStr::from_bytes(path).into()),
            _ => log += &String::from_utf8_lossy(line),
        }
    }
    included.sort();
    included.dedup();
    (log, included)
}

#[cfg(test)]
mod tests;
