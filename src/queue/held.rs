//! Commands that could not be issued when they were enqueued, and the worker thread that lives while there are any.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::MutexGuard;

use super::{Queue, Request, State};
use crate::cl::*;
use crate::command::Command;
use crate::event::{Event, Readiness};
use crate::stream::Completion;
use crate::{Result, error, threads};

/// Bounds the memory of commands that are held only because the worker is busy.
const MAX_HELD: usize = 1 << 14;

pub(super) struct Held {
    command: Command,
    waits: Vec<Arc<Event>>,
    event: Option<Arc<Event>>,
    follows_all: bool,
    is_barrier: bool,
}

impl Queue {
    pub(super) fn hold(self: &Arc<Self>, command: Command, request: &Request, event: Option<Arc<Event>>) -> Result<()> {
        request.waits.iter().for_each(|event| event.add_dependant(self));
        let mut state = self.state.lock();
        if !state.has_worker {
            let queue = self.clone();
            threads::spawn("pyroclast-queue", move || queue.work())?;
            state.has_worker = true;
        }
        let is_barrier = request.command_type == CL_COMMAND_BARRIER;
        state.held_barriers += usize::from(is_barrier);
        let (waits, follows_all) = (request.waits.to_vec(), request.follows_all());
        state.held.push_back(Held { command, waits, event, follows_all, is_barrier });
        self.changed.notify_one();
        // Let the worker catch up, unless it waits for an event, which this very thread may be the one to set.
        while state.held.len() > MAX_HELD && !state.is_stalled && !threads::is_in_background() {
            MutexGuard::unlocked(&mut state, || std::thread::sleep(Duration::from_millis(1)));
        }
        Ok(())
    }

    /// Has the worker look at the held commands again.
    pub(crate) fn wake(&self) {
        let _state = self.state.lock();
        self.changed.notify_one();
    }

    /// Takes the first held command that can run or has to fail.
    fn take_next(&self, state: &mut State) -> Option<(Held, Readiness)> {
        for (index, held) in state.held.iter().enumerate().filter(|_| !state.running) {
            let readiness =
                if held.follows_all && index > 0 { Readiness::Pending } else { self.readiness(&held.waits) };
            if !matches!(readiness, Readiness::Pending) {
                state.held_barriers -= usize::from(held.is_barrier);
                return state.held.remove(index).map(|held| (held, readiness));
            }
            if self.in_order() || held.is_barrier {
                break;
            }
        }
        None
    }

    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            if let Some((held, readiness)) = self.take_next(&mut state) {
                let serial = state.serial;
                state.running = true;
                drop(state);
                self.run_held(held, readiness, serial);
                state = self.state.lock();
                continue;
            }
            if let Some(_permit) = threads::permit() {
                // The application may have flushed the queue while these commands were held.
                self.stream().flush(state.serial);
            }
            if state.held.is_empty() {
                state.has_worker = false;
                return;
            }
            state.is_stalled = true;
            self.changed.wait(&mut state);
            state.is_stalled = false;
        }
    }

    fn run_held(&self, held: Held, readiness: Readiness, serial: u64) {
        let Some(_permit) = threads::permit() else {
            // Dropping the command could call an application that is half gone.
            held.event
                .iter()
                .for_each(|event| event.complete(Err(error!(CL_OUT_OF_RESOURCES, "the process is exiting"))));
            std::mem::forget(held);
            return self.stop_running(serial);
        };
        let outcome = match readiness {
            Readiness::After(needed) => threads::guarded(|| self.issue(&held, serial.max(needed))),
            _ => Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event in the wait list failed")),
        };
        let serial = outcome.unwrap_or_else(|error| {
            match &held.event {
                Some(event) => event.complete(Err(error)),
                None if error.code != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => self.context.set_fault(error),
                None => {}
            }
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

    fn issue(&self, held: &Held, serial: u64) -> Result<u64> {
        let event = held.event.as_ref();
        if self.needs_host(&held.command, serial, false, event.is_some()) {
            return self.run_on_host(&held.command, serial, event);
        }
        let serial = self.record(&held.command, event, true)?.max(serial);
        event.iter().for_each(|event| event.issued(serial));
        Ok(serial)
    }
}
