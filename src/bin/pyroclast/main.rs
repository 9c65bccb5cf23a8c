//! The `pyroclast` command.

mod cache;
mod compile;
mod doctor;
mod failure;
mod inspect;
mod loader;
mod run;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use failure::Failure;

/// Tools for Pyroclast, an OpenCL driver for GPUs.
#[derive(Parser)]
#[command(name = "pyroclast", version, after_help = failure::EXIT_CODES)]
enum Command {
    /// Check the installation, run a kernel, and say how to mend what is wrong.
    Doctor,
    /// Run a program on Pyroclast, and check, trace or sum up what it does.
    Run(run::Arguments),
    /// Compile OpenCL C, SPIR-V or a program binary.
    Compile(compile::Arguments),
    /// Show a program binary's kernels, arguments and payload layouts.
    Inspect(inspect::Arguments),
    /// Show or clear the disk cache.
    Cache(cache::Arguments),
    /// Print a shell's completion script.
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder.
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

fn main() -> ExitCode {
    match run(Command::parse(), &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run(command: Command, out: &mut dyn Write) -> Result<(), Failure> {
    match command {
        Command::Doctor => doctor::run(out),
        Command::Run(arguments) => run::run(&arguments),
        Command::Compile(arguments) => compile::run(&arguments, out),
        Command::Inspect(arguments) => inspect::run(&arguments, out),
        Command::Cache(arguments) => cache::run(&arguments, out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "pyroclast", &mut script);
            Ok(out.write_all(&script)?)
        }
        Command::ManPages { folder } => {
            clap_mangen::generate_to(Command::command(), &folder).map_err(Failure::with_file(&folder))
        }
    }
}
