//! Commands that are recorded once, for any number of batches to run.

use std::any::Any;
use std::sync::Arc;

use super::batch::{Arena, Tally};
use super::{Lease, Recorder};
use crate::Result;
use crate::hal::Reusable;
use crate::os::threads;

pub struct Recording {
    commands: Reusable,
    weight: u64,
    seen_by_host: bool,
    lease: Lease,
    _kept: Vec<Arc<dyn Any + Send + Sync>>,
    _scratch: [Arena; 2],
}

impl Recorder<'_> {
    /// Keeps what `record` records, rather than running it. The commands must leave the host nothing to do.
    pub fn capture(&mut self, record: impl FnOnce(&mut Self) -> Result<()>) -> Result<Arc<Recording>> {
        let (mut commands, mut tally) = (Reusable::new(self.stream.gpu)?, Tally::new());
        // The captured commands overwrite what is known of the earlier ones, so those are waited for now.
        self.end_epoch();
        let mut divert = |recorder: &mut Self| {
            recorder.batch().exchange(&mut tally);
            // SAFETY: it is called twice, and what runs in between cannot unwind.
            unsafe { recorder.encoder().divert(&mut commands) };
        };
        divert(self);
        let outcome = threads::guarded(|| record(self));
        divert(self);
        self.state.hazards.end_epoch();
        outcome?;
        let Tally { weight, seen_by_host, contents, .. } = tally;
        assert!(contents.completions.is_empty());
        Ok(Arc::new(Recording {
            commands: commands.end()?,
            weight,
            seen_by_host,
            lease: Lease::default(),
            _kept: contents.kept,
            _scratch: [contents.staging, contents.payloads],
        }))
    }

    /// Runs a recording of this stream, after all earlier commands and before all later ones.
    pub fn replay(&mut self, recording: &Arc<Recording>) -> Result<()> {
        self.order([], true);
        self.keep(recording, &recording.lease);
        self.add_weight(recording.weight);
        if recording.seen_by_host {
            self.show_to_host();
        }
        // A failure leaves the batch with nowhere to record.
        self.encoder().execute(&recording.commands).inspect_err(|error| self.stream.fail(error.clone()))
    }
}
