//! Failures that show only after the enqueuing call has returned, such as a kernel's failed `assert`.
//!
//! A fault belongs to the queue that ran the command, and passes to the queues that wait for its event. All commands
//! that end after it fail too, as they may have used its results, if they were enqueued before a waiting call told the
//! application.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::{Error, Result};

/// What the commands that are enqueued between two reports of a fault share.
#[derive(Clone, Default)]
pub struct Verdict(Arc<OnceLock<Error>>);

impl Verdict {
    pub fn check(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}

#[derive(Default)]
pub struct Faults(Mutex<Verdict>);

impl Faults {
    /// For a command that is being enqueued.
    pub fn verdict(&self) -> Verdict {
        self.0.lock().clone()
    }

    pub fn add(&self, fault: Error) {
        log::warn!("{fault}");
        self.0.lock().0.get_or_init(|| fault);
    }

    /// For calls that wait, and so can tell the application. Later commands then start afresh.
    pub fn report(&self, verdict: &Verdict) -> Result<()> {
        verdict.check().inspect_err(|_| {
            let mut current = self.0.lock();
            if Arc::ptr_eq(&current.0, &verdict.0) {
                *current = Verdict::default();
            }
        })
    }
}
