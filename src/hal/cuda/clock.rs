//! The host's time at which an event happened. CUDA tells only the time between two events, as a float of milliseconds,
//! so each batch is measured from a recent event whose time the host saw.

use std::sync::Arc;

use parking_lot::Mutex;

use super::api::{EVENT_WITH_TIMING, EventHandle, Status, StreamHandle, given};
use super::context::{Context, Entered};
use crate::os::clock::now;

/// Within this, neither the float's precision nor the drift between the clocks matters.
const ANCHOR_LIFE_NS: u64 = 250_000_000;
/// An idle stream takes a few microseconds. One that takes longer is held up, and says little of the time.
const PATIENCE_NS: u64 = 200_000;

pub struct Anchor {
    context: Context,
    event: EventHandle,
    time: u64,
}

impl Drop for Anchor {
    fn drop(&mut self) {
        // SAFETY: the event is ours. The driver lets a pending one be destroyed.
        self.context.destroy(|api| unsafe { (api.destroy_event)(self.event) });
    }
}

pub struct Clock {
    context: Context,
    /// Runs nothing else.
    stream: StreamHandle,
    /// The latest, and when a new one was last tried.
    anchor: Mutex<(Option<Arc<Anchor>>, u64)>,
}

impl Clock {
    pub fn new(context: Context) -> Result<Self, Status> {
        let cuda = context.enter()?;
        let clock = Clock { context, stream: cuda.new_stream()?, anchor: Mutex::default() };
        // A stream's first use is slow.
        clock.measure(&cuda)?;
        Ok(clock)
    }

    /// One that has happened. `None` as long as the device has been too busy for any.
    pub fn anchor(&self, cuda: &Entered) -> Result<Option<Arc<Anchor>>, Status> {
        let (anchor, tried) = &mut *self.anchor.lock();
        if anchor.is_none() || now() - *tried > ANCHOR_LIFE_NS {
            *tried = now();
            *anchor = self.measure(cuda)?.map(Arc::new).or(anchor.take());
        }
        Ok(anchor.clone())
    }

    fn measure(&self, cuda: &Entered) -> Result<Option<Anchor>, Status> {
        let mut anchor = Anchor { context: self.context, event: cuda.new_event(EVENT_WITH_TIMING)?, time: 0 };
        // SAFETY: both are of this context.
        unsafe { (cuda.record_event)(anchor.event, self.stream) }.result()?;
        let recorded = now();
        // SAFETY: as above.
        while !unsafe { cuda.has_happened(anchor.event) }? {
            if now() - recorded > PATIENCE_NS {
                return Ok(None);
            }
        }
        anchor.time = recorded.midpoint(now());
        Ok(Some(anchor))
    }
}

/// The times of events that have happened in this order. Without an anchor, the first counts as at `submitted`.
///
/// # Safety
/// The events must be of this context, and have timing.
pub unsafe fn times(
    cuda: &Entered,
    anchor: Option<&Anchor>,
    submitted: u64,
    events: &[EventHandle],
) -> Result<Vec<u64>, Status> {
    let (mut previous, mut time) = anchor.map_or((None, submitted), |anchor| (Some(anchor.event), anchor.time));
    let time_of = |&event: &EventHandle| {
        if let Some(previous) = previous.replace(event) {
            // SAFETY: the caller's promise.
            let milliseconds = given(|out| unsafe { (cuda.milliseconds_between)(out, previous, event) })?;
            time += (f64::from(milliseconds) * 1e6).round() as u64;
        }
        Ok(time)
    };
    events.iter().map(time_of).collect()
}
