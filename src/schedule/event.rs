//! Events: the state of a command, or one that the application sets.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use parking_lot::{Condvar, Mutex};

use super::queue::{Queue, Ticket};
use crate::cl::*;
use crate::engine::{Completion, Position, Times};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::faults::{Faults, Verdict};
use crate::objects::header::{Header, ObjectKind};
use crate::os::exit::Expectation;
use crate::os::{clock, threads};
use crate::{Error, Result, ensure, error};

/// Is given the status that it waited for, or the error that came instead.
pub type Callback = Box<dyn FnOnce(cl_int) + Send>;

#[repr(C)]
pub struct Event {
    pub header: Header,
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub queue: Option<Arc<Queue>>,
    pub command_type: cl_command_type,
    /// When it was enqueued, if its queue profiles.
    pub queued_at: Option<u64>,
    /// `None` for a user event.
    verdict: Option<Verdict>,
    /// Only ever falls, and only under the lock of `inner`.
    status: AtomicI32,
    /// The batch of its queue's stream that holds the command; 0 until it is issued, and for a command that the host runs.
    serial: AtomicU64,
    /// Whether the application has set this user event.
    set: AtomicBool,
    inner: Mutex<Inner>,
    changed: Condvar,
}

#[derive(Default)]
struct Inner {
    callbacks: Vec<(cl_int, Callback)>,
    /// The commands that are held back for it.
    dependants: Vec<(Arc<Queue>, Ticket)>,
    /// Of the other queues that wait for it.
    heirs: Vec<Arc<Faults>>,
    /// Whether it has to complete even if nobody waits for it.
    watched: bool,
    times: Times,
    error: Option<Error>,
}

/// Where an event stands for a command that depends on it.
pub(crate) enum Readiness {
    Pending,
    /// The command may be recorded, after this position if there is one.
    After(Option<Position>),
    Failed,
}

impl Event {
    pub fn user(context: Arc<Context>) -> Arc<Self> {
        Self::new(context, None, CL_COMMAND_USER, CL_SUBMITTED)
    }

    pub(crate) fn of_command(queue: &Arc<Queue>, command_type: cl_command_type) -> Arc<Self> {
        Self::new(queue.site.context.clone(), Some(queue.clone()), command_type, CL_QUEUED)
    }

