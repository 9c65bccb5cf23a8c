//! One execution of a command buffer.

use std::sync::Arc;

use crate::Result;
use crate::command::Command;
use crate::queue::Queue;
use crate::shared::Epoch;
use crate::stream::Recorder;

/// A command outside a run can take megabytes of its batch's memory, so one batch gets only this many.
const MAX_OUTSIDE_RUNS: usize = 16;

pub struct Sequence {
    pub(crate) commands: Vec<Arc<Command>>,
    /// Whether it can be recorded whole. If not, the queue's worker issues its commands in turn.
    pub(crate) fits_one_batch: bool,
    /// Keeps alive what its kernels may reach through pointers.
    epoch: Option<Arc<Epoch>>,
}

pub(super) fn follows_pointers(command: &Command) -> bool {
    match command {
        Command::Launch(launch) => launch.follows_pointers,
        Command::Run(run) => run.follows_pointers,
        _ => false,
    }
}

impl Sequence {
    pub(super) fn new(queue: &Queue, commands: Vec<Arc<Command>>) -> Self {
        let each = || commands.iter().map(Arc::as_ref);
        let outside_runs = each().filter(|command| !matches!(command, Command::Run(_))).count();
        let fits_one_batch = outside_runs <= MAX_OUTSIDE_RUNS && !each().any(Command::runs_on_host);
        let epoch = each().any(follows_pointers).then(|| queue.context.shared.epoch());
        Sequence { commands, fits_one_batch, epoch }
    }

    pub(crate) fn run_in_turn(&self, queue: &Queue) -> Result<()> {
        let _current = self.epoch.as_ref().map(|_| queue.context.shared.epoch());
        queue.run_in_turn(&self.commands)
    }

    pub(crate) fn record(&self, queue: &Queue, recorder: &mut Recorder) -> Result<()> {
        self.epoch.iter().for_each(|epoch| epoch.keep_with_current(recorder));
        self.commands.iter().try_for_each(|command| command.record(queue, recorder))
    }
}
