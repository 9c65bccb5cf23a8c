//! Deciding which commands must be kept apart. In one stream a barrier does that: the commands between two barriers
//! form an epoch, and may overlap. Between streams, one waits for the other.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::hal::MAX_STREAMS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

/// When a resource was last read and written, by one measure of time.
#[derive(Default)]
pub struct Marks([AtomicU64; 2]);

impl Marks {
    /// The last time that an access conflicts with.
    fn last_conflict(&self, access: Access) -> u64 {
        let [read, written] = &self.0;
        written.load(Relaxed).max(if access == Access::Write { read.load(Relaxed) } else { 0 })
    }

    fn note(&self, access: Access, time: u64) {
        self.0[access as usize].store(time, Relaxed);
    }
}

/// How each stream has used a resource. It changes only under the engine's lock.
#[derive(Default)]
pub struct Usage {
    /// A bit for each stream that has used it.
    streams: AtomicU32,
    epochs: [Marks; MAX_STREAMS],
    serials: [Marks; MAX_STREAMS],
}

impl Usage {
    pub fn epochs(&self, stream: usize) -> &Marks {
        &self.epochs[stream]
    }

    /// Each stream that has used it, and the last of its batches that an access conflicts with.
    pub fn conflicts(&self, access: Access) -> impl Iterator<Item = (usize, u64)> {
        let mut streams = self.streams.load(Relaxed);
        std::iter::from_fn(move || {
            let stream = streams.checked_ilog2()?;
            streams ^= 1 << stream;
            Some((stream as usize, self.serials[stream as usize].last_conflict(access)))
        })
    }

    pub fn note(&self, stream: usize, serial: u64, access: Access) {
        self.streams.store(self.streams.load(Relaxed) | 1 << stream, Relaxed);
        self.serials[stream].note(access, serial);
    }
}

/// Those of one stream.
pub struct Hazards {
    epoch: u64,
    /// Whether the epoch has a command.
    occupied: bool,
    /// Whether it has one that may touch anything.
    exclusive: bool,
}

impl Hazards {
    pub fn new() -> Self {
        Hazards { epoch: 1, occupied: false, exclusive: false }
    }

    /// Notes a command's accesses, and says whether a barrier must come before it.
    pub fn admit<'a>(&mut self, accesses: impl Iterator<Item = (&'a Marks, Access)> + Clone, exclusive: bool) -> bool {
        let conflicts = |(epochs, access): (&Marks, Access)| epochs.last_conflict(access) == self.epoch;
        let barrier = self.occupied && (exclusive || self.exclusive || accesses.clone().any(conflicts));
        if barrier {
            self.end_epoch();
        }
        accesses.for_each(|(epochs, access)| epochs.note(access, self.epoch));
        self.occupied = true;
        self.exclusive = exclusive;
        barrier
    }

    /// Notes that all commands so far are ordered before all to come, and says whether there were any.
    pub fn end_epoch(&mut self) -> bool {
        self.epoch += 1;
        self.exclusive = false;
        std::mem::take(&mut self.occupied)
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Read, Write};
    use super::*;

    #[test]
    fn only_conflicting_commands_are_kept_apart() {
        let (a, b, c) = (Marks::default(), Marks::default(), Marks::default());
        let mut hazards = Hazards::new();
        let mut admit = |accesses: &[(&Marks, Access)], exclusive| hazards.admit(accesses.iter().copied(), exclusive);
        assert!(!admit(&[(&a, Read), (&b, Write)], false));
        assert!(!admit(&[(&a, Read), (&c, Write)], false));
        assert!(admit(&[(&b, Read)], false), "read after write");
        assert!(!admit(&[(&c, Write)], false), "the last barrier covers this");
        assert!(admit(&[(&b, Write)], false), "write after read");
        assert!(admit(&[(&b, Write)], false), "write after write");
        assert!(admit(&[], true));
        assert!(admit(&[(&a, Read)], false));
    }

    #[test]
    fn a_read_waits_for_the_writes_of_each_stream_and_a_write_for_all() {
        let usage = Usage::default();
        usage.note(0, 3, Write);
        usage.note(0, 5, Read);
        usage.note(2, 9, Read);
        assert_eq!(Vec::from_iter(usage.conflicts(Read)), [(2, 0), (0, 3)]);
        assert_eq!(Vec::from_iter(usage.conflicts(Write)), [(2, 9), (0, 5)]);
    }
}
