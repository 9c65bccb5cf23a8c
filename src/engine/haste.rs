//! When the open batch of a stream is submitted.
//!
//! Gathering launches makes each cheaper for the host, but the device may stand idle meanwhile.

use crate::os::clock;

/// A batch of this weight is submitted, whatever it holds.
pub(super) const MAX_WEIGHT: u64 = 128;
/// So is one that launches have been gathering in for this long. A host that slow gains nothing from more of them.
const MAX_AGE_NANOS: u64 = 250_000;

pub(super) struct Haste {
    /// It starts small, so that an idle stream gets work at once, and grows while the host runs ahead.
    weight_limit: u64,
    /// The serial of the last batch with a launch, and when it got its first.
    first_launch: (u64, u64),
}

impl Haste {
    pub fn new() -> Self {
        Haste { weight_limit: 1, first_launch: (0, 0) }
    }

    /// Whether to submit after a command that has brought the batch with this serial to this weight.
    pub fn is_due(&mut self, serial: u64, weight: u64, is_launch: bool) -> bool {
        let is_due =
            weight >= MAX_WEIGHT || is_launch && (weight >= self.weight_limit || self.age(serial) >= MAX_AGE_NANOS);
        if is_due {
            self.weight_limit = (self.weight_limit * 2).clamp(8, MAX_WEIGHT);
        }
        is_due
    }

    fn age(&mut self, serial: u64) -> u64 {
        let now = clock::now();
        if self.first_launch.0 != serial {
            self.first_launch = (serial, now);
        }
        now - self.first_launch.1
    }

    pub fn note_idle(&mut self) {
        self.weight_limit = 1;
    }
}
