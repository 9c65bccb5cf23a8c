//! One launch of a kernel, with its arguments as they were when it was enqueued.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pyroclast_compiler::descriptor::{Implicit, KernelDescriptor};

use super::arguments::{Arguments, Touched};
use super::checks::Checked;
use super::nested::Queues;
use super::{Command, reports};
use crate::cl::*;
use crate::engine::kernels::{
    BoundImages, Circumstances, Code, Dispatches, Fitting, NdRange, Payload, Reuse, Ruling, Shape, Trial, note_facts,
};
use crate::engine::{Access, Recorder, Storage};
use crate::objects::kernel::Kernel;
use crate::objects::shared::Epoch;
use crate::objects::site::Site;
use crate::{Result, ensure};

/// Sizes of local arguments are rounded up to this, so that near sizes share a pipeline.
const LOCAL_BYTES_STEP: u64 = 256;

pub struct Launch {
    pub(super) dispatches: Arc<Dispatches>,
    pub(super) payload: Payload,
    /// Present if it may enqueue kernels itself. The host then sees to it.
    pub(super) queues: Option<Box<Queues>>,
    pub(crate) touched: Touched,
    /// Keeps all allocations alive, if it follows pointers.
    pub(crate) epoch: Option<Arc<Epoch>>,
    /// The constructors of the program's variables, unless they had run when this was enqueued.
    initialisers: Vec<Launch>,
    /// Present if the kernel checks itself.
    pub(super) checked: Option<Arc<Checked>>,
    trial: Option<Arc<Trial>>,
}

pub(super) fn reads(kernel: &KernelDescriptor, value: Implicit) -> bool {
    kernel.implicit_arguments.iter().any(|argument| argument.value == value)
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
        let mut arguments = Arguments::new(kernel, site);
        arguments.take(self, kernel, site)?;
        if range.global.contains(&0) {
            range.shape(kernel, site.device.profile())?;
            return local_block_size(site, kernel, arguments.local_bytes).map(|_| Command::Nothing);
        }
        arguments.locate(kernel, site)?;
        let circumstances = Circumstances {
            profile: site.device.profile(),
            range: *range,
            local_bytes: arguments.local_bytes,
            payload: Cow::Borrowed(&arguments.payload),
            reaches: Cow::Borrowed(&arguments.reaches),
        };
        let ruling = if reuse == Reuse::Once { self.precedent.consult(circumstances) } else { Ruling::Differs };
        let (dispatches, trial) = if let Ruling::Follow(dispatches) = ruling {
            arguments.payload.refit(dispatches.code.descriptor());
            (dispatches, None)
        } else {
            let (dispatches, trial) = plan(code, site, range, &mut arguments, reuse)?;
            if let (Ruling::Renew(circumstances), None) = (ruling, &trial) {
                self.precedent.set(*circumstances, &dispatches);
            }
            (dispatches, trial)
        };
        let Arguments { mut payload, touched, queues, .. } = arguments;
        touched.attract(kernel, range.global.iter().product(), site);
        let epoch = touched.follows_pointers.then(|| site.context.shared.epoch());
        let has_data = reads(kernel, Implicit::ProgramData) || queues.is_some();
        let initialisers = if has_data { Launch::initialisers_of(code)? } else { Vec::new() };
        let checked = kernel.checks.as_ref().map(|_| Checked::new(self, code, site, &mut payload)).transpose()?;
        let launch = Launch { dispatches, payload, queues, touched, epoch, initialisers, checked, trial };
        Ok(Command::Launch(Box::new(launch)))
    }
}

