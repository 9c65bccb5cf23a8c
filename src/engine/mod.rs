//! Running work on one device: its streams, its storage, staging, and the driver's own kernels.
//!
//! Commands gather in the open batch of a stream. A stream's batches are submitted and retired in the order of their
//! serials, and a batch may wait for positions in the device's other streams.

mod backlog;
mod batch;
mod clock;
mod haste;
mod hazards;
mod host;
pub mod kernels;
pub mod layout;
mod pacing;
mod position;
mod recorder;
mod recording;
mod retire;
mod seat;
pub(crate) mod service;
mod storage;
mod stream;
mod streaming;
pub(crate) mod texture_copy;
pub mod transfer;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use backlog::Backlog;
pub(crate) use backlog::Busy;
pub use batch::Times;
pub(crate) use batch::{Completion, Lease, Scratch};
use clock::DeviceClock;
pub(crate) use hazards::Access;
pub use host::HostWindow;
use kernels::Module;
use parking_lot::Mutex;
pub(crate) use position::{Frontier, Position};
use pyroclast_compiler::Target;
pub(crate) use recorder::Recorder;
pub(crate) use recording::Recording;
pub(crate) use seat::Seat;
pub use seat::{Hints, Priority};
pub(crate) use storage::Storage;
pub(crate) use stream::Stream;
use stream::{Pending, Progress};

use crate::hal::{Gpu, MAX_STREAMS, Profile};
use crate::{Error, Result};

/// It lasts as long as the process.
pub struct Engine {
    pub(crate) gpu: &'static dyn Gpu,
    pub profile: &'static Profile,
    /// The part of the profile's target that is offered to applications.
    pub target: &'static Target,
    pub(crate) backlog: Backlog,
    /// For each stream, as are `pending` and `retiring`.
    progress: Vec<Progress>,
    /// One lock for all streams, since a command of one may have to submit another.
    pending: Mutex<Vec<Pending>>,
    /// Held while completions run, so that they run in order.
    retiring: Mutex<Vec<DeviceClock>>,
    /// Of all streams.
    submissions: AtomicU64,
    /// Once set, nothing more runs on this device.
    failure: OnceLock<Error>,
    /// The driver's own kernels, lowered on first use.
    service: OnceLock<Result<Arc<Module>>>,
}

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Engine {
    pub(crate) fn new(gpu: &'static dyn Gpu, profile: &'static Profile, target: &'static Target) -> Result<Self> {
        let numbers = 0..profile.compute_streams + profile.copy_streams;
        assert!(numbers.len() <= MAX_STREAMS);
        Ok(Engine {
            gpu,
            profile,
            target,
            backlog: Backlog::default(),
            progress: numbers
                .clone()
                .map(|number| gpu.open_stream(number).map(Progress::new))
                .collect::<Result<_>>()?,
            pending: Mutex::new(numbers.clone().map(|_| Pending::new()).collect()),
            retiring: Mutex::new(numbers.map(|_| DeviceClock::default()).collect()),
            submissions: AtomicU64::new(0),
            failure: OnceLock::new(),
            service: OnceLock::new(),
        })
    }

    fn stream(&'static self, number: usize) -> Stream {
        Stream { engine: self, number }
    }

    fn streams(&'static self) -> impl Iterator<Item = Stream> {
        (0..self.progress.len()).map(|number| self.stream(number))
    }

    /// For work of no queue, such as filling a new buffer. That shares the stream of a lone queue, which spares a
    /// submission, and keeps away from those of several, so that it ties none to the kernels of another.
    pub(crate) fn spare_stream(&'static self) -> Stream {
        let mut used = self.streams().filter(|stream| stream.seats() > 0);
        match (used.next(), used.next()) {
            (only, None) => only.unwrap_or(self.stream(0)),
            _ => self.quietest_stream(),
        }
    }

    /// Fails if the device was lost.
    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    fn fail(&self, error: Error) {
        self.failure.get_or_init(|| {
            log::warn!("{}: {error}", self.profile.name);
            self.gpu.quiesce();
            error
        });
    }

    /// Counts a submission, and gives the count.
    fn note_submission(&self) -> u64 {
        self.submissions.fetch_add(1, Relaxed) + 1
    }

    /// Whether a command that is not yet complete writes any of these addresses of the application's memory.
    pub(crate) fn will_write_host(&'static self, addresses: &Range<usize>) -> bool {
        let overlaps = |written: &Range<usize>| written.start < addresses.end && addresses.start < written.end;
        self.streams().zip(&*self.pending.lock()).any(|(stream, pending)| {
            pending.host_writes.iter().any(|(serial, written)| overlaps(written) && !stream.is_retired(*serial))
        })
    }

    /// Hands the device all that was recorded so far, and gives the end of that.
    fn flush(&'static self) -> Frontier {
        self.streams().map(|stream| stream.at(stream.flush(u64::MAX))).collect()
    }

    /// Waits for all that was recorded so far. The caller must hold no lock.
    pub(crate) fn drain(&'static self) -> Result<()> {
        self.flush().wait()
    }

    /// Sees to it that all that was recorded so far gets retired, even if nobody waits for it.
    pub(crate) fn watch(&'static self) {
        self.streams().for_each(|stream| stream.watch(u64::MAX));
    }

    /// Retires what has finished, without waiting.
    fn poll(&'static self) {
        self.streams().for_each(Stream::poll);
    }

    /// Lets the device finish what it has, as drivers can crash if they are torn down while it runs.
    pub(crate) fn settle(&'static self, deadline: Instant) {
        self.streams().for_each(|stream| stream.settle(deadline));
    }
}
