//! Measures in child processes, so that caches start empty, and a driver's crash or hang costs only one row.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use cl_client::sys::{CL_DEVICE_NAME, CL_DRIVER_VERSION, CL_PLATFORM_NAME};
use cl_client::{Device, Info, Platform, Session};
use serde::{Deserialize, Serialize};

use crate::Arguments;
use crate::bench::{Bench, Lacks, Result};
use crate::report::{Driver, Outcome};
use crate::rows::{self, Row};

const ORDER_VARIABLE: &str = "PYROCLAST_BENCH_ORDER";
/// Where drivers keep compiled code: most by XDG's rule, then NVIDIA's OpenCL and Vulkan drivers.
const CACHE_VARIABLES: [&str; 3] = ["XDG_CACHE_HOME", "CUDA_CACHE_PATH", "__GL_SHADER_DISK_CACHE_PATH"];

/// What a worker is to do.
#[derive(Serialize, Deserialize)]
pub struct Order {
    platform: usize,
    rows: Vec<String>,
}

/// A line of a worker's standard output.
#[derive(Serialize, Deserialize)]
enum Message {
    Started { driver: Driver, platforms: usize },
    Measured(Outcome),
}

impl Message {
    fn send(&self) -> Result {
        println!("{}", serde_json::to_string(self)?);
        Ok(())
    }
}

fn first_devices(name_part: &str) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for platform in Platform::all()? {
        if platform.info_string(CL_PLATFORM_NAME)?.contains(name_part) {
            devices.extend(platform.devices()?.first());
        }
    }
    Ok(devices)
}

impl Order {
    /// The order that this process was started with, if it is a worker.
    pub fn received() -> Result<Option<Self>> {
        Ok(env::var(ORDER_VARIABLE).ok().map(|text| serde_json::from_str(&text)).transpose()?)
    }

    pub fn carry_out(&self, arguments: &Arguments) -> Result {
        let devices = first_devices(&arguments.platform)?;
        let device = *devices.get(self.platform).ok_or("no such OpenCL platform has a device")?;
        let driver = Driver {
            platform: device.platform()?.info_string(CL_PLATFORM_NAME)?,
            device: device.info_string(CL_DEVICE_NAME)?,
            version: device.info_string(CL_DRIVER_VERSION)?,
        };
        Message::Started { driver, platforms: devices.len() }.send()?;
        let session = Session::on(device)?;
        let bench = Bench { session, small: arguments.small, gemm_tuning: arguments.gemm_tuning.clone() };
        for row in rows::ALL.iter().filter(|row| self.rows.iter().any(|name| name == row.name)) {
            let outcome = match (row.measure)(&bench) {
                Ok(value) => Outcome::Value(value),
                Err(error) if error.is::<Lacks>() => Outcome::Skipped(error.to_string()),
                Err(error) => Outcome::Failed(error.to_string()),
            };
            let failed = matches!(outcome, Outcome::Failed(_));
            Message::Measured(outcome).send()?;
            // A failure can leave the queue or the device unusable, so another worker takes over.
            if failed {
                break;
            }
        }
        Ok(())
    }
}

/// What one worker reported. It has an outcome for at least the first of its rows.
struct Shift {
    driver: Driver,
    platforms: usize,
    outcomes: Vec<Outcome>,
}

fn run_worker(platform: usize, rows: &[&Row], caches: &Path, timeout: Duration) -> Result<Shift> {
    let order = Order { platform, rows: rows.iter().map(|row| row.name.into()).collect() };
    let mut worker = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(ORDER_VARIABLE, serde_json::to_string(&order)?)
        .envs(CACHE_VARIABLES.map(|name| (name, caches)))
        .stdout(Stdio::piped())
        .spawn()?;
    let (sender, messages) = mpsc::channel::<Message>();
    let lines = BufReader::new(worker.stdout.take().expect("it is piped")).lines().map_while(|line| line.ok());
    thread::spawn(move || lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|m| sender.send(m)));

    let (mut started, mut outcomes) = (None, Vec::new());
    let ending = loop {
        match messages.recv_timeout(timeout) {
            Ok(Message::Started { driver, platforms }) => started = Some((driver, platforms)),
            Ok(Message::Measured(outcome)) => {
                let (row, platform) = (rows[outcomes.len()], started.as_ref().map_or("", |each| &each.0.platform));
                eprintln!("{platform}: {}: {}", row.name, outcome.describe(row.unit));
                outcomes.push(outcome);
            }
            Err(RecvTimeoutError::Timeout) => {
                worker.kill()?;
                worker.wait()?;
                break Some(format!("no end in {timeout:?}"));
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = worker.wait()?;
                break (!status.success() || outcomes.is_empty()).then(|| format!("the process ended with {status}"));
            }
        }
    };
    let (driver, platforms) = started.ok_or_else(|| ending.clone().unwrap_or_default())?;
    outcomes.extend(ending.filter(|_| outcomes.len() < rows.len()).map(Outcome::Failed));
    Ok(Shift { driver, platforms, outcomes })
}

/// Gives each driver with its outcome of each row.
pub fn measure_platforms(rows: &[&Row], arguments: &Arguments) -> Result<Vec<(Driver, Vec<Outcome>)>> {
    let (mut measured, mut platforms) = (Vec::new(), 1);
    while measured.len() < platforms {
        let (caches, mut driver, mut outcomes) = (tempfile::tempdir()?, Driver::default(), Vec::new());
        while let Some(batch) = rows[outcomes.len()..].chunk_by(|_, next| !next.fresh_process).next() {
            let shift = run_worker(measured.len(), batch, caches.path(), Duration::from_secs(arguments.timeout))?;
            (driver, platforms) = (shift.driver, shift.platforms);
            outcomes.extend(shift.outcomes);
        }
        measured.push((driver, outcomes));
    }
    Ok(measured)
}
