//! Every `PYROCLAST_*` environment variable. docs/settings.md describes them.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use log::LevelFilter;
use pyroclast_compiler::cache::Cache;
use pyroclast_compiler::program;

use crate::overrides::Overrides;

const DEFAULT_CACHE_MIB: u64 = 1024;

/// Those of Open MPI, MPICH and Intel MPI, MVAPICH and Cray's launcher, and then of the schedulers that they run under.
const LOCAL_RANK_VARIABLES: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

#[derive(Debug)]
pub struct Settings {
    /// Numbers, parts of names, or `rank`. Empty selects every device.
    pub devices: Vec<String>,
    /// The name of the only back end to use, in lower case.
    pub back_end: Option<String>,
    /// Offer `double` even where it flushes denormals.
    pub flushing_fp64: bool,
    /// Kernels check their accesses and barriers.
    pub check: bool,
    /// The file to add a timeline to.
    pub trace: Option<PathBuf>,
    pub summary: bool,
    /// The folder that keeps what the application builds.
    pub save_programs: Option<PathBuf>,
    pub overrides: Overrides,
    /// The place of this process among those that a launcher has started on this machine.
    pub local_rank: Option<usize>,
    forced: Vec<Forced>,
    pub fault: Option<Fault>,
    pub compiler: program::Settings,
}

impl Settings {
    pub fn forces(&self, forced: Forced) -> bool {
        self.forced.contains(&forced)
    }
}

/// A trait that every device's profile gets, so that one device can test the paths of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forced {
    /// The host cannot reach the device's memory.
    Discrete,
    /// All that is done for a GPU's speed is done, however small the work.
    GpuTuning,
    /// The compiler works around the defects of NVIDIA's.
    NvidiaDefects,
    /// There are several streams, and each runs a batch as late as it may, which shows a missing wait.
    LateStreams,
    /// The device holds no private array, and the buffer for those is small.
    SpilledPrivate,
    /// Pointers are not the device's addresses, as where those are too high for the host.
    HighAddresses,
    /// The driver has no memory that is both coherent and cached for the host.
    UncachedMemory,
    /// AMD's are offered.
    MediaOperations,
    NoInt64,
    NoLocalInt64Atomics,
    NoTimestamps,
    /// Halves and doubles share their modes for denormals and rounding.
    TiedFloatModes,
    /// A quotient is the product with a reciprocal, and no root is taken to be correctly rounded.
    InexactDivision,
}

/// What one name in `PYROCLAST_PROFILE` stands for.
struct Traits(&'static [Forced]);

impl FromStr for Traits {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        Ok(Traits(match text {
            "discrete" => &[Forced::Discrete],
            "gpu-tuning" => &[Forced::GpuTuning],
            "nvidia-defects" => &[Forced::NvidiaDefects],
            "late-streams" => &[Forced::LateStreams],
            "spilled-private" => &[Forced::SpilledPrivate],
            "high-addresses" => &[Forced::HighAddresses],
            "uncached-memory" => &[Forced::UncachedMemory],
            "media-operations" => &[Forced::MediaOperations],
            "no-int64" => &[Forced::NoInt64],
            "no-local-int64-atomics" => &[Forced::NoLocalInt64Atomics],
            "no-timestamps" => &[Forced::NoTimestamps],
            "tied-float-modes" => &[Forced::TiedFloatModes],
            "inexact-division" => &[Forced::InexactDivision],
            "amd" => &[Forced::HighAddresses, Forced::TiedFloatModes, Forced::InexactDivision],
            _ => return Err(()),
        }))
    }
}

/// A failure to simulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Each device is lost after this many submissions.
    LoseDevice { after: u64 },
    /// Each device has only this much memory for buffers.
    LimitMemory { bytes: u64 },
    /// One allocation of each device's driver holds only this much.
    LimitBlock { bytes: u64 },
}

impl FromStr for Fault {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (name, number) = text.split_once('=').ok_or(())?;
        let number: u64 = number.parse().map_err(drop)?;
        match name {
            "lose-device" => Ok(Fault::LoseDevice { after: number }),
            "limit-memory" => Ok(Fault::LimitMemory { bytes: number.saturating_mul(1 << 20) }),
            "limit-block" => Ok(Fault::LimitBlock { bytes: number.saturating_mul(1 << 20) }),
            _ => Err(()),
        }
    }
}

/// Read once, on first use, which also starts the log.
pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(read);
    &SETTINGS
}

fn read() -> Settings {
    crate::logger::start(match text("PYROCLAST_LOG").as_deref() {
        None | Some("0") => LevelFilter::Off,
        Some("debug") => LevelFilter::Debug,
        Some(_) => LevelFilter::Info,
    });
    let staging = switch("PYROCLAST_STAGING").then_some(Forced::Discrete);
    Settings {
        devices: list("PYROCLAST_DEVICES"),
        back_end: text("PYROCLAST_BACKEND").map(|name| name.to_lowercase()),
        flushing_fp64: switch("PYROCLAST_FLUSHING_FP64"),
        check: switch("PYROCLAST_CHECK"),
        trace: path("PYROCLAST_TRACE"),
        summary: switch("PYROCLAST_SUMMARY"),
        save_programs: path("PYROCLAST_SAVE_PROGRAMS").and_then(|folder| std::path::absolute(folder).ok()),
        overrides: Overrides {
            hidden_extensions: list("PYROCLAST_HIDE_EXTENSIONS"),
            vendor: parsed("PYROCLAST_VENDOR"),
            device_name: text("PYROCLAST_DEVICE_NAME"),
            device_type: parsed("PYROCLAST_DEVICE_TYPE"),
        },
        local_rank: LOCAL_RANK_VARIABLES.into_iter().find_map(parsed),
        forced: list("PYROCLAST_PROFILE").into_iter().flat_map(|Traits(all)| all).copied().chain(staging).collect(),
        fault: parsed("PYROCLAST_FAULT"),
        compiler: program::Settings {
            clang: path("PYROCLAST_CLANG"),
            libclc: path("PYROCLAST_LIBCLC"),
            cache: cache(),
        },
    }
}

fn cache() -> Option<Cache> {
    let mebibytes = parsed("PYROCLAST_CACHE_SIZE").unwrap_or(DEFAULT_CACHE_MIB);
    let folder = path("PYROCLAST_CACHE_DIR").or_else(|| {
        let absolute = |name| path(name).filter(|folder| folder.is_absolute());
        Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("pyroclast"))
    })?;
    (mebibytes > 0).then(|| Cache::new(folder, mebibytes.saturating_mul(1 << 20)))
}

/// An empty variable counts as unset.
fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn text(name: &str) -> Option<String> {
    path(name).map(|value| value.to_string_lossy().into_owned())
}

fn switch(name: &str) -> bool {
    text(name).is_some_and(|value| value != "0")
}

fn parse<T: FromStr>(name: &str, value: &str) -> Option<T> {
    value.parse().map_err(|_| log::warn!("{name}={value} is not understood, and is ignored")).ok()
}

fn parsed<T: FromStr>(name: &str) -> Option<T> {
    parse(name, &text(name)?)
}

/// Values with commas between them.
fn list<T: FromStr>(name: &str) -> Vec<T> {
    let text = text(name).unwrap_or_default();
    text.split(',').map(str::trim).filter(|part| !part.is_empty()).filter_map(|part| parse(name, part)).collect()
}
