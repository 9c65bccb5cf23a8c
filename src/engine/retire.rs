//! Waiting for a stream's batches, and retiring those that have finished.
//!
//! Whoever waits retires what has finished. A monitor thread does so only for serials that it was asked to watch.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::batch::{Batch, Holdings};
use super::clock::DeviceClock;
use super::{Stream, Times};
use crate::hal::DeviceKind;
use crate::os::exit::{self, Permit};
use crate::os::threads;
use crate::{Error, Result};

/// With more batches than this in flight, enqueuing waits for the device.
const MAX_IN_FLIGHT: u64 = 64;
/// Once in this many submissions, enqueuing looks for finished ones, whose memory is then used again. Asking takes a
/// third as long as a launch.
const SUBMISSIONS_PER_POLL: u64 = 8;
/// How often a sleeping waiter checks that the device has not failed.
const SLEEP_SLICE: Duration = Duration::from_millis(100);

type Leftovers = SmallVec<[Holdings; 2]>;

impl Stream {
    /// The last serial that the device is done with: all of them, once it has failed.
    fn completed(self) -> u64 {
        let completed = self.progress().device.completed().map_err(|error| self.engine.fail(error));
        completed.ok().filter(|_| self.engine.failure.get().is_none()).unwrap_or(u64::MAX)
    }

    /// Retires what has finished, without waiting.
    pub fn poll(self) {
        if !self.is_retired(self.submitted()) {
            self.retire(self.completed());
        }
    }

    /// Returns once `serial` is retired. The caller must hold no lock.
    pub fn wait(self, serial: u64) -> Result<()> {
        if !self.is_retired(serial) {
            // Later work too, or the device would run dry while the host waits.
            self.flush(u64::MAX);
            // The next batch is best begun now, while there is nothing else to do. An error will recur.
            let _ = self.open(&mut self.engine.pending.lock()[self.number]);
            let completed = self.spin(serial).unwrap_or_else(|| self.sleep(serial));
            self.retire(completed);
        }
        self.engine.check()
    }

    /// Waking from sleep takes several times as long as a short kernel. The loop has no pause instruction, as a
    /// hypervisor may answer those by taking the core away.
    fn spin(self, serial: u64) -> Option<u64> {
        // A software device needs the cores itself.
        let is_brief = self.engine.profile.kind == DeviceKind::Cpu || self.progress().seats.all_save_energy();
        let deadline = Instant::now() + Duration::from_micros(if is_brief { 20 } else { 2000 });
        loop {
            let completed = self.completed();
            if completed >= serial {
                return Some(completed);
            }
            if Instant::now() > deadline {
                return None;
            }
        }
    }

    fn sleep(self, serial: u64) -> u64 {
        loop {
            self.doze(serial);
            let completed = self.completed();
            if completed >= serial {
                return completed;
            }
        }
    }

    /// Sleeps until `serial` has finished, or for one slice.
    fn doze(self, serial: u64) {
        if self.engine.check().is_ok() {
            self.progress().device.wait(serial, SLEEP_SLICE).unwrap_or_else(|error| self.engine.fail(error));
        }
    }

    fn retire(self, completed: u64) {
        Permit::renew();
        // Dropping what batches held can call the application, so it comes after the lock's release.
        let mut leftovers = Leftovers::new();
        self.retire_in_order(completed, &mut self.engine.retiring.lock(), &mut leftovers);
    }

    /// What a batch waited for is retired before it, so that no event completes before those that it depends on.
    fn retire_in_order(self, completed: u64, clocks: &mut [DeviceClock], leftovers: &mut Leftovers) {
        let mut all = self.engine.pending.lock();
        while all[self.number].in_flight.front().is_some_and(|batch| batch.serial <= completed)
            && let Some(batch) = all[self.number].in_flight.pop_front()
        {
            drop(all);
            for other in batch.after.positions() {
                other.stream.retire_in_order(other.serial, clocks, leftovers);
                let ended = clocks[other.stream.number].end_of(other.serial);
                clocks[self.number].advance(batch.serial, ended);
            }
            self.complete(&batch, &mut clocks[self.number]);
            self.progress().retired.store(batch.serial, Release);
            exit::arm(batch.serial);
            leftovers.push(batch.holdings);
            all = self.engine.pending.lock();
            all[self.number].spare.push(batch.encoder);
        }
        let pending = &mut all[self.number];
        while pending.host_writes.front().is_some_and(|&(serial, _)| self.is_retired(serial)) {
            pending.host_writes.pop_front();
        }
        if pending.in_flight.is_empty() && !pending.has_open_work() {
            pending.haste.note_idle();
        }
    }

    fn complete(self, batch: &Batch, clock: &mut DeviceClock) {
        let ticks = self.engine.check().and_then(|()| batch.encoder.read_timestamps());
        let times = ticks.map(|ticks| clock.convert(self.engine, batch, &ticks));
        for (completion, timer) in &batch.holdings.completions {
            completion.complete(times.as_ref().map_err(Error::clone).map(|times| {
                match timer.map(|timer| batch.holdings.timers[timer]) {
                    Some([start, end]) => Times {
                        submitted: batch.submitted_at,
                        started: times[start],
                        ended: times[end],
                        completed: None,
                    },
                    None => Times::default(),
                }
            }));
        }
    }

    /// Bounds the work in flight. Called after recording, with no lock held.
    pub fn throttle(self) {
        let submitted = self.submitted();
        if !self.engine.profile.has_timestamps() {
            // A batch then ends when the host sees it end.
            self.watch(submitted);
        }
        let throttled = &self.progress().throttled;
        if submitted < self.retired().max(throttled.load(Relaxed)) + SUBMISSIONS_PER_POLL {
            return;
        }
        throttled.store(submitted, Relaxed);
        self.poll();
        // A failure reaches the application through the commands that it ends.
        let _ = self.wait(submitted.saturating_sub(MAX_IN_FLIGHT - SUBMISSIONS_PER_POLL));
    }

    /// Sees to it that `serial` gets retired even if nobody waits for it. The caller must hold no lock.
    pub fn watch(self, serial: u64) {
        let serial = serial.min(self.flush(serial));
        if self.is_retired(serial) {
            return;
        }
        let mut watched = self.progress().watched.lock();
        if watched.is_none()
            && let Err(error) = threads::spawn("pyroclast-watch", move || self.monitor())
        {
            log::warn!("{error}");
            drop(watched);
            // A failure reaches the application through the commands that it ends.
            let _ = self.wait(serial);
            return;
        }
        *watched = watched.max(Some(serial));
        self.progress().watched_changed.notify_one();
    }

    fn monitor(self) {
        loop {
            let idle = |watched: &mut Option<u64>| self.is_retired(watched.unwrap_or(0));
            self.progress().watched_changed.wait_while(&mut self.progress().watched.lock(), idle);
            let _permit = Permit::take();
            self.doze((self.retired() + 1).min(self.submitted()));
            self.poll();
        }
    }

    pub(super) fn settle(self, deadline: Instant) {
        if self.engine.check().is_ok() && !self.is_retired(self.submitted()) {
            // The process is exiting, so nobody is left to tell of an error.
            let _ = self.progress().device.wait(self.submitted(), deadline.saturating_duration_since(Instant::now()));
        }
    }
}
