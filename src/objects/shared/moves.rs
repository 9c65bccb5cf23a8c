//! When shared allocations go to the device. They come back when the host touches them.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Region, SharedMemory};
use crate::os::touches;

/// A move and its return cost about as much as kernels that cross the bus with all the bytes this often.
const PASSES_PER_MOVE: u64 = 4;
/// What a work-item is taken to touch of each allocation, and how many times as much if it loops.
const BYTES_PER_ITEM: u64 = 8;
const WEIGHT_OF_LOOPS: u64 = 32;
/// Few work-items that loop may well touch it all, so they count for at least one part in this many.
const LEAST_SHARE_OF_LOOPS: u64 = 4;
/// One in this many launches that follow stored pointers counts for every allocation.
const ROAMERS_PER_COUNT: u64 = 16;

/// Of one launch.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub items: u64,
    pub loops: bool,
}

/// The bytes that kernels and prefetches have asked of one allocation since it last changed sides.
#[derive(Default)]
pub(super) struct Demand(Mutex<Account>);

#[derive(Default)]
struct Account {
    was_on_device: bool,
    used: u64,
    prefetched: u64,
    /// The stays on the device in a row that did not pay for their moves.
    wasted_stays: u32,
}

impl Account {
    /// Gives whether an allocation of `size` bytes should go to the device now.
    fn add(&mut self, bytes: u64, size: u64, is_on_device: bool) -> bool {
        let cost = size.saturating_mul(PASSES_PER_MOVE);
        if std::mem::replace(&mut self.was_on_device, is_on_device) != is_on_device {
            if !is_on_device {
                self.wasted_stays = if self.used < cost { self.wasted_stays + 1 } else { 0 };
            }
            self.used = 0;
        }
        self.used = self.used.saturating_add(bytes);
        let is_due = !is_on_device && self.used >= cost.saturating_mul(4_u64.saturating_pow(self.wasted_stays));
        if is_due {
            // A move that fails is a wasted one too.
            (self.was_on_device, self.used) = (true, bytes);
        }
        is_due
    }
}

impl Region {
    /// Notes a prefetch of this many bytes, and gives whether the allocation is to move for it. It moves whole, so that
    /// takes half of it.
    pub(crate) fn is_worth_moving(&self, bytes: u64) -> bool {
        let mut account = self.demand.0.lock();
        account.prefetched = account.prefetched.saturating_add(bytes);
        self.movable().is_some() && account.prefetched >= self.size / 2 && std::mem::take(&mut account.prefetched) > 0
    }

    /// Moves it unasked once that pays, where system calls on it would keep working. The caller must hold no lock.
    pub(crate) fn note_use(&self, Work { items, loops }: Work, times: u64) {
        let Some(movable) = self.movable().filter(|_| touches::holds_up_system_calls()) else { return };
        let mut bytes = items.saturating_mul(BYTES_PER_ITEM);
        bytes = match loops {
            true => bytes.saturating_mul(WEIGHT_OF_LOOPS).max(self.size / LEAST_SHARE_OF_LOOPS),
            false => bytes.min(self.size),
        };
        let is_due = self.demand.0.lock().add(bytes.saturating_mul(times), self.size, movable.is_on_device());
        if is_due {
            movable.send();
        }
    }
}

impl SharedMemory {
    /// For a launch that may use any allocation. The caller must hold no lock.
    pub(crate) fn note_use_of_all(&self, work: Work) {
        if self.roamers.fetch_add(1, Relaxed) % ROAMERS_PER_COUNT == ROAMERS_PER_COUNT - 1 {
            let movable: Vec<_> = self.movable.lock().values().cloned().collect();
            movable.iter().for_each(|region| region.note_use(work, PASSES_PER_MOVE));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The launches, each over all the bytes, at which an allocation moves if the host touches it at every `period`th.
    fn moves(period: u64) -> Vec<u64> {
        let (mut account, mut is_on_device) = (Account::default(), false);
        let moves = |launch: &u64| {
            let moves = account.add(100, 100, is_on_device);
            is_on_device = (is_on_device || moves) && !launch.is_multiple_of(period);
            moves
        };
        (1..=100).filter(moves).collect()
    }

    #[test]
    fn memory_that_keeps_coming_back_moves_ever_more_seldom() {
        assert_eq!(moves(1000), [4]);
        assert_eq!(moves(25), [4, 29, 54, 79]);
        assert_eq!(moves(1), [4, 20, 84]);
    }
}
