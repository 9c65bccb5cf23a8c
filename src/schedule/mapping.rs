//! Mapping buffers, images and SVM: in place where the host can reach them, else as a read now and a write later.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use super::event::Event;
use super::queue::{Queue, Request};
use crate::cl::*;
use crate::commands::{Command, HandOver, Transfer};
use crate::engine::HostWindow;
use crate::engine::layout::{Extent, volume};
use crate::engine::transfer::Direction;
use crate::objects::memory::{Mapping, Memory, Window};
use crate::objects::shared::{AllocationKind, MappedBytes, Region};
use crate::{Result, error};

impl Window {
    /// `origin` is where the window starts in its memory object.
    pub(super) fn mapping(&self, writes: bool, origin: [u64; 3], extent: Extent) -> Result<Mapping> {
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
            (None, None) => within(memory.shadow()?),
        };
        let writes = writes && !memory.is_immutable();
        Ok(Mapping { host, layout: *layout, extent, writes, in_place: in_place.is_some() })
    }

    /// Gives the mapping's address. `origin` is where the window starts in its memory object.
    pub fn map(
        &self,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        origin: [u64; 3],
        extent: Extent,
        request: Request,
    ) -> Result<(*mut u8, Option<Arc<Event>>)> {
        let mapping = self.mapping(flags != CL_MAP_READ, origin, extent)?;
        let copies = flags & CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let event = queue.enqueue(self.memory.synchronise(mapping, Direction::ToHost, copies), request)?;
        self.memory.note_open(mapping);
        Ok((mapping.host.start(), event))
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

    pub(super) fn synchronise(self: &Arc<Self>, mapping: Mapping, direction: Direction, copies: bool) -> Command {
        let Mapping { host, layout, extent, .. } = mapping;
        // The application's memory under an immutable object is up to date, and may be read-only.
        let is_constant = self.host.is_some() && self.parent.as_deref().unwrap_or(self).is_immutable();
        if !copies || mapping.in_place || is_constant {
            let addresses = copies.then(|| host.addresses(extent));
            return Command::HandOver(HandOver { direction, addresses, owner: self.clone() });
        }
        let window = Window { memory: self.clone(), layout, bounds: layout.bounds(extent) };
        let Some(pinned) = self.contents().pinned_shadow().filter(|_| self.host.is_none()) else {
            return Command::Transfer(Transfer::new(direction, window, host, extent));
        };
        let (source, destination) = direction.order(window.clone(), Window { memory: pinned.clone(), ..window });
        Command::Copy { source, destination, extent }
    }
}

impl Region {
    fn note_open(&self, pointer: HostWindow, mapping: MappedBytes) {
        self.mappings.lock().open(pointer.absolute().offset, mapping.size, mapping.writes, mapping);
    }
}

impl Queue {
    fn mappable(&self, addresses: &Range<u64>) -> Result<Arc<Region>> {
        let region = self.site.context.shared.locate(addresses)?.filter(|region| region.kind != AllocationKind::Device);
        region.ok_or_else(|| {
            error!(CL_INVALID_VALUE, "{:#x} is not shared virtual memory of this context", addresses.start)
        })
    }

    pub fn map_shared(
        self: &Arc<Self>,
        pointer: HostWindow,
        size: u64,
        flags: cl_map_flags,
        request: Request,
    ) -> Result<Option<Arc<Event>>> {
        let region = self.mappable(&pointer.span([size, 1, 1]))?;
        let copies = flags & CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let event = self.enqueue(self.synchronise(&region, pointer, size, Direction::ToHost, copies)?, request)?;
        region.note_open(pointer, MappedBytes { size, writes: flags != CL_MAP_READ });
        Ok(event)
    }

    pub fn unmap_shared(self: &Arc<Self>, pointer: HostWindow, request: Request) -> Result<Option<Arc<Event>>> {
        let address = pointer.absolute().offset;
        let region = self.mappable(&(address..address))?;
        let mapping = region.mappings.lock().close(address);
        let mapping = mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} is not mapped"))?;
        let command = self.synchronise(&region, pointer, mapping.size, Direction::ToDevice, mapping.writes);
        command.and_then(|command| self.enqueue(command, request)).inspect_err(|_| region.note_open(pointer, mapping))
    }

    fn synchronise(
        &self,
        region: &Region,
        host: HostWindow,
        size: u64,
        direction: Direction,
        copies: bool,
    ) -> Result<Command> {
        let extent = [size, 1, 1];
        if !copies || region.is_coherent() {
            let addresses = copies.then(|| host.addresses(extent));
            return Ok(Command::HandOver(HandOver { direction, addresses, owner: region.as_buffer(&self.site) }));
        }
        Ok(Command::Transfer(Transfer::new(
            direction,
            region.window(&self.site, host.absolute(), extent)?,
            host,
            extent,
        )))
    }
}
