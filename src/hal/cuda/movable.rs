//! Memory that moves between host and device, and keeps its addresses.
//!
//! The addresses are reserved from the driver, and the host has a file in memory there. The device has either those pages,
//! pinned, or plain memory of its own. Copies between the two go through a second mapping of the file.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::api::given;
use super::gpu::CudaGpu;
use super::reservation::{self, Mapped, Pinned, Reservation};
use super::traffic::Halt;
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::hal::collisions::cannot_share;
use crate::hal::{Allocation, Movable, Native};
use crate::os::address_space::{self, Backing, Claim, Overlay};
use crate::os::exit;
use crate::os::touches::{self, Keeper, Watch};
use crate::{Result, ensure};

/// Less crosses the bus in the time that a launch takes.
const LEAST_BYTES: u64 = 256 << 10;
/// Each takes two of the 65,530 mappings that a process usually may have.
const MOST_BLOCKS: usize = 4096;
/// Freed blocks are kept up to this size in all, as freeing one waits for the device.
const SPARE_BYTES: u64 = 256 << 20;

/// What the movable memory of one device, with all its parts, has in common.
#[derive(Default)]
pub struct Moves {
    /// Found by trying, as the driver does not promise to pin pages at addresses that it has reserved.
    are_possible: OnceLock<bool>,
    are_stopped: AtomicBool,
    blocks: AtomicUsize,
    spare: Mutex<VecDeque<Arc<Block>>>,
}

impl Moves {
    pub fn stop(&self, gpu: &CudaGpu) {
        static RECALLING: Mutex<()> = Mutex::new(());
        let _alone = RECALLING.lock();
        if !self.are_stopped.swap(true, SeqCst) && self.blocks.load(SeqCst) > 0 {
            log::info!("shared memory stays with the host from now on, as a kernel may wait for the host");
            // Outlasts a move that has begun.
            drop(gpu.adapter.traffic.pass());
            touches::recall_all();
        }
    }

    pub fn allocate(&self, gpu: &'static CudaGpu, size: u64) -> Option<Allocation> {
        let pages = size.next_multiple_of(address_space::page_size());
        let tried =
            || try_out(gpu).inspect_err(|error| log::info!("shared memory cannot move: {}", error.reason)).is_ok();
        let is_wanted = size >= LEAST_BYTES && !self.are_stopped.load(SeqCst) && reservation::is_possible();
        if !is_wanted || gpu.adapter.profile.facts?.nvidia?.is_integrated || !*self.are_possible.get_or_init(tried) {
            return None;
        }
        let mut spare = self.spare.lock();
        let found = spare.iter().rposition(|block| (pages..=pages + pages / 8).contains(&block.size));
        let found = found.and_then(|index| spare.remove(index));
        drop(spare);
        let has_room = self.blocks.load(SeqCst) < MOST_BLOCKS;
        let block = found.or_else(|| has_room.then(|| Block::new(gpu, pages).ok())?)?;
        let allocation = Allocation::new(block.reservation.address, size, None, Native::new(InUse(block.clone())));
        Some(Allocation { movable: Some(block), ..allocation })
    }
}

fn try_out(gpu: &'static CudaGpu) -> Result<()> {
    let (block, halt) = (Block::new(gpu, LEAST_BYTES)?, gpu.adapter.traffic.halt());
    block.leave_host(&halt)?;
    block.leave_device(Some(&halt))?;
    ensure!(
        block.overlay.is_intact().map_err(cannot_share)?,
        CL_OUT_OF_RESOURCES,
        "the driver unmaps the host's pages"
    );
    Ok(())
}

/// A block, which becomes spare when this is dropped.
struct InUse(Arc<Block>);

impl Drop for InUse {
    fn drop(&mut self) {
        let InUse(block) = self;
        if exit::has_begun() {
            // The driver may be gone.
            std::mem::forget(block.clone());
        } else if block.leave_device(None).is_ok() && block.size <= SPARE_BYTES {
            let (mut spare, mut surplus) = (block.gpu.adapter.moves.spare.lock(), Vec::new());
            spare.push_back(block.clone());
            while spare.iter().map(|block| block.size).sum::<u64>() > SPARE_BYTES {
                surplus.extend(spare.pop_front());
            }
            drop(spare);
        }
    }
}

/// What the device has at a block's addresses: one of the first two, but during a move.
#[derive(Default)]
struct Sides {
    host: Option<Pinned>,
    device: Option<Mapped>,
    /// From the first move on.
    second_mapping: Option<Pinned>,
}

/// The fields are in the order in which they must go.
struct Block {
    gpu: &'static CudaGpu,
    size: u64,
    is_on_device: AtomicBool,
    sides: Mutex<Sides>,
    watch: Watch,
    overlay: Overlay,
    second_mapping: Claim,
    reservation: Reservation,
}

