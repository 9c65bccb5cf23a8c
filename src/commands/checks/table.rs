//! Which memory each pointer counts as pointing into: the nearest, since it may be a little outside.

use pyroclast_compiler::checks::{TableEntry, extent_table};

use crate::objects::shared::{Extent, ExtentKind};

/// In order, and none overlaps another.
#[derive(Default)]
pub struct Table(Vec<Extent>);

pub fn readable_bytes(extent: Extent) -> u64 {
    if extent.kind == ExtentKind::Freed { 0 } else { extent.size }
}

pub fn writable_bytes(extent: Extent) -> u64 {
    if extent.is_read_only { 0 } else { readable_bytes(extent) }
}

impl Table {
    /// Extents that overlap become one, and so do buffers that touch: a pointer may be to the end of the first.
    pub fn new(mut extents: Vec<Extent>) -> Self {
        extents.sort_by_key(|extent| extent.start);
        extents.dedup_by(|later, earlier| {
            let touches = later.start == earlier.end() && [later.kind, earlier.kind] == [ExtentKind::Buffer; 2];
            let joins = later.start < earlier.end() || touches;
            if joins {
                earlier.size = earlier.size.max(later.end() - earlier.start);
                earlier.is_read_only &= later.is_read_only;
            }
            joins
        });
        Table(extents)
    }

    /// The least pointer that belongs to the extent of this index.
    fn boundary(&self, index: usize) -> u64 {
        let start = self.0[index].start;
        index.checked_sub(1).map_or(0, |earlier| (self.0[earlier].end().midpoint(start) + 1).min(start))
    }

    pub fn nearest(&self, pointer: u64) -> Option<Extent> {
        let above = self.0.partition_point(|extent| extent.start <= pointer);
        self.get(if above < self.0.len() && self.boundary(above) <= pointer { above } else { above.saturating_sub(1) })
    }

    /// The rows beyond the last repeat it.
    pub fn get(&self, row: usize) -> Option<Extent> {
        self.0.get(row).or(self.0.last()).copied()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let entry = |(index, &extent): (usize, &Extent)| TableEntry {
            from: self.boundary(index),
            start: extent.start,
            readable_bytes: readable_bytes(extent),
            writable_bytes: writable_bytes(extent),
        };
        extent_table(&self.0.iter().enumerate().map(entry).collect::<Vec<_>>())
    }
}