/// Chooses the form of the kernel and its pipelines, and makes the payload fit those.
fn plan(
    code: &Code,
    site: &Site,
    range: &NdRange,
    arguments: &mut Arguments,
    reuse: Reuse,
) -> Result<(Arc<Dispatches>, Option<Arc<Trial>>)> {
    let (kernel, Arguments { payload, images, queues, local_bytes, reaches, .. }) = (code.descriptor(), arguments);
    let shape = range.shape(kernel, site.device.profile())?;
    let local_bytes = local_block_size(site, kernel, *local_bytes)?;
    let facts = |facts: &mut _| note_facts(facts, kernel, payload, &shape, local_bytes, reaches);
    let Fitting { code: fitted, trial, order } = code.fit(facts, shape.global.iter().product(), reuse)?;
    payload.refit(fitted.descriptor());
    queues.iter_mut().for_each(|queues| queues.images = images.clone());
    let images = std::mem::take(images).resolve(site, fitted.descriptor(), payload)?;
    let dispatches = Arc::new(Dispatches::new(fitted, shape, local_bytes, images, reuse)?);
    order.into_iter().for_each(|order| code.follow_up(order, &dispatches));
    Ok((dispatches, trial))
}

impl Launch {
    /// Puts the program's data on the device, and gives the constructors that have yet to run.
    fn initialisers_of(Code { module, .. }: &Code) -> Result<Vec<Self>> {
        module.data()?;
        if module.initialised.load(Relaxed) {
            return Ok(Vec::new());
        }
        let launch = |code: Code| {
            let (payload, local_bytes) = (Payload::new(code.descriptor()), code.descriptor().local_memory_size);
            let shape = Shape { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
            let dispatches = Dispatches::new(code, shape, local_bytes, BoundImages::default(), Reuse::Once)?.into();
            let (queues, touched, epoch, initialisers, checked, trial) = Default::default();
            Ok(Launch { dispatches, payload, queues, touched, epoch, initialisers, checked, trial })
        };
        module.codes(|kernel| kernel.is_initialiser).map(launch).collect()
    }

    /// Whether it is recorded the same each time, and leaves the host nothing to do.
    pub(crate) fn is_repeatable(&self) -> bool {
        let reports = [Implicit::PrintfBuffer, Implicit::LoopBudgetFlag, Implicit::FaultRecords];
        self.initialisers.is_empty()
            && self.queues.is_none()
            && self.trial.is_none()
            && !reports.into_iter().any(|report| reads(self.dispatches.code.descriptor(), report))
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
        let (code, kernel) = (&dispatches.code, dispatches.code.descriptor());
        // A device records one command at a time, and access to the data orders the later launches after these.
        if !self.initialisers.is_empty() && !code.module.initialised.swap(true, Relaxed) {
            self.initialisers.iter().try_for_each(|initialiser| initialiser.record(site, recorder))?;
        }
        let data = reads(kernel, Implicit::ProgramData).then(|| code.module.data()).transpose()?;
        let data_access = if code.module.executable.data.variables.is_empty() { Access::Read } else { Access::Write };
        let buffers =
            self.touched.buffers.iter().map(|(window, access)| (window.contents().storage(site.device_index), *access));
        let allocations =
            self.touched.allocations.iter().map(|(region, access)| (region.storage_on(site.device_index), *access));
        let accesses = buffers.chain(allocations).chain(data.map(|data| (&data.storage, data_access)));
        let own = dispatches.spill.as_ref().map(|spill| &spill.storage).into_iter().chain(queues);
        recorder.access(accesses.chain(own.map(|storage| (storage, Access::Write))), self.touched.roams);
        self.touched.allocations.iter().for_each(|(region, _)| recorder.keep(region, &region.lease));
        self.epoch.iter().for_each(|epoch| epoch.keep_with_current(recorder));
        if self.touched.roams {
            recorder.show_to_host();
        }

        let data_address = data.map_or(0, |data| data.address);
        let printf =
            reads(kernel, Implicit::PrintfBuffer).then(|| reports::printf_buffer(recorder, code, data_address));
        let printf = printf.transpose()?;
        let flag =
            reads(kernel, Implicit::LoopBudgetFlag).then(|| reports::loop_budget_flag(recorder, code, &site.faults));
        let flag = flag.transpose()?;
        let assertion = reads(kernel, Implicit::AssertionRecord)
            .then(|| reports::assertion_record(recorder, code, data_address, &site.faults));
        let assertion = assertion.transpose()?;
        payload.set_implicit(kernel, |value| match value {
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
