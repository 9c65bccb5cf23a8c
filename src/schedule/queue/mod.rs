//! Command queues.
//!
//! The enqueuing thread records a command straight into the queue's stream when it can. A command is *held* when it
//! waits for something outside the device's streams, or when the host has to do its work and the caller must not
//! block.

mod held;
mod hints;
mod on_device;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use held::HeldCommands;
pub(crate) use held::Ticket;
use parking_lot::{Condvar, Mutex};

use super::event::{Event, Readiness};
use crate::Result;
use crate::cl::*;
use crate::commands::Command;
use crate::engine::{Busy, Completion, Frontier, Stream, Times};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::device_queue::DeviceQueue;
use crate::objects::faults::Verdict;
use crate::objects::header::{Header, ObjectKind};
use crate::objects::site::Site;
use crate::os::exit::Permit;
use crate::os::{clock, threads};

#[repr(C)]
pub struct Queue {
    pub header: Header,
    pub site: Site,
    flags: AtomicU64,
    /// As the application gave them.
    pub properties: Vec<cl_queue_properties>,
    /// Present if kernels enqueue into it, and not the host.
    pub on_device: Option<Arc<DeviceQueue>>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    held: HeldCommands,
    /// Whether a thread is running a command that is no longer in `held`.
    running: bool,
    has_worker: bool,
    /// Present while the worker has something that it can run.
    busy: Option<Busy>,
    /// The batch that ends all commands issued so far.
    serial: u64,
}

/// What an enqueuing call asks for, besides its command.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub command_type: cl_command_type,
    pub waits: &'a [Arc<Event>],
    pub wants_event: bool,
    pub blocking: bool,
}

impl Request<'_> {
    /// Waits for nothing, makes no event and does not block.
    pub fn plain(command_type: cl_command_type) -> Self {
        Request { command_type, waits: &[], wants_event: false, blocking: false }
    }

    /// Whether the command waits for all earlier ones even in an out-of-order queue.
    fn follows_all(&self) -> bool {
        matches!(self.command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && self.waits.is_empty()
    }
}

impl Queue {
    pub const SUPPORTED_FLAGS: cl_command_queue_properties =
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

