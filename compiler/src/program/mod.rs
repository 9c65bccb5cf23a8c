//! Programs, and the three ways of making one: building, compiling and linking.

pub mod binary;
pub mod cache;
#[cfg(test)]
mod filetests;
pub mod lower;
pub mod service;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::cache::{Cache, Claim, Includes, Key, KeyBuilder};
use crate::Error;
use crate::abi::MathMode;
use crate::back::{Executable, Target};
use crate::front::Unit;
use crate::front::clang::{self, Clang, Source};
use crate::front::options::{InvalidOptions, Options, Stage};

/// Where the compiler's tools and cache are. An absent path is searched for.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub clang: Option<PathBuf>,
    pub libclc: Option<PathBuf>,
    pub cache: Option<Cache>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BinaryType {
    Object,
    Library,
    Executable,
}

/// A program for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    pub binary_type: BinaryType,
    pub units: Vec<Unit>,
    /// The options of the call that made it.
    pub options: String,
    /// Whether link options may change its units: not so in a library made without `-enable-link-options`.
    pub accepts_link_options: bool,
    /// Whether `-cl-kernel-arg-info` was given for any unit. The descriptors hold the information regardless.
    pub argument_info: bool,
    /// Present once an executable is built. One read from another version's or device's binary lacks it until then.
    pub executable: Option<Arc<Executable>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Source(Source<'a>),
    /// A module from [`crate::front::spirv::il::decode`], and the bits of each specialisation constant that was set.
    Il {
        spirv: &'a [u32],
        spec_constants: &'a BTreeMap<u32, u64>,
    },
    /// A program from [`binary::read`].
    Binary(&'a Compiled),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Built {
    pub program: Compiled,
    pub log: String,
    pub from_cache: bool,
}

/// Its `Display` is the build log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    #[error("error: {0}\n")]
    InvalidOptions(#[from] InvalidOptions),
    #[error("{0}")]
    Failed(String),
}

/// Makes programs for one target.
#[derive(Clone, Copy, Debug)]
pub struct Compiler<'a> {
    pub target: &'a Target,
    pub settings: &'a Settings,
}

