//! The command that checks a range of seeds.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, thread};

use clap::Parser;
use random_kernels::{Case, FloatCase, MemoryCase, Tester};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Checks random kernels on the first OpenCL device against an interpreter.
#[derive(Parser)]
struct Arguments {
    /// Check kernels of floating-point arithmetic, rather than of integers, pointers and jumps
    #[arg(long)]
    floats: bool,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many kernels to check
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// How many threads build and run them
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// How many kernels share a program
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// Leave generic pointers out even where the device has them
    #[arg(long)]
    no_generic: bool,
    /// Shrink each failing kernel before showing it
    #[arg(long)]
    shrink: bool,
    /// Write failing kernels and their input to this folder instead of printing them
    #[arg(long)]
    save: Option<PathBuf>,
    /// Say which seeds are about to run, to find the one that crashes or hangs
    #[arg(long)]
    verbose: bool,
    /// Print the kernels and run nothing
    #[arg(long)]
    print: bool,
}

impl Arguments {
    /// Takes batches of seeds until none is left, and gives those that failed.
    fn work<C: Case>(&self, next_seed: &AtomicU64) -> Result<Vec<u64>> {
        let mut tester = Tester::open()?;
        tester.abilities.generic_pointers &= !self.no_generic;
        let (end, mut failures) = (self.first + self.count, Vec::new());
        loop {
            let start = next_seed.fetch_add(self.batch, Relaxed);
            let seeds = start..end.min(start + self.batch);
            if seeds.is_empty() {
                return Ok(failures);
            }
            if self.print {
                seeds.for_each(|seed| println!("{}", C::new(seed, tester.abilities).source()));
                continue;
            }
            if self.verbose {
                eprintln!("seeds {seeds:?}");
            }
            for (seed, case, fault) in tester.check::<C>(seeds) {
                let (case, fault) = if self.shrink { tester.shrink(case, fault) } else { (case, fault) };
                println!("seed {seed}: {fault}");
                match &self.save {
                    Some(folder) => {
                        fs::write(folder.join(format!("seed{seed}.cl")), case.source())?;
                        fs::write(folder.join(format!("seed{seed}.in")), case.input())?;
                    }
                    None => println!("{}", case.source()),
                }
                failures.push(seed);
            }
        }
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    arguments.save.iter().try_for_each(fs::create_dir_all)?;
    let next_seed = AtomicU64::new(arguments.first);
    let work = if arguments.floats { Arguments::work::<FloatCase> } else { Arguments::work::<MemoryCase> };
    let of_workers: Vec<Vec<u64>> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..arguments.threads.max(1)).map(|_| scope.spawn(|| work(&arguments, &next_seed))).collect();
        workers.into_iter().map(|worker| worker.join().expect("a worker panicked")).collect::<Result<_>>()
    })?;
    let mut failures = of_workers.concat();
    failures.sort_unstable();
    if !arguments.print {
        let seeds = if failures.is_empty() { String::new() } else { format!(": seeds {failures:?}") };
        println!("{} passed, {} failed{seeds}", arguments.count - failures.len() as u64, failures.len());
    }
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
