//! The free ranges of a set of blocks: best fit and merging, each in logarithmic time.

use std::collections::{BTreeMap, BTreeSet};

/// A block's number, and an offset in it.
pub type Spot = (u64, u64);

#[derive(Default)]
pub struct FreeList {
    by_spot: BTreeMap<Spot, u64>,
    by_size: BTreeSet<(u64, Spot)>,
}

impl FreeList {
    /// Takes `size` bytes from the smallest range that has them. Also gives the size that this range had.
    pub fn take(&mut self, size: u64) -> Option<(Spot, u64)> {
        let &(found, (block, offset)) = self.by_size.range((size, (0, 0))..).next()?;
        self.remove((block, offset));
        if found > size {
            self.insert((block, offset + size), found - size);
        }
        Some(((block, offset), found))
    }

    /// Frees a range, and gives the size of the free range that it is now a part of.
    pub fn give(&mut self, (block, mut offset): Spot, mut size: u64) -> u64 {
        size += self.remove((block, offset + size));
        if let Some((&(_, before), &length)) = self.by_spot.range((block, 0)..(block, offset)).next_back()
            && before + length == offset
        {
            size += self.remove((block, before));
            offset = before;
        }
        self.insert((block, offset), size);
        size
    }

    /// Forgets the free range that starts at `spot`, and gives its size; 0 if there is none.
    pub fn remove(&mut self, spot: Spot) -> u64 {
        let size = self.by_spot.remove(&spot).unwrap_or(0);
        self.by_size.remove(&(size, spot));
        size
    }

    fn insert(&mut self, spot: Spot, size: u64) {
        self.by_spot.insert(spot, size);
        self.by_size.insert((size, spot));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_best_fit_and_merges_only_within_a_block() {
        let mut list = FreeList::default();
        list.give((0, 0), 100);
        list.give((1, 0), 30);
        assert_eq!(list.take(30), Some(((1, 0), 30)));
        let [first, second, third] = [10, 20, 70].map(|size| list.take(size).unwrap().0);
        assert_eq!(list.take(1), None);
        assert_eq!(list.give(first, 10), 10);
        assert_eq!(list.give(third, 70), 70);
        assert_eq!(list.give((1, 0), 30), 30);
        assert_eq!(list.give(second, 20), 100);
    }
}
