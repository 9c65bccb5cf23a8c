//! Keeping each submission short, as a GPU's driver resets the device when one takes a few seconds.
//!
//! A batch adds up how long its commands are expected to take, and is cut into several submissions by that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::{Completion, Recorder, Times};
use crate::Result;
use crate::hal::MAX_TIMESTAMPS;

/// What a submission is expected to take at most. Work may be several times slower than the like of it was before.
pub(super) const SUBMISSION_NANOS: u64 = 125_000_000;
/// Work that takes this long is timed whenever it runs, as the timestamps cost little beside it.
pub(super) const WORTH_TIMING_NANOS: u64 = 2_000_000;
/// Shorter work is timed once in this many runs.
const RUNS_PER_TIMING: u32 = 256;
/// A slow bus moves this many in a nanosecond.
const BYTES_PER_NANO: u64 = 4;

/// How long one kind of work has been seen to take.
#[derive(Default)]
pub(super) struct Pace {
    /// For each unit of the work. 0 until it is known.
    picos: AtomicU64,
    runs: AtomicU32,
    is_being_timed: AtomicBool,
}

impl Pace {
    pub fn nanos(&self, units: u64) -> Option<u64> {
        Some(self.picos.load(Relaxed)).filter(|&picos| picos > 0).map(|picos| picos.saturating_mul(units) / 1000)
    }

    /// It slows down at once, and speeds up by degrees: a run that overlapped others looks quicker than it is.
    pub fn note(&self, nanos: u64, units: u64) {
        let picos = nanos.saturating_mul(1000) / units;
        self.picos.store(picos.max(self.picos.load(Relaxed) / 4).max(1), Relaxed);
    }

    /// Counts a run, and tells whether to time it.
    pub fn is_due(&self, units: u64) -> bool {
        let is_its_turn = self.runs.fetch_add(1, Relaxed) % RUNS_PER_TIMING == RUNS_PER_TIMING - 1;
        (is_its_turn || self.nanos(units).is_none_or(|nanos| nanos >= WORTH_TIMING_NANOS))
            && !self.is_being_timed.load(Relaxed)
    }
}

struct Timing {
    pace: Arc<Pace>,
    units: u64,
}

impl Completion for Timing {
    fn complete(&self, outcome: Result<Times>) {
        if let Ok(Times { started, ended, .. }) = outcome {
            self.pace.note(ended.saturating_sub(started), self.units);
        }
        self.pace.is_being_timed.store(false, Relaxed);
    }
}

impl Recorder {
    /// Makes room for work that is expected to take this long. Gives whether a new submission begins, in which nothing
    /// is bound.
    pub(super) fn spend(&mut self, nanos: u64) -> Result<bool> {
        let (engine, spent) = (self.engine(), self.batch().nanos);
        let total = spent.saturating_add(nanos);
        if total <= SUBMISSION_NANOS || self.footprint.is_some() || engine.profile.watchdog.is_none() {
            self.batch().nanos = total;
            return Ok(false);
        }
        // The sooner such work runs, the sooner it is known how long it takes.
        self.end_batch();
        self.batch().nanos = nanos;
        if spent > 0 {
            // A failure leaves the batch with nowhere to record.
            self.encoder().cut().inspect_err(|error| engine.fail(error.clone()))?;
        }
        Ok(spent > 0)
    }

    /// Makes room for a copy or a fill.
    pub fn spend_on_bytes(&mut self, bytes: u64) -> Result<()> {
        self.spend(bytes / BYTES_PER_NANO).map(drop)
    }

    /// Records work, and tells `pace` how long it took, unless no timestamp can be had here.
    pub(super) fn timed(
        &mut self,
        pace: Option<Arc<Pace>>,
        units: u64,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        // One is left for the end of the command that this is a part of.
        let can_time = |_: &_| self.footprint.is_none() && self.encoder().timestamp_count() + 3 <= MAX_TIMESTAMPS;
        let Some(pace) = pace.filter(can_time) else { return record(self) };
        if pace.nanos(units).is_none() {
            // Earlier commands would hide its time behind theirs.
            self.encoder().barrier(false);
        }
        let timer = self.new_timer()?;
        record(self)?;
        self.stop_timer(timer)?;
        pace.is_being_timed.store(true, Relaxed);
        self.batch().holdings.completions.push((Arc::new(Timing { pace, units }), Some(timer)));
        Ok(())
    }
}
