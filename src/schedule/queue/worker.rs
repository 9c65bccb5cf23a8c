//! The thread that lives while a queue holds commands, and runs them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::MutexGuard;

use super::held::{Held, Ticket};
use super::{Queue, Request, State};
use crate::cl::*;
use crate::commands::Command;
use crate::engine::Completion;
use crate::os::exit::Permit;
use crate::os::threads;
use crate::schedule::event::Event;
use crate::{Result, error};

/// Bounds the memory of commands that are held only because the worker is busy.
const MAX_HELD: usize = 1 << 14;

impl Queue {
    pub(super) fn hold(self: &Arc<Self>, command: Command, request: &Request, event: Option<Arc<Event>>) -> Result<()> {
        let mut state = self.state.lock();
        if !state.has_worker {
            let queue = self.clone();
            threads::spawn("pyroclast-queue", move || queue.work())?;
            state.has_worker = true;
        }
        let ticket = state.held.push(command, request, event);
        self.wake(&mut state);
        MutexGuard::unlocked(&mut state, || request.waits.iter().for_each(|event| event.add_dependant(self, ticket)));
        // Let the worker catch up, unless it waits for an event, which this very thread may be the one to set.
        while state.held.len() > MAX_HELD && state.busy.is_some() && !threads::is_in_background() {
            MutexGuard::unlocked(&mut state, || std::thread::sleep(Duration::from_millis(1)));
        }
        Ok(())
    }

    /// One of the events that a held command waits for lets it go.
    pub(crate) fn settle(&self, ticket: Ticket, has_failed: bool) {
        let mut state = self.state.lock();
        state.held.settle(ticket, has_failed);
        self.wake(&mut state);
    }

    /// Wakes the worker if it has something to run.
    pub(super) fn wake(&self, state: &mut State) {
        if !state.running && state.held.next(self.in_order()).is_some() {
            state.busy.get_or_insert_with(|| self.site.engine().backlog.add_worker());
            self.changed.notify_one();
        }
    }

    fn work(&self) {
        loop {
            let permit = Permit::take();
            let mut state = self.state.lock();
            let serial = state.serial;
            if !state.running
                && let Some(held) = state.held.take_next(self.in_order())
            {
                state.running = true;
                drop(state);
                self.run_held(held, serial);
                continue;
            }
            // The application may have flushed the queue while these commands were held.
            self.stream().flush(serial);
            drop(permit);
            state.busy = None;
            if state.held.is_empty() {
                state.has_worker = false;
                return;
            }
            self.changed.wait(&mut state);
        }
    }

    fn run_held(&self, held: Held, serial: u64) {
        let outcome = match self.frontier(serial, &held.waits) {
            Some(after) => threads::guarded(|| self.issue(&held.command, &after, held.event.as_ref()))
                .inspect_err(|error| self.site.faults.add(error.clone())),
            None => Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event in the wait list failed")),
        };
        let serial = outcome.unwrap_or_else(|error| {
            held.event.iter().for_each(|event| event.complete(Err(error.clone())));
            serial
        });
        let is_unheld = held.command.memories().any(|memory| memory.is_awaiting_destruction());
        drop(held);
        self.stop_running(serial);
        if is_unheld || self.header.is_released() {
            self.stream().watch(serial);
        }
        self.stream().throttle();
    }
}
