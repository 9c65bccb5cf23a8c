//! A launch and the commands that descend from it: which wait for which, and when each is complete.

use std::sync::Arc;

use bytemuck::{cast_slice, pod_read_unaligned};
use pyroclast_compiler::enqueue::{Command, Event, MARKER, WORD_BYTES};
use rustc_hash::FxHashMap;

use crate::cl::*;
use crate::engine::Times;
use crate::objects::device_queue::DeviceQueue;
use crate::{Result, ensure};

/// The number of a command that is not yet complete.
pub type Member = u32;

/// A command that has yet to be launched.
pub struct Child {
    pub member: Member,
    pub command: Command,
    pub arguments: Vec<u64>,
    pub is_timed: bool,
    queue: usize,
    /// The indices of the events that it still waits for.
    waits: Vec<usize>,
}

#[derive(Default)]
struct Progress {
    parent: Option<Member>,
    event: Option<usize>,
    /// Itself until it has ended, and its children until they are complete.
    unfinished: usize,
    /// The error of itself or of a descendant.
    status: cl_int,
    times: Times,
    /// The latest end of itself and its descendants.
    completed: u64,
}

pub struct Family {
    /// The part of the device's table that has been used.
    pub events: Vec<Event>,
    /// The times that kernels have asked for, each with its device address.
    pub captures: Vec<(u64, [u64; 2])>,
    /// For each queue, the words that waiting commands leave free, and whether it profiles.
    queues: Vec<(u64, bool)>,
    members: FxHashMap<Member, Progress>,
    last: Member,
    /// Commands whose events are yet to be looked at.
    unsettled: Vec<Child>,
    /// By one of the events that they wait for.
    parked: FxHashMap<usize, Vec<Child>>,
    ready: Vec<Child>,
    /// Of the first launch, once it is complete.
    status: Option<cl_int>,
}

impl Family {
    pub const ROOT: Member = 0;

    pub fn new(queues: &[Arc<DeviceQueue>]) -> Self {
        let (events, captures, unsettled, parked, ready) = Default::default();
        let queues = queues.iter().map(|queue| (u64::from(queue.size) / WORD_BYTES, queue.profiles)).collect();
        let members = FxHashMap::from_iter([(Self::ROOT, Progress { unfinished: 1, ..Progress::default() })]);
        Family { events, captures, queues, members, last: Self::ROOT, unsettled, parked, ready, status: None }
    }

    pub fn rooms(&self) -> impl Iterator<Item = u64> {
        self.queues.iter().map(|&(room, _)| room)
    }

    pub fn least_room(&self) -> u64 {
        self.rooms().min().unwrap_or(0)
    }

    /// Takes the commands that running kernels have added to a queue. `None` if they make no sense.
    pub fn admit(&mut self, queue: usize, mut words: &[u64]) -> Option<()> {
        const HEAD: usize = size_of::<Command>() / WORD_BYTES as usize;
        self.queues[queue].0 -= words.len() as u64;
        while !words.is_empty() {
            let command: Command = pod_read_unaligned(cast_slice(words.get(..HEAD)?));
            let (waits, arguments) =
                words.split_off(..command.words as usize)?.get(HEAD..)?.split_at_checked(command.waits as usize)?;
            let index = |event: &u64| Some(event.checked_sub(1)? as usize).filter(|&index| index < self.events.len());
            let waits = waits.iter().map(index).collect::<Option<_>>()?;
            let event = if command.event == 0 { None } else { Some(index(&command.event.into())?) };
            self.members.get_mut(&command.parent)?.unfinished += 1;
            while self.members.contains_key(&self.last) {
                self.last = self.last.wrapping_add(1);
            }
            self.members.insert(
                self.last,
                Progress { parent: Some(command.parent), event, unfinished: 1, ..Progress::default() },
            );
            let is_timed = self.queues[queue].1;
            self.unsettled.push(Child {
                member: self.last,
                command,
                arguments: arguments.into(),
                is_timed,
                queue,
                waits,
            });
        }
        Some(())
    }

    /// A command's own work is over, and its children have been admitted.
    pub fn end(&mut self, member: Member, times: Option<Times>) {
        let times = times.unwrap_or_default();
        self.members.entry(member).and_modify(|progress| progress.times = times);
        self.finish(member, CL_COMPLETE, times.ended);
    }

    fn finish(&mut self, mut member: Member, mut status: cl_int, mut completed: u64) {
        while let Some(progress) = self.members.get_mut(&member) {
            (progress.status, progress.completed) = (progress.status.min(status), progress.completed.max(completed));
            progress.unfinished -= 1;
            if progress.unfinished > 0 {
                return;
            }
            let Progress { parent, event, times, .. } = *progress;
            (status, completed) = (progress.status, progress.completed);
            self.members.remove(&member);
            if let Some(index) = event {
                let times = [times.ended, completed]
                    .map(|end| if times.started == 0 { 0 } else { end.saturating_sub(times.started) });
                let Event { references, capture, .. } = self.events[index];
                self.events[index] = Event { references: references.saturating_sub(1), status, capture: 0, times };
                self.captures.extend((capture != 0).then_some((capture, times)));
                self.unsettled.extend(self.parked.remove(&index).unwrap_or_default());
            }
            let Some(parent) = parent else { return self.status = Some(status) };
            member = parent;
        }
    }

    /// Finds the commands that need wait no longer. Markers end, and so does a command that waits for a failed event.
    pub fn settle(&mut self) {
        let set_by_kernels = self.parked.extract_if(|&index, _| self.events[index].status <= CL_COMPLETE);
        self.unsettled.extend(set_by_kernels.flat_map(|(_, children)| children));
        while !self.unsettled.is_empty() {
            std::mem::take(&mut self.unsettled).into_iter().for_each(|child| self.settle_one(child));
        }
    }

    fn settle_one(&mut self, mut child: Child) {
        let mut status = CL_COMPLETE;
        while let Some(&index) = child.waits.last() {
            let event = &mut self.events[index];
            if event.status > CL_COMPLETE && status == CL_COMPLETE {
                return self.parked.entry(index).or_default().push(child);
            }
            (status, event.references) = (status.min(event.status), event.references.saturating_sub(1));
            child.waits.pop();
        }
        if status == CL_COMPLETE && child.command.block != MARKER {
            return self.ready.push(child);
        }
        self.queues[child.queue].0 += u64::from(child.command.words);
        self.finish(child.member, status, 0);
    }

    /// The latest commands that are ready, in their order: going deep first keeps the queues short.
    pub fn take_ready(&mut self, most: usize, mut most_parents: usize, enqueues: impl Fn(u32) -> bool) -> Vec<Child> {
        let fits = |child: &&Child| {
            most_parents.checked_sub(enqueues(child.command.block).into()).map(|left| most_parents = left).is_some()
        };
        let count = self.ready.iter().rev().take(most).take_while(fits).count();
        let round = self.ready.split_off(self.ready.len() - count);
        round.iter().for_each(|child| self.queues[child.queue].0 += u64::from(child.command.words));
        round
    }

    /// For when nothing more can run.
    pub fn verdict(&self, kernel: &str) -> Result<()> {
        let status = self.status.unwrap_or_default();
        ensure!(
            self.status.is_some(),
            CL_OUT_OF_RESOURCES,
            "commands that {kernel} enqueued wait for an event that nothing will complete"
        );
        ensure!(
            status == CL_COMPLETE,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "a command that {kernel} enqueued waited for an event that failed with {status}"
        );
        Ok(())
    }
}
