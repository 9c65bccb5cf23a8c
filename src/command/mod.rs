//! Commands: what each touches, and how it is recorded for the device or run by the host.

pub(crate) mod service;
pub mod transfer;

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use transfer::Direction;

use crate::Result;
use crate::command_buffer::{Run, Sequence};
use crate::kernel::Launch;
use crate::memory::layout::{Extent, volume};
use crate::memory::{HostWindow, Memory, Storage, Window};
use crate::queue::Queue;
use crate::shared::HostTask;
use crate::stream::{Access, Recorder};

#[expect(clippy::large_enum_variant, reason = "boxing a launch would add an allocation to the hottest path")]
pub enum Command {
    /// Markers, barriers and whatever else has only a place in the order.
    Nothing,
    Transfer(Transfer),
    HandOver(HandOver),
    Copy {
        source: Window,
        destination: Window,
        extent: Extent,
    },
    /// The pattern's length is a power of two up to 128, and divides the window's offset and size.
    Fill {
        target: Window,
        pattern: Vec<u8>,
    },
    /// Fills a box of an image.
    FillPixels {
        target: Window,
        extent: Extent,
        pixel: Vec<u8>,
    },
    /// Brings buffers to the queue's device, with their contents unless those are to be discarded.
    Migrate {
        windows: Vec<Window>,
        discard: bool,
    },
    Launch(Launch),
    Host(HostTask),
    /// A part of a command buffer.
    Run(Run),
    /// A whole one.
    Sequence(Sequence),
}

/// Between a buffer and the application's memory.
pub struct Transfer {
    pub direction: Direction,
    pub window: Window,
    pub host: HostWindow,
    pub extent: Extent,
    /// The allocation that the host's side lies in, if it is one of ours.
    pub(crate) owner: Option<Arc<Memory>>,
}

impl Transfer {
    pub fn new(direction: Direction, window: Window, host: HostWindow, extent: Extent) -> Self {
        Transfer { direction, window, host, extent, owner: None }
    }
}

/// Memory passes between host and device without a copy, as when it is mapped in place.
pub struct HandOver {
    pub(crate) direction: Direction,
    /// Where the host sees it; `None` if its contents do not matter to the side that gets it.
    pub(crate) addresses: Option<Range<usize>>,
    /// Earlier commands may still be using the mapping.
    pub(crate) owner: Arc<Memory>,
}

impl Window {
    fn storage(&self, queue: &Queue) -> &Arc<Storage> {
        self.contents().storage(queue.device_index)
    }
}

impl Command {
    pub(crate) fn windows(&self) -> SmallVec<[(&Window, Access); 8]> {
        match self {
            Command::Nothing | Command::HandOver(_) | Command::Host(_) => SmallVec::new(),
            Command::Transfer(transfer) => [(&transfer.window, transfer.direction.access())].into_iter().collect(),
            Command::Copy { source, destination, .. } => {
                [(source, Access::Read), (destination, Access::Write)].into_iter().collect()
            }
            Command::Fill { target, .. } | Command::FillPixels { target, .. } => {
                [(target, Access::Write)].into_iter().collect()
            }
            Command::Migrate { windows, discard } => {
                windows.iter().map(|window| (window, if *discard { Access::Write } else { Access::Read })).collect()
            }
            Command::Run(run) => run.windows.iter().map(|(window, access)| (window, *access)).collect(),
            Command::Sequence(sequence) => sequence.commands.iter().flat_map(|command| command.windows()).collect(),
            Command::Launch(launch) => launch.buffers.iter().map(|(window, access)| (window, *access)).collect(),
        }
    }

    /// The windows whose present contents it needs.
    fn inputs(&self) -> impl Iterator<Item = &Window> {
        let replaced = match self {
            Command::Transfer(Transfer { extent, .. })
            | Command::Copy { extent, .. }
            | Command::FillPixels { extent, .. } => Some(volume(*extent)),
            _ => None,
        };
        let discards = matches!(self, Command::Fill { .. } | Command::Migrate { .. });
        let is_needed = move |&(window, access): &(&Window, Access)| {
            access == Access::Read || !(discards || replaced == Some(window.bounds.end - window.bounds.start))
        };
        self.windows().into_iter().filter(is_needed).map(|(window, _)| window)
    }

    /// What must live until it has finished.
    pub(crate) fn memories(&self) -> impl Iterator<Item = &Arc<Memory>> {
        let owner = match self {
            Command::Transfer(transfer) => transfer.owner.as_ref(),
            Command::HandOver(hand_over) => Some(&hand_over.owner),
            _ => None,
        };
        self.windows().into_iter().map(|(window, _)| &window.memory).chain(owner)
    }

