//! The one clock on which all times are reported: the host's monotonic clock, in nanoseconds.

use crate::hal::Gpu;

/// How long a reading of both clocks is trusted before their drift matters.
const CALIBRATION_LIFE_NS: u64 = 100_000_000;

pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Turns a device's timestamps into host times that never run backwards.
#[derive(Default)]
pub(crate) struct DeviceClock {
    /// A tick, and the host's time at it.
    anchor: Option<(u64, u64)>,
    latest: u64,
}

impl DeviceClock {
    /// `ticks` were taken in order by one submission, made at `submitted` and now finished.
    pub fn convert(&mut self, gpu: &Gpu, ticks: &[u64], submitted: u64) -> Vec<u64> {
        let (Some(&first), Some(&last)) = (ticks.first(), ticks.last()) else {
            return Vec::new();
        };
        if self.anchor.is_none_or(|(_, time)| now().saturating_sub(time) > CALIBRATION_LIFE_NS) {
            self.anchor = gpu.calibrate();
        }
        let unused_bits = 64 - gpu.capabilities.timestamp_bits;
        let between = |from: u64, to: u64| {
            let ticks = ((to.wrapping_sub(from) << unused_bits) as i64) >> unused_bits;
            (ticks as f64 * gpu.capabilities.timestamp_period) as i64
        };
        let estimate = self.anchor.map_or(submitted, |(tick, time)| time.saturating_add_signed(between(tick, first)));
        // Whatever the clocks' error, the work ran after its submission and before now. Moving it keeps its durations.
        let now = now();
        let start = estimate.min(now.saturating_add_signed(-between(first, last))).max(submitted).max(self.latest);
        let convert = |&tick| {
            self.latest = start.saturating_add_signed(between(first, tick)).min(now).max(self.latest);
            self.latest
        };
        ticks.iter().map(convert).collect()
    }
}
