//! One launch of a kernel, with its arguments as they were when it was enqueued.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pyroclast_compiler::descriptor::{ArgumentKind, Implicit, KernelDescriptor};
use smallvec::SmallVec;

use super::checks::Checked;
use super::images::{self, ImageArguments};
use super::nested::Queues;
use super::{Command, reports};
use crate::cl::*;
use crate::engine::kernels::{
    BoundImages, Code, Dispatches, Fitting, NdRange, Payload, Reach, Reuse, Shape, Trial, facts_of,
};
use crate::engine::{Access, Recorder, Storage};
use crate::objects::kernel::{Kernel, Value, place_local};
use crate::objects::memory::Window;
use crate::objects::shared::{Epoch, Pointee, Region};
use crate::objects::site::Site;
use crate::{Result, bail, ensure};

/// Sizes of local arguments are rounded up to this, so that near sizes share a pipeline.
const LOCAL_BYTES_STEP: u64 = 256;

pub struct Launch {
    pub(super) dispatches: Dispatches,
    pub(super) payload: Payload,
    /// Present if it may enqueue kernels itself. The host then sees to it.
    pub(super) queues: Option<Box<Queues>>,
    pub(crate) buffers: SmallVec<[(Window, Access); 4]>,
    /// Whether it may touch memory that is among neither its buffers nor its allocations.
    roams: bool,
    /// The allocations that its pointer arguments lead to.
    allocations: SmallVec<[(Arc<Region>, Access); 4]>,
    /// Whether it may reach any other allocation too.
    pub(crate) follows_pointers: bool,
    /// Keeps those alive.
    pub(crate) epoch: Option<Arc<Epoch>>,
    /// The constructors of the program's variables, unless they had run when this was enqueued.
    initialisers: Vec<Launch>,
    /// Present if the kernel checks itself.
    pub(super) checked: Option<Arc<Checked>>,
    trial: Option<Arc<Trial>>,
}

pub(super) fn reads(code: &Code, value: Implicit) -> bool {
    code.descriptor().implicit_arguments.iter().any(|argument| argument.value == value)
}

/// The size of the local block for a launch that needs that many bytes of it.
pub(super) fn local_block_size(site: &Site, kernel: &KernelDescriptor, bytes: u64) -> Result<u32> {
    let (name, limit) = (&kernel.name, u64::from(site.device.target.local_memory_bytes));
    ensure!(
        bytes <= limit,
        CL_OUT_OF_RESOURCES,
        "{name} needs {bytes} bytes of local memory, and the device has {limit}"
    );
    let has_arguments = bytes > kernel.local_memory_size.into();
    Ok(if has_arguments { bytes.next_multiple_of(LOCAL_BYTES_STEP).min(limit) } else { bytes } as u32)
}

