//! Where the commands of a queue run.

use std::sync::Arc;

use super::context::Context;
use super::device::Device;
use super::faults::Faults;
use crate::Result;
use crate::engine::{Engine, Hints, Seat, Stream};
use crate::trace::Track;

/// All that a command needs to know of its queue.
pub struct Site {
    pub context: Arc<Context>,
    pub device: &'static Device,
    /// The device's place in the context.
    pub(crate) device_index: usize,
    seat: Seat,
    pub(crate) faults: Arc<Faults>,
    /// Present while commands are traced.
    pub(crate) track: Option<Track>,
}

impl Site {
    pub(crate) fn new(context: Arc<Context>, device: &'static Device, hints: Hints) -> Result<Self> {
        let device_index = context.require(device)?;
        let (seat, track) = (context.engines[device_index].take_seat(hints), Track::for_queue(device.name()));
        Ok(Site { context, device, device_index, seat, faults: Arc::default(), track })
    }

    pub(crate) fn stream(&self) -> Stream {
        self.seat.stream()
    }

    pub(crate) fn engine(&self) -> &'static Engine {
        self.stream().engine
    }
}