    pub fn new(
        context: Arc<Context>,
        device: &'static Device,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        let site = Site::new(context, device, hints::read(&properties, flags)?)?;
        let size = property(&properties, CL_QUEUE_SIZE);
        let on_device = (flags & CL_QUEUE_ON_DEVICE != 0).then(|| DeviceQueue::new(device, flags, size)).transpose()?;
        let (header, flags, (state, changed)) = (Header::new(ObjectKind::Queue), flags.into(), Default::default());
        Ok(Arc::new(Queue { header, site, flags, properties, on_device, state, changed }))
    }

    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Relaxed)
    }

    /// Commands keep the order that they were enqueued under, so a change of that waits for them.
    pub fn set_flags(self: &Arc<Self>, flags: cl_command_queue_properties) -> Result<()> {
        if (self.flags() ^ flags) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish()?;
        }
        self.flags.store(flags, Relaxed);
        Ok(())
    }

    fn stream(&self) -> Stream {
        self.site.stream()
    }

    pub(crate) fn profiles(&self) -> bool {
        self.flags() & CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn in_order(&self) -> bool {
        self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Gives an event if the request wants one.
    pub fn enqueue(self: &Arc<Self>, command: Command, request: Request) -> Result<Option<Arc<Event>>> {
        self.site.engine().check()?;
        self.site.engine().bound_backlog();
        command.prepare(&self.site, request.blocking)?;
        let event = request.wants_event.then(|| Event::of_command(self, request.command_type));
        let verdict = request.blocking.then(|| self.site.faults.verdict());
        request.waits.iter().for_each(|event| event.pass_fault_to(self));
        match (self.issue_now(&command, &request, event.as_ref())?, verdict) {
            (Some(serial), Some(verdict)) => self.wait(serial, &verdict)?,
            (Some(_), None) => self.stream().throttle(),
            (None, Some(_)) => {
                // The worker does not block for it.
                command.prepare(&self.site, false)?;
                let event = event.clone().unwrap_or_else(|| Event::of_command(self, request.command_type));
                self.hold(command, &request, Some(event.clone()))?;
                event.wait()?;
            }
            (None, None) => self.hold(command, &request, event.clone())?,
        }
        Ok(event)
    }

    /// Gives the serial that ends the command, or `None` if the command has to be held.
    fn issue_now(&self, command: &Command, request: &Request, event: Option<&Arc<Event>>) -> Result<Option<u64>> {
        let mut state = self.state.lock();
        let overtakes = !self.in_order() && !state.held.has_barrier() && !request.follows_all();
        let is_next = !state.running && (state.held.is_empty() || overtakes);
        let Some(after) = is_next.then(|| self.frontier(state.serial, request.waits)).flatten() else {
            return Ok(None);
        };
        if !self.needs_host(command, &after, request.blocking, event.is_some()) {
            let serial = self.record(command, &after, event, !request.blocking)?;
            state.serial = serial;
            drop(state);
            event.iter().for_each(|event| event.issued(serial));
            return Ok(Some(serial));
        }
        let takes_no_time = command.is_empty() && after.is_retired();
        if !request.blocking && !takes_no_time {
            return Ok(None);
        }
        state.running = true;
        drop(state);
        let outcome = threads::guarded(|| self.run_on_host(command, &after, event));
        self.stop_running(*outcome.as_ref().unwrap_or(&0));
        outcome.map(Some)
    }

    /// What a command follows: this serial of the queue's stream, and its events. `None` if one of those has failed,
    /// or has yet to enter a stream of the device.
    fn frontier(&self, serial: u64, waits: &[Arc<Event>]) -> Option<Frontier> {
        let mut frontier = Frontier::from_iter([self.stream().at(serial)]);
        for event in waits {
            let Readiness::After(position) = event.readiness(self.site.device) else { return None };
            position.into_iter().for_each(|position| frontier.add(position));
        }
        Some(frontier)
    }

    /// Whether the command is to be run by [`Self::run_on_host`], rather than just recorded.
    fn needs_host(&self, command: &Command, after: &Frontier, blocking: bool, has_event: bool) -> bool {
        // A command with no work need not go round the device if that has nothing of ours to finish.
        let is_recorded = has_event || !matches!(command, Command::Nothing);
        let is_done = command.is_empty() && is_recorded && after.is_retired();
        is_done || !command.is_resident(&self.site) || !command.is_recordable(&self.site, blocking)
    }

    /// Gives the serial that ends the command, and all that it follows.
    fn record(&self, command: &Command, after: &Frontier, event: Option<&Arc<Event>>, eager: bool) -> Result<u64> {
        if event.is_none() && matches!(command, Command::Nothing) && after.is_within(self.stream()) {
            return Ok(after.serial_of(self.stream()));
        }
        let mut recorder = self.stream().record_after(after)?;
        let tracer = command.tracer(&self.site);
        if tracer.is_some() || event.is_some_and(|event| event.queued_at.is_some()) {
            recorder.start_timer()?;
        }
        command.record(&self.site, &mut recorder)?;
        tracer.into_iter().for_each(|tracer| recorder.on_timed_completion(tracer));
        let eager = eager && matches!(command, Command::Launch(_) | Command::Run(_) | Command::Sequence(_));
        recorder.finish(event.map(|event| event.clone() as Arc<dyn Completion>), eager)
    }

    /// Does the host's part of a command once all that it follows has finished, and gives the serial that ends the
    /// command. The caller has set `running`.
    fn run_on_host(&self, command: &Command, after: &Frontier, event: Option<&Arc<Event>>) -> Result<u64> {
        after.wait()?;
        Permit::renew();
        let started = clock::now();
        command.migrate(&self.site)?;
        if !command.runs_on_host() {
            return self.record_and_tell(command, after, event);
        }
        event.iter().for_each(|event| event.started());
        let measured = command.run_on_host(&self.site)?;
        if let Command::Sequence(sequence) = command {
            let _epoch = sequence.current_epoch(&self.site);
            self.run_in_turn(&sequence.commands)?;
        }
        let times = measured.unwrap_or(Times { submitted: started, started, ended: clock::now(), completed: None });
        command.tracer(&self.site).into_iter().for_each(|tracer| tracer.complete(Ok(times)));
        event.iter().for_each(|event| event.complete(Ok(times)));
        Ok(after.serial_of(self.stream()))
    }

    fn record_and_tell(&self, command: &Command, after: &Frontier, event: Option<&Arc<Event>>) -> Result<u64> {
        let serial = self.record(command, after, event, true)?;
        event.iter().for_each(|event| event.issued(serial));
        Ok(serial)
    }

    /// For a thread that may wait, and has set `running`. Gives the serial that ends the command.
    fn issue(&self, command: &Command, after: &Frontier, event: Option<&Arc<Event>>) -> Result<u64> {
        if self.needs_host(command, after, false, event.is_some()) {
            self.run_on_host(command, after, event)
        } else {
            self.record_and_tell(command, after, event)
        }
    }

    /// Runs the parts of the command that is `running` to their end.
    fn run_in_turn(&self, commands: &[Arc<Command>]) -> Result<()> {
        let mut serial = 0;
        for command in commands {
            serial = self.issue(command, &Frontier::from_iter([self.stream().at(serial)]), None)?;
            self.stream().throttle();
        }
        self.stream().wait(serial)
    }

    fn stop_running(&self, serial: u64) {
        let mut state = self.state.lock();
        state.running = false;
        state.serial = state.serial.max(serial);
        self.wake(&mut state);
    }

    fn wait(&self, serial: u64, verdict: &Verdict) -> Result<()> {
        self.stream().wait(serial)?;
        self.site.faults.report(verdict)
    }

    /// Held commands need no flush: the worker submits what it issues.
    pub fn flush(&self) -> Result<()> {
        let serial = self.state.lock().serial;
        self.stream().flush(serial);
        self.site.engine().check()
    }

    pub fn finish(self: &Arc<Self>) -> Result<()> {
        let (verdict, state) = (self.site.faults.verdict(), self.state.lock());
        let issued = (state.held.is_empty() && !state.running).then_some(state.serial);
        drop(state);
        match issued {
            Some(serial) => self.wait(serial, &verdict),
            None => {
                let request = Request { blocking: true, ..Request::plain(CL_COMMAND_MARKER) };
                self.enqueue(Command::Nothing, request).map(drop)
            }
        }
    }

    /// For when the application lets go of the queue, whose commands must still complete.
    pub fn abandon(&self) {
        let serial = self.state.lock().serial;
        self.stream().watch(serial);
    }
}
