//! From OpenCL C to Kernel SPIR-V: the system's clang makes unoptimised bitcode, which we translate.
//!
//! The build script compiles our library with the modules here that know nothing of options or targets.

mod arguments;
mod bitcode;
pub(super) mod built_ins;
mod process;
mod repair;
mod source;
mod tools;
mod translate;
pub(super) mod writer;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use arguments::Variant;
use bitcode::{Function, Module};
use built_ins::{BlockCall, BuiltIn};
use memchr::memmem;
pub use source::{Header, Source};
pub use tools::Clang;
use translate::Lines;

use crate::abi::Machine;
use crate::front::options::{Options, Standard};
use crate::{Error, Result, on_large_stack};

pub struct Translation {
    pub spirv: Vec<u32>,
    /// clang's warnings.
    pub log: String,
    /// The files that were included, spelled as clang found them: a search folder, then the name.
    pub included: Vec<PathBuf>,
}

/// All that the runs of clang for one source have in common.
struct Job<'a> {
    source: &'a Source<'a>,
    options: &'a Options,
    target: &'a Machine,
    clang: &'a Clang,
}

/// What one run of clang gave. The output is absent if the source has errors.
struct Run<T> {
    output: Option<T>,
    log: String,
    included: Vec<PathBuf>,
}

/// Compiles one source. The message of an [`Error::Program`] is a whole build log.
pub fn translate(source: &Source, options: &Options, target: &Machine, clang: &Clang) -> Result<Translation> {
    if options.standard == Standard::C3_1 && target.language.version < 310 {
        return Err(Error::Unsupported("OpenCL C 3.1 on this device".into()));
    }
    on_large_stack(|| {
        let Run { output, log, included } = Job { source, options, target, clang }.best_run()?;
        let Some(module) = output else { return Err(Error::Program(log)) };
        match translate::translate(
            &module,
            if options.line_numbers || target.checks { Lines::OfAll } else { Lines::OfCalls },
        ) {
            Ok(spirv) => Ok(Translation { spirv, log, included }),
            Err(error) => Err(Error::Program(log + &error.log_line())),
        }
    })?
}

/// Translates bitcode from anywhere, for the fuzzer.
#[doc(hidden)]
pub fn translate_bitcode(bytes: &[u8]) -> Result<Vec<u32>> {
    translate::translate(&Module::read(bytes)?, Lines::OfAll)
}

