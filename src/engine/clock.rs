//! The times at which a stream ran its commands.

use std::collections::VecDeque;

use super::Engine;
use super::batch::Batch;
use crate::os::clock::now;

/// How long a reading of both clocks is trusted before their drift matters.
const CALIBRATION_LIFE_NS: u64 = 100_000_000;

/// More than another stream can lag behind.
const REMEMBERED_ENDS: usize = 256;

/// Turns a stream's timestamps into host times that never run backwards.
#[derive(Default)]
pub struct DeviceClock {
    /// A tick, and the host's time at it.
    anchor: Option<(u64, u64)>,
    /// The latest time that was given out by the end of each recent batch, for the streams that wait for those.
    ends: VecDeque<(u64, u64)>,
}

impl DeviceClock {
    pub fn end_of(&self, serial: u64) -> u64 {
        self.ends.iter().rfind(|&&(of, _)| of <= serial).map_or(0, |&(_, time)| time)
    }

    /// From this batch on, no time is earlier.
    pub fn advance(&mut self, serial: u64, time: u64) {
        if time > self.end_of(serial) {
            self.ends.drain(..self.ends.len().saturating_sub(REMEMBERED_ENDS));
            self.ends.push_back((serial, time));
        }
    }

    /// `ticks` were taken in order by the batch, which has finished.
    pub fn convert(&mut self, engine: &Engine, batch: &Batch, ticks: &[u64]) -> Vec<u64> {
        let (submitted, mut latest) = (batch.submitted_at, self.end_of(batch.serial));
        if batch.is_timed_by_host {
            let times = vec![submitted.max(latest), now()];
            self.advance(batch.serial, times[1]);
            return times;
        }
        let (Some(&first), Some(&last)) = (ticks.first(), ticks.last()) else {
            return Vec::new();
        };
        if self.anchor.is_none_or(|(_, time)| now().saturating_sub(time) > CALIBRATION_LIFE_NS) {
            self.anchor = engine.gpu.calibrate();
        }
        let unused_bits = 64 - engine.profile.timestamp_bits;
        let between = |from: u64, to: u64| {
            let ticks = ((to.wrapping_sub(from) << unused_bits) as i64) >> unused_bits;
            (ticks as f64 * engine.profile.timestamp_period) as i64
        };
        let estimate = self.anchor.map_or(submitted, |(tick, time)| time.saturating_add_signed(between(tick, first)));
        // Whatever the clocks' error, the work ran after its submission and before now. Moving it keeps its durations.
        let now = now();
        let start = estimate.min(now.saturating_add_signed(-between(first, last))).max(submitted).max(latest);
        let convert = |&tick| {
            latest = start.saturating_add_signed(between(first, tick)).min(now).max(latest);
            latest
        };
        let times = ticks.iter().map(convert).collect();
        self.advance(batch.serial, latest);
        times
    }
}