impl Kernel {
    /// The command that runs the kernel over `range`.
    pub fn launch(&self, site: &Site, range: &NdRange, reuse: Reuse) -> Result<Command> {
        let code = self.code_for(site.device)?;
        let kernel = code.descriptor();
        let mut payload = Payload::new(kernel);
        let mut buffers = SmallVec::<[(Window, Access); 4]>::new();
        let mut queues = kernel.enqueues().then(|| Box::new(Queues::with_default(site)));
        let mut buffer_arguments = SmallVec::<[(usize, usize); 8]>::new();
        let mut reaches = SmallVec::<[Reach; 8]>::new();
        let mut images = ImageArguments::default();
        let mut pointers: SmallVec<[_; 8]> =
            self.indirect_pointers.lock().iter().map(|&address| (address, Access::Write, None)).collect();
        let mut local_bytes = u64::from(kernel.local_memory_size);
        for (index, (argument, value)) in kernel.arguments.iter().zip(&*self.values.lock()).enumerate() {
            // A child may write through any pointer that it is given.
            let access = match argument.kind {
                ArgumentKind::Global { written } if written || queues.is_some() => Access::Write,
                ArgumentKind::Pipe { .. } => Access::Write,
                _ => Access::Read,
            };
            match value {
                Value::Unset => return Err(self.unset(index)),
                Value::Bytes(bytes) => payload.set(argument.offset, bytes),
                Value::Buffer(None) => {}
                Value::Buffer(Some(buffer)) => {
                    let Some(buffer) = buffer.upgrade() else {
                        bail!(CL_INVALID_KERNEL_ARGS, "the buffer of argument {index} of {} was released", kernel.name);
                    };
                    buffer_arguments.push((buffers.len(), index));
                    buffers.push((buffer.whole()?, access));
                }
                Value::Pointer(address) => {
                    payload.set(argument.offset, &address.to_ne_bytes());
                    pointers.push((*address, access, Some(index)));
                }
                Value::Image(image) => {
                    let Some(image) = image.upgrade() else {
                        bail!(CL_INVALID_KERNEL_ARGS, "the image of argument {index} of {} was released", kernel.name);
                    };
                    buffers.push((image.whole()?, images::access_of(argument.kind)));
                    images.add_image(index, image);
                }
                Value::Sampler(mode) => images.set_mode(index, *mode),
                Value::Queue(queue) => {
                    ensure!(
                        queue.device == site.device,
                        CL_INVALID_KERNEL_ARGS,
                        "the queue of argument {index} is another device's"
                    );
                    match &mut queues {
                        Some(queues) => queues.add_argument(argument.offset, queue),
                        // The kernel only compares or stores it.
                        None => payload.set(argument.offset, &Arc::as_ptr(queue).addr().to_ne_bytes()),
                    }
                }
                Value::Local(size) => {
                    let offset = place_local(&mut local_bytes, argument.kind, *size);
                    payload.set(argument.offset, &(offset as u32).to_ne_bytes());
                }
            }
        }
        let shape = range.shape(kernel, site.device.profile())?;
        let local_bytes = local_block_size(site, kernel, local_bytes)?;
        if range.global.contains(&0) {
            return Ok(Command::Nothing);
        }
        for (index, argument) in buffer_arguments {
            let (window, _) = &buffers[index];
            let address = window.contents().allocate(site.device_index)?.allocation.address() + window.layout.offset;
            payload.set(kernel.arguments[argument].offset, &address.to_ne_bytes());
            reaches.push(Reach { argument, pointer: address, within: Some(address..address + window.span()) });
        }
        let (mut allocations, mut follows_pointers) = (SmallVec::new(), kernel.indirect_access || queues.is_some());
        for &(pointer, access, argument) in pointers.iter().filter(|(pointer, ..)| *pointer != 0) {
            let pointee = site.pointee(pointer)?;
            let within = if let Some(Pointee::Allocation(region)) = &pointee { Some(region.addresses()) } else { None };
            reaches.extend(argument.map(|argument| Reach { argument, pointer, within }));
            match pointee {
                Some(Pointee::Buffer(window)) => buffers.push((window, Access::Write)),
                Some(Pointee::Allocation(region)) => allocations.push((region, access)),
                // The kernel may add to it until it points somewhere.
                None => follows_pointers = true,
            }
        }
        // Only a pointer into an allocation tells for sure what it leads to: where one buffer ends, the next may start.
        let roams = kernel.indirect_access || queues.is_some() || allocations.len() < pointers.len();
        let epoch = follows_pointers.then(|| site.context.shared.epoch());
        let mut initialisers = Vec::new();
        if reads(code, Implicit::ProgramData) || queues.is_some() {
            code.module.data()?;
            if !code.module.initialised.load(Relaxed) {
                initialisers = code
                    .module
                    .codes(|kernel| kernel.is_initialiser)
                    .map(Launch::of_initialiser)
                    .collect::<Result<_>>()?;
            }
        }
        let facts = || facts_of(kernel, &payload, &shape, local_bytes, &reaches);
        let Fitting { code: fitted, trial, order } = code.fit(facts, shape.global.iter().product(), reuse)?;
        payload.refit(fitted.descriptor());
        queues.iter_mut().for_each(|queues| queues.images = images.clone());
        let images = images.resolve(site, fitted.descriptor(), &mut payload)?;
        let checked = kernel.checks.as_ref().map(|_| Checked::new(self, code, site, &mut payload)).transpose()?;
        let dispatches = Dispatches::new(fitted, shape, local_bytes, images, reuse)?;
        order.into_iter().for_each(|order| code.follow_up(order, &dispatches));
        Ok(Command::Launch(Launch {
            dispatches,
            payload,
            queues,
            buffers,
            roams,
            allocations,
            follows_pointers,
            epoch,
            initialisers,
            checked,
            trial,
        }))
    }
}

