//! One stream of a device: opening its batches, and submitting them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::batch::Batch;
use super::haste::Haste;
use super::hazards::Hazards;
use super::seat::Seats;
use super::{Engine, Frontier, Position};
use crate::Result;
use crate::hal::{self, DeviceStream, Encoder};
use crate::os::clock;
use crate::settings::{Fault, settings};

#[derive(Clone, Copy, PartialEq)]
pub struct Stream {
    pub engine: &'static Engine,
    /// Below [`hal::MAX_STREAMS`].
    pub number: usize,
}

/// What is known of a stream without the engine's lock.
pub(super) struct Progress {
    pub device: &'static dyn DeviceStream,
    submitted: AtomicU64,
    pub retired: AtomicU64,
    /// The last submission after which the work in flight was bounded.
    pub throttled: AtomicU64,
    pub seats: Seats,
    /// The serial up to which the monitor retires; `None` before it has started.
    pub watched: Mutex<Option<u64>>,
    pub watched_changed: Condvar,
}

impl Progress {
    pub fn new(device: &'static dyn DeviceStream) -> Self {
        let (submitted, retired, throttled, seats, watched, watched_changed) = Default::default();
        Progress { device, submitted, retired, throttled, seats, watched, watched_changed }
    }
}

/// The work of a stream that is not yet retired.
pub(super) struct Pending {
    pub open: Option<Batch>,
    pub in_flight: VecDeque<Batch>,
    pub spare: Vec<Box<dyn Encoder>>,
    pub hazards: Hazards,
    /// The positions in other streams that a batch so far waits for, and so all later ones do.
    pub awaited: Frontier,
    /// The last batch that sets up new memory.
    pub last_setup: u64,
    pub haste: Haste,
    /// The application's memory that the completions of each batch have yet to write.
    pub host_writes: VecDeque<(u64, Range<usize>)>,
}

impl Pending {
    pub fn new() -> Self {
        let (open, in_flight, spare, awaited, last_setup, host_writes) = Default::default();
        Pending {
            open,
            in_flight,
            spare,
            hazards: Hazards::new(),
            awaited,
            last_setup,
            haste: Haste::new(),
            host_writes,
        }
    }

    pub fn has_open_work(&self) -> bool {
        self.open.as_ref().is_some_and(|batch| batch.weight > 0)
    }
}

impl Stream {
    pub(super) fn progress(self) -> &'static Progress {
        &self.engine.progress[self.number]
    }

    pub(super) fn seats(self) -> usize {
        self.progress().seats.count()
    }

    pub fn at(self, serial: u64) -> Position {
        Position { stream: self, serial }
    }

    pub(super) fn submitted(self) -> u64 {
        self.progress().submitted.load(Acquire)
    }

    pub(super) fn retired(self) -> u64 {
        self.progress().retired.load(Acquire)
    }

    pub fn is_retired(self, serial: u64) -> bool {
        self.retired() >= serial
    }

    pub(super) fn open(self, pending: &mut Pending) -> Result<()> {
        self.engine.check()?;
        let submitted = self.submitted();
        if pending.open.is_none() {
            let encoder = pending.spare.pop().map_or_else(|| self.progress().device.encoder(), Ok)?;
            // SAFETY: encoders become spare only when their batch is retired.
            pending.open = Some(unsafe { Batch::open(encoder, submitted + 1) }?);
        }
        if self.is_retired(submitted) && !pending.has_open_work() {
            // The host has seen all earlier work finish, which orders it as a barrier would.
            pending.hazards.end_epoch();
        }
        Ok(())
    }

    pub(super) fn submit(self, pending: &mut Pending) {
        let Some(mut batch) = pending.open.take_if(|batch| batch.weight > 0) else {
            return;
        };
        if batch.seen_by_host {
            batch.encoder.barrier(true);
            pending.hazards.end_epoch();
        }
        if batch.encoder.timestamp_count() > 0 || batch.is_timed_by_host {
            batch.submitted_at = clock::now();
        }
        batch.submission = self.engine.note_submission();
        if matches!(settings().fault, Some(Fault::LoseDevice { after }) if batch.submission > after) {
            self.engine.fail(hal::device_lost());
        }
        if self.engine.check().is_ok() {
            let on_device = |other: Position| (other.stream.progress().device, other.serial);
            let after: SmallVec<[_; 2]> = batch.after.positions().map(on_device).collect();
            // SAFETY: the batch holds all that its commands use, and is kept until it has finished.
            let submitted = unsafe { self.progress().device.submit(&mut *batch.encoder, batch.serial, &after) };
            submitted.unwrap_or_else(|error| self.engine.fail(error));
        }
        self.progress().submitted.store(batch.serial, Release);
        pending.in_flight.push_back(batch);
    }

    /// Hands the device all up to `serial`, and gives the last serial that it has.
    pub fn flush(self, serial: u64) -> u64 {
        if self.submitted() < serial {
            self.submit(&mut self.engine.pending.lock()[self.number]);
        }
        self.submitted()
    }
}
