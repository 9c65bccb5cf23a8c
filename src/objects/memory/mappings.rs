//! The open mappings of one memory object or allocation.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::HostWindow;
use crate::engine::layout::{Extent, Layout};

/// A box of a buffer or an image that the host has.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub host: HostWindow,
    /// Within the contents.
    pub layout: Layout,
    pub extent: Extent,
    pub writes: bool,
    pub in_place: bool,
}

/// Of several mappings at one address, the one that writes most is closed last, so that no write is lost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    start: u64,
    writes: bool,
    size: u64,
    number: u64,
}

pub struct Mappings<T> {
    open: BTreeMap<Key, T>,
    opened: u64,
    /// No open mapping is larger.
    largest: u64,
}

impl<T> Default for Mappings<T> {
    fn default() -> Self {
        Mappings { open: BTreeMap::new(), opened: 0, largest: 0 }
    }
}

impl<T> Mappings<T> {
    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn open(&mut self, start: u64, size: u64, writes: bool, mapping: T) {
        self.largest = if self.open.is_empty() { size } else { size.max(self.largest) };
        self.opened += 1;
        self.open.insert(Key { start, writes, size, number: self.opened }, mapping);
    }

    fn starting_from(&self, start: u64) -> impl Iterator<Item = Key> {
        self.open.range(Key { start, writes: false, size: 0, number: 0 }..).map(|(&key, _)| key)
    }

    pub fn close(&mut self, start: u64) -> Option<T> {
        let key = self.starting_from(start).next().filter(|key| key.start == start)?;
        self.open.remove(&key)
    }

    /// Whether one mapping holds all of these addresses.
    pub fn holds(&self, addresses: &Range<u64>) -> bool {
        let near = self.starting_from(addresses.end.saturating_sub(self.largest));
        near.take_while(|key| key.start <= addresses.start).any(|key| addresses.end <= key.start + key.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mapping_that_writes_is_closed_last() {
        let mut mappings = Mappings::default();
        mappings.open(100, 50, true, "writes");
        mappings.open(100, 80, false, "reads");
        mappings.open(300, 4, true, "elsewhere");
        assert!(mappings.holds(&(120..180)) && !mappings.holds(&(99..120)) && !mappings.holds(&(170..301)));
        let closed = [101, 100, 100, 100].map(|start| mappings.close(start));
        assert_eq!(closed, [None, Some("reads"), Some("writes"), None]);
    }
}
