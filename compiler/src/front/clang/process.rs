//! Runs child processes from inside a host program whose signals and standard streams may be in any state.
//!
//! Input and output go through files in memory. Unlike pipes these need no threads to drain them, and writing to them
//! cannot raise SIGPIPE in the host.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Signal;

use super::tools::ADVICE;
use crate::{Error, Result};

pub struct Finished {
    /// Absent where the host ignores SIGCHLD or reaps every child itself.
    pub status: Option<ExitStatus>,
    pub messages: Vec<u8>,
}

impl Finished {
    pub fn failed(&self) -> bool {
        self.status.is_some_and(|status| !status.success())
    }

    /// Whether it failed only because the next process had. LLVM's tools exit with `EX_IOERR` on SIGPIPE.
    pub fn lost_its_reader(&self) -> bool {
        const EX_IOERR: i32 = 74;
        self.status
            .is_some_and(|status| status.signal() == Some(Signal::PIPE.as_raw()) || status.code() == Some(EX_IOERR))
    }

    pub fn ending(&self) -> String {
        self.status.map_or_else(|| "exit status unknown".into(), |status| status.to_string())
    }
}

/// Runs `first < input | second`, both at once since starting takes most of their time, and returns the output.
pub fn run_piped(input: &[u8], first: Command, second: Command) -> Result<(Finished, Finished, Vec<u8>)> {
    let run = || {
        let (reader, writer) = io::pipe()?;
        let (reader, writer) = (above_standard_streams(reader.into())?, above_standard_streams(writer.into())?);
        let output = memory_file(&[])?;
        let (stdin, stdout) = (memory_file(input)?, output.try_clone()?);
        let first = Running::start(first, stdin.into(), writer.into())?;
        let second = Running::start(second, reader.into(), stdout.into());
        let first = first.finish()?;
        Ok((first, second?.finish()?, contents(output)?))
    };
    run().map_err(toolchain_error)
}

/// Runs `command < input`, and returns the output.
pub fn run(input: &[u8], command: Command) -> Result<(Finished, Vec<u8>)> {
    let run = || {
        let output = memory_file(&[])?;
        let finished = Running::start(command, memory_file(input)?.into(), output.try_clone()?.into())?.finish()?;
        Ok((finished, contents(output)?))
    };
    run().map_err(toolchain_error)
}

fn toolchain_error(error: io::Error) -> Error {
    Error::Toolchain(format!("the OpenCL C front end did not run: {error}. {ADVICE}"))
}

struct Running {
    child: Child,
    messages: File,
}

impl Running {
    /// Consumes the command, because it holds our copy of a pipe's end, which would keep the other end waiting.
    fn start(mut command: Command, stdin: Stdio, stdout: Stdio) -> io::Result<Self> {
        let messages = memory_file(&[])?;
        // What the host preloads, such as a sanitiser or a tracer, is not meant for our tools.
        command.env_remove("LD_PRELOAD").stdin(stdin).stdout(stdout).stderr(messages.try_clone()?);
        let spawned = command.spawn();
        let child =
            spawned.map_err(|error| io::Error::other(format!("{}: {error}", command.get_program().display())))?;
        Ok(Self { child, messages })
    }

    fn finish(mut self) -> io::Result<Finished> {
        // Even when the status is lost, this returns only once the child has ended.
        let status = self.child.wait().ok();
        Ok(Finished { status, messages: contents(self.messages)? })
    }
}

/// In a host that has closed its standard streams, a new descriptor takes one's number, and the host's stray prints
/// would land in it.
fn above_standard_streams(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    Ok(rustix::io::fcntl_dupfd_cloexec(descriptor, 3)?)
}

fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(above_standard_streams(memfd_create("pyroclast", MemfdFlags::CLOEXEC)?)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
