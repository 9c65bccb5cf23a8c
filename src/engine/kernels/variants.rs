//! Which pipeline runs a launch, so that a launch seldom compiles.
//!
//! A *general* form serves many launches: it runs in tiles, or has local memory to spare. An *exact* form serves one
//! local size and amount of local memory a little faster, and is compiled in the background once it has had enough work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pyroclast_compiler::descriptor::ArgumentKind;
use rustc_hash::FxHashMap;

use super::stopwatch::Stopwatch;
use super::{BoundImages, Code, tiles};
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::engine::recorder;
use crate::hal::{Form, Pipeline, PipelineSource};
use crate::os::{exit, threads};
use crate::{Result, ensure, settings, trace};

/// The work-items after which a kernel's first exact form is compiled. Each later one takes four times as many.
const FIRST_REFINEMENT: u64 = 1 << 24;
/// A launch counts for this many more, as a small range may still run long.
const ITEMS_PER_LAUNCH: u64 = 1 << 17;
/// Less local memory than this lets no more work-groups run at once.
const LEAST_ROOM: u32 = 2 << 10;
/// Registers are shared out alike for all sizes of work-groups that round up to one multiple of this.
const REGISTER_STEP: u32 = 128;
/// A larger kernel is compiled only for a launch that needs it: the exit would have to wait for it, and exact forms gain
/// it little.
const MAX_OPERATIONS_UNASKED: u32 = 20_000;

/// The work after which a kernel is compiled once more, having been so `earlier` times.
pub(super) fn work_for_refinement(earlier: u32) -> u64 {
    FIRST_REFINEMENT.saturating_mul(4_u64.saturating_pow(earlier))
}

pub(super) fn work_of_launch(items: u64) -> u64 {
    items.saturating_add(ITEMS_PER_LAUNCH)
}

/// How often the pipeline that is chosen now will run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Once,
    /// So an exact form is worth waiting for.
    Often,
}

#[derive(Default)]
struct Variant {
    pipeline: OnceLock<Arc<Pipeline>>,
    /// Held while it is compiled, so that it is made once.
    making: Mutex<()>,
}

#[derive(Default)]
struct Known {
    variant: Arc<Variant>,
    /// The work-items that a general form has run in its place, or `None` once it is being compiled.
    missed_work: Option<u64>,
}

/// Those of one kernel.
#[derive(Default)]
pub(super) struct Variants(Mutex<State>);

#[derive(Default)]
struct State {
    /// By form, and by the modes of images and samplers.
    known: FxHashMap<(Form, Vec<u32>), Known>,
    refinements: u32,
}

impl State {
    fn of(&mut self, form: Form, images: &BoundImages) -> &mut Known {
        let unused = || Known { variant: Arc::default(), missed_work: Some(0) };
        self.known.entry((form, images.modes.clone())).or_insert_with(unused)
    }
}

impl Code {
    /// The form and pipeline for `items` work-items that `exact` would suit.
    pub(super) fn choose(
        &self,
        exact: Form,
        images: &BoundImages,
        items: u64,
        reuse: Reuse,
    ) -> Result<(Form, Arc<Pipeline>)> {
        if self.module.engine.profile.sizes_at_launch {
            return self.with_registers_for(exact.local_size.iter().product(), images);
        }
        let general = self.general_form(exact);
        // Tiles fill the lanes that such a local size would leave empty.
        let fills_lanes = exact.local_size.iter().product::<u32>().is_multiple_of(self.module.engine.profile.lanes);
        if general != exact
            && (fills_lanes || !general.tiled)
            && let Some(pipeline) = self.refined(exact, images, items, reuse)?
        {
            return Ok((exact, pipeline));
        }
        Ok((general, self.pipeline(general, images)?))
    }

    /// A kernel takes all the registers that it likes, and is compiled again for groups too large to get as many.
    fn with_registers_for(&self, group_size: u32, images: &BoundImages) -> Result<(Form, Arc<Pipeline>)> {
        let unbounded = self.pipeline(Form::ANY_SIZE, images)?;
        if group_size <= unbounded.max_group_size {
            return Ok((Form::ANY_SIZE, unbounded));
        }
        let form = Form { local_size: [group_size.next_multiple_of(REGISTER_STEP), 1, 1], ..Form::ANY_SIZE };
        let (bounded, name) = (self.pipeline(form, images)?, &self.descriptor().name);
        let most = bounded.max_group_size;
        ensure!(group_size <= most, CL_OUT_OF_RESOURCES, "{name} has registers for only {most} work-items in a group");
        Ok((form, bounded))
    }

    /// The largest work-group to offer. Programs launch that, so it is one for which no registers need be given up. It
    /// may have to compile.
    pub fn max_group_size(&self) -> u32 {
        let profile = self.module.engine.profile;
        let is_known = profile.sizes_at_launch && !self.has_modes();
        let pipeline = is_known.then(|| self.pipeline(Form::ANY_SIZE, &BoundImages::default()).ok()).flatten();
        pipeline.map_or(profile.max_work_group_size, |pipeline| pipeline.max_group_size)
    }

    fn has_modes(&self) -> bool {
        let mut kinds = self.descriptor().arguments.iter().map(|argument| argument.kind);
        kinds.any(|kind| matches!(kind, ArgumentKind::Image(_) | ArgumentKind::Sampler))
    }

    /// The pipeline that runs such work-groups in pairs, if it is ready or worth waiting for.
    pub(super) fn paired(
        &self,
        exact: Form,
        images: &BoundImages,
        items: u64,
        reuse: Reuse,
    ) -> Result<Option<Arc<Pipeline>>> {
        let form = if self.module.engine.profile.sizes_at_launch { Form::ANY_SIZE } else { exact };
        let pipeline = self.refined(Form { paired: true, ..form }, images, items, reuse)?;
        Ok(pipeline.filter(|pipeline| exact.local_size.iter().product::<u32>() <= pipeline.max_group_size))
    }

