//! Commands that could not be issued when they were enqueued, and which of them may go next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Request;
use crate::cl::*;
use crate::commands::Command;
use crate::schedule::event::Event;

/// Counts a queue's held commands in the order of their enqueuing.
pub type Ticket = u64;

pub(super) struct Held {
    pub command: Command,
    pub waits: Vec<Arc<Event>>,
    pub event: Option<Arc<Event>>,
    /// How many of the events that it waits for have yet to let it go.
    pending: usize,
    follows_all: bool,
}

#[derive(Default)]
pub(super) struct HeldCommands {
    all: BTreeMap<Ticket, Held>,
    barriers: BTreeSet<Ticket>,
    /// Those that wait for no event, and may overtake in an out-of-order queue.
    ready: BTreeSet<Ticket>,
    next: Ticket,
}

impl HeldCommands {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_barrier(&self) -> bool {
        !self.barriers.is_empty()
    }

    /// Each event of the request must then be settled with the ticket.
    pub fn push(&mut self, command: Command, request: &Request, event: Option<Arc<Event>>) -> Ticket {
        let (waits, follows_all) = (request.waits.to_vec(), request.follows_all());
        self.next += 1;
        self.barriers.extend((request.command_type == CL_COMMAND_BARRIER).then_some(self.next));
        self.ready.extend((waits.is_empty() && !follows_all).then_some(self.next));
        self.all.insert(self.next, Held { command, pending: waits.len(), waits, event, follows_all });
        self.next
    }

    /// One of a command's events lets it go. After one that has failed, the others do not matter.
    pub fn settle(&mut self, ticket: Ticket, has_failed: bool) {
        let Some(held) = self.all.get_mut(&ticket) else { return };
        held.pending = if has_failed { 0 } else { held.pending.saturating_sub(1) };
        self.ready.extend((held.pending == 0 && !held.follows_all).then_some(ticket));
    }

    /// The first command that can run or has to fail.
    pub fn next(&self, in_order: bool) -> Option<Ticket> {
        let (&first, held) = self.all.first_key_value()?;
        let may_overtake = |ticket: &Ticket| !in_order && self.barriers.first().is_none_or(|barrier| ticket <= barrier);
        if held.pending == 0 { Some(first) } else { self.ready.first().copied().filter(may_overtake) }
    }

    pub fn take_next(&mut self, in_order: bool) -> Option<Held> {
        let ticket = self.next(in_order)?;
        self.barriers.remove(&ticket);
        self.ready.remove(&ticket);
        self.all.remove(&ticket)
    }
}
