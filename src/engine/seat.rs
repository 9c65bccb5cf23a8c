//! Which stream a queue uses, and what its hints change.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Engine, Stream};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// Shares one stream with its like, which leaves the others free.
    Low,
    #[default]
    Medium,
    /// Later queues keep off its stream while there is another.
    High,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub priority: Priority,
    /// Whether a thread that waits had better sleep at once.
    pub saves_energy: bool,
}

/// Counts the queues that use a stream.
#[derive(Default)]
pub(super) struct Seats {
    all: AtomicUsize,
    urgent: AtomicUsize,
    saving: AtomicUsize,
}

impl Seats {
    pub fn count(&self) -> usize {
        self.all.load(Relaxed)
    }

    pub fn all_save_energy(&self) -> bool {
        self.saving.load(Relaxed) >= self.count().max(1)
    }

    fn counters(&self, hints: Hints) -> impl Iterator<Item = &AtomicUsize> {
        let urgent = (hints.priority == Priority::High).then_some(&self.urgent);
        [Some(&self.all), urgent, hints.saves_energy.then_some(&self.saving)].into_iter().flatten()
    }
}

/// A queue's use of a stream, for as long as this lasts.
pub struct Seat(Stream, Hints);

impl Seat {
    pub fn stream(&self) -> Stream {
        self.0
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.progress().seats.counters(self.1).for_each(|counter| _ = counter.fetch_sub(1, Relaxed));
    }
}

impl Engine {
    /// The compute stream that the fewest queues use, and an idle one among those.
    pub(super) fn quietest_stream(&'static self) -> Stream {
        self.best_stream(|stream| (stream.seats(), !stream.is_retired(stream.submitted())))
    }

    fn best_stream<K: Ord>(&'static self, cost: impl Fn(Stream) -> K) -> Stream {
        let streams = self.streams().take(self.profile.compute_streams);
        let best = streams.min_by_key(|&stream| (stream.progress().seats.urgent.load(Relaxed), cost(stream)));
        best.expect("a device has a compute stream")
    }

    /// A stream for a new queue.
    pub(crate) fn take_seat(&'static self, hints: Hints) -> Seat {
        let _one_at_a_time = self.pending.lock();
        let stream = match hints.priority {
            Priority::Low => self.best_stream(|stream| std::cmp::Reverse(stream.number)),
            Priority::Medium | Priority::High => self.quietest_stream(),
        };
        stream.progress().seats.counters(hints).for_each(|counter| _ = counter.fetch_add(1, Relaxed));
        Seat(stream, hints)
    }
}
