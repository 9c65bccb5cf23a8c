//! Adding one command to a stream.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::batch::Batch;
use super::{Access, Completion, Lease, Scratch, State, Stream, Usage};
use crate::Result;
use crate::hal::{Encoder, Placement};

/// Holds the stream's lock, so its holder must not wait for the stream.
pub struct Recorder<'a> {
    pub(super) stream: &'a Stream,
    pub(super) state: MutexGuard<'a, State>,
    timer: Option<usize>,
}

impl<'a> Recorder<'a> {
    /// Scratch memory of this size weighs as much as one small command.
    const BYTES_PER_WEIGHT: u64 = 32 << 10;

    pub(super) fn new(stream: &'a Stream) -> Result<Self> {
        let mut state = stream.state.lock();
        if state.open.as_ref().is_some_and(|batch| batch.encoder.timestamp_count() + 2 > Encoder::MAX_TIMESTAMPS) {
            stream.submit(&mut state);
        }
        stream.open(&mut state)?;
        let mut recorder = Recorder { stream, state, timer: None };
        recorder.add_weight(1);
        Ok(recorder)
    }

    pub(super) fn batch(&mut self) -> &mut Batch {
        self.state.open.as_mut().expect("a recorder has an open batch")
    }

    pub fn encoder(&mut self) -> &mut Encoder {
        &mut self.batch().encoder
    }

    /// Orders what is recorded next after the commands that it conflicts with: all, if it is `exclusive`.
    pub fn order<'u>(
        &mut self,
        accesses: impl IntoIterator<Item = (&'u Usage, Access), IntoIter: Clone>,
        exclusive: bool,
    ) {
        if self.state.hazards.admit(accesses.into_iter(), exclusive) {
            self.encoder().barrier(false);
        }
    }

    /// Keeps `object`, to which `lease` belongs, alive until the command has finished.
    pub fn keep<T: Any + Send + Sync>(&mut self, object: &Arc<T>, lease: &Lease) {
        self.batch().keep(object, lease);
    }

    /// Counts the command as long, so that it reaches the device sooner.
    pub fn add_weight(&mut self, weight: u64) {
        self.batch().weight += weight;
    }

    /// Makes what the command writes visible to the host.
    pub fn show_to_host(&mut self) {
        self.batch().seen_by_host = true;
    }

    /// Host memory for the command to read or write.
    pub fn staging(&mut self, size: u64) -> Result<Scratch> {
        self.add_weight(size / Self::BYTES_PER_WEIGHT);
        let gpu = self.stream.gpu;
        self.batch().contents.staging.take(gpu, Placement::Host, size)
    }

    /// A copy of `bytes` that kernels read quickly.
    pub fn payload(&mut self, bytes: &[u8]) -> Result<Scratch> {
        let gpu = self.stream.gpu;
        let scratch = self.batch().contents.payloads.take(gpu, Placement::Upload, bytes.len() as u64)?;
        scratch.write(bytes);
        Ok(scratch)
    }

    pub fn on_completion(&mut self, completion: Arc<dyn Completion>) {
        self.batch().contents.completions.push((completion, None));
    }

    /// Notes that a completion of this command writes these addresses of the application's memory.
    pub fn will_write_host(&mut self, addresses: Range<usize>) {
        /// Past this many, ranges are merged so that searching them stays quick.
        const MAX_RANGES: usize = 64;
        let serial = self.batch().serial;
        let writes = &mut self.state.host_writes;
        let merged = if writes.len() < MAX_RANGES { None } else { writes.pop_back() };
        let hull = |(_, last): (u64, Range<usize>)| last.start.min(addresses.start)..last.end.max(addresses.end);
        writes.push_back((serial, merged.map(hull).unwrap_or(addresses)));
    }

    /// Orders all that is recorded next after all so far.
    pub(super) fn end_epoch(&mut self) {
        if self.state.hazards.end_epoch() {
            self.encoder().barrier(false);
        }
    }

    /// Times what is recorded from here on, which therefore overlaps nothing earlier.
    pub fn start_timer(&mut self) -> Result<()> {
        self.end_epoch();
        self.timer = Some(self.encoder().timestamp()?);
        Ok(())
    }

    /// Ends the command, and gives the serial to wait for. `event` completes after its other completions.
    pub fn finish(mut self, event: Option<Arc<dyn Completion>>, eager: bool) -> Result<u64> {
        let timer = self.timer;
        if timer.is_some() {
            self.encoder().timestamp()?;
        }
        let batch = self.batch();
        batch.contents.completions.extend(event.map(|event| (event, timer)));
        let (serial, weight) = (batch.serial, batch.weight);
        if weight >= State::MAX_WEIGHT || (eager && weight >= self.state.weight_limit) {
            self.state.weight_limit = (self.state.weight_limit * 2).clamp(8, State::MAX_WEIGHT);
            self.stream.submit(&mut self.state);
        }
        Ok(serial)
    }
}
