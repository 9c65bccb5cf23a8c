//! Native kernels: a function of the application, which the host calls between mapping its buffers and unmapping them.

use std::sync::Arc;

use super::queue::Queue;
use crate::Result;
use crate::commands::{Command, HostTask, Sequence};
use crate::engine::transfer::Direction;
use crate::objects::memory::{Mapping, Memory, READ_BY_KERNELS_ONLY};

impl Queue {
    /// `function` is given the address at which the host sees each buffer.
    pub fn native_kernel(
        &self,
        buffers: &[Arc<Memory>],
        function: impl FnOnce(Vec<u64>) + Send + 'static,
    ) -> Result<Command> {
        let map = |buffer: &Arc<Memory>| {
            let window = buffer.range(0, buffer.size)?;
            window.mapping(buffer.flags & READ_BY_KERNELS_ONLY == 0, [0; 3], [buffer.size, 1, 1])
        };
        let mappings: Vec<Mapping> = buffers.iter().map(map).collect::<Result<_>>()?;
        let addresses = mappings.iter().map(|mapping| mapping.host.start().expose_provenance() as u64).collect();
        let each = || buffers.iter().zip(mappings.iter().copied());
        let commands = each()
            .map(|(buffer, mapping)| buffer.synchronise(mapping, Direction::ToHost, true))
            .chain([Command::Host(HostTask::call(move || function(addresses)))])
            .chain(each().map(|(buffer, mapping)| buffer.synchronise(mapping, Direction::ToDevice, mapping.writes)));
        let prepared = |command: Command| command.prepare(&self.site, false).map(|()| Arc::new(command));
        Ok(Command::Sequence(Sequence::new(&self.site, commands.map(prepared).collect::<Result<_>>()?)))
    }
}
