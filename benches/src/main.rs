//! Runs the same work on every installed OpenCL driver, checks the results, and compares the speeds.

mod bench;
mod chart;
mod kernels;
mod report;
mod rows;
mod runtime;
mod worker;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use bench::Result;
use report::Report;

/// Runs the same work on the first device of every OpenCL platform, checks the results, and compares the speeds.
#[derive(Parser)]
struct Arguments {
    /// Run only the rows whose names contain one of these; scaling/ and memory/ rows run only when asked for
    filters: Vec<String>,
    /// Use sizes that suit a CPU
    #[arg(long)]
    small: bool,
    /// Use only the platforms whose names contain this
    #[arg(long, default_value = "")]
    platform: String,
    /// Write results.md, results.json and chart.svg to this folder
    #[arg(long)]
    out: Option<PathBuf>,
    /// Change CLBlast's GEMM tuning on every platform, as in KWG=32,VWM=2
    #[arg(long, value_delimiter = ',')]
    gemm_tuning: Vec<String>,
    /// Give up on a row after this many seconds
    #[arg(long, default_value_t = 120)]
    timeout: u64,
    /// Print the names of the rows
    #[arg(long)]
    list: bool,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if let Some(order) = worker::Order::received()? {
        return order.carry_out(&arguments).map(|()| ExitCode::SUCCESS);
    }
    if arguments.list {
        rows::ALL.iter().for_each(|row| println!("{}", row.name));
        return Ok(ExitCode::SUCCESS);
    }
    let rows = rows::select(&arguments.filters)?;
    let report = Report::new(&rows, worker::measure_platforms(&rows, &arguments)?, arguments.small);
    print!("{report}");
    if let Some(folder) = &arguments.out {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("results.md"), report.to_string())?;
        fs::write(folder.join("results.json"), serde_json::to_string_pretty(&report)? + "\n")?;
        chart::svg(&report).into_iter().try_for_each(|svg| fs::write(folder.join("chart.svg"), svg))?;
    }
    Ok(if report.has_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
