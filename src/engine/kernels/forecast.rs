//! How long a launch will take, and so how many work-groups one submission gets.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHasher};

use super::Code;
use crate::engine::pacing::{Pace, SUBMISSION_NANOS, WORTH_TIMING_NANOS};
use crate::hal::Watchdog;

/// Further kinds of launch share one pace, so that a kernel whose arguments keep changing is not new for ever.
const MAX_KINDS: usize = 256;

/// Those of one kernel. Launches are of a kind if their sizes, and the arguments that steer them, are of one magnitude.
#[derive(Default)]
pub(super) struct Paces(Mutex<FxHashMap<u64, Arc<Pace>>>);

pub(super) struct Forecast {
    watchdog: Watchdog,
    items: u64,
    nanos: u64,
    /// Present if this launch is to be timed.
    pub pace: Option<Arc<Pace>>,
}

impl Code {
    /// `None` on a device that lets work take as long as it likes.
    pub(super) fn forecast(&self, payload: &[u8], items: u64) -> Option<Forecast> {
        // All forms of a kernel share their paces, so this is the general one.
        let (kernel, profile) = (&self.module.executable.kernels[self.index].descriptor, self.module.engine.profile);
        let watchdog = profile.watchdog?;
        // Any compute unit does an operation in a nanosecond. Of a kernel with loops, the worst is assumed.
        let bound = match kernel.steering {
            None => items.saturating_mul(kernel.operations.into()).div_ceil(profile.compute_units.into()),
            Some(_) => SUBMISSION_NANOS * watchdog.first_slices,
        };
        if bound < WORTH_TIMING_NANOS {
            return Some(Forecast { watchdog, items, nanos: bound, pace: None });
        }
        let mut hasher = FxHasher::default();
        items.leading_zeros().hash(&mut hasher);
        kernel.steering.iter().flatten().for_each(|number| number.magnitude(payload).hash(&mut hasher));
        let mut paces = self.module.paces[self.index].0.lock();
        let kind = Some(hasher.finish()).filter(|kind| paces.len() < MAX_KINDS || paces.contains_key(kind));
        let pace = paces.entry(kind.unwrap_or(0)).or_default();
        let nanos = pace.nanos(items).unwrap_or(bound);
        Some(Forecast { watchdog, items, nanos, pace: pace.is_due(items).then(|| pace.clone()) })
    }
}

impl Forecast {
    /// Of this many of its work-items.
    pub fn nanos(&self, items: u64) -> u64 {
        if items == self.items { self.nanos } else { (self.nanos as f64 * items as f64 / self.items as f64) as u64 }
    }

    /// Shrinks the work-groups that one dispatch has in each dimension, keeping them multiples of `together`.
    ///
    /// A slice never has fewer than the device runs at once, which would be no quicker, and would hang a kernel whose
    /// work-groups wait for each other.
    pub fn fit(&self, counts: [u64; 3], together: [u64; 3], group_size: u64) -> [u64; 3] {
        if self.nanos <= SUBMISSION_NANOS {
            return counts;
        }
        let items = (self.items / self.nanos.div_ceil(SUBMISSION_NANOS)).max(self.watchdog.resident_items);
        let mut room = items.div_ceil(group_size).max(self.watchdog.resident_groups);
        std::array::from_fn(|axis| {
            let fitting = counts[axis].min(room).next_multiple_of(together[axis]);
            room = room.div_ceil(fitting);
            fitting
        })
    }
}