    /// Does what can fail for lack of memory, while the enqueuing call can still say so.
    pub(crate) fn prepare(&self, queue: &Queue) -> Result<()> {
        self.windows().iter().try_for_each(|(window, _)| window.contents().allocate(queue.device_index).map(drop))
    }

    /// Whether neither device nor host has anything to do for it.
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Command::Nothing | Command::HandOver(_))
    }

    pub(crate) fn is_resident(&self, queue: &Queue) -> bool {
        queue.context.devices.len() == 1
            || self.inputs().all(|window| window.contents().is_resident(&window.bounds, queue.device_index))
    }

    pub(crate) fn migrate(&self, queue: &Queue) -> Result<()> {
        self.inputs().try_for_each(|window| window.contents().migrate(&window.bounds, queue.device_index))
    }

    /// Whether it can be recorded now, while earlier commands have yet to finish, and had best be.
    pub(crate) fn is_recordable(&self, queue: &Queue, blocking: bool) -> bool {
        let is_settled = |addresses: &Range<usize>| !queue.stream().will_write_host(addresses);
        match self {
            Command::Transfer(Transfer { direction, window, host, extent, .. }) => {
                let is_quicker_in_place = blocking && window.storage(queue).allocation.host().is_some();
                volume(*extent) <= transfer::MAX_RECORDED_BYTES
                    && !is_quicker_in_place
                    && (*direction == Direction::ToHost || is_settled(&host.addresses(*extent)))
            }
            Command::HandOver(HandOver { direction, addresses, .. }) => {
                *direction == Direction::ToHost || addresses.as_ref().is_none_or(is_settled)
            }
            Command::Host(_) => false,
            Command::Sequence(sequence) => sequence.fits_one_batch,
            _ => true,
        }
    }

    /// Whether [`Self::run_on_host`] can do all of it.
    pub(crate) fn runs_on_host(&self) -> bool {
        match self {
            Command::Transfer(_) | Command::Migrate { .. } | Command::Host(_) => true,
            Command::Sequence(sequence) => !sequence.fits_one_batch,
            _ => self.is_empty(),
        }
    }

    /// Only once all that it depends on has finished.
    pub(crate) fn run_on_host(&self, queue: &Queue) -> Result<()> {
        self.mark_written(queue);
        match self {
            Command::Transfer(Transfer { direction, window, host, extent, .. }) => {
                transfer::run(*direction, window.storage(queue), window.layout, *host, *extent)
            }
            Command::Host(task) => task.run(),
            Command::Sequence(sequence) => sequence.run_in_turn(queue),
            _ => Ok(()),
        }
    }

    pub(crate) fn record(&self, queue: &Queue, recorder: &mut Recorder) -> Result<()> {
        self.mark_written(queue);
        self.memories().for_each(|memory| recorder.keep(memory, &memory.lease));
        match self {
            Command::HandOver(HandOver { direction: Direction::ToHost, addresses: Some(addresses), .. }) => {
                recorder.will_write_host(addresses.clone());
                Ok(())
            }
            Command::Nothing | Command::Migrate { .. } | Command::HandOver(_) => Ok(()),
            Command::Transfer(Transfer { direction, window, host, extent, .. }) => {
                transfer::record(recorder, *direction, window.storage(queue), window.layout, *host, *extent)
            }
            Command::Copy { source, destination, extent } => {
                let (from, to) = (source.storage(queue), destination.storage(queue));
                recorder.access([(from, Access::Read), (to, Access::Write)], false);
                let (from, to) = ((&from.allocation, source.layout), (&to.allocation, destination.layout));
                service::copy(recorder, queue.device, from, to, *extent)
            }
            Command::Fill { target, pattern } => {
                recorder.access([(target.storage(queue), Access::Write)], false);
                service::fill(recorder, queue.device, &target.storage(queue).allocation, target.bounds.clone(), pattern)
            }
            Command::FillPixels { target, extent, pixel } => {
                recorder.access([(target.storage(queue), Access::Write)], false);
                let target = (&target.storage(queue).allocation, target.layout);
                crate::image::copy::fill(recorder, queue.device, target, *extent, pixel)
            }
            Command::Launch(launch) => launch.record(queue, recorder),
            Command::Run(run) => run.record(queue, recorder),
            Command::Sequence(sequence) => sequence.record(queue, recorder),
            Command::Host(_) => unreachable!("a host task is not recordable"),
        }
    }

    fn mark_written(&self, queue: &Queue) {
        if queue.context.devices.len() > 1 {
            let written = self.windows().into_iter().filter(|&(_, access)| access == Access::Write);
            written.for_each(|(window, _)| window.contents().mark_written(&window.bounds, queue.device_index));
        }
    }
}
