//! The command that checks a range of seeds.

use std::process::ExitCode;

use clap::Parser;
use random_graphs::Tester;

/// Checks random graphs of commands on the first OpenCL device against a model.
#[derive(Parser)]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many graphs to check
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// Print each graph before it runs
    #[arg(long)]
    verbose: bool,
}

fn main() -> cl_client::Result<ExitCode> {
    let Arguments { first, count, verbose } = Arguments::parse();
    let (tester, mut failed) = (Tester::open()?, 0);
    for seed in first..first + count {
        if verbose {
            println!("seed {seed}:\n{}", tester.describe(seed));
        }
        if let Err(fault) = tester.check(seed) {
            println!("seed {seed}: {fault}");
            failed += 1;
        }
    }
    println!("{} passed, {failed} failed", count - failed);
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
