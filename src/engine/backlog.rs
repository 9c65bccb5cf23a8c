//! Bounding the memory that the application has released, and that commands still hold.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use super::{Engine, Position};
use crate::os::threads;

/// A worker may be running the application's callback, which may wait for the thread that waits here.
const PATIENCE_WITH_WORKERS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Backlog {
    bytes: AtomicU64,
    /// The part of that which waiting did not free, as user events and command buffers hold it.
    stuck: AtomicU64,
    busy_workers: AtomicUsize,
}

/// Counts as backlog until it is dropped.
pub struct Released(&'static Backlog, u64);

/// Stands for a queue's worker that will issue more commands without the application's help.
pub struct Busy(&'static Backlog);

impl Backlog {
    pub fn add(&'static self, bytes: u64) -> Released {
        self.bytes.fetch_add(bytes, Relaxed);
        Released(self, bytes)
    }

    pub fn add_worker(&'static self) -> Busy {
        self.busy_workers.fetch_add(1, Relaxed);
        Busy(self)
    }

    /// Whether held commands will be issued without the application's help, and this thread may wait for that.
    pub fn will_issue_more(&self) -> bool {
        self.busy_workers.load(Relaxed) > 0 && !threads::is_in_background()
    }

    fn exceeds(&self, limit: u64) -> bool {
        self.bytes.load(Relaxed).saturating_sub(self.stuck.load(Relaxed)) > limit
    }
}

impl Drop for Released {
    fn drop(&mut self) {
        let left = self.0.bytes.fetch_sub(self.1, Relaxed) - self.1;
        self.0.stuck.fetch_min(left, Relaxed);
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.busy_workers.fetch_sub(1, Relaxed);
    }
}

impl Engine {
    /// Waits while too much is released but not free. The caller must hold no lock.
    pub(crate) fn bound_backlog(&'static self) {
        let (backlog, device) = (&self.backlog, self.profile);
        let limit = (device.memory_bytes / 16).min(if device.unified_memory { 128 << 20 } else { 1 << 30 });
        if backlog.exceeds(limit) && !self.outwait(|| !backlog.exceeds(limit)) {
            backlog.stuck.store(backlog.bytes.load(Relaxed), Relaxed);
        }
    }

    /// Submits all that was recorded, and gives the batches that are not retired, the oldest first.
    fn in_flight(&'static self) -> Vec<Position> {
        let ends = self.flush();
        let mut batches = Vec::new();
        for (stream, pending) in self.streams().zip(&*self.pending.lock()) {
            batches.extend(pending.in_flight.iter().map(|batch| (batch.submission, stream.at(batch.serial))));
        }
        batches.sort_by_key(|&(submission, _)| submission);
        // The ends cover a batch that another thread is retiring.
        batches.into_iter().map(|(_, position)| position).chain(ends.positions()).collect()
    }

    /// Lets commands finish, the oldest first, until `is_enough` or no more can. Says which. The caller must hold no
    /// lock.
    pub(super) fn outwait(&'static self, mut is_enough: impl FnMut() -> bool) -> bool {
        let deadline = Instant::now() + PATIENCE_WITH_WORKERS;
        loop {
            let more_will_come = self.backlog.will_issue_more();
            let frees_enough = |batch: Position| {
                let finished = batch.stream.wait(batch.serial).is_ok();
                // Younger batches of other streams may have finished meanwhile.
                self.poll();
                finished && is_enough()
            };
            if self.in_flight().into_iter().any(frees_enough) || is_enough() {
                return true;
            }
            if !more_will_come || Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }
}
