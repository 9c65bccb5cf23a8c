//! Flushes that can wait a moment, so that the commands which follow share their batch.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Stream;
use crate::os::exit::Permit;
use crate::os::threads;

/// About what the host takes to enqueue a few dozen launches.
const DELAY: Duration = Duration::from_micros(100);

#[derive(Default)]
pub(super) struct LateFlush {
    /// The serial to flush up to; `None` before the thread has started.
    due: Mutex<Option<u64>>,
    changed: Condvar,
}

impl Stream {
    /// Hands the device all up to `serial`: at once if it is known to be idle. The caller must hold no lock.
    pub fn flush_soon(self, serial: u64) {
        let (late, submitted) = (&self.progress().late_flush, self.submitted());
        if serial <= submitted {
            return;
        }
        let mut due = late.due.lock();
        if self.is_retired(submitted)
            || due.is_none() && threads::spawn("pyroclast-flush", move || self.flush_late()).is_err()
        {
            drop(due);
            self.flush(serial);
            return;
        }
        *due = due.max(Some(serial));
        late.changed.notify_one();
    }

    fn flush_late(self) {
        let (late, mut done) = (&self.progress().late_flush, None);
        loop {
            let mut due = late.due.lock();
            late.changed.wait_while(&mut due, |due| *due == done);
            done = *due;
            drop(due);
            std::thread::sleep(DELAY);
            let _permit = Permit::take();
            self.flush(done.unwrap_or(0));
        }
    }
}
