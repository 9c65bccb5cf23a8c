//! Boxes of bytes, and how they lie in linear memory.

use std::ops::Range;

/// Bytes in a row, rows in a slice, and slices. None is 0.
pub type Extent = [u64; 3];

/// Where a box starts, and how far apart its rows and slices are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

pub fn volume([width, height, depth]: Extent) -> u64 {
    width * height * depth
}

impl Layout {
    /// With no gaps.
    pub fn packed(offset: u64, [width, height, _]: Extent) -> Self {
        Layout { offset, row_pitch: width, slice_pitch: width * height }
    }

    /// The layout of the part that starts at this byte, row and slice.
    pub fn at(self, [x, y, z]: [u64; 3]) -> Self {
        Layout { offset: self.offset + x + y * self.row_pitch + z * self.slice_pitch, ..self }
    }

    /// From the box's first byte to its last.
    pub fn bounds(self, [width, height, depth]: Extent) -> Range<u64> {
        self.offset..self.at([width, height - 1, depth - 1]).offset
    }

    /// The offset of each row.
    pub fn rows(self, [_, height, depth]: Extent) -> impl Iterator<Item = u64> {
        (0..depth).flat_map(move |z| (0..height).map(move |y| self.at([0, y, z]).offset))
    }

    /// Whether two boxes of one extent share a byte. Each one's rows must be in rising order.
    pub fn overlaps(self, other: Layout, extent: Extent) -> bool {
        let (mine, theirs) = (self.bounds(extent), other.bounds(extent));
        if mine.end <= theirs.start || theirs.end <= mine.start {
            return false;
        }
        let mut theirs = other.rows(extent).peekable();
        self.rows(extent).any(|row| {
            while theirs.next_if(|their| their + extent[0] <= row).is_some() {}
            theirs.peek().is_some_and(|&their| their < row + extent[0])
        })
    }
}

/// The same bytes in as few rows as both layouts allow.
pub fn merge_rows(mut layouts: [Layout; 2], mut extent: Extent) -> ([Layout; 2], Extent) {
    for _ in 0..2 {
        let [width, height, depth] = extent;
        if height == 1 || layouts.iter().all(|layout| layout.row_pitch == width) {
            extent = [width * height, depth, 1];
            layouts.iter_mut().for_each(|layout| layout.row_pitch = layout.slice_pitch);
        }
    }
    (layouts, extent)
}

/// A box cut into parts of at most some size, which can be taken in any order.
pub struct Pieces {
    whole: Extent,
    piece: Extent,
}

impl Pieces {
    pub fn new(whole: Extent, max_bytes: u64) -> Self {
        let width = whole[0].min(max_bytes);
        let height = whole[1].min(max_bytes / width);
        Pieces { whole, piece: [width, height, whole[2].min(max_bytes / (width * height))] }
    }

    fn counts(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.whole[axis].div_ceil(self.piece[axis]))
    }

    pub fn count(&self) -> u64 {
        volume(self.counts())
    }

    pub fn max_bytes(&self) -> u64 {
        volume(self.piece)
    }

    pub fn all(&self) -> impl Iterator<Item = ([u64; 3], Extent)> {
        (0..).map_while(|index| self.get(index))
    }

    /// A piece's origin and extent.
    pub fn get(&self, index: u64) -> Option<([u64; 3], Extent)> {
        let [across, down, _] = self.counts();
        let place = [index % across, index / across % down, index / (across * down)];
        let origin: [u64; 3] = std::array::from_fn(|axis| place[axis] * self.piece[axis]);
        (index < self.count())
            .then(|| (origin, std::array::from_fn(|axis| self.piece[axis].min(self.whole[axis] - origin[axis]))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(layout: Layout, extent: Extent) -> Vec<u64> {
        layout.rows(extent).flat_map(|row| row..row + extent[0]).collect()
    }

    #[test]
    fn pieces_cover_each_byte_once() {
        let (layout, extent) = (Layout { offset: 3, row_pitch: 9, slice_pitch: 54 }, [7, 5, 3]);
        for max_bytes in 1..120 {
            let pieces = Pieces::new(extent, max_bytes);
            let mut seen: Vec<_> = pieces.all().flat_map(|(origin, part)| bytes(layout.at(origin), part)).collect();
            seen.sort();
            assert_eq!(seen, bytes(layout, extent));
            assert!(pieces.max_bytes() <= max_bytes);
        }
    }

    #[test]
    fn merging_keeps_the_bytes() {
        let extent = [4, 3, 2];
        for (row_pitch, slice_pitch, rows) in [(4, 12, 1), (4, 16, 2), (5, 15, 6)] {
            let layout = Layout { offset: 1, row_pitch, slice_pitch };
            let ([merged, _], shape) = merge_rows([layout, Layout::packed(0, extent)], extent);
            assert_eq!((bytes(merged, shape), shape[1] * shape[2]), (bytes(layout, extent), rows));
        }
    }

    #[test]
    fn interleaved_boxes_do_not_overlap() {
        let at = |offset| Layout { offset, row_pitch: 8, slice_pitch: 32 };
        for offset in 0..80 {
            let shared = bytes(at(0), [3, 2, 2]).iter().any(|byte| bytes(at(offset), [3, 2, 2]).contains(byte));
            assert_eq!(at(0).overlaps(at(offset), [3, 2, 2]), shared);
            assert_eq!(at(offset).overlaps(at(0), [3, 2, 2]), shared);
        }
    }
}
