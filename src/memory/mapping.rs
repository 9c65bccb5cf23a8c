//! Mapping buffers: in place where the host can reach them, else as a read now and a write later.

use std::ptr::NonNull;
use std::sync::Arc;

use super::layout::Layout;
use super::{HostWindow, Memory};
use crate::cl::*;
use crate::command::transfer::Direction;
use crate::command::{Command, Transfer};
use crate::event::Event;
use crate::queue::{Queue, Request};
use crate::{Result, error};

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    host: HostWindow,
    offset: u64,
    size: u64,
    writes: bool,
    in_place: bool,
}

impl Memory {
    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// Gives the mapping's address.
    pub fn map(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        offset: u64,
        size: u64,
        request: Request,
    ) -> Result<(*mut u8, Option<Arc<Event>>)> {
        let window = self.range(offset, size)?;
        let is_same = |base: &NonNull<u8>, host: HostWindow| {
            host.at([offset, 0, 0]).start() == base.as_ptr().wrapping_add(window.layout.offset as usize)
        };
        let in_place = window.contents().in_place().filter(|base| self.host.is_none_or(|host| is_same(base, host)));
        let within = |base: NonNull<u8>| {
            // SAFETY: `base` is as large as the contents and lives as long as they do, which commands see to.
            unsafe { HostWindow::new(base, Layout::packed(window.layout.offset, [size, 1, 1])) }
        };
        let host = match (self.host, in_place) {
            (Some(host), _) => host.at([offset, 0, 0]),
            (None, Some(base)) => within(base),
            (None, None) => within(window.contents().shadow()?),
        };
        let mapping = Mapping { host, offset, size, writes: flags != CL_MAP_READ, in_place: in_place.is_some() };
        let copies = flags & CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let event = queue.enqueue(self.synchronise(mapping, Direction::ToHost, copies)?, request)?;
        self.mappings.lock().push(mapping);
        Ok((host.start(), event))
    }

    pub fn unmap(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        address: *mut u8,
        request: Request,
    ) -> Result<Option<Arc<Event>>> {
        let mut mappings = self.mappings.lock();
        // Of several mappings at one address, the one that writes goes last, so that no write is lost.
        let at_address = mappings.iter().enumerate().filter(|(_, mapping)| mapping.host.start() == address);
        let (index, _) = at_address
            .min_by_key(|(_, mapping)| (mapping.writes, mapping.size))
            .ok_or_else(|| error!(CL_INVALID_VALUE, "{address:?} is not a mapping of this memory object"))?;
        let mapping = mappings.swap_remove(index);
        drop(mappings);
        let command = self.synchronise(mapping, Direction::ToDevice, mapping.writes)?;
        queue.enqueue(command, request).inspect_err(|_| self.mappings.lock().push(mapping))
    }

    fn synchronise(self: &Arc<Self>, mapping: Mapping, direction: Direction, copies: bool) -> Result<Command> {
        let extent = [mapping.size, 1, 1];
        Ok(match (copies, mapping.in_place) {
            (false, _) => Command::Nothing,
            (true, true) => Command::HandOver(direction, mapping.host.addresses(extent)),
            (true, false) => {
                let window = self.range(mapping.offset, mapping.size)?;
                Command::Transfer(Transfer { direction, window, host: mapping.host, extent })
            }
        })
    }
}
