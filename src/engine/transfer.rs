//! Moving bytes between a device and the application's memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::layout::{Extent, Layout, Pieces, volume};
use super::service::{self, Outline};
use super::{Access, Completion, Frontier, HostWindow, Position, Recorder, Scratch, Storage, Stream, Times};
use crate::Result;
use crate::hal::Placement;
use crate::os::threads;

/// Up to this size, a transfer is staged whole in its batch, and needs no thread to drive it.
pub(crate) const MAX_RECORDED_BYTES: u64 = 1 << 20;
/// Large transfers go in pieces: long enough to be worth a submission, and enough of them to occupy every thread.
const PIECE_BYTES: std::ops::RangeInclusive<u64> = 512 << 10..=2 << 20;
const WANTED_PIECES: u64 = 32;
/// What a read of this size delivers would not stay in the caches anyway.
const UNCACHED_BYTES: u64 = 32 << 20;
/// A thread copies one piece while the device copies another.
const PIECES_IN_FLIGHT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToHost,
    ToDevice,
}

impl Direction {
    /// What it does to the device's memory.
    pub(crate) fn access(self) -> Access {
        if self == Direction::ToHost { Access::Read } else { Access::Write }
    }

    /// Source and destination.
    pub(crate) fn order<T>(self, device_side: T, host_side: T) -> (T, T) {
        if self == Direction::ToHost { (device_side, host_side) } else { (host_side, device_side) }
    }
}

/// The second half of a recorded read.
struct CopyOut {
    staged: Scratch,
    host: HostWindow,
    extent: Extent,
}

impl Completion for CopyOut {
    fn complete(&self, outcome: Result<Times>) {
        if outcome.is_ok() {
            staged_window(&self.staged, self.extent).copy_to(self.host, self.extent);
        }
    }
}

fn staged_window(staged: &Scratch, extent: Extent) -> HostWindow {
    // SAFETY: the scratch memory was taken for this extent, and is touched only before or after the device's copy.
    unsafe { HostWindow::new(staged.host(), Layout::packed(0, extent)) }
}

/// Compiles what a copy between this box and staging memory needs, and says whether a copy stream can do it.
pub(crate) fn prepare(direction: Direction, storage: &Storage, layout: Layout, extent: Extent) -> Result<bool> {
    let (from, to) = direction.order(Outline::of((&storage.allocation, layout)), Outline::scratch(extent, true));
    service::prepare_copy(storage.engine, from, to, extent)
}

/// Records a small transfer that was prepared. A write takes its bytes now; a read delivers them when its batch is
/// retired.
pub(crate) fn record(
    recorder: &mut Recorder,
    direction: Direction,
    storage: &Arc<Storage>,
    layout: Layout,
    host: HostWindow,
    extent: Extent,
) -> Result<()> {
    let staged = recorder.staging(volume(extent))?;
    recorder.access([(storage, direction.access())], false);
    let (from, to) =
        direction.order((&storage.allocation, layout), (&*staged.memory, Layout::packed(staged.offset, extent)));
    service::copy(recorder, from, to, extent)?;
    match direction {
        Direction::ToDevice => host.copy_to(staged_window(&staged, extent), extent),
        Direction::ToHost => {
            recorder.show_to_host();
            recorder.will_write_host(host.addresses(extent));
            recorder.on_completion(Arc::new(CopyOut { staged, host, extent }));
        }
    }
    Ok(())
}

/// Fills new storage. The bytes have been taken on return, and later commands see them.
pub(crate) fn initialise(storage: &Arc<Storage>, host: HostWindow, extent: Extent) -> Result<()> {
    let (stream, layout) = (storage.engine.spare_stream(), Layout::packed(0, extent));
    if volume(extent) > MAX_RECORDED_BYTES || storage.allocation.host().is_some() {
        return run(stream, Direction::ToDevice, storage, layout, host, extent);
    }
    prepare(Direction::ToDevice, storage, layout, extent)?;
    let mut recorder = stream.record()?;
    record(&mut recorder, Direction::ToDevice, storage, layout, host, extent)?;
    recorder.mark_as_setup();
    recorder.finish(None, false)?;
    stream.throttle();
    Ok(())
}

