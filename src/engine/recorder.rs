//! Adding one command to a stream.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::batch::Batch;
use super::haste::MAX_WEIGHT;
use super::recording::Footprint;
use super::stream::Pending;
use super::{Access, Completion, Engine, Frontier, Lease, Position, Scratch, Storage, Stream};
use crate::Result;
use crate::hal::{Encoder, MAX_TIMESTAMPS, Placement};

/// Scratch memory or a copy of this size weighs as much as one small command.
const BYTES_PER_WEIGHT: u64 = 32 << 10;

thread_local! {
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

fn note_recording(is_recording: bool) {
    if cfg!(debug_assertions) {
        IS_RECORDING.set(is_recording);
    }
}

/// Whether this thread has a recorder, and so holds up every queue of a device. Only debug builds know.
pub(super) fn is_recording() -> bool {
    IS_RECORDING.get()
}

/// Holds the engine's lock, so its holder must neither wait for a stream nor compile.
pub struct Recorder {
    pub stream: Stream,
    all: MutexGuard<'static, Vec<Pending>>,
    timer: Option<usize>,
    /// Present during a capture.
    pub(super) footprint: Option<Footprint>,
}

impl Stream {
    pub fn record(self) -> Result<Recorder> {
        self.record_after(&Frontier::default())
    }

    /// For a command that follows these positions.
    pub fn record_after(self, after: &Frontier) -> Result<Recorder> {
        let mut recorder = Recorder { stream: self, all: self.engine.pending.lock(), timer: None, footprint: None };
        note_recording(true);
        // A whole batch waits, and the commands that it has already need not.
        let has_to_wait = after.positions().any(|position| recorder.has_yet_to_await(position));
        let pending = recorder.pending();
        if has_to_wait
            || pending.open.as_ref().is_some_and(|batch| batch.encoder.timestamp_count() + 2 > MAX_TIMESTAMPS)
        {
            self.submit(pending);
        }
        self.open(pending)?;
        recorder.add_weight(1);
        after.positions().for_each(|position| recorder.follow(position));
        Ok(recorder)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        note_recording(false);
    }
}

impl Recorder {
    pub fn engine(&self) -> &'static Engine {
        self.stream.engine
    }

    pub(super) fn pending(&mut self) -> &mut Pending {
        &mut self.all[self.stream.number]
    }

    pub(super) fn batch(&mut self) -> &mut Batch {
        self.pending().open.as_mut().expect("a recorder has an open batch")
    }

    pub fn encoder(&mut self) -> &mut dyn Encoder {
        &mut *self.batch().encoder
    }

    fn has_yet_to_await(&self, position: Position) -> bool {
        position.stream != self.stream
            && !position.is_retired()
            && self.all[self.stream.number].awaited.serial_of(position.stream) < position.serial
    }

    /// Makes the batch wait for another stream. What it waits for is submitted first, so no waits can form a circle.
    fn follow(&mut self, position: Position) {
        if self.has_yet_to_await(position) {
            if position.stream.submitted() < position.serial {
                position.stream.submit(&mut self.all[position.stream.number]);
            }
            self.pending().awaited.add(position);
            self.batch().after.add(position);
        }
    }

    /// Orders what is recorded next after the commands of all streams that conflict with these accesses, and keeps the
    /// storages alive for it. If it `roams` it may touch others too, and so overlaps nothing in its own stream.
    pub fn access<'s>(
        &mut self,
        accesses: impl IntoIterator<Item = (&'s Arc<Storage>, Access), IntoIter: Clone>,
        roams: bool,
    ) {
        let (accesses, Stream { engine, number }, serial) = (accesses.into_iter(), self.stream, self.batch().serial);
        let epochs = accesses.clone().map(|(storage, access)| (storage.usage.epochs(number), access));
        if self.pending().hazards.admit(epochs, roams) {
            self.encoder().barrier(false);
        }
        for (storage, access) in accesses {
            storage.conflicts(access).for_each(|position| self.follow(position));
            storage.usage.note(number, serial, access);
            self.keep(storage, &storage.lease);
            if (access == Access::Write || roams) && storage.allocation.host().is_some() {
                self.show_to_host();
            }
            self.footprint.iter_mut().for_each(|footprint| footprint.add(storage, access));
        }
        if roams {
            engine.streams().for_each(|other| self.follow(other.at(self.all[other.number].last_setup)));
        }
    }

    /// Notes that the command sets up new memory. The application has no event for that, so it comes before all
    /// commands that roam.
    pub(super) fn mark_as_setup(&mut self) {
        self.pending().last_setup = self.batch().serial;
    }

    /// Device memory that lasts as long as the command.
    pub(super) fn temporary(&mut self, size: u64) -> Result<Arc<Storage>> {
        let storage = Storage::placed(self.engine(), Placement::Device, size)?;
        storage.release();
        self.keep(&storage, &storage.lease);
        Ok(storage)
    }

    /// Keeps `object`, to which `lease` belongs, alive until the command has finished.
    pub fn keep<T: Any + Send + Sync>(&mut self, object: &Arc<T>, lease: &Lease) {
        self.batch().keep(object, lease);
    }

    /// Counts the command as long, so that it reaches the device sooner.
    pub fn add_weight(&mut self, weight: u64) {
        self.batch().weight += weight;
    }

    /// Hands the batch to the device as soon as the command ends.
    pub fn end_batch(&mut self) {
        self.add_weight(MAX_WEIGHT);
    }

    /// Counts the command as one that moves this many.
    pub fn add_bytes(&mut self, bytes: u64) {
        self.add_weight(bytes / BYTES_PER_WEIGHT);
    }

    /// Makes what the command writes visible to the host.
    pub fn show_to_host(&mut self) {
        self.batch().seen_by_host = true;
    }

    /// Host memory for the command to read or write.
    pub fn staging(&mut self, size: u64) -> Result<Scratch> {
        self.add_bytes(size);
        let gpu = self.engine().gpu;
        self.batch().holdings.staging.take(gpu, Placement::Host, size)
    }

    /// A copy of `bytes` that kernels read quickly.
    pub fn payload(&mut self, bytes: &[u8]) -> Result<Scratch> {
        let gpu = self.engine().gpu;
        let scratch = self.batch().holdings.payloads.take(gpu, Placement::Upload, bytes.len() as u64)?;
        scratch.write(bytes);
        Ok(scratch)
    }

    pub fn on_completion(&mut self, completion: Arc<dyn Completion>) {
        self.batch().holdings.completions.push((completion, None));
    }

    /// The same, for one that is told the command's times.
    pub fn on_timed_completion(&mut self, completion: Arc<dyn Completion>) {
        let timer = self.timer;
        self.batch().holdings.completions.push((completion, timer));
    }

    /// Notes that a completion of this command writes these addresses of the application's memory.
    pub fn will_write_host(&mut self, addresses: Range<usize>) {
        /// Past this many, ranges are merged so that searching them stays quick.
        const MAX_RANGES: usize = 64;
        let serial = self.batch().serial;
        let writes = &mut self.pending().host_writes;
        let merged = if writes.len() < MAX_RANGES { None } else { writes.pop_back() };
        let hull = |(_, last): (u64, Range<usize>)| last.start.min(addresses.start)..last.end.max(addresses.end);
        writes.push_back((serial, merged.map(hull).unwrap_or(addresses)));
    }

    /// Orders all that is recorded next after all so far.
    pub(super) fn end_epoch(&mut self) {
        if self.pending().hazards.end_epoch() {
            self.encoder().barrier(false);
        }
    }

    /// Times what is recorded from here on, which therefore overlaps nothing earlier, unless the command is timed already.
    pub fn start_timer(&mut self) -> Result<()> {
        if self.timer.is_none() {
            self.end_epoch();
            self.timer = Some(self.new_timer()?);
        }
        Ok(())
    }

    pub(super) fn new_timer(&mut self) -> Result<usize> {
        let started = self.timestamp(false)?;
        let timers = &mut self.batch().holdings.timers;
        timers.push([started; 2]);
        Ok(timers.len() - 1)
    }

    pub(super) fn stop_timer(&mut self, timer: usize) -> Result<()> {
        self.batch().holdings.timers[timer][1] = self.timestamp(true)?;
        Ok(())
    }

    /// Gives its index among the batch's times. Without timestamps, those are the start and the end of the whole batch.
    fn timestamp(&mut self, is_end: bool) -> Result<usize> {
        if self.engine().profile.has_timestamps() {
            return self.encoder().timestamp();
        }
        self.batch().is_timed_by_host = true;
        self.end_batch();
        Ok(is_end.into())
    }

    /// Ends the command, and gives the serial to wait for. `event` completes after its other completions.
    pub fn finish(mut self, event: Option<Arc<dyn Completion>>, eager: bool) -> Result<u64> {
        let timer = self.timer;
        timer.map_or(Ok(()), |timer| self.stop_timer(timer))?;
        let batch = self.batch();
        batch.holdings.completions.extend(event.map(|event| (event, timer)));
        let (serial, weight) = (batch.serial, batch.weight);
        if self.pending().haste.is_due(serial, weight, eager) {
            let stream = self.stream;
            stream.submit(self.pending());
        }
        Ok(serial)
    }
}
