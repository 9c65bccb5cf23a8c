//! When a kernel is tailored, and to which facts.

use std::time::{Duration, Instant};

use pyroclast_compiler::descriptor::KernelDescriptor;
use pyroclast_compiler::facts::Facts;
use rustc_hash::FxHashMap;

use super::variants::{work_for_refinement, work_of_launch};
use crate::hal::Profile;

pub const MAX_TAILORED: usize = 6;
/// Later ones rely on no argument's value nor on the global size, which have changed so often by then.
const MAX_WITH_VALUES: usize = 3;
/// A work-item of a kernel with loops counts as this many.
const WEIGHT_OF_LOOPS: u64 = 32;
/// Fewer launches do not show which arguments stay the same.
const LEAST_LAUNCHES: u32 = 4;
/// A kernel that has been in use for less is likely to be done with before it could be compiled again.
const LEAST_AGE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Demand {
    /// How many have been begun.
    begun: usize,
    /// Whether the last of those is still being compiled, or has failed.
    is_blocked: bool,
    /// By their magnitude.
    missed: FxHashMap<Option<u32>, Missed>,
}

/// Launches that no tailored kernel has served.
struct Missed {
    common: Facts,
    since: Instant,
    launches: u32,
    work: u64,
}

impl Demand {
    /// Counts a launch, and gives the place and the facts of the next kernel once that is due.
    pub fn note(
        &mut self,
        kernel: &KernelDescriptor,
        facts: &Facts,
        items: u64,
        profile: &Profile,
    ) -> Option<(usize, Facts)> {
        if self.is_blocked || self.begun == MAX_TAILORED {
            return None;
        }
        let missed = self.missed.entry(facts.magnitude).or_insert_with(|| Missed {
            common: facts.clone(),
            since: Instant::now(),
            launches: 0,
            work: 0,
        });
        missed.common.meet(facts);
        missed.launches = missed.launches.saturating_add(1);
        let items = if kernel.steering.is_some() { items.saturating_mul(WEIGHT_OF_LOOPS) } else { items };
        missed.work = missed.work.saturating_add(work_of_launch(items));
        let enough = work_for_refinement(self.begun as u32);
        let is_due = profile.refines_at_once
            || missed.work >= enough && missed.launches >= LEAST_LAUNCHES && missed.since.elapsed() >= LEAST_AGE;
        let mut common = is_due.then(|| self.missed.remove(&facts.magnitude))??.common;
        if profile.sizes_at_launch {
            common.local_bytes = None;
        } else if common.local_size.is_none() || common.local_bytes.is_none() {
            // Launches would have to wait for further pipelines.
            return None;
        }
        if self.begun >= MAX_WITH_VALUES {
            (common.words, common.global_size, common.magnitude) = Default::default();
        }
        (self.begun, self.is_blocked) = (self.begun + 1, true);
        Some((self.begun - 1, common))
    }

    /// The last one is ready.
    pub fn resume(&mut self) {
        self.is_blocked = false;
    }
}
