//! Commands on pointers, as commands on the allocations behind them.

use std::ops::Range;
use std::sync::Arc;

use super::Region;
use super::region::{Kind, Mapping};
use super::task::{HostTask, Place, Work};
use crate::cl::*;
use crate::command::transfer::Direction;
use crate::command::{Command, HandOver, Transfer};
use crate::event::Event;
use crate::memory::layout::Extent;
use crate::memory::{Contents, HostWindow, Memory, Window};
use crate::program::Program;
use crate::queue::{Queue, Request};
use crate::{Result, ensure, error};

fn addresses(pointer: HostWindow, extent: Extent) -> Range<u64> {
    let Range { start, end } = pointer.addresses(extent);
    start as u64..end as u64
}

impl Region {
    fn note_open(&self, pointer: HostWindow, mapping: Mapping) {
        self.mappings.lock().open(pointer.absolute().offset, mapping.size, mapping.writes, mapping);
    }
}

impl Queue {
    /// The allocation in which a device finds what the pointer shows, if there is one.
    fn region_behind(&self, pointer: HostWindow, extent: Extent) -> Result<Option<Arc<Region>>> {
        let addresses = addresses(pointer, extent);
        // While coarse-grained memory is mapped, the host's copy is the one that counts.
        let is_current = |region: &Arc<Region>| region.is_coherent() || !region.mappings.lock().holds(&addresses);
        Ok(self.context.shared.locate(&addresses)?.filter(is_current))
    }

    /// What a command must hold to use the pointer as the host's.
    fn owner_of(&self, pointer: HostWindow) -> Option<Arc<Region>> {
        self.context.shared.find(pointer.absolute().offset)
    }

    /// Turns a transfer into a copy if its pointer is to memory that the device uses in place. It is then ordered with
    /// the kernels that use that, and needs no staging.
    pub fn route(&self, command: Command) -> Result<Command> {
        let Command::Transfer(transfer) = command else { return Ok(command) };
        let Transfer { direction, ref window, host, extent, .. } = transfer;
        // Coarse-grained memory can stand for the host's only while it is mapped, and the host's copy counts then.
        let is_for_device = |region: &Region| {
            region.kind == Kind::Device || (region.is_coherent() && region.reaches(self.device_index))
        };
        let region = self.context.shared.locate(&addresses(host, extent))?;
        let other = match &region {
            Some(region) if is_for_device(region) => Some(region.window(self, host.absolute(), extent)?),
            Some(_) => None,
            None => self.context.lent.window_at(host, extent, &window.memory),
        };
        let Some(other) = other else {
            return Ok(Command::Transfer(Transfer { owner: region.map(|region| region.as_buffer(self)), ..transfer }));
        };
        let (source, destination) = direction.order(window.clone(), other);
        if !source.overlaps(&destination, extent) {
            return Ok(Command::Copy { source, destination, extent });
        }
        // A buffer may be read into, or written from, the very memory that it uses.
        if source.layout.rows(extent).eq(destination.layout.rows(extent)) {
            return Ok(Command::HandOver(HandOver { direction, addresses: None, owner: window.memory.clone() }));
        }
        ensure!(region.is_none(), CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        Ok(Command::Transfer(transfer))
    }

    /// Each pointer may be to any allocation, or to ordinary memory of the host.
    pub fn copy_command(&self, source: HostWindow, destination: HostWindow, size: u64) -> Result<Command> {
        let (extent, distance) = ([size, 1, 1], source.start().addr().abs_diff(destination.start().addr()));
        ensure!(distance as u64 >= size, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        if size == 0 {
            return Ok(Command::Nothing);
        }
        let (from, to) = (self.region_behind(source, extent)?, self.region_behind(destination, extent)?);
        let is_near = [&from, &to].into_iter().flatten().all(|region| region.reaches(self.device_index));
        let window = |region: Arc<Region>, pointer: HostWindow| region.window(self, pointer.absolute(), extent);
        let transfer = |direction, window, host| {
            let owner = self.owner_of(host).map(|region| region.as_buffer(self));
            Command::Transfer(Transfer { direction, window, host, extent, owner })
        };
        let place = |region: Option<Arc<Region>>, pointer: HostWindow| match region {
            Some(region) => Place::Device(region, pointer.absolute().offset),
            None => Place::Host(pointer),
        };
        match (from, to) {
            (Some(from), Some(to)) if is_near => {
                Ok(Command::Copy { source: window(from, source)?, destination: window(to, destination)?, extent })
            }
            (Some(from), None) if is_near => Ok(transfer(Direction::ToHost, window(from, source)?, destination)),
            (None, Some(to)) if is_near => Ok(transfer(Direction::ToDevice, window(to, destination)?, source)),
            (from, to) => {
                let work = Work::Copy { source: place(from, source), destination: place(to, destination), size };
                Ok(Command::Host(HostTask { work, _owners: [source, destination].map(|host| self.owner_of(host)) }))
            }
        }
    }

    /// The pattern's length is a power of two up to 128, and divides the address and the size.
    pub fn fill_command(&self, target: HostWindow, pattern: Vec<u8>, size: u64) -> Result<Command> {
        if size == 0 {
            return Ok(Command::Nothing);
        }
        Ok(match self.region_behind(target, [size, 1, 1])? {
            Some(region) if region.reaches(self.device_index) || !region.is_coherent() => {
                Command::Fill { target: region.window(self, target.absolute(), [size, 1, 1])?, pattern }
            }
            _ => Command::Host(HostTask {
                work: Work::Fill { target, pattern, size },
                _owners: [self.owner_of(target), None],
            }),
        })
    }

    fn mappable(&self, addresses: &Range<u64>) -> Result<Arc<Region>> {
        let region = self.context.shared.locate(addresses)?.filter(|region| region.kind != Kind::Device);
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
        let region = self.mappable(&addresses(pointer, [size, 1, 1]))?;
        let copies = flags & CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let event = self.enqueue(self.synchronise(&region, pointer, size, Direction::ToHost, copies)?, request)?;
        region.note_open(pointer, Mapping { size, writes: flags != CL_MAP_READ });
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
            return Ok(Command::HandOver(HandOver { direction, addresses, owner: region.as_buffer(self) }));
        }
        Ok(Command::Transfer(Transfer::new(direction, region.window(self, host.absolute(), extent)?, host, extent)))
    }

    /// A part of a program-scope variable, on this queue's device.
    pub fn variable(&self, program: &Program, name: &str, offset: u64, size: u64) -> Result<Window> {
        let module = program.build_on(self.device)?.module;
        let module =
            module.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for the device"))?;
        let variable = module.executable.data.variables.iter().find(|variable| variable.name.as_deref() == Some(name));
        let variable =
            variable.ok_or_else(|| error!(CL_INVALID_ARG_VALUE, "the program has no variable named {name}"))?;
        let data = module.data()?;
        let on_each =
            self.context.devices.iter().map(|&device| (device, (device == self.device).then(|| data.storage.clone())));
        let contents = Arc::new(Contents::in_place_on(on_each, data.storage.allocation.size()));
        let origin = data.address - data.storage.allocation.address() + variable.offset;
        Arc::new(Memory::over(self.context.clone(), contents, origin, variable.size)).range(offset, size)
    }
}
