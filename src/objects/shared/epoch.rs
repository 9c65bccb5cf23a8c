//! Keeps freed memory alive for the kernels that may still reach it through pointers that the driver never sees.
//!
//! Such a kernel holds the epoch in which it was enqueued, and the one in which it was issued. A freed allocation is
//! left with the latest living epoch that began in its lifetime, and passes to the one before when that ends.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::engine::{Lease, Recorder};

/// Rises with each epoch.
pub type Time = u64;

type Kept = Arc<dyn Send + Sync>;

/// Ordered by the time of its allocation.
struct Freed(Time, #[expect(dead_code, reason = "it is only kept alive")] Kept);

impl Ord for Freed {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Freed {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Freed {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Freed {}

#[derive(Default)]
struct State {
    now: Time,
    /// Until the next allocation or free.
    current: Weak<Epoch>,
    living: BTreeMap<Time, BinaryHeap<Freed>>,
}

/// Those of one context.
#[derive(Clone, Default)]
pub struct Epochs(Arc<Mutex<State>>);

/// Holds all the allocations that existed when it began.
pub struct Epoch {
    epochs: Epochs,
    began: Time,
    pub lease: Lease,
}

impl Epochs {
    pub fn current(&self) -> Arc<Epoch> {
        let mut state = self.0.lock();
        state.current.upgrade().unwrap_or_else(|| {
            let began = state.now + 1;
            let epoch = Arc::new(Epoch { epochs: self.clone(), began, lease: Lease::default() });
            (state.now, state.current) = (began, Arc::downgrade(&epoch));
            state.living.insert(began, BinaryHeap::new());
            epoch
        })
    }

    /// Gives the time to free the allocation with.
    pub(super) fn note_allocation(&self) -> Time {
        let mut state = self.0.lock();
        state.current = Weak::new();
        state.now
    }

    pub(super) fn free(&self, allocated: Time, allocation: Kept) {
        let mut state = self.0.lock();
        state.current = Weak::new();
        if let Some((_, freed)) = state.living.range_mut(allocated + 1..).next_back() {
            freed.push(Freed(allocated, allocation));
        }
    }
}

impl Epoch {
    /// For a command that was enqueued in this epoch, and is issued now.
    pub fn keep_with_current(self: &Arc<Self>, recorder: &mut Recorder) {
        for epoch in [self, &self.epochs.current()] {
            recorder.keep(epoch, &epoch.lease);
        }
    }
}

impl Drop for Epoch {
    fn drop(&mut self) {
        let mut state = self.epochs.0.lock();
        let mut freed = state.living.remove(&self.began).unwrap_or_default();
        if let Some((&began, inherited)) = state.living.range_mut(..self.began).next_back() {
            while freed.peek().is_some_and(|latest| latest.0 >= began) {
                freed.pop();
            }
            inherited.append(&mut freed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_holds_only_what_existed_when_it_began() {
        let epochs = Epochs::default();
        let allocate = || (epochs.note_allocation(), Arc::new(()));
        let free = |(time, allocation): (Time, Arc<()>)| {
            let watcher = Arc::downgrade(&allocation);
            epochs.free(time, allocation);
            move || watcher.strong_count() > 0
        };
        let (old, first, middle, second, young) =
            (allocate(), epochs.current(), allocate(), epochs.current(), allocate());
        let [old, middle, young] = [old, middle, young].map(free);
        let _third = epochs.current();
        assert_eq!([old(), middle(), young()], [true, true, false]);
        drop(second);
        assert_eq!([old(), middle()], [true, false]);
        drop(first);
        assert!(!old());
    }
}
