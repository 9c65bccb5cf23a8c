//! Runs the files under `compiler/filetests`. docs/ir.md describes their directives.

use std::fs;
use std::path::{Path, PathBuf};

use filecheck::{CheckerBuilder, NO_VARIABLES};
use rspirv::binary::Disassemble;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::abi::MathMode;
use crate::abi::descriptor::{Argument, ArgumentKind, KernelDescriptor};
use crate::abi::image::{ImageAccess, ImageType, Shape};
use crate::back::executable::Kernel;
use crate::back::ptx::PtxTarget;
use crate::clang::Source;
use crate::front::spirv::translate::{Daring, Linked, TranslatedKernel, link};
use crate::ir::{Function, text, verify};
use crate::lower::for_each_kernel;
use crate::opt::Plan;
use crate::program::{Compiler, Input, Settings};
use crate::{Error, Result, Target};

/// What parts the cases of a file.
const DIVIDER: &str = "\n---\n";

struct Case<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Case<'_> {
    /// What follows `name:` in each comment that starts with it.
    fn directives(&self, name: &str) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(move |line| {
            let comment = line.trim().strip_prefix(';').or(line.trim().strip_prefix("//"))?;
            Some(comment.trim().strip_prefix(name)?.strip_prefix(':')?.trim())
        })
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.directives(name).flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
    }

    /// Applies the directives of the form `name: field.field = JSON`.
    fn patched<T: Serialize + DeserializeOwned>(&self, name: &str, original: &T) -> T {
        let mut whole = serde_json::to_value(original).unwrap();
        for (path, value) in self.directives(name).map(|patch| patch.split_once(" = ").expect("a patch has ` = `")) {
            let field = path.split('.').fold(&mut whole, |outer: &mut Value, field| {
                outer.get_mut(field).unwrap_or_else(|| panic!("{:?}: there is no field `{field}`", self.path))
            });
            *field = serde_json::from_str(value).unwrap();
        }
        serde_json::from_value(whole).unwrap()
    }

    fn target(&self) -> Target {
        let is_for_ptx = self.path.components().any(|folder| folder.as_os_str() == "ptx");
        match if is_for_ptx { Target::Ptx(PtxTarget::generic(90)) } else { Target::generic() } {
            Target::Vulkan(target) => Target::Vulkan(self.patched("target", &target)),
            Target::Ptx(target) => Target::Ptx(self.patched("target", &target)),
        }
    }

    fn kernel(&self, function: Function) -> TranslatedKernel {
        let mut descriptor = KernelDescriptor { name: function.name.clone(), ..KernelDescriptor::default() };
        let (mut restricted, mut aligned) = (Vec::new(), Vec::new());
        for name in self.list("arguments") {
            let offset = descriptor.payload_size;
            let kind = match name {
                "global" | "restrict" | "aligned" => ArgumentKind::Global { written: true },
                "local" => ArgumentKind::Local { alignment: 16 },
                "value" => ArgumentKind::Value,
                "image" => {
                    ArgumentKind::Image(ImageType { shape: Shape::Plane, is_depth: false, access: ImageAccess::Read })
                }
                _ => panic!("{:?}: `{name}` is no kind of argument", self.path),
            };
            restricted.extend((name == "restrict").then_some(offset));
            aligned.extend((name == "aligned").then_some(offset));
            descriptor.arguments.push(Argument { kind, offset, size: 8, alignment: 8, info: None });
            descriptor.payload_size += 8;
        }
        TranslatedKernel {
            function,
            descriptor: self.patched("kernel", &descriptor),
            restricted,
            aligned,
            daring: match self.list("run").any(|pass| ["overlap_rounds", "load_ahead"].contains(&pass)) {
                true => Daring::EarlyLoads,
                false => Daring::Usual,
            },
            indexes_payload: false,
            math: MathMode::default(),
        }
    }

    fn input(&self, target: &Target) -> Result<Linked> {
        if self.path.extension().is_some_and(|extension| extension == "cl") {
            let (settings, options) = (&Settings::default(), self.directives("options").collect::<String>());
            let source = Input::Source(Source::new(self.text.as_bytes()));
            let built = Compiler { target, settings }.compile(source, options.as_bytes());
            return link(&built.map_err(|log| Error::Program(log.to_string()))?.program.units, target, None);
        }
        let (module, kernels) = text::parse(self.text).map_err(Error::Program)?;
        for function in module.functions.values().chain(&kernels) {
            verify::verify(function).and_then(|()| verify::calls_match(function, &module)).map_err(Error::Program)?;
        }
        Ok(Linked {
            module,
            kernels: kernels.into_iter().map(|kernel| self.kernel(kernel)).collect(),
            printf_calls: Vec::new(),
        })
    }

    fn output(&self) -> Result<String> {
        let (target, emits) = (self.target(), self.directives("emit").next().is_some());
        let plan = match self.directives("run").next() {
            Some(_) => Plan::only(self.list("run").map(String::from).collect()),
            None => Plan::default(),
        };
        let (texts, _) = for_each_kernel(self.input(&target)?, &target, &plan, |pipeline, mut kernel| {
            if emits {
                return pipeline.compile(kernel).map(|kernel| assembly(kernel, &target));
            }
            let printed = pipeline.print(&mut kernel)?;
            assert_reads_back(&printed);
            Ok(format!("{printed}; {}\n", serde_json::to_string(&kernel.descriptor).unwrap()))
        })?;
        match plan.awaited() {
            Some(pass) => Err(Error::Program(format!("the pipeline did not come to the pass `{pass}`"))),
            None => Ok(texts.concat()),
        }
    }

    fn check(&self) -> std::result::Result<(), String> {
        let output = match (self.output(), self.directives("error").next()) {
            (Ok(output), None) => output,
            (Err(error), Some(wanted)) if error.to_string().contains(wanted) => return Ok(()),
            (Ok(output), Some(wanted)) => return Err(format!("there is no error `{wanted}`:\n{output}")),
            (Err(error), _) => return Err(error.to_string()),
        };
        let names = "regex: V=v\\d+\nregex: B=block\\d+\nregex: S=slot\\d+\nregex: ID=%\\w+\n".to_owned();
        let mut builder = CheckerBuilder::new();
        builder.text(&(names + self.text)).map_err(|error| error.to_string())?;
        if ["check", "not", "unordered"].iter().all(|name| self.directives(name).next().is_none()) {
            return Err(format!("nothing is checked of:\n{output}"));
        }
        match builder.finish().explain(&output, NO_VARIABLES).map_err(|error| error.to_string())? {
            (true, _) => Ok(()),
            (false, explanation) => Err(explanation),
        }
    }
}