    fn new(
        context: Arc<Context>,
        queue: Option<Arc<Queue>>,
        command_type: cl_command_type,
        status: cl_int,
    ) -> Arc<Self> {
        Arc::new(Event {
            header: Header::new(ObjectKind::Event),
            context,
            queued_at: queue.as_ref().filter(|queue| queue.profiles()).map(|_| clock::now()),
            verdict: queue.as_ref().map(|queue| queue.site.faults.verdict()),
            queue,
            command_type,
            status: AtomicI32::new(status),
            serial: AtomicU64::new(0),
            set: AtomicBool::new(false),
            inner: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    pub(super) fn is_over(&self) -> bool {
        self.status.load(Acquire) <= CL_COMPLETE
    }

    pub fn has_failed(&self) -> bool {
        self.status.load(Acquire) < CL_COMPLETE
    }

    fn issued_as(&self) -> Option<Position> {
        let serial = self.serial.load(Acquire);
        self.queue.as_ref().filter(|_| serial > 0).map(|queue| queue.site.stream().at(serial))
    }

    /// Moves its command along, so that an application that only polls sees it complete.
    pub fn status(&self) -> cl_int {
        if let Some(Position { stream, serial }) = self.issued_as().filter(|_| !self.is_over()) {
            stream.flush(serial);
            stream.poll();
        }
        self.status.load(Acquire)
    }

    pub fn times(&self) -> Times {
        self.inner.lock().times
    }

    /// Fails with the command's own error.
    pub fn wait(&self) -> Result<()> {
        let _expectation = Expectation::new();
        self.changed.wait_while(&mut self.inner.lock(), |_| !self.is_over() && self.issued_as().is_none());
        if let Some(Position { stream, serial }) = self.issued_as().filter(|_| !self.is_over()) {
            // If the stream fails, it ends this event with the error.
            let _ = stream.wait(serial);
        }
        let Some(error) = self.inner.lock().error.clone() else { return Ok(()) };
        if let (Some(queue), Some(verdict)) = (&self.queue, &self.verdict) {
            // The command's own error tells the application.
            let _ = queue.site.faults.report(verdict);
        }
        Err(error)
    }

    pub fn wait_for_all(events: &[Arc<Event>]) -> Result<()> {
        events
            .iter()
            .filter_map(|event| event.issued_as())
            .for_each(|Position { stream, serial }| _ = stream.flush(serial));
        let outcome = events.iter().map(|event| event.wait()).fold(Ok(()), Result::and);
        outcome.map_err(|cause| error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event failed: {cause}"))
    }

    pub fn set_user_status(&self, status: cl_int) -> Result<()> {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status must be CL_COMPLETE or negative, not {status}");
        ensure!(!self.set.swap(true, Acquire), CL_INVALID_OPERATION, "the event's status was set before");
        let error = (status < 0).then(|| Error::new(status, "the application failed a user event"));
        self.advance(status, |inner| inner.error = error);
        Ok(())
    }

    pub fn add_callback(&self, trigger: cl_int, callback: Callback) {
        let mut inner = self.inner.lock();
        let status = self.status.load(Acquire);
        if status <= trigger {
            drop(inner);
            return callback(if status < 0 { status } else { trigger });
        }
        let expectation = Expectation::new();
        let expected = move |status| {
            callback(status);
            drop(expectation);
        };
        inner.callbacks.push((trigger, Box::new(expected)));
        drop(inner);
        self.watch();
    }

    fn watch(&self) {
        self.inner.lock().watched = true;
        if let Some(Position { stream, serial }) = self.issued_as() {
            stream.watch(serial);
        }
    }

    pub(crate) fn readiness(&self, device: &Device) -> Readiness {
        match (self.status.load(Acquire), self.issued_as()) {
            (..CL_COMPLETE, _) => Readiness::Failed,
            (CL_COMPLETE, _) => Readiness::After(None),
            (_, Some(position)) if device.is_run_by(position.stream.engine) => Readiness::After(Some(position)),
            _ => Readiness::Pending,
        }
    }

    /// Tells the queue once its held command need no longer wait for this event.
    pub(crate) fn add_dependant(&self, queue: &Arc<Queue>, ticket: Ticket) {
        let mut inner = self.inner.lock();
        let readiness = self.readiness(queue.site.device);
        if !matches!(readiness, Readiness::Pending) {
            drop(inner);
            return queue.settle(ticket, matches!(readiness, Readiness::Failed));
        }
        inner.dependants.push((queue.clone(), ticket));
        drop(inner);
        if self.queue.as_ref().is_some_and(|own| own.site.device != queue.site.device) {
            self.watch();
        }
    }

    fn check_verdict(&self) -> Result<()> {
        self.verdict.as_ref().map_or(Ok(()), Verdict::check)
    }

    /// If its command fails for a fault, the queue that waits for it gets that fault too.
    pub(crate) fn pass_fault_to(&self, queue: &Queue) {
        let Some(own) = self.queue.as_ref().filter(|_| self.status.load(Acquire) != CL_COMPLETE) else { return };
        let mut inner = self.inner.lock();
        let is_known = |faults: &Arc<Faults>| Arc::ptr_eq(faults, &queue.site.faults);
        match (self.status.load(Acquire), self.check_verdict()) {
            (..CL_COMPLETE, Err(fault)) => queue.site.faults.add(fault),
            _ if is_known(&own.site.faults) || inner.heirs.last().is_some_and(is_known) => {}
            _ => inner.heirs.push(queue.site.faults.clone()),
        }
    }

    /// Its command is now in the batch `serial`, which may even have finished already.
    pub(crate) fn issued(&self, serial: u64) {
        self.serial.store(serial, Release);
        self.advance(CL_SUBMITTED, |_| {});
        if self.inner.lock().watched {
            self.watch();
        }
    }

    /// The host is running its command.
    pub(crate) fn started(&self) {
        self.advance(CL_RUNNING, |_| {});
    }

    fn advance(&self, status: cl_int, update: impl FnOnce(&mut Inner)) {
        let mut inner = self.inner.lock();
        if self.is_over() {
            return;
        }
        update(&mut inner);
        if let (..CL_COMPLETE, Err(fault)) = (status, self.check_verdict()) {
            inner.heirs.iter().for_each(|heir| heir.add(fault.clone()));
        }
        self.status.fetch_min(status, Release);
        let mut due: Vec<_> = inner.callbacks.extract_if(.., |(trigger, _)| status <= *trigger).collect();
        due.sort_by_key(|&(trigger, _)| -trigger);
        let calls =
            due.into_iter().map(|(trigger, callback)| move || callback(if status < 0 { status } else { trigger }));
        let is_free =
            |(queue, _): &mut (Arc<Queue>, Ticket)| !matches!(self.readiness(queue.site.device), Readiness::Pending);
        let freed: Vec<_> = inner.dependants.extract_if(.., is_free).collect();
        drop(inner);
        self.changed.notify_all();
        freed.iter().for_each(|(queue, ticket)| queue.settle(*ticket, status < CL_COMPLETE));
        for call in calls {
            // Only the application's own call sets a user event, and then the driver holds no lock.
            if self.queue.is_some() { threads::call_back(Box::new(call)) } else { call() }
        }
    }
}

impl Completion for Event {
    fn complete(&self, outcome: Result<Times>) {
        match outcome.and_then(|times| self.check_verdict().map(|()| times)) {
            Ok(times) => self.advance(CL_COMPLETE, |inner| inner.times = times),
            Err(error) => self.advance(error.code, |inner| inner.error = Some(error)),
        }
    }
}
