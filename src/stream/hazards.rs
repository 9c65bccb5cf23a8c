//! Deciding where barriers are needed. The commands between two barriers form an epoch, and may overlap.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The epochs in which a resource was last read and written. Only its device's stream touches them, under its lock.
#[derive(Default)]
pub struct Usage {
    read: AtomicU64,
    written: AtomicU64,
}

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
    pub fn admit<'a>(&mut self, accesses: impl Iterator<Item = (&'a Usage, Access)> + Clone, exclusive: bool) -> bool {
        let conflicts = |(usage, access): (&Usage, Access)| {
            usage.written.load(Relaxed) == self.epoch
                || (access == Access::Write && usage.read.load(Relaxed) == self.epoch)
        };
        let barrier = self.occupied && (exclusive || self.exclusive || accesses.clone().any(conflicts));
        if barrier {
            self.end_epoch();
        }
        for (usage, access) in accesses {
            if access == Access::Write { &usage.written } else { &usage.read }.store(self.epoch, Relaxed);
        }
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
        let (a, b, c) = (Usage::default(), Usage::default(), Usage::default());
        let mut hazards = Hazards::new();
        let mut admit = |accesses: &[(&Usage, Access)], exclusive| hazards.admit(accesses.iter().copied(), exclusive);
        assert!(!admit(&[(&a, Read), (&b, Write)], false));
        assert!(!admit(&[(&a, Read), (&c, Write)], false));
        assert!(admit(&[(&b, Read)], false), "read after write");
        assert!(!admit(&[(&c, Write)], false), "the last barrier covers this");
        assert!(admit(&[(&b, Write)], false), "write after read");
        assert!(admit(&[(&b, Write)], false), "write after write");
        assert!(admit(&[], true));
        assert!(admit(&[(&a, Read)], false));
    }
}
