//! Commands: what each touches, and how it is recorded for the device or run by the host.

mod arguments;
mod checks;
mod external;
mod images;
mod launch;
mod nested;
mod pointers;
mod reports;
mod run;
mod sequence;
mod task;
mod traced;

use std::ops::Range;
use std::sync::Arc;

pub use external::External;
pub use launch::Launch;
pub use reports::PRINTF_BUFFER_BYTES;
pub use run::Run;
pub use sequence::Sequence;
use smallvec::SmallVec;
pub use task::HostTask;

use crate::Result;
use crate::engine::layout::{Extent, volume};
use crate::engine::service::{self, Outline, Side};
use crate::engine::transfer::{self, Direction};
use crate::engine::{Access, HostWindow, Recorder, Storage, Times, texture_copy};
use crate::objects::memory::{Memory, Window};
use crate::objects::site::Site;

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
    Launch(Box<Launch>),
    Host(HostTask),
    External(External),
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

    fn suits_a_batch(&self, site: &Site, blocking: bool) -> bool {
        let is_quicker_in_place = blocking && self.window.storage(site).allocation.host().is_some();
        volume(self.extent) <= transfer::MAX_RECORDED_BYTES && !is_quicker_in_place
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
    fn storage(&self, site: &Site) -> &Arc<Storage> {
        self.contents().storage(site.device_index)
    }

    fn side(&self, site: &Site) -> Side<'_> {
        (&self.storage(site).allocation, self.layout)
    }
}

impl Command {
    pub(crate) fn windows(&self) -> SmallVec<[(&Window, Access); 16]> {
        let mut windows = SmallVec::new();
        self.visit_windows(&mut |window, access| windows.push((window, access)));
        windows
    }

    /// Quicker than listing them.
    fn visit_windows<'c>(&'c self, visit: &mut impl FnMut(&'c Window, Access)) {
        match self {
            Command::Nothing | Command::HandOver(_) | Command::Host(_) => {}
            Command::Transfer(transfer) => visit(&transfer.window, transfer.direction.access()),
            Command::Copy { source, destination, .. } => {
                visit(source, Access::Read);
                visit(destination, Access::Write);
            }
            Command::Fill { target, .. } | Command::FillPixels { target, .. } => visit(target, Access::Write),
            Command::Migrate { windows, discard } => {
                windows.iter().for_each(|window| visit(window, if *discard { Access::Write } else { Access::Read }));
            }
            Command::External(external) => external.windows.iter().for_each(|window| visit(window, Access::Write)),
            Command::Run(run) => run.windows.iter().for_each(|(window, access)| visit(window, *access)),
            Command::Sequence(sequence) => sequence.commands.iter().for_each(|command| command.visit_windows(visit)),
            Command::Launch(launch) => {
                launch.touched.buffers.iter().for_each(|(window, access)| visit(window, *access))
            }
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
            access == Access::Read || !(discards || replaced == Some(window.span()))
        };
        self.windows().into_iter().filter(is_needed).map(|(window, _)| window)
    }

    /// What must live until it has finished.
    pub(crate) fn memories(&self) -> impl Iterator<Item = &Arc<Memory>> {
        self.windows().into_iter().map(|(window, _)| &window.memory).chain(self.owner())
    }

    /// The object that its host memory belongs to.
    fn owner(&self) -> Option<&Arc<Memory>> {
        match self {
            Command::Transfer(transfer) => transfer.owner.as_ref(),
            Command::HandOver(hand_over) => Some(&hand_over.owner),
            _ => None,
        }
    }

    /// Allocates and compiles, while the enqueuing call can still report a failure. The caller must hold no lock.
    pub(crate) fn prepare(&self, site: &Site, blocking: bool) -> Result<()> {
        let mut allocated = Ok(());
        self.visit_windows(&mut |window, _| {
            if allocated.is_ok() {
                allocated = window.contents().allocate(site.device_index).map(drop);
            }
        });
        allocated?;
        let engine = site.engine();
        match self {
            Command::Transfer(transfer @ Transfer { direction, window, extent, .. })
                if transfer.suits_a_batch(site, blocking) =>
            {
                transfer::prepare(*direction, window.storage(site), window.layout, *extent).map(drop)
            }
            Command::Copy { source, destination, extent } => {
                let [from, to] = [source, destination].map(|window| Outline::of(window.side(site)));
                service::prepare_copy(engine, from, to, *extent).map(drop)
            }
            Command::Fill { target, pattern } => service::prepare_fill(engine, &target.bounds, pattern),
            Command::FillPixels { target, extent, pixel } => {
                texture_copy::prepare_fill(engine, target.side(site), *extent, pixel)
            }
            _ => Ok(()),
        }
    }

