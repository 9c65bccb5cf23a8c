//! Mapping buffers and images: in place where the host can reach them, else as a read now and a write later.

use std::ptr::NonNull;
use std::sync::Arc;

use super::layout::{Extent, Layout, volume};
use super::{HostWindow, Memory, Window};
use crate::cl::*;
use crate::command::transfer::Direction;
use crate::command::{Command, HandOver, Transfer};
use crate::event::Event;
use crate::queue::{Queue, Request};
use crate::{Result, error};

#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    host: HostWindow,
    /// Within the contents.
    layout: Layout,
    extent: Extent,
    writes: bool,
    in_place: bool,
}

impl Window {
    /// Gives the mapping's address. `origin` is where the window starts in its memory object.
    pub fn map(
        &self,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        origin: [u64; 3],
        extent: Extent,
        request: Request,
    ) -> Result<(*mut u8, Option<Arc<Event>>)> {
        let Window { memory, layout, .. } = self;
        let is_same = |base: &NonNull<u8>, host: HostWindow| {
            host.at(origin).start() == base.as_ptr().wrapping_add(layout.offset as usize)
        };
        let in_place = self.contents().in_place().filter(|base| memory.host.is_none_or(|host| is_same(base, host)));
        let within = |base: NonNull<u8>| {
            // SAFETY: `base` is as large as the contents and lives as long as they do, which commands see to.
            unsafe { HostWindow::new(base, *layout) }
        };
        let host = match (memory.host, in_place) {
            (Some(host), _) => host.at(origin),
            (None, Some(base)) => within(base),
            (None, None) => within(self.contents().shadow()?),
        };
        let mapping =
            Mapping { host, layout: *layout, extent, writes: flags != CL_MAP_READ, in_place: in_place.is_some() };
        let copies = flags & CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let event = queue.enqueue(memory.synchronise(mapping, Direction::ToHost, copies), request)?;
        memory.note_open(mapping);
        Ok((host.start(), event))
    }
}

impl Memory {
    pub fn map_count(&self) -> usize {
        self.mappings.lock().count()
    }

    fn note_open(&self, mapping: Mapping) {
        self.mappings.lock().open(mapping.host.absolute().offset, volume(mapping.extent), mapping.writes, mapping);
    }

    pub fn unmap(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        address: *mut u8,
        request: Request,
    ) -> Result<Option<Arc<Event>>> {
        let mapping = self.mappings.lock().close(address.addr() as u64);
        let mapping =
            mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "{address:?} is not a mapping of this memory object"))?;
        let command = self.synchronise(mapping, Direction::ToDevice, mapping.writes);
        queue.enqueue(command, request).inspect_err(|_| self.note_open(mapping))
    }

    fn synchronise(self: &Arc<Self>, mapping: Mapping, direction: Direction, copies: bool) -> Command {
        let Mapping { host, layout, extent, .. } = mapping;
        if !copies || mapping.in_place {
            let addresses = copies.then(|| host.addresses(extent));
            return Command::HandOver(HandOver { direction, addresses, owner: self.clone() });
        }
        let window = Window { memory: self.clone(), layout, bounds: layout.bounds(extent) };
        Command::Transfer(Transfer::new(direction, window, host, extent))
    }
}