impl Launch {
    fn of_initialiser(code: Code) -> Result<Self> {
        let (payload, local_bytes) = (Payload::new(code.descriptor()), code.descriptor().local_memory_size);
        let shape = Shape { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let dispatches = Dispatches::new(code, shape, local_bytes, BoundImages::default(), Reuse::Once)?;
        Ok(Launch {
            dispatches,
            payload,
            queues: None,
            buffers: SmallVec::new(),
            roams: false,
            allocations: SmallVec::new(),
            follows_pointers: false,
            epoch: None,
            initialisers: Vec::new(),
            checked: None,
            trial: None,
        })
    }

    /// Whether it is recorded the same each time, and leaves the host nothing to do.
    pub(crate) fn is_repeatable(&self) -> bool {
        let reports = [Implicit::PrintfBuffer, Implicit::LoopBudgetFlag, Implicit::FaultRecords];
        self.initialisers.is_empty()
            && self.queues.is_none()
            && self.trial.is_none()
            && !reports.into_iter().any(|report| reads(&self.dispatches.code, report))
    }

    pub(crate) fn record(&self, site: &Site, recorder: &mut Recorder) -> Result<()> {
        self.record_as(&self.dispatches, self.payload.clone(), self.checked.as_ref(), None, site, recorder)
    }

    /// Records the launch itself, or a descendant, which may touch all that it does. `queues` is the device queues' memory.
    pub(super) fn record_as(
        &self,
        dispatches: &Dispatches,
        mut payload: Payload,
        checked: Option<&Arc<Checked>>,
        queues: Option<&Arc<Storage>>,
        site: &Site,
        recorder: &mut Recorder,
    ) -> Result<()> {
        let code = &dispatches.code;
        // A device records one command at a time, and access to the data orders the later launches after these.
        if !self.initialisers.is_empty() && !code.module.initialised.swap(true, Relaxed) {
            self.initialisers.iter().try_for_each(|initialiser| initialiser.record(site, recorder))?;
        }
        let data = reads(code, Implicit::ProgramData).then(|| code.module.data()).transpose()?;
        let data_access = if code.module.executable.data.variables.is_empty() { Access::Read } else { Access::Write };
        let buffers =
            self.buffers.iter().map(|(window, access)| (window.contents().storage(site.device_index), *access));
        let allocations =
            self.allocations.iter().map(|(region, access)| (region.storage_on(site.device_index), *access));
        let accesses = buffers.chain(allocations).chain(data.map(|data| (&data.storage, data_access)));
        let own = dispatches.spill.as_ref().map(|spill| &spill.storage).into_iter().chain(queues);
        recorder.access(accesses.chain(own.map(|storage| (storage, Access::Write))), self.roams);
        self.allocations.iter().for_each(|(region, _)| recorder.keep(region, &region.lease));
        self.epoch.iter().for_each(|epoch| epoch.keep_with_current(recorder));
        if self.roams {
            recorder.show_to_host();
        }

        let data_address = data.map_or(0, |data| data.address);
        let printf = reads(code, Implicit::PrintfBuffer).then(|| reports::printf_buffer(recorder, code, data_address));
        let printf = printf.transpose()?;
        let flag =
            reads(code, Implicit::LoopBudgetFlag).then(|| reports::loop_budget_flag(recorder, code, &site.faults));
        let flag = flag.transpose()?;
        let assertion = reads(code, Implicit::AssertionRecord)
            .then(|| reports::assertion_record(recorder, code, data_address, &site.faults));
        let assertion = assertion.transpose()?;
        payload.set_implicit(code.descriptor(), |value| match value {
            Implicit::ProgramData => Some(data_address),
            Implicit::PrintfBuffer => printf,
            Implicit::LoopBudgetFlag => flag,
            Implicit::AssertionRecord => assertion,
            _ => None,
        });
        checked.iter().try_for_each(|checked| checked.record(site, recorder, &mut payload))?;
        if let Some(trial) = &self.trial {
            recorder.start_timer()?;
            recorder.on_timed_completion(trial.clone());
        }
        dispatches.record(recorder, &mut payload)
    }
}