/// Does a whole transfer, once the commands that it depends on have finished. What the device has to copy goes to a
/// copy stream, or else to `stream`. The caller must hold no lock.
pub(crate) fn run(
    stream: Stream,
    direction: Direction,
    storage: &Arc<Storage>,
    layout: Layout,
    host: HostWindow,
    extent: Extent,
) -> Result<()> {
    let piece_bytes =
        (volume(extent) / WANTED_PIECES).next_power_of_two().clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end());
    let pieces = Pieces::new(extent, piece_bytes);
    if storage.allocation.host().is_none() {
        // Were a copy stream to wait instead, it would hold up the transfers of other queues.
        storage.conflicts(direction.access()).collect::<Frontier>().wait()?;
    }
    let streams = direction == Direction::ToDevice || volume(extent) >= UNCACHED_BYTES;
    let job = Job { stream, direction, storage, layout, host, pieces, streams, next: AtomicU64::new(0) };
    let outcome = Mutex::new(Ok(()));
    threads::in_parallel(job.pieces.count().div_ceil(2) as usize, || {
        // SAFETY: the caller has checked the box, holds the storage, and has waited for the commands that use it.
        match unsafe { storage.host_window(layout) } {
            Some(in_place) => job.copy_in_place(in_place),
            None => job.copy_through_staging().unwrap_or_else(|error| *outcome.lock() = Err(error)),
        }
    });
    outcome.into_inner()
}

/// A transfer that several threads take pieces of.
struct Job<'a> {
    stream: Stream,
    direction: Direction,
    storage: &'a Arc<Storage>,
    layout: Layout,
    host: HostWindow,
    pieces: Pieces,
    /// Whether the host copies past its caches.
    streams: bool,
    next: AtomicU64,
}

/// A piece that the device is copying.
struct InFlight {
    staging: Arc<Storage>,
    origin: [u64; 3],
    extent: Extent,
    end: Position,
}

impl Job<'_> {
    fn next_piece(&self) -> Option<([u64; 3], Extent)> {
        self.pieces.get(self.next.fetch_add(1, Relaxed))
    }

    /// Each direction has its own where the device has two, as the bus carries both at once.
    fn copy_stream(&self) -> Option<Stream> {
        let engine = self.stream.engine;
        let index = (self.direction as usize).checked_rem(engine.profile.copy_streams)?;
        Some(engine.stream(engine.profile.compute_streams + index))
    }

    fn copy_in_place(&self, in_place: HostWindow) {
        while let Some((origin, extent)) = self.next_piece() {
            let (from, to) = self.direction.order(in_place, self.host);
            from.at(origin).copy_to(to.at(origin), extent);
        }
    }

    fn copy_through_staging(&self) -> Result<()> {
        let mut in_flight = VecDeque::new();
        while let Some((origin, extent)) = self.next_piece() {
            let oldest = if in_flight.len() < PIECES_IN_FLIGHT { None } else { in_flight.pop_front() };
            let staging = match oldest {
                Some(piece) => self.land(piece)?,
                None => Storage::placed(self.storage.engine, Placement::Host, self.pieces.max_bytes())?,
            };
            in_flight.push_back(self.send(staging, origin, extent)?);
        }
        in_flight.into_iter().try_for_each(|piece| self.land(piece).map(drop))
    }

    fn copy_on_host(&self, staging: &Storage, origin: [u64; 3], extent: Extent) {
        // SAFETY: the staging memory holds any piece, and the device is not using it now.
        let staged = unsafe { staging.host_window(Layout::packed(0, extent)) }.expect("staging memory is mapped");
        let (from, to) = self.direction.order(staged, self.host.at(origin));
        if self.streams { from.stream_to(to, extent) } else { from.copy_to(to, extent) }
    }

    fn send(&self, staging: Arc<Storage>, origin: [u64; 3], extent: Extent) -> Result<InFlight> {
        if self.direction == Direction::ToDevice {
            self.copy_on_host(&staging, origin, extent);
        }
        let is_plain = prepare(self.direction, self.storage, self.layout.at(origin), extent)?;
        let stream = self.copy_stream().filter(|_| is_plain).unwrap_or(self.stream);
        let (from, to) =
            self.direction.order((self.storage, self.layout.at(origin)), (&staging, Layout::packed(0, extent)));
        let mut recorder = stream.record()?;
        recorder.access([(from.0, Access::Read), (to.0, Access::Write)], false);
        service::copy(&mut recorder, (&from.0.allocation, from.1), (&to.0.allocation, to.1), extent)?;
        let serial = recorder.finish(None, false)?;
        stream.flush(serial);
        Ok(InFlight { staging, origin, extent, end: stream.at(serial) })
    }

    /// Finishes a piece, and gives its staging memory for the next.
    fn land(&self, piece: InFlight) -> Result<Arc<Storage>> {
        piece.end.stream.wait(piece.end.serial)?;
        if self.direction == Direction::ToHost {
            self.copy_on_host(&piece.staging, piece.origin, piece.extent);
        }
        Ok(piece.staging)
    }
}
