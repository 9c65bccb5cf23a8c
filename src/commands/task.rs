//! What the host does in a queue's order, as no device can.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::engine::HostWindow;
use crate::engine::layout::Layout;
use crate::engine::transfer::{self, Direction};
use crate::objects::shared::Region;
use crate::os::pages::Pages;

pub struct HostTask {
    pub(super) work: Work,
    /// The allocations that the host's pointers lie in.
    pub(super) _owners: [Option<Arc<Region>>; 2],
}

pub(super) enum Work {
    Copy { source: Start, destination: Start, size: u64 },
    Fill { target: HostWindow, pattern: Vec<u8>, size: u64 },
    Call(Mutex<Option<Box<dyn FnOnce() + Send>>>),
}

/// Where a run of bytes starts.
pub(super) enum Start {
    Host(HostWindow),
    /// An address in memory that may be another device's than the queue's.
    Device(Arc<Region>, u64),
}

impl HostTask {
    pub fn call(callback: impl FnOnce() + Send + 'static) -> Self {
        HostTask { work: Work::Call(Mutex::new(Some(Box::new(callback)))), _owners: [None, None] }
    }

    /// Only once all that it depends on has finished.
    pub(crate) fn run(&self) -> Result<()> {
        match &self.work {
            Work::Copy { source, destination, size } => return copy(source, destination, *size),
            Work::Fill { target, pattern, size } => target.fill(pattern, *size),
            Work::Call(callback) => callback.lock().take().into_iter().for_each(|callback| callback()),
        }
        Ok(())
    }
}

impl Start {
    /// Moves `size` bytes between `host` and here, from `offset` on.
    fn transfer(&self, direction: Direction, offset: u64, host: HostWindow, size: u64) -> Result<()> {
        let extent = [size, 1, 1];
        match (self, direction) {
            (Start::Host(own), Direction::ToHost) => own.at([offset, 0, 0]).copy_to(host, extent),
            (Start::Host(own), Direction::ToDevice) => host.copy_to(own.at([offset, 0, 0]), extent),
            (Start::Device(region, address), _) => {
                let layout = Layout::packed(region.offset_of(address + offset), extent);
                transfer::run(region.storage.engine.spare_stream(), direction, &region.storage, layout, host, extent)?;
            }
        }
        Ok(())
    }
}

fn copy(source: &Start, destination: &Start, size: u64) -> Result<()> {
    /// Bounds the host memory that a copy between two devices takes.
    const STEP: u64 = 64 << 20;
    match (source, destination) {
        (_, Start::Host(host)) => source.transfer(Direction::ToHost, 0, *host, size),
        (Start::Host(host), _) => destination.transfer(Direction::ToDevice, 0, *host, size),
        _ => (0..size).step_by(STEP as usize).try_for_each(|offset| {
            let size = STEP.min(size - offset);
            let pages = Pages::new(size)?;
            // SAFETY: the pages are ours, large enough, and outlive both transfers.
            let between = unsafe { HostWindow::new(pages.start(), Layout::packed(0, [size, 1, 1])) };
            source.transfer(Direction::ToHost, offset, between, size)?;
            destination.transfer(Direction::ToDevice, offset, between, size)
        }),
    }
}
