//! Commands on pointers, as commands on the allocations behind them.

use std::sync::Arc;

use super::task::{HostTask, Start, Work};
use super::{Command, HandOver, Transfer};
use crate::cl::*;
use crate::engine::HostWindow;
use crate::engine::layout::Extent;
use crate::engine::transfer::Direction;
use crate::objects::memory::{Contents, Memory, Window};
use crate::objects::program::Program;
use crate::objects::shared::{AllocationKind, Region};
use crate::objects::site::Site;
use crate::{Result, ensure, error};

impl Site {
    /// The allocation in which a device finds what the pointer shows, if there is one.
    fn region_behind(&self, pointer: HostWindow, extent: Extent) -> Result<Option<Arc<Region>>> {
        let addresses = pointer.span(extent);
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
            region.kind == AllocationKind::Device || (region.is_coherent() && region.reaches(self.device_index))
        };
        let region = self.context.shared.locate(&host.span(extent))?;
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
        let start = |region: Option<Arc<Region>>, pointer: HostWindow| match region {
            Some(region) => Start::Device(region, pointer.absolute().offset),
            None => Start::Host(pointer),
        };
        match (from, to) {
            (Some(from), Some(to)) if is_near => {
                Ok(Command::Copy { source: window(from, source)?, destination: window(to, destination)?, extent })
            }
            (Some(from), None) if is_near => Ok(transfer(Direction::ToHost, window(from, source)?, destination)),
            (None, Some(to)) if is_near => Ok(transfer(Direction::ToDevice, window(to, destination)?, source)),
            (from, to) => {
                let work = Work::Copy { source: start(from, source), destination: start(to, destination), size };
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

    /// A hint that these runs of bytes are wanted on that side. A size of 0 stands for a whole allocation.
    pub fn move_command(&self, runs: impl IntoIterator<Item = (u64, u64)>, direction: Direction) -> Command {
        let wanted = |(address, size)| {
            let region = self.context.shared.find(address)?;
            let is_there = direction == Direction::ToDevice && region.movable()?.is_on_device();
            (!is_there && region.is_worth_moving(if size == 0 { region.size } else { size })).then_some(region)
        };
        let regions: Vec<_> = runs.into_iter().filter_map(wanted).collect();
        if regions.is_empty() {
            return Command::Nothing;
        }
        Command::Host(HostTask::call(move || {
            for movable in regions.iter().filter_map(|region| region.movable()) {
                if direction == Direction::ToDevice { movable.send() } else { movable.recall() }
            }
        }))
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