    /// Whether neither device nor host has anything to do for it.
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Command::Nothing | Command::HandOver(_))
    }

    pub(crate) fn is_resident(&self, site: &Site) -> bool {
        site.context.devices.len() == 1
            || self.inputs().all(|window| window.contents().is_resident(&window.bounds, site.device_index))
    }

    pub(crate) fn migrate(&self, site: &Site) -> Result<()> {
        self.inputs().try_for_each(|window| window.contents().migrate(&window.bounds, site.device_index))
    }

    /// Whether it can be recorded now, while earlier commands have yet to finish, and had best be.
    pub(crate) fn is_recordable(&self, site: &Site, blocking: bool) -> bool {
        let is_settled = |addresses: &Range<usize>| !site.engine().will_write_host(addresses);
        match self {
            Command::Transfer(transfer @ Transfer { direction, host, extent, .. }) => {
                transfer.suits_a_batch(site, blocking)
                    && (*direction == Direction::ToHost || is_settled(&host.addresses(*extent)))
            }
            Command::HandOver(HandOver { direction, addresses, .. }) => {
                *direction == Direction::ToHost || addresses.as_ref().is_none_or(is_settled)
            }
            Command::Host(_) => false,
            Command::Launch(launch) => launch.queues.is_none(),
            Command::Sequence(sequence) => sequence.fits_one_batch,
            _ => true,
        }
    }

    /// Whether the host can see to all of it.
    pub(crate) fn runs_on_host(&self) -> bool {
        match self {
            Command::Transfer(_) | Command::Migrate { .. } | Command::Host(_) => true,
            Command::Sequence(sequence) => !sequence.fits_one_batch,
            Command::Launch(launch) => launch.queues.is_some(),
            _ => self.is_empty(),
        }
    }

    /// Only once all that it depends on has finished. The queue itself runs the commands of a sequence. Gives the
    /// command's times, where the device took them.
    pub(crate) fn run_on_host(&self, site: &Site) -> Result<Option<Times>> {
        self.mark_written(site);
        match self {
            Command::Transfer(Transfer { direction, window, host, extent, .. }) => {
                transfer::run(site.stream(), *direction, window.storage(site), window.layout, *host, *extent)
            }
            Command::Host(task) => task.run(),
            Command::Launch(launch) => return nested::run(launch, site).map(Some),
            _ => Ok(()),
        }
        .map(|()| None)
    }

    pub(crate) fn record(&self, site: &Site, recorder: &mut Recorder) -> Result<()> {
        self.mark_written(site);
        self.visit_windows(&mut |Window { memory, .. }, _| recorder.keep(memory, &memory.lease));
        self.owner().inspect(|owner| recorder.keep(owner, &owner.lease));
        match self {
            Command::HandOver(HandOver { direction: Direction::ToHost, addresses: Some(addresses), .. }) => {
                recorder.will_write_host(addresses.clone());
                Ok(())
            }
            Command::Nothing | Command::Migrate { .. } | Command::HandOver(_) => Ok(()),
            Command::Transfer(Transfer { direction, window, host, extent, .. }) => {
                transfer::record(recorder, *direction, window.storage(site), window.layout, *host, *extent)
            }
            Command::Copy { source, destination, extent } => {
                recorder
                    .access([(source.storage(site), Access::Read), (destination.storage(site), Access::Write)], false);
                recorder.add_bytes(volume(*extent));
                recorder.spend_on_bytes(volume(*extent))?;
                service::copy(recorder, source.side(site), destination.side(site), *extent)
            }
            Command::Fill { target, pattern } => {
                recorder.access([(target.storage(site), Access::Write)], false);
                recorder.spend_on_bytes(target.span())?;
                service::fill(recorder, &target.storage(site).allocation, &target.bounds, pattern)
            }
            Command::FillPixels { target, extent, pixel } => {
                recorder.access([(target.storage(site), Access::Write)], false);
                recorder.spend_on_bytes(volume(*extent))?;
                texture_copy::fill(recorder, target.side(site), *extent, pixel)
            }
            Command::Launch(launch) => launch.record(site, recorder),
            Command::External(external) => {
                external.record(site, recorder);
                Ok(())
            }
            Command::Run(run) => run.record(site, recorder),
            Command::Sequence(sequence) => sequence.record(site, recorder),
            Command::Host(_) => unreachable!("a host task is not recordable"),
        }
    }

    fn mark_written(&self, site: &Site) {
        if site.context.devices.len() > 1 {
            let written = self.windows().into_iter().filter(|&(_, access)| access == Access::Write);
            written.for_each(|(window, _)| window.contents().mark_written(&window.bounds, site.device_index));
        }
    }
}
