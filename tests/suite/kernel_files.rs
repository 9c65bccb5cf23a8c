//! Runs each file of tests/kernels from source, as IL, and as a binary in a new process that has no front end.
//!
//! A file is a standard kernel, and the words of `out` are in the `.expected` file beside it. A first line
//! `// options: ...` gives build options.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::*;

struct KernelFile {
    path: PathBuf,
    source: String,
}

impl KernelFile {
    fn load(name: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("kernels/{name}.cl"));
        Self { source: fs::read_to_string(&path).expect("the kernel's source"), path }
    }

    fn options(&self) -> &str {
        self.source.lines().next().and_then(|line| line.strip_prefix("// options:")).unwrap_or_default().trim()
    }

    fn expected(&self) -> Vec<u32> {
        let text = fs::read_to_string(self.path.with_extension("expected")).expect("the kernel's .expected file");
        text.split_whitespace().map(|word| u32::from_str_radix(word, 16).expect("a hexadecimal word")).collect()
    }

    /// Builds the program, runs it, and judges the outcome.
    fn check(&self, create: impl FnOnce(&Session) -> Result<Program>) -> Result {
        let cl = Session::open()?;
        let outcome = run_standard_kernel(&cl, &create(&cl)?.built(self.options())?);
        if self.path.ends_with("long_loop.cl") && lavapipe_version(cl.device)? == Some(22) {
            assert!(outcome.is_err(), "a loop that was cut short went unnoticed");
            assert!(cl.messages().contains("loop"), "the message does not explain: {}", cl.messages());
        } else {
            assert_words(&outcome?, &self.expected());
        }
        Ok(())
    }

    fn check_source(&self) -> Result {
        self.check(|cl| cl.program_from_source(&self.source))
    }

    fn check_il(&self) -> Result {
        self.check(|cl| cl.program_from_il(&il_of(&self.source, self.options())))
    }

    fn check_binary(&self) -> Result {
        let empty = tempfile::tempdir().expect("a temporary folder");
        Child::new()
            .env("PATH", empty.path())
            .env("XDG_CACHE_HOME", empty.path())
            .env("PYROCLAST_CLANG", empty.path().join("clang"))
            .input(|| Session::open()?.build(&self.source, self.options())?.binary())?
            .run(|binary| self.check(|cl| cl.program_from_binary(cl.device, &binary)));
        Ok(())
    }
}

macro_rules! kernel_files {
    ($($name:ident),*) => {$(
        mod $name {
            use super::{KernelFile, Result};

            #[test]
            fn source() -> Result {
                KernelFile::load(stringify!($name)).check_source()
            }

            #[test]
            fn il() -> Result {
                KernelFile::load(stringify!($name)).check_il()
            }

            #[test]
            fn binary() -> Result {
                KernelFile::load(stringify!($name)).check_binary()
            }
        }
    )*};
}

include!(concat!(env!("OUT_DIR"), "/kernel_files.rs"));
