//! Cutting allocations from a back end's large blocks, so that allocating seldom calls a driver.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::free_list::{FreeList, Spot};
use super::{ALIGNMENT, Placement};
use crate::cl::*;
use crate::settings::{Fault, settings};
use crate::{Result, ensure};

pub trait Pooled: 'static {
    /// A multiple of [`ALIGNMENT`], unless the block is borrowed.
    fn size(&self) -> u64;

    /// Whether it may be cut up again once its first piece is freed.
    fn is_reusable(&self) -> bool;
}

impl Placement {
    /// Where SVM and USM lie, a little over a power of two, since each of those takes a byte more than it asks for.
    fn block_size(self) -> u64 {
        match self {
            Placement::Device => 128 << 20,
            Placement::Reserved | Placement::Mirrored => 130 << 20,
            Placement::Unified => 65 << 20,
            Placement::Host => 16 << 20,
            Placement::Coherent => 18 << 20,
            Placement::Upload => 4 << 20,
            Placement::Borrowed => 0,
        }
    }

    /// Whether it is the memory that the device reports as its own.
    fn is_global(self) -> bool {
        matches!(self, Placement::Device | Placement::Unified | Placement::Reserved | Placement::Mirrored)
    }
}

pub struct Pools<B> {
    by_placement: [Mutex<Pool<B>>; Placement::Borrowed as usize + 1],
    /// The bytes allocated for buffers, which an injected fault limits.
    buffer_bytes: AtomicU64,
    memory_bytes: u64,
    max_block_bytes: u64,
}

struct Pool<B> {
    blocks: FxHashMap<u64, B>,
    next_block: u64,
    free: FreeList,
    /// Blocks kept for reuse, the longest unused first.
    empty: VecDeque<u64>,
}

impl<B: Pooled> Pool<B> {
    fn new() -> Self {
        Pool { blocks: FxHashMap::default(), next_block: 0, free: FreeList::default(), empty: VecDeque::new() }
    }

    fn add(&mut self, block: B) -> u64 {
        self.next_block += 1;
        self.blocks.insert(self.next_block, block);
        self.next_block
    }

    fn trim(&mut self, kept_bytes: u64) {
        let mut bytes: u64 = self.empty.iter().map(|number| self.blocks[number].size()).sum();
        while bytes > kept_bytes
            && let Some(number) = self.empty.pop_front()
        {
            bytes -= self.free.remove((number, 0));
            self.blocks.remove(&number);
        }
    }
}

impl<B: Pooled> Pools<B> {
    pub fn new(memory_bytes: u64, max_block_bytes: u64) -> Self {
        let by_placement = std::array::from_fn(|_| Mutex::new(Pool::new()));
        Pools { by_placement, buffer_bytes: AtomicU64::new(0), memory_bytes, max_block_bytes }
    }

    /// `new_block` makes one with room for at least as many bytes as it is given.
    pub fn allocate(
        &'static self,
        placement: Placement,
        size: u64,
        new_block: impl Fn(u64) -> Result<B>,
    ) -> Result<Piece<B>> {
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let for_buffer = placement.is_global();
        if let Some(Fault::LimitMemory { bytes }) = settings().fault {
            let fits = !for_buffer || self.buffer_bytes.load(Relaxed) + size <= bytes;
            ensure!(fits, CL_OUT_OF_RESOURCES, "the device is out of memory");
        }
        let mut pool = self.by_placement[placement as usize].lock();
        let usual = placement.block_size().min(self.max_block_bytes / 2);
        let (spot, found) = loop {
            if let Some(taken) = pool.free.take(size) {
                break taken;
            }
            let block = new_block(size.max(usual)).or_else(|_| {
                pool.trim(0);
                // Waiting for another pool could deadlock with a thread that is here for that one.
                self.by_placement.iter().filter_map(Mutex::try_lock).for_each(|mut other| other.trim(0));
                new_block(size)
            })?;
            let (size, number) = (block.size(), pool.add(block));
            pool.free.give((number, 0), size);
        };
        if found == pool.blocks[&spot.0].size() {
            pool.empty.retain(|&number| number != spot.0);
        }
        if for_buffer {
            self.buffer_bytes.fetch_add(size, Relaxed);
        }
        Ok(Piece { pools: self, placement, spot, size })
    }

    /// A borrowed block, as one piece.
    pub fn adopt(&'static self, block: B) -> Piece<B> {
        let (size, number) = (block.size(), self.by_placement[Placement::Borrowed as usize].lock().add(block));
        Piece { pools: self, placement: Placement::Borrowed, spot: (number, 0), size }
    }
}

/// A part of a block, freed when dropped.
pub struct Piece<B: Pooled> {
    pools: &'static Pools<B>,
    pub placement: Placement,
    spot: Spot,
    pub size: u64,
}

impl<B: Pooled> Piece<B> {
    fn pool(&self) -> &Mutex<Pool<B>> {
        &self.pools.by_placement[self.placement as usize]
    }

    /// Where it starts in its block.
    pub fn offset(&self) -> u64 {
        self.spot.1
    }

    pub fn read_block<T>(&self, read: impl FnOnce(&B) -> T) -> T {
        read(&self.pool().lock().blocks[&self.spot.0])
    }

    pub fn drop_borrowed_block(&self) {
        assert_eq!(self.placement, Placement::Borrowed);
        self.pool().lock().blocks.remove(&self.spot.0);
    }
}

impl<B: Pooled> Drop for Piece<B> {
    fn drop(&mut self) {
        if self.placement.is_global() {
            self.pools.buffer_bytes.fetch_sub(self.size, Relaxed);
        }
        let mut pool = self.pool().lock();
        if self.placement == Placement::Borrowed || !pool.blocks[&self.spot.0].is_reusable() {
            pool.blocks.remove(&self.spot.0);
        } else if pool.free.give(self.spot, self.size) == pool.blocks[&self.spot.0].size() {
            pool.empty.push_back(self.spot.0);
            pool.trim(match self.placement {
                Placement::Device | Placement::Reserved | Placement::Mirrored => {
                    (self.pools.memory_bytes / 16).max(self.placement.block_size())
                }
                _ => 130 << 20,
            });
        }
    }
}
