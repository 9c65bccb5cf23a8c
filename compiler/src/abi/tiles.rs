//! Tiles: how a kernel whose work-items do not cooperate runs with any local size in one variant.
//!
//! The device then runs rows of a fixed length. Each row covers a box of work-items whose sides are powers of two, and
//! the kernel works its ids out from the payload. Invocations beyond the box or the range return at once.

/// Where a number stands in a word of the payload.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub start: u32,
    pub bits: u32,
}

const fn field(start: u32, bits: u32) -> Field {
    Field { start, bits }
}

// No field straddles the halves of its word.
pub(crate) const EXTENT: [Field; 3] = [field(0, 24), field(32, 16), field(48, 12)];
pub(crate) const SIDE_LOG: [Field; 3] = [field(24, 4), field(28, 4), field(60, 4)];
pub(crate) const LOCAL_SIZE: [Field; 3] = [field(0, 16), field(16, 16), field(32, 16)];

/// The most work-items that one dispatch in tiles has in this dimension.
pub fn max_extent(axis: usize) -> u64 {
    (1 << EXTENT[axis].bits) - 1
}

fn pack(fields: [Field; 3], values: [u64; 3]) -> u64 {
    fields.into_iter().zip(values).map(|(field, value)| value << field.start).sum()
}

/// The value of `Implicit::Tiles`, from a dispatch's work-items and the logarithms of a tile's sides.
pub fn tiles_word(extent: [u64; 3], side_logs: [u32; 3]) -> u64 {
    pack(EXTENT, extent) | pack(SIDE_LOG, side_logs.map(u64::from))
}

/// The value of `Implicit::TiledLocalSize`.
pub fn local_size_word(local_size: [u64; 3]) -> u64 {
    pack(LOCAL_SIZE, local_size)
}