fn assembly(kernel: Kernel, target: &Target) -> String {
    match target {
        Target::Vulkan(_) => rspirv::dr::load_bytes(&kernel.code).unwrap().disassemble(),
        Target::Ptx(_) => String::from_utf8(kernel.code).unwrap(),
    }
}

/// The parser gives back what was printed, but for the numbers in names.
fn assert_reads_back(printed: &str) {
    let (module, kernels) = text::parse(printed).unwrap_or_else(|reason| panic!("{reason} of:\n{printed}"));
    let callees = module.functions.iter().filter(|(_, function)| !function.name.is_empty());
    let again = callees.map(|(callee, function)| format!("{callee} {function}"));
    let again: String = again.chain(kernels.iter().map(|kernel| format!("kernel {kernel}"))).collect();
    let words = |text: &str| -> Vec<String> {
        let code = text
            .lines()
            .filter(|line| !line.starts_with(';'))
            .flat_map(|line| line.split([' ', '(', ')', ',', '&', '+']));
        let unnumbered = |word: &str| match word.trim_end_matches(':').trim_end_matches(char::is_numeric) {
            stem @ ("v" | "block" | "slot") => stem.to_owned(),
            _ => word.to_owned(),
        };
        code.filter(|word| !word.is_empty()).map(unnumbered).collect()
    };
    assert_eq!(words(printed), words(&again));
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// `FILETEST` picks the files whose path holds it.
#[test]
fn every_file_passes() {
    let filter = std::env::var("FILETEST").unwrap_or_default();
    let mut paths = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests"));
    paths.retain(|path| path.to_string_lossy().contains(&filter));
    paths.sort();
    assert!(!paths.is_empty(), "no file's path holds `{filter}`");
    let mut failures = String::new();
    for path in &paths {
        for (number, text) in (1..).zip(fs::read_to_string(path).unwrap().split(DIVIDER)) {
            if let Err(reason) = (Case { path, text }).check() {
                failures += &format!("\n{}, case {number}:\n{reason}\n", path.display());
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
