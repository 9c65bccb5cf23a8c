//! Which kernel has faulted. CUDA tells only that one has, so each stream remembers those that it has not seen finish.
//!
//! That may be many. To narrow them down, a stream writes the number of its *stage* to the host between kernels. As
//! this takes about as long as a launch, it does so only around a kernel's first launches, where most faults come.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::api::Status;
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::{Error, error};

const WATCHED_LAUNCHES: u32 = 4;
const MOST_NAMES: usize = 8;

pub struct Suspect {
    name: String,
    /// Up to [`WATCHED_LAUNCHES`].
    launches: AtomicU32,
}

impl Suspect {
    pub fn new(name: &str) -> Arc<Self> {
        Arc::new(Suspect { name: name.into(), launches: AtomicU32::new(0) })
    }

    /// Counts a launch, and says whether it is among the first.
    pub fn is_watched(&self) -> bool {
        self.launches.load(Relaxed) < WATCHED_LAUNCHES && self.launches.fetch_add(1, Relaxed) < WATCHED_LAUNCHES
    }
}

struct Sighting {
    suspect: Arc<Suspect>,
    serial: u64,
    stage: u32,
    is_watched: bool,
}

/// Those of one stream, in the order of their launches.
#[derive(Default)]
pub struct Suspects {
    unfinished: VecDeque<Sighting>,
    stage: u32,
}

impl Suspects {
    /// Notes a launch. If it is to begin a new stage, `announce` has the stream write that, and says whether it will.
    pub fn add(&mut self, suspect: &Arc<Suspect>, serial: u64, is_watched: bool, announce: impl FnOnce(u32) -> bool) {
        if let Some(last) = self.unfinished.back_mut() {
            if Arc::ptr_eq(&last.suspect, suspect) {
                last.serial = serial;
                return;
            }
            if (is_watched || last.is_watched) && announce(self.stage.wrapping_add(1)) {
                self.stage = self.stage.wrapping_add(1);
            }
        }
        self.unfinished.push_back(Sighting { suspect: suspect.clone(), serial, stage: self.stage, is_watched });
    }

    pub fn clear_up_to(&mut self, serial: u64) {
        while self.unfinished.front().is_some_and(|first| first.serial <= serial) {
            self.unfinished.pop_front();
        }
    }

    /// Those that may have been running, given the last stage that the stream wrote.
    pub fn in_stage(&self, stage: u32) -> impl Iterator<Item = String> {
        self.unfinished.iter().filter(move |it| it.stage == stage).map(|it| it.suspect.name.clone())
    }
}

pub fn accusation(status: Status, mut names: Vec<String>) -> Error {
    let Some(deed) = status.fault() else { return status.into() };
    names.sort();
    names.dedup();
    let culprit = match &names[..] {
        [] => "a kernel that was not launched through OpenCL".into(),
        [name] => format!("the kernel {name}"),
        _ if names.len() <= MOST_NAMES => format!("one of the kernels {}", names.join(", ")),
        _ => format!("one of the kernels {} and {} more", names[..MOST_NAMES].join(", "), names.len() - MOST_NAMES),
    };
    error!(CL_OUT_OF_RESOURCES, "the device was lost: {culprit} {deed} ({status})")
}
