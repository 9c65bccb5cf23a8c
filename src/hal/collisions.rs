//! Moving a driver's choice of device addresses past those that the process uses.

use crate::cl::CL_OUT_OF_RESOURCES;
use crate::{Error, Result, error};

/// Blocks are whole multiples of the largest page of any driver, so that no mapping of one can spill past its claim.
pub(super) const GRANULE: u64 = 2 << 20;
pub(super) const LARGE_SPACER: u64 = 32 << 20;
/// How many blocks are tried before the addresses are given up on.
const MAX_ATTEMPTS: usize = 48;
/// Enough for a heap of 16 GiB, and well within the 4,096 allocations that every driver allows.
const MAX_SPACERS: usize = 640;

pub(super) fn cannot_share(reason: impl std::fmt::Display) -> Error {
    error!(CL_OUT_OF_RESOURCES, "the host cannot share the device's addresses: {reason}")
}

/// The outcome of making one block.
pub(super) enum Attempt<T> {
    Made(T),
    /// The process has memory of its own at the block's addresses.
    Collided(T),
}

/// Tries until a block's addresses are free. The rejected blocks are held meanwhile, so that each gets other addresses.
///
/// After a collision, spacers are added for as long as `spacer` finds one that collides too: large ones to pass a large
/// heap soon, then small ones to fill the gaps that those leave. Gives the block and the spacers.
pub(super) fn avoid<T>(
    attempt: impl Fn() -> Result<Attempt<T>>,
    spacer: impl Fn(u64) -> Option<T>,
) -> Result<(T, Vec<T>)> {
    let (mut rejected, mut spacers) = (Vec::new(), Vec::new());
    for _ in 0..MAX_ATTEMPTS {
        match attempt()? {
            Attempt::Made(block) => return Ok((block, spacers)),
            Attempt::Collided(block) => rejected.push(block),
        }
        for size in [LARGE_SPACER, GRANULE] {
            let room = MAX_SPACERS - spacers.len();
            spacers.extend(std::iter::from_fn(|| spacer(size)).take(room));
        }
    }
    Err(cannot_share("the process uses all that were tried"))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::BTreeMap;
    use std::ops::Range;

    use super::*;

    /// Hands out the lowest addresses that are free, as drivers do.
    #[derive(Default)]
    struct Addresses(RefCell<BTreeMap<u64, u64>>);

    struct Taken<'a>(&'a Addresses, u64);

    impl Addresses {
        fn take(&self, size: u64) -> Taken<'_> {
            let mut taken = self.0.borrow_mut();
            let start = taken.iter().fold(0, |free, (&start, &end)| if free + size <= start { free } else { end });
            taken.insert(start, start + size);
            Taken(self, start)
        }

        /// A block, and the spacers that it took.
        fn take_outside(&self, heap: Range<u64>) -> Result<(Taken<'_>, Vec<Taken<'_>>)> {
            let collides = |block: &Taken, size| block.1 < heap.end && block.1 + size > heap.start;
            let attempt = || {
                let block = self.take(GRANULE);
                Ok(if collides(&block, GRANULE) { Attempt::Collided(block) } else { Attempt::Made(block) })
            };
            avoid(attempt, |size| Some(self.take(size)).filter(|block| collides(block, size)))
        }
    }

    impl Drop for Taken<'_> {
        fn drop(&mut self) {
            self.0.0.borrow_mut().remove(&self.1);
        }
    }

    #[test]
    fn a_large_heap_is_passed_and_only_spacers_within_it_are_kept() {
        let addresses = Addresses::default();
        let (block, spacers) = addresses.take_outside(0..8 << 30).unwrap();
        assert!(block.1 >= 8 << 30);
        assert!(spacers.iter().all(|spacer| spacer.1 < 8 << 30));
        assert_eq!(addresses.0.borrow().len(), spacers.len() + 1);
    }

    #[test]
    fn gaps_too_small_for_a_large_spacer_are_passed() {
        let addresses = Addresses::default();
        let mut others: Vec<_> = (0..40).map(|_| addresses.take(LARGE_SPACER / 2)).collect();
        others.retain(|other| other.1 % LARGE_SPACER != 0);
        assert!(addresses.take_outside(0..4 << 30).unwrap().0.1 >= 4 << 30);
    }

    #[test]
    fn spacers_that_are_kept_serve_later_blocks() {
        let addresses = Addresses::default();
        let _first = addresses.take_outside(0..4 << 30).unwrap();
        let (block, spacers) = addresses.take_outside(0..4 << 30).unwrap();
        assert!(block.1 >= 4 << 30 && spacers.is_empty());
    }

    #[test]
    fn endless_collisions_end_in_an_error_and_hold_nothing() {
        let addresses = Addresses::default();
        assert_eq!(addresses.take_outside(0..u64::MAX).err().map(|error| error.code), Some(CL_OUT_OF_RESOURCES));
        assert!(addresses.0.borrow().is_empty());
    }
}