impl Job<'_> {
    /// Runs clang once, and again only where the result shows one of its faults.
    fn best_run(&self) -> Result<Run<Module>> {
        let mut text = self.source.with_prelude(&arguments::prelude(self.source, self.options, self.target));
        let mut variant = Variant::default();
        let mut best = self.compile(&text, variant)?;
        let mut inlined_headers = Vec::new();
        let gnu_keywords = repair::is_about_assembly(&best.log);
        if best.output.is_none() && (gnu_keywords || best.log.contains(repair::EMPTY_ARRAY)) {
            let gnu = Variant { gnu_keywords, ..variant };
            if let Run { output: Some(repaired), included, .. } = self.repaired(&text, gnu, &best.log)?
                && best.improve(self.compile(&repaired, gnu)?)
            {
                (text, variant, inlined_headers) = (repaired, gnu, included);
            }
        }
        if best.may_have_hidden_built_ins() {
            variant.full_header = best.improve(self.compile(&text, Variant { full_header: true, ..variant })?);
        }
        if best.undefined_functions() > 0 && mentions(b"noinline", &text, self.source, &best.included) {
            let again = self.compile(&text, Variant { without_noinline: true, ..variant })?;
            if again.undefined_functions() < best.undefined_functions() {
                best.improve(again);
            }
        }
        best.included.extend(inlined_headers);
        Ok(best)
    }

    fn repaired(&self, text: &[u8], variant: Variant, log: &str) -> Result<Run<Vec<u8>>> {
        let mut whole = self.run(text, variant, "-E -frewrite-includes")?;
        if let Some(text) = &mut whole.output {
            *text = repair::allow_any_output(text);
            if log.contains(repair::EMPTY_ARRAY) {
                let places =
                    self.run(text, variant, "-fsyntax-only -ferror-limit 0 -fno-diagnostics-use-presumed-location")?;
                repair::open_empty_arrays(text, &places.log);
            }
        }
        Ok(whole)
    }

    fn compile(&self, text: &[u8], variant: Variant) -> Result<Run<Module>> {
        let Run { output, log, included } = self.run(text, variant, "-emit-llvm-bc")?;
        Ok(Run { output: output.map(|bitcode| Module::read(&bitcode)).transpose()?, log, included })
    }

    fn run(&self, text: &[u8], variant: Variant, action: &str) -> Result<Run<Vec<u8>>> {
        let mut command = arguments::command(self.clang, self.options, self.target, variant)?;
        command.args(action.split_whitespace());
        let overlay = source::Overlay::write(self.source.headers).map_err(|error| {
            Error::Toolchain(format!("cannot write the embedded headers to a temporary folder: {error}"))
        })?;
        if let Some(overlay) = &overlay {
            // Without `PWD`, clang spells the working directory as we do.
            command.arg("-ivfsoverlay").arg(overlay.description()).env_remove("PWD");
        }
        let finished = process::run(text, command)?;
        let (log, included) = separate_includes(&finished.messages);
        let crashed = ["Stack dump", "error in backend"].iter().any(|sign| log.contains(sign));
        // The exit status is lost where the host ignores SIGCHLD, so the output has the last word.
        if !finished.failed() && !finished.output.is_empty() {
            Ok(Run { output: Some(finished.output), log, included })
        } else if log.contains("error: ") && !crashed {
            Ok(Run { output: None, log, included })
        } else {
            let (path, ending) = (self.clang.path.display(), finished.ending());
            Err(Error::Toolchain(format!("{path} crashed on this source ({ending}). {}\n{log}", tools::OTHER_CLANG)))
        }
    }
}

impl Run<Module> {
    /// Takes the other run unless it has more errors, and says whether it did.
    fn improve(&mut self, other: Self) -> bool {
        let errors = |run: &Self| if run.output.is_some() { 0 } else { run.log.matches("error: ").count() };
        let is_taken = errors(&other) <= errors(self);
        if is_taken {
            *self = other;
        }
        is_taken
    }

    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.output.iter().flat_map(|module| &module.functions)
    }

    /// clang declares the overloads of a built-in only when it finds nothing else of that name, so one overload of the
    /// program's own hides them all. Only its full header, which takes far longer to read, does not have that fault.
    fn may_have_hidden_built_ins(&self) -> bool {
        let is_own_overload = |function: &Function| {
            !function.is_kernel
                && built_ins::is_name(built_ins::readable_name(&function.name))
                && (function.is_defined || BuiltIn::find(&function.name).is_none())
        };
        if self.output.is_some() {
            return self.functions().any(is_own_overload);
        }
        // A call that does not fit comes with a note, and the line after that shows the declaration.
        let notes = self.log.split("note: ").skip(1).flat_map(|note| note.lines().take(2));
        let errors = self.log.lines().filter(|line| line.contains("error: "));
        let words = notes.flat_map(|line| line.split(['\'', ' ', '(', '*']));
        words.chain(errors.flat_map(|line| line.split('\''))).any(built_ins::is_name)
    }

    fn undefined_functions(&self) -> usize {
        let is_ours = |name: &str| {
            name.starts_with(translate::LLVM_PREFIX) || BuiltIn::find(name).is_some() || BlockCall::find(name).is_some()
        };
        self.functions().filter(|function| !function.is_defined && !is_ours(&function.name)).count()
    }
}

fn mentions(word: &[u8], text: &[u8], source: &Source, included: &[PathBuf]) -> bool {
    let has_word = |text: &[u8]| memmem::find(text, word).is_some();
    source.headers.iter().map(|header| header.text).chain([text]).any(has_word)
        || included.iter().flat_map(fs::read).any(|text| has_word(&text))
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
