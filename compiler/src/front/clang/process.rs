//! Runs child processes from inside a host program whose signals and standard streams may be in any state.
//!
//! Input and output go through files in memory. Unlike pipes these need no threads to drain them, and writing to them
//! cannot raise SIGPIPE in the host.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus};

use rustix::fs::{MemfdFlags, memfd_create};

use crate::{Error, Result};

pub struct Finished {
    /// Absent where the host ignores SIGCHLD or reaps every child itself.
    status: Option<ExitStatus>,
    pub output: Vec<u8>,
    pub messages: Vec<u8>,
}

impl Finished {
    pub fn failed(&self) -> bool {
        self.status.is_some_and(|status| !status.success())
    }

    pub fn ending(&self) -> String {
        self.status.map_or_else(|| "exit status unknown".into(), |status| status.to_string())
    }
}

/// Runs `command < input`.
pub fn run(input: &[u8], mut command: Command) -> Result<Finished> {
    let mut run = || {
        let (output, messages) = (memory_file(&[])?, memory_file(&[])?);
        // What the host preloads, such as a sanitiser or a tracer, is not meant for our tools.
        command.env_remove("LD_PRELOAD");
        command.stdin(memory_file(input)?).stdout(output.try_clone()?).stderr(messages.try_clone()?);
        // Even when the status is lost, this returns only once the child has ended.
        let status = command.spawn()?.wait().ok();
        io::Result::Ok(Finished { status, output: contents(output)?, messages: contents(messages)? })
    };
    run().map_err(|error| Error::Toolchain(format!("cannot run {}: {error}", command.get_program().display())))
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
