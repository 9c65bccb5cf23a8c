//! The stream of commands that all queues of one device record into.
//!
//! Commands gather in an open batch. Batches are submitted and retired in the order of their serials. Whoever waits
//! retires what has finished; a monitor thread does so only for serials that somebody asked it to watch.

mod backlog;
mod batch;
mod hazards;
mod recorder;
mod recording;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use backlog::Backlog;
pub use backlog::{Busy, Released};
use batch::Batch;
pub use batch::{Completion, Lease, Scratch, Times};
use hazards::Hazards;
pub use hazards::{Access, Usage};
pub use recorder::Recorder;
pub use recording::Recording;

use crate::clock::{self, DeviceClock};
use crate::hal::{DeviceKind, Encoder, Gpu};
use crate::os::exit::{self, Permit};
use crate::os::threads;
use crate::{Error, Result};

/// With more batches than this in flight, enqueuing waits for the device.
const MAX_IN_FLIGHT: u64 = 64;
/// With more than this, enqueuing looks for finished ones, whose memory is then used again.
const COMFORTABLY_IN_FLIGHT: u64 = 4;
/// How often a sleeping waiter checks that the stream has not failed.
const SLEEP_SLICE: Duration = Duration::from_millis(100);

pub struct Stream {
    pub gpu: &'static Gpu,
    pub backlog: Backlog,
    state: Mutex<State>,
    /// Held while completions run, so that they run in order. Taken before `state`.
    retiring: Mutex<DeviceClock>,
    submitted: AtomicU64,
    retired: AtomicU64,
    /// The last submission after which the work in flight was bounded.
    throttled: AtomicU64,
    /// Once set, nothing more runs on this device.
    failure: OnceLock<Error>,
    /// The serial up to which the monitor retires; `None` before it has started.
    watched: Mutex<Option<u64>>,
    watched_changed: Condvar,
}

struct State {
    open: Option<Batch>,
    in_flight: VecDeque<Batch>,
    spare: Vec<Encoder>,
    hazards: Hazards,
    /// The weight at which the open batch is submitted. It starts small, so that an idle device gets work at once,
    /// and grows while the host runs ahead, so that submissions cost little.
    weight_limit: u64,
    /// The application's memory that the completions of each batch have yet to write.
    host_writes: VecDeque<(u64, Range<usize>)>,
}

impl State {
    const MAX_WEIGHT: u64 = 128;
}

impl Stream {
    pub fn new(gpu: &'static Gpu) -> Self {
        let state = State {
            open: None,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            hazards: Hazards::new(),
            weight_limit: 1,
            host_writes: VecDeque::new(),
        };
        Stream {
            gpu,
            backlog: Backlog::default(),
            state: Mutex::new(state),
            retiring: Mutex::default(),
            submitted: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            throttled: AtomicU64::new(0),
            failure: OnceLock::new(),
            watched: Mutex::new(None),
            watched_changed: Condvar::new(),
        }
    }

