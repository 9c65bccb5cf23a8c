//! Commands that are recorded once, for any number of batches to run.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::batch::{Arena, Tally};
use super::pacing::{Pace, SUBMISSION_NANOS};
use super::{Access, Lease, Recorder, Storage};
use crate::Result;
use crate::hal::Capture;
use crate::os::threads;

/// The storages that some commands access, each once.
#[derive(Default)]
pub(super) struct Footprint(FxHashMap<usize, (Arc<Storage>, Access)>);

impl Footprint {
    pub fn add(&mut self, storage: &Arc<Storage>, access: Access) {
        let (_, known) = self.0.entry(Arc::as_ptr(storage).addr()).or_insert_with(|| (storage.clone(), access));
        *known = access.max(*known);
    }
}

/// Only the stream that made it can run it.
pub struct Recording {
    commands: Capture,
    footprint: Footprint,
    weight: u64,
    /// Of all its commands together.
    pace: Arc<Pace>,
    seen_by_host: bool,
    lease: Lease,
    _kept: Vec<Arc<dyn Any + Send + Sync>>,
    _scratch: [Arena; 2],
}

impl Recording {
    /// A recording cannot be cut, so the commands of one that is not short must be recorded one by one instead.
    pub fn is_short(&self) -> bool {
        self.pace.nanos(1).is_none_or(|nanos| nanos <= SUBMISSION_NANOS)
    }
}

impl Recorder {
    /// Keeps what `record` records, rather than running it. The commands must leave the host nothing to do.
    pub fn capture(&mut self, record: impl FnOnce(&mut Self) -> Result<()>) -> Result<Arc<Recording>> {
        // The captured commands overwrite what is known of the earlier ones, so those are waited for now.
        self.end_epoch();
        self.encoder().begin_capture()?;
        let mut tally = Tally::new();
        self.batch().exchange(&mut tally);
        self.footprint = Some(Footprint::default());
        let outcome = threads::guarded(|| record(self));
        let (footprint, commands) = (self.footprint.take().unwrap_or_default(), self.encoder().end_capture());
        self.batch().exchange(&mut tally);
        self.pending().hazards.end_epoch();
        outcome?;
        let Tally { weight, nanos, seen_by_host, holdings, .. } = tally;
        let pace = Arc::new(Pace::default());
        if self.engine().profile.watchdog.is_some() {
            pace.note(nanos, 1);
        }
        assert!(holdings.completions.is_empty());
        Ok(Arc::new(Recording {
            commands: commands?,
            footprint,
            weight,
            pace,
            seen_by_host,
            lease: Lease::default(),
            _kept: holdings.kept,
            _scratch: [holdings.staging, holdings.payloads],
        }))
    }

    /// Runs a recording after all earlier commands of the stream, and before all later ones.
    pub fn replay(&mut self, recording: &Arc<Recording>) -> Result<()> {
        self.access(recording.footprint.0.values().map(|(storage, access)| (storage, *access)), true);
        self.keep(recording, &recording.lease);
        self.add_weight(recording.weight);
        if recording.seen_by_host {
            self.show_to_host();
        }
        let (engine, nanos) = (self.engine(), recording.pace.nanos(1));
        self.spend(nanos.unwrap_or(0))?;
        let pace = (nanos.is_some() && recording.pace.is_due(1)).then(|| recording.pace.clone());
        // A failure leaves the batch with nowhere to record.
        self.timed(pace, 1, |recorder| {
            recorder.encoder().replay(&recording.commands).inspect_err(|error| engine.fail(error.clone()))
        })
    }
}
