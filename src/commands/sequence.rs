//! Commands that count as one: an execution of a command buffer, or a native kernel with its mappings.

use std::sync::Arc;

use super::Command;
use crate::Result;
use crate::engine::Recorder;
use crate::objects::shared::Epoch;
use crate::objects::site::Site;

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
        Command::Launch(launch) => launch.touched.follows_pointers,
        Command::Run(run) => run.follows_pointers,
        _ => false,
    }
}

impl Sequence {
    pub(crate) fn new(site: &Site, commands: Vec<Arc<Command>>) -> Self {
        let each = || commands.iter().map(Arc::as_ref);
        let outside_runs = each().filter(|command| !matches!(command, Command::Run(_))).count();
        let fits_one_batch =
            outside_runs <= MAX_OUTSIDE_RUNS && !each().any(Command::runs_on_host) && site.track.is_none();
        let epoch = each().any(follows_pointers).then(|| site.context.shared.epoch());
        Sequence { commands, fits_one_batch, epoch }
    }

    /// What to hold while its commands are issued in turn.
    pub(crate) fn current_epoch(&self, site: &Site) -> Option<Arc<Epoch>> {
        self.epoch.as_ref().map(|_| site.context.shared.epoch())
    }

    pub(crate) fn record(&self, site: &Site, recorder: &mut Recorder) -> Result<()> {
        self.epoch.iter().for_each(|epoch| epoch.keep_with_current(recorder));
        self.commands.iter().try_for_each(|command| command.record(site, recorder))
    }
}