impl Compiler<'_> {
    /// `clBuildProgram`: the result has its `executable`.
    pub fn build(&self, input: Input, options: &[u8]) -> Result<Built, BuildError> {
        self.make(input, options, BinaryType::Executable)
    }

    /// `clCompileProgram`.
    pub fn compile(&self, input: Input, options: &[u8]) -> Result<Built, BuildError> {
        self.make(input, options, BinaryType::Object)
    }

    /// `clLinkProgram`, of objects and libraries.
    pub fn link(&self, inputs: &[&Compiled], option_text: &[u8]) -> Result<Built, BuildError> {
        let options = Options::parse(option_text, Stage::Link)?;
        let mut units = Vec::new();
        for input in inputs {
            let math = if input.accepts_link_options { options.math } else { MathMode::default() };
            units.extend(input.units.iter().map(|unit| Unit { math: either(unit.math, math), ..unit.clone() }));
        }
        let binary_type = if options.create_library { BinaryType::Library } else { BinaryType::Executable };
        let linked = self.finish_through_cache(Compiled {
            accepts_link_options: options.enable_link_options && inputs.iter().all(|input| input.accepts_link_options),
            argument_info: options.argument_info || inputs.iter().any(|input| input.argument_info),
            ..Compiled::new(binary_type, units, &options, option_text)
        });
        with_notes(linked, &options)
    }

    fn make(&self, input: Input, option_text: &[u8], binary_type: BinaryType) -> Result<Built, BuildError> {
        let options = Options::parse(option_text, Stage::Compile)?;
        let made = match input {
            Input::Source(source) => self.make_from_source(&source, &options, option_text, binary_type),
            Input::Il { spirv, spec_constants } => {
                let unit = Unit {
                    spirv: spirv.to_vec(),
                    math: options.math,
                    spec_constants: spec_constants.clone(),
                    uniform_work_groups: options.uniform_work_groups,
                };
                self.finish_through_cache(Compiled::new(binary_type, vec![unit], &options, option_text))
            }
            Input::Binary(program) => {
                let executable = program.executable.clone().filter(|_| binary_type == BinaryType::Executable);
                self.finish_through_cache(Compiled { binary_type, executable, ..program.clone() })
            }
        };
        with_notes(made, &options)
    }

    fn make_from_source(
        &self,
        source: &Source,
        options: &Options,
        option_text: &[u8],
        binary_type: BinaryType,
    ) -> Result<Built, BuildError> {
        let clang = Clang::find(self.settings.clang.as_deref()).map_err(|error| failure("", error))?;
        let mut key = self.key("source");
        key.add(&[binary_type as u8]).add(option_text).add(source.name.as_bytes()).add(source.text);
        key.add_file_identity(&clang.path);
        for header in source.headers {
            key.add(header.name.as_bytes()).add(header.text);
        }
        let key = key.finish();
        let _claim = match self.recall(&key) {
            Ok(built) => return Ok(built),
            Err(claim) => claim,
        };

        let started = std::time::SystemTime::now();
        let translation = clang::translate(source, options, self.target, &clang).map_err(|error| match error {
            Error::Program(diagnostics) => BuildError::Failed(diagnostics),
            error => failure("", error),
        })?;
        let unit = Unit {
            spirv: translation.spirv,
            math: options.math,
            spec_constants: BTreeMap::new(),
            uniform_work_groups: options.source_has_uniform_work_groups(),
        };
        let built = self.finish(Compiled::new(binary_type, vec![unit], options, option_text), translation.log)?;
        if let Some(cache) = &self.settings.cache
            && let Some(includes) = Includes::record(source, options, &translation.included, started)
        {
            cache.put_program(&key, &built, includes, self.target);
        }
        Ok(built)
    }

    fn finish_through_cache(&self, program: Compiled) -> Result<Built, BuildError> {
        let Some(cache) = self.settings.cache.as_ref().filter(|_| program.needs_lowering()) else {
            return self.finish(program, String::new());
        };
        let key = self.key("units").add(&binary::write(&program, self.target)).finish();
        let _claim = match self.recall(&key) {
            Ok(built) => return Ok(built),
            Err(claim) => claim,
        };
        let built = self.finish(program, String::new())?;
        cache.put_program(&key, &built, Includes::default(), self.target);
        Ok(built)
    }

    fn finish(&self, mut program: Compiled, log: String) -> Result<Built, BuildError> {
        if program.needs_lowering() {
            let lowered = lower::lower(&program.units, self.target, self.settings.libclc.as_deref());
            program.executable = Some(Arc::new(lowered.map_err(|error| failure(&log, error))?));
        }
        Ok(Built { program, log, from_cache: false })
    }

    fn key(&self, kind: &str) -> KeyBuilder {
        let mut key = KeyBuilder::new(kind);
        key.add(&binary::fingerprint(self.target));
        key.add_file_identity(&lower::find_libclc(self.settings.libclc.as_deref()).unwrap_or_default());
        key
    }

    fn recall(&self, key: &Key) -> Result<Built, Claim> {
        let cache = self.settings.cache.as_ref().ok_or_else(Claim::default)?;
        cache.find_or_claim(key, || cache.get_program(key, self.target))
    }
}

impl Compiled {
    fn new(binary_type: BinaryType, units: Vec<Unit>, options: &Options, option_text: &[u8]) -> Self {
        Self {
            binary_type,
            units,
            options: String::from_utf8_lossy(option_text).into_owned(),
            accepts_link_options: true,
            argument_info: options.argument_info,
            executable: None,
        }
    }

    fn needs_lowering(&self) -> bool {
        self.binary_type == BinaryType::Executable && self.executable.is_none()
    }
}

fn with_notes(outcome: Result<Built, BuildError>, options: &Options) -> Result<Built, BuildError> {
    match outcome {
        Ok(built) => Ok(Built { log: options.notes() + &built.log, ..built }),
        Err(BuildError::Failed(log)) => Err(BuildError::Failed(options.notes() + &log)),
        Err(invalid) => Err(invalid),
    }
}

fn failure(log: &str, error: Error) -> BuildError {
    BuildError::Failed(log.to_owned() + &error.log_line())
}

fn either(a: MathMode, b: MathMode) -> MathMode {
    MathMode {
        contract: a.contract || b.contract,
        relaxed: a.relaxed || b.relaxed,
        finite_only: a.finite_only || b.finite_only,
        flush_denormals: a.flush_denormals || b.flush_denormals,
        rounded_divide_sqrt: a.rounded_divide_sqrt || b.rounded_divide_sqrt,
    }
}
