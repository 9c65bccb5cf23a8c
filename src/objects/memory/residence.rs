//! Which devices hold the current contents of each part of a buffer.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each key starts a run of bytes; its value has a bit for each device that holds them.
pub struct Residence(BTreeMap<u64, u64>);

impl Residence {
    /// Contents that were never written are as good on one device as on another.
    pub fn new() -> Self {
        Residence(BTreeMap::from([(0, u64::MAX)]))
    }

    fn holders_at(&self, offset: u64) -> u64 {
        self.0.range(..=offset).next_back().map_or(u64::MAX, |(_, &holders)| holders)
    }

    /// The first part of `range` that `device` lacks, and a device that has it.
    pub fn first_missing(&self, range: &Range<u64>, device: usize) -> Option<(Range<u64>, usize)> {
        let later = self.0.range(range.clone()).map(|(&start, &holders)| (start, holders));
        let mut runs = std::iter::once((range.start, self.holders_at(range.start))).chain(later);
        let (start, holders) = runs.find(|(_, holders)| holders >> device & 1 == 0)?;
        let end = self.0.range(start + 1..range.end).next().map_or(range.end, |(&end, _)| end);
        Some((start..end, holders.trailing_zeros() as usize))
    }

    pub fn update(&mut self, range: &Range<u64>, change: impl Fn(u64) -> u64) {
        for edge in [range.start, range.end] {
            self.0.insert(edge, self.holders_at(edge));
        }
        self.0.range_mut(range.clone()).for_each(|(_, holders)| *holders = change(*holders));
        let mut previous = range.start.checked_sub(1).map(|before| self.holders_at(before));
        let repeats = |(&start, &holders)| (previous.replace(holders) == Some(holders)).then_some(start);
        for start in self.0.range(range.start..=range.end).filter_map(repeats).collect::<Vec<_>>() {
            self.0.remove(&start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_written_on_two_devices_are_both_kept() {
        let mut residence = Residence::new();
        residence.update(&(0..50), |_| 0b01);
        residence.update(&(50..100), |_| 0b10);
        assert_eq!(residence.first_missing(&(0..50), 0), None);
        assert_eq!(residence.first_missing(&(0..100), 0), Some((50..100, 1)));
        assert_eq!(residence.first_missing(&(10..100), 1), Some((10..50, 0)));
        residence.update(&(50..70), |holders| holders | 0b01);
        assert_eq!(residence.first_missing(&(0..100), 0), Some((70..100, 1)));
    }
}
