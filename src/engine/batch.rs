//! One submission: its commands, what they keep alive, and what the host does once they have run.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Frontier;
use crate::Result;
use crate::hal::{Allocation, Encoder, Gpu, Placement};

/// When a command was handed to the device, started and ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
    /// When the last of the kernels that it enqueued on the device ended, if it could enqueue any.
    pub completed: Option<u64>,
}

/// What the host does when a batch has finished or failed. It must neither wait for a stream nor call the application.
pub trait Completion: Send + Sync {
    /// The times are 0 unless the command was timed.
    fn complete(&self, outcome: Result<Times>);
}

/// Remembers the last batch that holds an object, so that a batch takes one reference however often it uses it.
#[derive(Default)]
pub struct Lease(AtomicU64);

/// A part of a batch's own memory, which is valid until its completions have run.
#[derive(Clone)]
pub struct Scratch {
    pub memory: Arc<Allocation>,
    pub offset: u64,
}

impl Scratch {
    pub fn address(&self) -> u64 {
        self.memory.address() + self.offset
    }

    pub fn host(&self) -> NonNull<u8> {
        let base = self.memory.host().expect("scratch memory is mapped");
        // SAFETY: the offset lies within the allocation.
        unsafe { base.add(self.offset as usize) }
    }

    /// Fills its start, before the batch is submitted.
    pub fn write(&self, bytes: &[u8]) {
        assert!(self.offset + bytes.len() as u64 <= self.memory.size());
        // SAFETY: the range is in bounds, and the device does not use it yet.
        unsafe { self.host().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

/// Hands out scratch memory from chunks.
#[derive(Default)]
pub(super) struct Arena {
    chunks: Vec<Arc<Allocation>>,
    used: u64,
}

impl Arena {
    const CHUNK_BYTES: u64 = 64 << 10;

    pub fn take(&mut self, gpu: &'static dyn Gpu, placement: Placement, size: u64) -> Result<Scratch> {
        let size = size.next_multiple_of(16);
        if self.chunks.last().is_none_or(|chunk| self.used + size > chunk.size()) {
            self.chunks.push(Arc::new(gpu.allocate(placement, size.max(Self::CHUNK_BYTES))?));
            self.used = 0;
        }
        self.used += size;
        Ok(Scratch { memory: self.chunks[self.chunks.len() - 1].clone(), offset: self.used - size })
    }
}

/// What a batch holds only from its opening to its retirement.
#[derive(Default)]
pub(super) struct Holdings {
    pub kept: Vec<Arc<dyn Any + Send + Sync>>,
    /// Each with the index of its timer, if it was timed.
    pub completions: Vec<(Arc<dyn Completion>, Option<usize>)>,
    /// The indices of the timestamps at the start and the end of each.
    pub timers: Vec<[usize; 2]>,
    pub staging: Arena,
    pub payloads: Arena,
}

/// What a batch has noted of its commands, apart from the batch.
pub(super) struct Tally {
    id: u64,
    pub weight: u64,
    pub nanos: u64,
    pub seen_by_host: bool,
    pub holdings: Holdings,
}

impl Tally {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Tally {
            id: NEXT_ID.fetch_add(1, Relaxed),
            weight: 0,
            nanos: 0,
            seen_by_host: false,
            holdings: Holdings::default(),
        }
    }
}

pub(super) struct Batch {
    pub encoder: Box<dyn Encoder>,
    pub serial: u64,
    /// Its place among the submissions of all streams of the device.
    pub submission: u64,
    /// The positions in other streams that it waits for, all of which have been submitted.
    pub after: Frontier,
    /// Unlike the serial, unique among all devices.
    id: u64,
    /// A measure of the work recorded; 0 while there is none.
    pub weight: u64,
    /// How long the work since its last cut is expected to take.
    pub nanos: u64,
    /// Whether it has a command to time, on a device without timestamps.
    pub is_timed_by_host: bool,
    /// Whether the host may look at what the commands write.
    pub seen_by_host: bool,
    pub submitted_at: u64,
    pub holdings: Holdings,
}

impl Batch {
    /// # Safety
    /// The encoder must be new, or its last recording have finished.
    pub unsafe fn open(mut encoder: Box<dyn Encoder>, serial: u64) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { encoder.begin() }?;
        let Tally { id, weight, nanos, seen_by_host, holdings } = Tally::new();
        let (submission, after, is_timed_by_host, submitted_at) = Default::default();
        Ok(Batch {
            encoder,
            serial,
            submission,
            after,
            id,
            weight,
            nanos,
            is_timed_by_host,
            seen_by_host,
            submitted_at,
            holdings,
        })
    }

    pub fn exchange(&mut self, tally: &mut Tally) {
        std::mem::swap(&mut self.id, &mut tally.id);
        std::mem::swap(&mut self.weight, &mut tally.weight);
        std::mem::swap(&mut self.nanos, &mut tally.nanos);
        std::mem::swap(&mut self.seen_by_host, &mut tally.seen_by_host);
        std::mem::swap(&mut self.holdings, &mut tally.holdings);
    }

    pub fn keep<T: Any + Send + Sync>(&mut self, object: &Arc<T>, lease: &Lease) {
        if lease.0.load(Relaxed) != self.id {
            lease.0.store(self.id, Relaxed);
            self.holdings.kept.push(object.clone());
        }
    }
}