    fn general_form(&self, exact: Form) -> Form {
        let (kernel, engine) = (self.descriptor(), self.module.engine);
        if kernel.can_run_in_tiles() {
            return tiles::form(engine.profile);
        }
        // Most kernels see only one size of their local arguments.
        if exact.local_bytes == kernel.local_memory_size || self.variants().0.lock().known.is_empty() {
            return exact;
        }
        let room = exact.local_bytes.next_power_of_two().max(LEAST_ROOM);
        Form { local_bytes: room.min(engine.target.local_memory_bytes), ..exact }
    }

    /// The pipeline of an exact form if that is ready, or worth waiting for.
    fn refined(&self, form: Form, images: &BoundImages, items: u64, reuse: Reuse) -> Result<Option<Arc<Pipeline>>> {
        if self.module.engine.profile.refines_at_once || reuse == Reuse::Often && self.is_small() {
            return self.pipeline(form, images).map(Some);
        }
        let mut state = self.variants().0.lock();
        let enough = work_for_refinement(state.refinements);
        let Known { variant, missed_work } = state.of(form, images);
        if let Some(pipeline) = variant.pipeline.get() {
            return Ok(Some(pipeline.clone()));
        }
        *missed_work = missed_work.map(|work| work.saturating_add(work_of_launch(items)));
        if self.is_small() && missed_work.take_if(|work| *work >= enough).is_some() {
            state.refinements += 1;
            drop(state);
            self.compile_in_background(form, images.clone());
        }
        Ok(None)
    }

    /// The form that the first launch will need, where that is known before it.
    pub(super) fn first_form(&self) -> Option<Form> {
        let kernel = self.descriptor();
        if !self.is_small() || self.has_modes() {
            return None;
        }
        if self.module.engine.profile.sizes_at_launch {
            return Some(Form::ANY_SIZE);
        }
        if kernel.can_run_in_tiles() {
            return Some(tiles::form(self.module.engine.profile));
        }
        let (profile, local_bytes) = (self.module.engine.profile, kernel.local_memory_size);
        let local_size = kernel.attributes.required_work_group_size?;
        let fits = (0..3).all(|axis| (1..=profile.max_local_size[axis]).contains(&local_size[axis]))
            && local_size.map(u64::from).iter().product::<u64>() <= profile.max_work_group_size.into()
            && local_bytes <= self.module.engine.target.local_memory_bytes;
        let is_known = !kernel.arguments.iter().any(|argument| matches!(argument.kind, ArgumentKind::Local { .. }));
        (fits && is_known).then_some(Form { local_size, local_bytes, paired: false, tiled: false })
    }

    pub(super) fn is_small(&self) -> bool {
        self.descriptor().operations <= MAX_OPERATIONS_UNASKED
    }

    pub(super) fn compile_in_background(&self, form: Form, images: BoundImages) {
        self.in_background(move |code| code.pipeline(form, &images).map(drop));
    }

    /// Nothing is compiled for a program that has been released by then.
    pub(super) fn in_background(&self, work: impl FnOnce(Code) -> Result<()> + Send + 'static) {
        let (module, index, tailored) = (Arc::downgrade(&self.module), self.index, self.tailored);
        threads::compile_in_background(move || {
            module.upgrade().map_or(Ok(()), |module| work(Code { module, index, tailored }))
        });
    }

    /// It may have to compile, so a thread that has a recorder may ask only for one that exists.
    pub(super) fn pipeline(&self, form: Form, images: &BoundImages) -> Result<Arc<Pipeline>> {
        let variant = {
            let mut state = self.variants().0.lock();
            let variant = &state.of(form, images).variant;
            if let Some(pipeline) = variant.pipeline.get() {
                return Ok(pipeline.clone());
            }
            variant.clone()
        };
        debug_assert!(!recorder::is_recording(), "{} is compiled under the engine's lock", self.descriptor().name);
        let make = || self.make(&variant, form, images);
        if threads::is_compiling_ahead() { make() } else { trace::if_slow("the kernel", &self.descriptor().name, make) }
    }

    fn make(&self, variant: &Variant, form: Form, images: &BoundImages) -> Result<Arc<Pipeline>> {
        let stopwatch = Stopwatch::start(self);
        let making = variant.making.lock();
        if let Some(pipeline) = variant.pipeline.get() {
            return Ok(pipeline.clone());
        }
        let pipeline = Arc::new(threads::on_large_stack(|| self.create_pipeline(form, images))??);
        static CREATED: AtomicU64 = AtomicU64::new(0);
        exit::arm(CREATED.fetch_add(1, Relaxed) + 1);
        let pipeline = variant.pipeline.get_or_init(|| pipeline).clone();
        drop(making);
        stopwatch.into_iter().for_each(|stopwatch| stopwatch.stop(&pipeline, form, images));
        Ok(pipeline)
    }

    fn create_pipeline(&self, form: Form, images: &BoundImages) -> Result<Pipeline> {
        let engine = self.module.engine;
        engine.gpu.create_pipeline(&PipelineSource {
            kernel: self.kernel(),
            target: engine.target,
            form,
            least_items: self.least_items(),
            modes: &images.modes,
            sub_group_size: engine
                .target
                .hardware_sub_group_size(self.sub_group_size())
                .filter(|_| self.descriptor().uses_sub_groups),
            descriptors: &images.descriptors,
            cache: settings().compiler.cache.as_ref(),
        })
    }
}
