//! Runs part of a test in a process of its own.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, thread};

use super::Result;
use super::environment::built_program;

/// Tells a child where its input is and where its standard output goes.
const FOLDER: &str = "PYROCLAST_TEST_CHILD_FOLDER";

pub fn is_child() -> bool {
    env::var_os(FOLDER).is_some()
}

/// What a child wrote while its body ran and as it exited.
#[derive(Debug, PartialEq, Eq)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

/// A new process that runs a closure of the current test, for settings, exits and whatever else is process-wide.
///
/// The child starts the test again from its top, and runs the first closure given to a `Child` that it comes to. So a
/// test has one such closure, which it may run many times, and work that only the parent should do goes in `input`.
pub struct Child {
    command: Command,
    input: Vec<u8>,
}

impl Child {
    pub fn new() -> Self {
        Self::started_by(built_program)
    }

    /// `start` makes the command that runs an executable.
    pub fn started_by(start: impl FnOnce(PathBuf) -> Command) -> Self {
        let mut command = start(env::current_exe().expect("the test executable has a path"));
        let thread = thread::current();
        let test = thread.name().expect("called on the test's own thread");
        command.args([test, "--exact", "--include-ignored", "--nocapture"]);
        Self { command, input: Vec::new() }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Makes, in the parent alone, the bytes that the body is given.
    pub fn input(mut self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Self> {
        if !is_child() {
            self.input = make()?;
        }
        Ok(self)
    }

    /// Runs `body` in the child, which then calls `exit`. Fails the test unless both go well.
    #[track_caller]
    pub fn run(mut self, body: impl FnOnce(Vec<u8>) -> Result) -> Printed {
        if let Some(folder) = env::var_os(FOLDER).map(PathBuf::from) {
            // The test runner has already written to standard output, so the body's goes elsewhere.
            let stdout = File::create(folder.join("stdout")).expect("the parent's folder is writable");
            // SAFETY: both descriptors are open.
            unsafe { libc::dup2(stdout.as_raw_fd(), libc::STDOUT_FILENO) };
            body(fs::read(folder.join("input")).expect("the parent wrote the input")).expect("the child's body");
            process::exit(0);
        }
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::write(folder.path().join("input"), &self.input).expect("a temporary folder is writable");
        let output = self.command.env(FOLDER, folder.path()).output().expect("the test executable starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let stderr = text(&output.stderr);
        let Ok(stdout) = fs::read(folder.path().join("stdout")).map(|bytes| text(&bytes)) else {
            panic!("the child did not come to its body\n{}{stderr}", text(&output.stdout));
        };
        assert!(output.status.success(), "the child ended with {}\n{stdout}{stderr}", output.status);
        Printed { stdout, stderr }
    }
}
