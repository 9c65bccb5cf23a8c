//! Command buffers: commands that are checked once and enqueued many times.
//!
//! A command can wait only for earlier ones, and the stream orders all that conflict. So running the commands in the
//! order of their recording honours every sync point and barrier.

mod block;
mod mutable;

use std::sync::Arc;

pub use block::PointerCommand;
use block::{Block, Entry};
pub use mutable::{MutableCommand, Settings, Update};
use parking_lot::Mutex;

use crate::cl::*;
use crate::commands::{Command, Sequence};
use crate::objects::header::{Header, ObjectKind};
use crate::schedule::queue::Queue;
use crate::{Result, ensure, error};

/// A command's place in its buffer.
pub type SyncPoint = cl_uint;

#[repr(C)]
pub struct CommandBuffer {
    pub header: Header,
    /// Its commands suit any queue with this one's context and device.
    pub queue: Arc<Queue>,
    /// As the application gave them.
    pub properties: Vec<cl_ulong>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// All but the last are full.
    blocks: Vec<Block>,
    length: SyncPoint,
    /// How many launches still lack an argument.
    incomplete: usize,
    is_finalized: bool,
    /// The launches that the application has handles to.
    exposed: Vec<Arc<MutableCommand>>,
}

impl State {
    fn check_recording(&self) -> Result<()> {
        ensure!(!self.is_finalized, CL_INVALID_OPERATION, "the command buffer is finalized");
        Ok(())
    }

    fn push(&mut self, entry: Entry) -> Result<SyncPoint> {
        self.check_recording()?;
        let point = self.length;
        self.length = point.checked_add(1).ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "the command buffer is full"))?;
        self.incomplete += usize::from(matches!(entry, Entry::Incomplete));
        let block = point as usize / Block::LENGTH;
        self.blocks.resize_with(block + 1, Block::default);
        self.blocks[block].push(entry);
        Ok(point)
    }

    fn replace(&mut self, point: SyncPoint, entry: Entry) -> Entry {
        self.incomplete += usize::from(matches!(entry, Entry::Incomplete));
        let old = self.blocks[point as usize / Block::LENGTH].replace(point as usize % Block::LENGTH, entry);
        self.incomplete -= usize::from(matches!(old, Entry::Incomplete));
        old
    }
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: Vec<cl_ulong>) -> Arc<Self> {
        Arc::new(CommandBuffer {
            header: Header::new(ObjectKind::CommandBuffer),
            queue,
            properties,
            state: Mutex::default(),
        })
    }

    fn is_mutable(&self) -> bool {
        property(&self.properties, CL_COMMAND_BUFFER_FLAGS_KHR).unwrap_or(0) & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
    }

    pub fn status(&self) -> cl_uint {
        match *self.state.lock() {
            State { is_finalized: false, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            State { incomplete: 0, .. } => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            State { .. } => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }

    /// Fails unless a command that waits for these can be added.
    pub fn check_next(&self, waits: &[SyncPoint]) -> Result<()> {
        let state = self.state.lock();
        state.check_recording()?;
        waits.iter().find(|&&point| point >= state.length).map_or(Ok(()), |point| {
            Err(error!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the command buffer has no sync point {point}"))
        })
    }

    pub fn add(&self, command: Command) -> Result<SyncPoint> {
        let entry = Entry::ready(&self.queue.site, command)?;
        self.state.lock().push(entry)
    }

    pub fn add_on_pointers(&self, command: PointerCommand) -> Result<SyncPoint> {
        match command.resolve(&self.queue.site)? {
            Command::Transfer(_) | Command::Host(_) => self.state.lock().push(Entry::OnPointers(command)),
            on_device => self.add(on_device),
        }
    }

    pub fn finalize(&self) -> Result<()> {
        let mut state = self.state.lock();
        state.check_recording()?;
        state.is_finalized = true;
        Ok(())
    }

    /// The command that runs it once, as it is now. Later updates do not change that command.
    pub fn command(&self) -> Result<Command> {
        let mut state = self.state.lock();
        ensure!(state.is_finalized, CL_INVALID_OPERATION, "the command buffer is not finalized");
        let incomplete = state.incomplete;
        ensure!(incomplete == 0, CL_INVALID_OPERATION, "{incomplete} of the command buffer's launches lack arguments");
        let steps = state.blocks.iter_mut().flat_map(Block::steps);
        let commands: Vec<_> = steps.filter_map(|step| step.command(&self.queue.site)).collect::<Result<_>>()?;
        Ok(if commands.is_empty() {
            Command::Nothing
        } else {
            Command::Sequence(Sequence::new(&self.queue.site, commands))
        })
    }
}