    pub fn record(&self) -> Result<Recorder<'_>> {
        Recorder::new(self)
    }

    /// Fails if the device was lost.
    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    pub fn is_retired(&self, serial: u64) -> bool {
        self.retired.load(Acquire) >= serial
    }

    /// Whether a command that is not yet complete writes any of these addresses of the application's memory.
    pub fn will_write_host(&self, addresses: &Range<usize>) -> bool {
        let state = self.state.lock();
        let overlaps = |written: &Range<usize>| written.start < addresses.end && addresses.start < written.end;
        state.host_writes.iter().any(|(serial, written)| overlaps(written) && !self.is_retired(*serial))
    }

    fn open(&self, state: &mut State) -> Result<()> {
        self.check()?;
        let submitted = self.submitted.load(Acquire);
        if state.open.is_none() {
            let encoder = state.spare.pop().map_or_else(|| Encoder::new(self.gpu), Ok)?;
            // SAFETY: encoders become spare only when their batch is retired.
            state.open = Some(unsafe { Batch::open(encoder, submitted + 1) }?);
        }
        if self.is_retired(submitted) && state.open.as_ref().is_some_and(|batch| batch.weight == 0) {
            // The host has seen all earlier work finish, which orders it as a barrier would.
            state.hazards.end_epoch();
        }
        Ok(())
    }

    fn submit(&self, state: &mut State) {
        let Some(mut batch) = state.open.take_if(|batch| batch.weight > 0) else {
            return;
        };
        if batch.seen_by_host {
            batch.encoder.barrier(true);
            state.hazards.end_epoch();
        }
        if batch.encoder.timestamp_count() > 0 {
            batch.submitted_at = clock::now();
        }
        if self.failure.get().is_none() {
            // SAFETY: the batch holds all that its commands use, and is kept until it has finished.
            unsafe { self.gpu.submit(&mut batch.encoder, batch.serial) }.unwrap_or_else(|error| self.fail(error));
        }
        self.submitted.store(batch.serial, Release);
        state.in_flight.push_back(batch);
    }

    fn fail(&self, error: Error) {
        self.failure.get_or_init(|| {
            log::warn!("{}: {error}", self.gpu.capabilities.name);
            self.gpu.quiesce();
            error
        });
    }

    /// Hands the device all up to `serial`, and gives the last serial that it has.
    pub fn flush(&self, serial: u64) -> u64 {
        if self.submitted.load(Acquire) < serial {
            self.submit(&mut self.state.lock());
        }
        self.submitted.load(Acquire)
    }

    /// The last serial that the device is done with: all of them, once it has failed.
    fn completed(&self) -> u64 {
        let completed = self.gpu.completed().map_err(|error| self.fail(error));
        completed.ok().filter(|_| self.failure.get().is_none()).unwrap_or(u64::MAX)
    }

    /// Retires what has finished, without waiting.
    pub fn poll(&self) {
        if !self.is_retired(self.submitted.load(Acquire)) {
            self.retire(self.completed());
        }
    }

    /// Returns once `serial` is retired. The caller must hold no lock.
    pub fn wait(&self, serial: u64) -> Result<()> {
        if !self.is_retired(serial) {
            self.flush(serial);
            // The next command buffer is best begun now, while there is nothing else to do. An error will recur.
            let _ = self.open(&mut self.state.lock());
            let completed = self.spin(serial).unwrap_or_else(|| self.sleep(serial));
            self.retire(completed);
        }
        self.check()
    }

    /// Waits for all that was recorded so far.
    pub fn drain(&self) -> Result<()> {
        self.wait(self.flush(u64::MAX))
    }

    /// Waking from sleep takes several times as long as a short kernel. The loop has no pause instruction, as a
    /// hypervisor may answer those by taking the core away.
    fn spin(&self, serial: u64) -> Option<u64> {
        // A software device needs the cores itself.
        let on_host = self.gpu.capabilities.kind == DeviceKind::Cpu;
        let deadline = Instant::now() + Duration::from_micros(if on_host { 20 } else { 2000 });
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

    fn sleep(&self, serial: u64) -> u64 {
        loop {
            if let Err(error) = self.gpu.wait(serial, SLEEP_SLICE) {
                self.fail(error);
            }
            let completed = self.completed();
            if completed >= serial {
                return completed;
            }
        }
    }

    fn retire(&self, completed: u64) {
        Permit::renew();
        // Dropping what batches held can call the application, so it comes after the lock's release.
        let mut leftovers = SmallVec::<[_; 2]>::new();
        let mut clock = self.retiring.lock();
        let mut state = self.state.lock();
        while state.in_flight.front().is_some_and(|batch| batch.serial <= completed)
            && let Some(batch) = state.in_flight.pop_front()
        {
            drop(state);
            self.complete(&batch, &mut clock);
            self.retired.store(batch.serial, Release);
            exit::arm(batch.serial);
            leftovers.push(batch.contents);
            state = self.state.lock();
            state.spare.push(batch.encoder);
        }
        while state.host_writes.front().is_some_and(|&(serial, _)| self.is_retired(serial)) {
            state.host_writes.pop_front();
        }
        if state.in_flight.is_empty() && state.open.as_ref().is_none_or(|batch| batch.weight == 0) {
            state.weight_limit = 1;
        }
        drop((state, clock));
    }

    fn complete(&self, batch: &Batch, clock: &mut DeviceClock) {
        let ticks = self.check().and_then(|()| batch.encoder.read_timestamps());
        let times = ticks.map(|ticks| clock.convert(self.gpu, &ticks, batch.submitted_at));
        for (completion, timer) in &batch.contents.completions {
            completion.complete(times.as_ref().map_err(Error::clone).map(|times| match *timer {
                Some(first) => Times { submitted: batch.submitted_at, started: times[first], ended: times[first + 1] },
                None => Times::default(),
            }));
        }
    }

    /// Bounds the work in flight. Called after recording, with no lock held; it acts once for each submission.
    pub fn throttle(&self) {
        let submitted = self.submitted.load(Acquire);
        if self.is_retired(submitted.saturating_sub(COMFORTABLY_IN_FLIGHT))
            || self.throttled.swap(submitted, Relaxed) == submitted
        {
            return;
        }
        self.poll();
        // A failure reaches the application through the commands that it ends.
        let _ = self.wait(submitted.saturating_sub(MAX_IN_FLIGHT));
    }

    /// Sees to it that `serial` gets retired even if nobody waits for it. The caller must hold no lock.
    pub fn watch(&'static self, serial: u64) {
        let serial = serial.min(self.flush(serial));
        if self.is_retired(serial) {
            return;
        }
        let mut watched = self.watched.lock();
        if watched.is_none()
            && let Err(error) = threads::spawn("pyroclast-watch", || self.monitor())
        {
            log::warn!("{error}");
            drop(watched);
            // A failure reaches the application through the commands that it ends.
            let _ = self.wait(serial);
            return;
        }
        *watched = watched.max(Some(serial));
        self.watched_changed.notify_one();
    }

    fn monitor(&self) {
        loop {
            let idle = |watched: &mut Option<u64>| self.is_retired(watched.unwrap_or(0));
            self.watched_changed.wait_while(&mut self.watched.lock(), idle);
            let _permit = Permit::take();
            let next = (self.retired.load(Acquire) + 1).min(self.submitted.load(Acquire));
            if self.failure.get().is_none()
                && let Err(error) = self.gpu.wait(next, SLEEP_SLICE)
            {
                self.fail(error);
            }
            self.poll();
        }
    }

    /// Lets the device finish what it has, as drivers can crash if they are torn down while it runs.
    pub fn settle(&self, deadline: Instant) {
        if self.failure.get().is_none() && !self.is_retired(self.submitted.load(Acquire)) {
            // The process is exiting, so nobody is left to tell of an error.
            let _ = self.gpu.wait(self.submitted.load(Acquire), deadline.saturating_duration_since(Instant::now()));
        }
    }
}
