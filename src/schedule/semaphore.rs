//! Binary semaphores.
//!
//! A signal is a marker, and a wait depends on that marker's event. A sync file is an event that a thread sets. Only a
//! semaphore with an opaque descriptor is the device's own.

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::event::{Event, Readiness};
use super::queue::{Queue, Request};
use crate::cl::*;
use crate::commands::{Command, External};
use crate::hal::{self, Passage};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::header::{Header, ObjectKind};
use crate::os::files::{self, Offered};
use crate::os::threads;
use crate::{Result, bail, ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleKind {
    Opaque,
    SyncFile,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Private,
    Exportable(HandleKind),
    Imported(HandleKind, RawFd),
}

#[repr(C)]
pub struct Semaphore {
    pub header: Header,
    pub context: Arc<Context>,
    pub device: &'static Device,
    /// As the application gave them.
    pub properties: Vec<cl_ulong>,
    pub origin: Origin,
    /// With an opaque descriptor: that, and what the device has made of it.
    shared: Option<(OwnedFd, Arc<hal::Semaphore>)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those that no wait has taken yet.
    signals: VecDeque<Arc<Event>>,
    /// For each wait that came before its signal, a user event to stand for that.
    gates: VecDeque<Arc<Event>>,
    /// The last wait, after the signal that it took.
    taken: Option<[Arc<Event>; 2]>,
}

impl Semaphore {
    /// The device is the context's, and can export or import what is asked for.
    pub fn new(
        context: Arc<Context>,
        device: &'static Device,
        properties: Vec<cl_ulong>,
        origin: Origin,
    ) -> Result<Arc<Self>> {
        let gpu = device.engine().gpu;
        let mut state = State::default();
        let mut shared = None;
        match origin {
            Origin::Private | Origin::Exportable(HandleKind::SyncFile) => {}
            Origin::Exportable(HandleKind::Opaque) => {
                let file = device.make_semaphore()?;
                let semaphore = gpu.import_semaphore(file.as_fd())?;
                shared = Some((file, Arc::new(semaphore)));
            }
            Origin::Imported(HandleKind::Opaque, raw) => {
                let file = Offered::new(raw, CL_INVALID_PROPERTY)?;
                let semaphore = gpu.import_semaphore(file.borrow()).map_err(|cause| {
                    error!(CL_INVALID_PROPERTY, "{} cannot import the semaphore: {}", device.name(), cause.reason)
                })?;
                shared = Some((file.accept(), Arc::new(semaphore)));
            }
            Origin::Imported(HandleKind::SyncFile, raw) => {
                state.signals.push_back(follow(&context, raw, CL_INVALID_PROPERTY)?)
            }
        }
        let header = Header::new(ObjectKind::Semaphore);
        Ok(Arc::new(Semaphore { header, context, device, properties, origin, shared, state: Mutex::new(state) }))
    }

    /// As far as this object's own commands tell.
    pub fn is_signalled(&self) -> bool {
        let state = self.state.lock();
        let (next, taken) = (state.signals.front().cloned(), state.taken.clone());
        drop(state);
        next.is_some_and(|signal| signal.status() == CL_COMPLETE)
            || taken.is_some_and(|[signal, wait]| signal.status() == CL_COMPLETE && wait.status() > CL_COMPLETE)
    }

    pub fn reimport(&self, sync_file: RawFd) -> Result<()> {
        let is_imported = matches!(self.origin, Origin::Imported(HandleKind::SyncFile, _));
        ensure!(is_imported, CL_INVALID_SEMAPHORE_KHR, "the semaphore was not made from a sync file");
        let signal = follow(&self.context, sync_file, CL_INVALID_VALUE)?;
        let _stale = std::mem::take(&mut self.state.lock().signals);
        self.post(signal);
        Ok(())
    }

    /// Only for an exportable one. `None` stands for a sync file that is signalled already.
    pub fn export(&self) -> Result<Option<OwnedFd>> {
        if let Some((file, _)) = &self.shared {
            return files::duplicate(file.as_fd()).map(Some);
        }
        let Some(signal) = self.state.lock().signals.pop_front() else {
            bail!(CL_INVALID_OPERATION, "a sync file needs a signal that is enqueued, and that no wait has taken");
        };
        match await_issue(&signal, self.device) {
            Readiness::After(position) => position.map_or(Ok(None), |position| position.sync_file()),
            Readiness::Failed => bail!(CL_OUT_OF_RESOURCES, "the command that signals the semaphore has failed"),
            Readiness::Pending => {
                self.state.lock().signals.push_front(signal);
                bail!(CL_INVALID_OPERATION, "the signal still waits for a user event or another device")
            }
        }
    }

    fn post(&self, signal: Arc<Event>) {
        let mut state = self.state.lock();
        if let Some(gate) = state.gates.pop_front() {
            drop(state);
            return signal.add_callback(CL_COMPLETE, Box::new(move |status| _ = gate.set_user_status(status)));
        }
        // Others take the signals of a shared one unseen. Two that are over with no wait between count as one.
        let is_spent = self.shared.is_some() || state.signals.iter().take(2).filter(|it| it.is_over()).count() == 2;
        let spent = is_spent.then(|| state.signals.pop_front());
        state.signals.push_back(signal);
        drop((state, spent));
    }

    /// What the next wait depends on, and whether that is a gate.
    fn take(&self) -> Option<(Arc<Event>, bool)> {
        let mut state = self.state.lock();
        state.signals.pop_front().map(|signal| (signal, false)).or_else(|| {
            let gate = self.shared.is_none().then(|| Event::user(self.context.clone()))?;
            state.gates.push_back(gate.clone());
            Some((gate, true))
        })
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // Nothing can signal it any more, so its waits fail rather than hang.
        self.state.get_mut().gates.iter().for_each(|gate| _ = gate.set_user_status(CL_INVALID_SEMAPHORE_KHR));
    }
}

/// An event that completes when a sync file is signalled. The descriptor -1 stands for one that is.
fn follow(context: &Arc<Context>, raw: RawFd, if_closed: cl_int) -> Result<Arc<Event>> {
    /// How often the thread looks whether anything still cares.
    const SLICE: Duration = Duration::from_secs(1);
    let (event, offered) =
        (Event::user(context.clone()), (raw != -1).then(|| Offered::new(raw, if_closed)).transpose()?);
    match offered.as_ref().filter(|file| !files::is_signalled(file.borrow(), Duration::ZERO)) {
        None => event.set_user_status(CL_COMPLETE)?,
        Some(file) => {
            let (file, event) = (files::duplicate(file.borrow())?, Arc::downgrade(&event));
            threads::spawn("pyroclast-fence", move || {
                while event.strong_count() > 0 && !files::is_signalled(file.as_fd(), SLICE) {}
                event.upgrade().inspect(|event| _ = event.set_user_status(CL_COMPLETE));
            })?;
        }
    }
    drop(offered.map(Offered::accept));
    Ok(event)
}

/// Waits until the device has the event's command, unless that needs the application's help.
fn await_issue(event: &Event, device: &'static Device) -> Readiness {
    loop {
        let is_on_its_way = device.engine().backlog.will_issue_more();
        match event.readiness(device) {
            Readiness::Pending if is_on_its_way => std::thread::sleep(Duration::from_micros(100)),
            readiness => return readiness,
        }
    }
}

impl Queue {
    pub fn signal(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], request: Request) -> Result<Arc<Event>> {
        let event = self.pass(semaphores, Passage::Out, request)?;
        semaphores.iter().for_each(|semaphore| semaphore.post(event.clone()));
        Ok(event)
    }

    pub fn wait_for(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], request: Request) -> Result<Arc<Event>> {
        let taken: Vec<_> = semaphores.iter().filter_map(|semaphore| Some((semaphore, semaphore.take()?))).collect();
        let waits: Vec<_> = request.waits.iter().chain(taken.iter().map(|(_, (signal, _))| signal)).cloned().collect();
        let outcome = self.pass(semaphores, Passage::In, Request { waits: &waits, ..request });
        for (semaphore, (signal, is_gate)) in taken {
            let mut state = semaphore.state.lock();
            match &outcome {
                Ok(wait) => state.taken = Some([signal, wait.clone()]),
                Err(_) if is_gate => state.gates.retain(|gate| !Arc::ptr_eq(gate, &signal)),
                Err(_) => state.signals.push_front(signal),
            }
        }
        outcome
    }

    fn pass(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], passage: Passage, request: Request) -> Result<Arc<Event>> {
        let semaphores: Vec<_> = semaphores.iter().filter_map(|it| Some(it.shared.as_ref()?.1.clone())).collect();
        let is_shared = !semaphores.is_empty();
        if is_shared && passage == Passage::In {
            // The commands before a wait need not share its batch.
            self.flush()?;
        }
        let command = if is_shared {
            Command::External(External { passage, windows: Vec::new(), semaphores })
        } else {
            Command::Nothing
        };
        let event = self.enqueue(command, Request { wants_event: true, ..request })?.expect("the request wants one");
        if is_shared {
            // Other interfaces may use a binary semaphore only once the device has been given its last use.
            await_issue(&event, self.site.device);
        }
        Ok(event)
    }
}
