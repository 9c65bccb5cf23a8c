//! A stream, with an event after each batch.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::api::{EVENT_WITHOUT_TIMING, EventHandle, Status, StreamHandle};
use super::context::Entered;
use super::encoder::CudaEncoder;
use super::gpu::CudaGpu;
use super::suspects::{Suspect, Suspects};
use super::work::Work;
use crate::Result;
use crate::hal::native::MIXED_UP;
use crate::hal::{Allocation, DeviceStream, Encoder, Gpu, Placement};

/// CUDA has no wait with a limit, so a waiter polls. It sleeps for this fraction of the time that the batch has taken.
const NAP_DIVISOR: u32 = 128;
/// The system rounds a shorter sleep up to the first.
const NAPS: Range<Duration> = Duration::from_micros(50)..Duration::from_millis(2);

pub struct CudaStream {
    gpu: &'static CudaGpu,
    pub handle: StreamHandle,
    completed: AtomicU64,
    /// Held while the driver is asked, since many threads that ask at once would keep others from submitting.
    asking: Mutex<()>,
    state: Mutex<State>,
    /// Where the device writes the stage that it has reached.
    stage: Allocation,
}

#[derive(Default)]
struct State {
    in_flight: VecDeque<Sent>,
    spare_events: Vec<EventHandle>,
    suspects: Suspects,
}

#[derive(Clone, Copy)]
struct Sent {
    serial: u64,
    end: EventHandle,
    at: Instant,
}

impl CudaStream {
    pub fn new(gpu: &'static CudaGpu) -> Result<Self> {
        let (handle, stage) = (gpu.context.enter()?.new_stream()?, gpu.allocate(Placement::Upload, 4)?);
        let (completed, asking, state) = Default::default();
        let stream = CudaStream { gpu, handle, completed, asking, state, stage };
        stream.stage().store(0, Release);
        Ok(stream)
    }

    fn stage(&self) -> &AtomicU32 {
        // SAFETY: the allocation is aligned, and the device writes the word whole.
        unsafe { self.stage.host().expect("pinned memory is mapped").cast().as_ref() }
    }

    /// The kernels that may be running.
    pub fn suspects(&self) -> Vec<String> {
        self.state.lock().suspects.in_stage(self.stage().load(Acquire)).collect()
    }

    /// Makes `other` wait for `serial`. The lock keeps the event from being used again meanwhile.
    fn hold_up(&self, cuda: &Entered, other: StreamHandle, serial: u64) -> Result<(), Status> {
        let state = self.state.lock();
        let sent = state.in_flight.iter().find(|sent| sent.serial >= serial && self.completed.load(Acquire) < serial);
        // SAFETY: both are of this context.
        sent.map_or(Ok(()), |sent| unsafe { (cuda.wait_for_event)(other, sent.end, 0) }.result())
    }

    fn note_launch(&self, cuda: &Entered, suspect: &Arc<Suspect>, serial: u64, is_watched: bool) {
        // SAFETY: the word lasts as long as the stream. Not every system allows the call.
        let announce =
            |stage| unsafe { (cuda.write_word)(self.handle, self.stage.address(), stage, 0) } == Status::SUCCESS;
        self.state.lock().suspects.add(suspect, serial, is_watched, announce);
    }

    /// # Safety
    /// As for [`DeviceStream::submit`].
    unsafe fn send(
        &self,
        encoder: &mut CudaEncoder,
        serial: u64,
        after: &[(&'static dyn DeviceStream, u64)],
    ) -> Result<(), Status> {
        let (_passing, cuda) = (self.gpu.adapter.traffic.pass(), self.gpu.context.enter()?);
        encoder.set_clock(&cuda)?;
        for &(other, serial) in after {
            let other: &CudaStream = (other as &dyn Any).downcast_ref().expect(MIXED_UP);
            other.hold_up(&cuda, self.handle, serial)?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.gpu.repeats.lock().shorten(self.gpu.context, self.handle, &mut encoder.work) };
        for work in encoder.work.drain(..) {
            match &work {
                Work::Launch { suspect, .. } => self.note_launch(&cuda, suspect, serial, suspect.is_watched()),
                Work::Replay(graph) => graph.suspects.iter().for_each(|it| self.note_launch(&cuda, it, serial, false)),
                _ => {}
            }
            // SAFETY: the caller's promise.
            unsafe { work.issue(&cuda, self.handle) }?;
        }
        let spare = self.state.lock().spare_events.pop();
        let end = spare.map_or_else(|| cuda.new_event(EVENT_WITHOUT_TIMING), Ok)?;
        // SAFETY: both are of this context.
        unsafe { (cuda.record_event)(end, self.handle) }.result()?;
        self.state.lock().in_flight.push_back(Sent { serial, end, at: Instant::now() });
        Ok(())
    }

    /// Asks about the newest batch, then the oldest, and then halves the rest, as each question takes a microsecond.
    fn catch_up(&self) -> Result<(), Status> {
        let Some(_asking) = self.asking.try_lock() else { return Ok(()) };
        let (cuda, count) = (self.gpu.context.enter()?, self.state.lock().in_flight.len());
        // All before it have finished, and none after it.
        let mut unknown = 0..count;
        while !unknown.is_empty() {
            let index = match unknown {
                Range { end, .. } if end == count => count - 1,
                Range { start: 0, .. } => 0,
                Range { start, end } => start.midpoint(end),
            };
            let end = self.state.lock().in_flight[index].end;
            // SAFETY: the event is of this context.
            if unsafe { cuda.has_happened(end) }? { unknown.start = index + 1 } else { unknown.end = index }
        }
        let State { in_flight, spare_events, suspects } = &mut *self.state.lock();
        for sent in in_flight.drain(..unknown.start) {
            spare_events.push(sent.end);
            suspects.clear_up_to(sent.serial);
            self.completed.store(sent.serial, Release);
        }
        Ok(())
    }
}

impl DeviceStream for CudaStream {
    fn encoder(&self) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(CudaEncoder::new(self.gpu)))
    }

    unsafe fn submit(
        &self,
        encoder: &mut dyn Encoder,
        serial: u64,
        after: &[(&'static dyn DeviceStream, u64)],
    ) -> Result<()> {
        let encoder = (encoder as &mut dyn Any).downcast_mut().expect(MIXED_UP);
        // SAFETY: the caller's promise.
        unsafe { self.send(encoder, serial, after) }.map_err(|status| self.gpu.explain(status))
    }

    fn completed(&self) -> Result<u64> {
        self.catch_up().map_err(|status| self.gpu.explain(status))?;
        Ok(self.completed.load(Acquire))
    }

    fn wait(&self, serial: u64, limit: Duration) -> Result<()> {
        let began = Instant::now();
        let awaited = self.state.lock().in_flight.iter().find(|sent| sent.serial >= serial).copied();
        while self.completed()? < serial && began.elapsed() < limit {
            match awaited.map_or(began, |sent| sent.at).elapsed() / NAP_DIVISOR {
                nap if nap < NAPS.start => std::thread::yield_now(),
                nap => std::thread::sleep(nap.min(NAPS.end)),
            }
        }
        Ok(())
    }
}
