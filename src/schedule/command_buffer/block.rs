//! A stretch of a command buffer. An update costs only the recording of its own block.

use std::sync::Arc;

use crate::Result;
use crate::commands::{Command, Run};
use crate::engine::HostWindow;
use crate::objects::site::Site;

/// A copy or a fill of memory that is named by pointers.
#[derive(Clone)]
pub enum PointerCommand {
    Copy { source: HostWindow, destination: HostWindow, size: u64 },
    Fill { target: HostWindow, pattern: Vec<u8>, size: u64 },
}

impl PointerCommand {
    pub(super) fn resolve(&self, site: &Site) -> Result<Command> {
        match self {
            PointerCommand::Copy { source, destination, size } => site.copy_command(*source, *destination, *size),
            PointerCommand::Fill { target, pattern, size } => site.fill_command(*target, pattern.clone(), *size),
        }
    }
}

#[derive(Clone)]
pub(super) enum Entry {
    Ready(Arc<Command>),
    /// It involved the host when it was recorded. Whether it still does depends on what is mapped at each enqueue.
    OnPointers(PointerCommand),
    /// A launch that waits for an update to set its arguments.
    Incomplete,
}

impl Entry {
    pub fn ready(site: &Site, mut command: Command) -> Result<Self> {
        command.prepare(site, false)?;
        if let Command::Launch(launch) = &mut command {
            // It would keep all of today's allocations for good. Each enqueue takes an epoch of its own.
            launch.epoch = None;
        }
        Ok(Entry::Ready(Arc::new(command)))
    }

    pub fn command(&self, site: &Site) -> Option<Result<Arc<Command>>> {
        match self {
            Entry::Ready(command) => Some(Ok(command.clone())),
            Entry::OnPointers(command) => {
                Some(command.resolve(site).and_then(|command| command.prepare(site, false).map(|()| Arc::new(command))))
            }
            Entry::Incomplete => None,
        }
    }

    fn replayable(&self) -> Option<&Arc<Command>> {
        match self {
            Entry::Ready(command) if Run::can_hold(command) => Some(command),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Block {
    entries: Vec<Entry>,
    /// The entries, with neighbours joined into runs where they can be. Made on first use.
    steps: Option<Vec<Entry>>,
    was_updated: bool,
}

impl Block {
    pub const LENGTH: usize = 1024;

    pub fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    pub fn replace(&mut self, index: usize, entry: Entry) -> Entry {
        (self.steps, self.was_updated) = (None, true);
        std::mem::replace(&mut self.entries[index], entry)
    }

    pub fn steps(&mut self) -> &[Entry] {
        let join = |neighbours: &[Entry]| {
            if neighbours[0].replayable().is_none() {
                return Some(neighbours[0].clone());
            }
            let commands = neighbours.iter().filter_map(Entry::replayable).filter(|command| !command.is_empty());
            let commands: Vec<_> = commands.cloned().collect();
            (!commands.is_empty()).then(|| Entry::Ready(Arc::new(Command::Run(Run::new(commands, self.was_updated)))))
        };
        let joins = |first: &Entry, second: &Entry| first.replayable().and(second.replayable()).is_some();
        self.steps.get_or_insert_with(|| self.entries.chunk_by(joins).filter_map(join).collect())
    }
}
