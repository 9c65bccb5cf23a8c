//! What a user asks to see of a running program: a timeline, a summary, its programs, and long compiles.

mod notice;
pub mod programs;
mod summary;
mod timeline;

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use notice::if_slow;
use parking_lot::Mutex;
use serde_json::{Value, json};
use summary::Summary;
use timeline::Timeline;

use crate::os::{clock, fork, process};
use crate::settings;

/// Beyond the ids that Linux gives to threads.
const FIRST_QUEUE_TRACK: u32 = 5_000_000;

struct Outputs {
    timeline: Option<Timeline>,
    summary: Option<Summary>,
}

static OUTPUTS: LazyLock<Mutex<Outputs>> = LazyLock::new(|| {
    process::at_exit(finish);
    let timeline = settings().trace.as_deref().and_then(Timeline::open);
    Mutex::new(Outputs { timeline, summary: settings().summary.then(Summary::default) })
});

extern "C" fn finish() {
    // All that a forked child holds is its parent's.
    if !fork::is_child() {
        let mut outputs = OUTPUTS.lock();
        outputs.timeline.iter_mut().for_each(Timeline::stop_buffering);
        outputs.summary.take().into_iter().for_each(Summary::print);
    }
}

/// Whether builds and commands are to be timed.
#[inline]
pub fn is_on() -> bool {
    let settings = settings();
    settings.summary || settings.trace.is_some()
}

/// One call of the application, which ends when this goes.
pub struct Call<'a> {
    name: &'a str,
    started: u64,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn begin(name: &'a str) -> Option<Self> {
        settings().trace.is_some().then(|| Call { name, started: clock::now() })
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let times = self.started..clock::now();
        if let Some(timeline) = &mut OUTPUTS.lock().timeline {
            timeline.add_to_thread("call", self.name, times, Value::Null);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Compilation {
    /// From source or SPIR-V to the code that the device's driver is given.
    Build,
    /// From that to machine code.
    Pipeline,
}

/// Notes what this thread has just finished making of the named kernels.
pub fn compiled(what: Compilation, kernels: &str, started: u64, from_cache: bool, details: Value) {
    let (times, mut outputs) = (started..clock::now(), OUTPUTS.lock());
    outputs.summary.iter_mut().for_each(|summary| summary.add_compilation(what, times.end - times.start, from_cache));
    if let Some(timeline) = &mut outputs.timeline {
        let category = ["build", "pipeline"][what as usize];
        let name = format!("{}{category}: {kernels}", if from_cache { "cached " } else { "" });
        timeline.add_to_thread(category, &name, times, details);
    }
}

/// The row of the timeline that holds a queue's commands.
#[derive(Clone, Copy)]
pub struct Track(u32);

impl Track {
    pub fn for_queue(device: &str) -> Option<Self> {
        static QUEUES: AtomicU32 = AtomicU32::new(0);
        is_on().then(|| {
            let number = QUEUES.fetch_add(1, Relaxed) + 1;
            let id = FIRST_QUEUE_TRACK.wrapping_add(number);
            if let Some(timeline) = &mut OUTPUTS.lock().timeline {
                timeline.name_track(id, &format!("Queue {number} on {device}"));
            }
            Track(id)
        })
    }

    /// Notes that the queue ran a command, by the host's clock.
    pub fn ran(self, work: &Work, times: Range<u64>) {
        let mut outputs = OUTPUTS.lock();
        outputs.summary.iter_mut().for_each(|summary| summary.add_work(work, times.end - times.start));
        if let Some(timeline) = &mut outputs.timeline {
            let (category, name, details) = match work {
                Work::Kernel(run) => ("kernel", run.name.as_str(), json!(run)),
                Work::Other { name, bytes } => ("command", *name, json!({ "bytes": bytes })),
            };
            timeline.add(self.0, category, name, times, details);
        }
    }
}

/// What a command does.
pub enum Work {
    Kernel(KernelRun),
    Other { name: &'static str, bytes: u64 },
}

#[derive(serde::Serialize)]
pub struct KernelRun {
    #[serde(skip)]
    pub name: String,
    /// The size of its general form, which tells apart kernels of one name.
    #[serde(skip)]
    pub operations: u32,
    pub global_size: String,
    pub local_size: String,
    /// Of a work-item, where the device's driver tells.
    pub registers: Option<u32>,
    /// What a work-item keeps in memory rather than in registers.
    pub spilled_bytes: u32,
    pub local_bytes: u32,
}
