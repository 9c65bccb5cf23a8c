//! Commands on pointers, as commands on the allocations behind them.

use std::ops::Range;
use std::sync::Arc;

use super::Region;
use super::region::{Kind, Mapping};
use super::task::{HostTask, Place, Work};
use crate::cl::*;
use crate::command::transfer::Direction;
use crate::command::{Command, Transfer};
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

impl Queue {
    /// The allocation in which a device finds what the pointer shows, if there is one.
    fn region_behind(&self, pointer: HostWindow, extent: Extent) -> Result<Option<Arc<Region>>> {
        let addresses = addresses(pointer, extent);
        let holds =
            |mapping: &Mapping| mapping.addresses.start <= addresses.start && addresses.end <= mapping.addresses.end;
        // While coarse-grained memory is mapped, the host's copy is the one that counts.
        let is_current = |region: &Arc<Region>| region.is_coherent() || !region.mappings.lock().iter().any(holds);
        Ok(self.context.shared.locate(&addresses)?.filter(is_current))
    }

    /// Turns a transfer into a copy if its pointer is to an allocation. It is then ordered with the kernels that use
    /// that, and needs no staging.
    pub fn route(&self, command: Command) -> Result<Command> {
        let Command::Transfer(Transfer { direction, window, host, extent }) = &command else { return Ok(command) };
        // Coarse-grained memory can stand for the host's only while it is mapped, and the host's copy counts then.
        let is_for_device = |region: &Arc<Region>| {
            region.kind == Kind::Device || (region.is_coherent() && region.reaches(self.device_index))
        };
        let Some(region) = self.context.shared.locate(&addresses(*host, *extent))?.filter(is_for_device) else {
            return Ok(command);
        };
        let (source, destination) = direction.order(window.clone(), region.window(self, host.absolute(), *extent)?);
        if !source.overlaps(&destination, *extent) {
            return Ok(Command::Copy { source, destination, extent: *extent });
        }
        // A buffer may be read into, or written from, the very memory that it uses.
        ensure!(source.layout == destination.layout, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        Ok(Command::Nothing)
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
        let transfer = |direction, window, host| Command::Transfer(Transfer { direction, window, host, extent });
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
                let (source, destination) = (place(from, source), place(to, destination));
                Ok(Command::Host(HostTask(Work::Copy { source, destination, size })))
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
            _ => Command::Host(HostTask(Work::Fill { target, pattern, size })),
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
        let mapping = Mapping { addresses: addresses(pointer, [size, 1, 1]), writes: flags != CL_MAP_READ };
        let region = self.mappable(&mapping.addresses)?;
        let copies = flags & CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let event = self.enqueue(self.synchronise(&region, pointer, size, Direction::ToHost, copies)?, request)?;
        region.mappings.lock().push(mapping);
        Ok(event)
    }

    pub fn unmap_shared(self: &Arc<Self>, pointer: HostWindow, request: Request) -> Result<Option<Arc<Event>>> {
        let address = pointer.absolute().offset;
        let region = self.mappable(&(address..address))?;
        let mut mappings = region.mappings.lock();
        // Of several mappings at one address, the one that writes goes last, so that no write is lost.
        let at_address = mappings.iter().enumerate().filter(|(_, mapping)| mapping.addresses.start == address);
        let (index, _) = (at_address.min_by_key(|(_, mapping)| (mapping.writes, mapping.addresses.end)))
            .ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} is not mapped"))?;
        let mapping = mappings.swap_remove(index);
        drop(mappings);
        let command =
            self.synchronise(&region, pointer, mapping.addresses.end - address, Direction::ToDevice, mapping.writes);
        command.and_then(|command| self.enqueue(command, request)).inspect_err(|_| region.mappings.lock().push(mapping))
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
        Ok(match (copies, region.is_coherent()) {
            (false, _) => Command::Nothing,
            (true, true) => Command::HandOver(direction, host.addresses(extent)),
            (true, false) => {
                let window = region.window(self, host.absolute(), extent)?;
                Command::Transfer(Transfer { direction, window, host, extent })
            }
        })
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