impl Block {
    fn new(gpu: &'static CudaGpu, size: u64) -> Result<Arc<Self>> {
        let (context, reservation) = (gpu.context, Reservation::new(gpu.context, size)?);
        let (address, pages) = (reservation.address, reservation.address..reservation.address + size);
        let show = || {
            let file = address_space::memory_file(size)?;
            // SAFETY: the reservation outlasts the overlay.
            io::Result::Ok((
                unsafe { Overlay::new(pages.clone(), &file) }?,
                Claim::anywhere(size, Backing::File(&file))?,
            ))
        };
        let (overlay, second_mapping) = show().map_err(cannot_share)?;
        // SAFETY: the overlay outlasts the sides.
        let host = Some(unsafe { Pinned::new(context, address, size) }?);
        let (is_on_device, sides) = (false.into(), Mutex::new(Sides { host, ..Sides::default() }));
        gpu.adapter.moves.blocks.fetch_add(1, SeqCst);
        Ok(Arc::new_cyclic(|this: &Weak<Self>| {
            // SAFETY: the overlay outlasts the watch.
            let watch = unsafe { Watch::new(pages, this.clone()) };
            Block { gpu, size, is_on_device, sides, watch, overlay, second_mapping, reservation }
        }))
    }

    fn leave_host(&self, _: &Halt) -> Result<()> {
        let (CudaGpu { adapter, context, .. }, mut sides) = (self.gpu, self.sides.lock());
        if sides.host.is_none() || adapter.moves.are_stopped.load(SeqCst) {
            return Ok(());
        }
        let (cuda, second) = (context.enter()?, self.second_mapping.start());
        // SAFETY: the context is current.
        let free = given(|out| unsafe { (cuda.memory_info)(out, &mut 0) })? as u64;
        // An application that uses CUDA itself cannot make us give any back.
        ensure!(
            free >= self.size + adapter.profile.memory_bytes / 8,
            CL_OUT_OF_RESOURCES,
            "the device is short of memory"
        );
        if sides.second_mapping.is_none() {
            // SAFETY: the claim outlasts the sides.
            sides.second_mapping = Some(unsafe { Pinned::new(*context, second, self.size) }?);
        }
        self.is_on_device.store(true, SeqCst);
        let moved = self.watch.close().map_err(cannot_share).and_then(|()| {
            sides.host = None;
            // SAFETY: the host's pages have just made room, and the reservation outlasts the sides.
            sides.device = Some(unsafe { self.reservation.fill(adapter.device) }?);
            self.copy(self.reservation.address, second)
        });
        moved.or_else(|error| self.settle_on_host(&mut sides).and(Err(error)))
    }

    /// Without a halt no command may be using the memory, and its contents are dropped.
    fn leave_device(&self, halt: Option<&Halt>) -> Result<()> {
        let mut sides = self.sides.lock();
        if sides.device.is_none() {
            return Ok(());
        }
        let copied = halt.map_or(Ok(()), |_| self.copy(self.second_mapping.start(), self.reservation.address));
        self.settle_on_host(&mut sides).and(copied)
    }

    /// Between the device's own memory and the second mapping.
    fn copy(&self, to: u64, from: u64) -> Result<()> {
        let cuda = self.gpu.context.enter()?;
        let stream = cuda.new_stream()?;
        // SAFETY: the device reaches both, which have this size. The stream is ours alone.
        unsafe {
            let copied = (cuda.copy)(to, from, self.size as usize, stream).result();
            let finished = (cuda.synchronise_stream)(stream).result();
            let _ = (cuda.destroy_stream)(stream);
            Ok(copied.and(finished)?)
        }
    }

    fn settle_on_host(&self, sides: &mut Sides) -> Result<()> {
        sides.device = None;
        self.is_on_device.store(false, SeqCst);
        self.watch.open().map_err(cannot_share)?;
        if sides.host.is_none() {
            // SAFETY: the overlay outlasts the sides.
            sides.host = Some(unsafe { Pinned::new(self.gpu.context, self.reservation.address, self.size) }?);
        }
        Ok(())
    }
}

impl Movable for Block {
    fn is_on_device(&self) -> bool {
        self.is_on_device.load(Relaxed)
    }

    fn send(&self) {
        if !self.is_on_device() && !self.gpu.adapter.moves.are_stopped.load(SeqCst) {
            match self.leave_host(&self.gpu.adapter.traffic.halt()) {
                Ok(()) => log::debug!("{} bytes of shared memory went to the device", self.size),
                Err(error) => log::info!("shared memory stays with the host: {}", error.reason),
            }
        }
    }
}

impl Keeper for Block {
    fn recall(&self) {
        // Taking the lock outlasts a move that has begun.
        if self.sides.lock().device.is_some() {
            match self.leave_device(Some(&self.gpu.adapter.traffic.halt())) {
                Ok(()) => log::debug!("{} bytes of shared memory came back to the host", self.size),
                Err(error) => log::error!("shared memory did not come back whole: {}", error.reason),
            }
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.gpu.adapter.moves.blocks.fetch_sub(1, SeqCst);
    }
}
