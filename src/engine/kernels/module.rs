//! An executable loaded on a device: its program-scope data, and its pipelines.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pyroclast_compiler::Executable;
use pyroclast_compiler::descriptor::KernelDescriptor;
use rustc_hash::FxHashMap;

use super::BoundImages;
use crate::engine::layout::Layout;
use crate::engine::{Engine, HostWindow, Lease, Storage, recorder, transfer};
use crate::hal::{self, Form, Pipeline, PipelineSource};
use crate::os::{exit, threads};
use crate::{Result, settings};

type Variant = (Form, Vec<u32>);

/// Those of one kernel.
#[derive(Default)]
struct Pipelines {
    made: Mutex<FxHashMap<Variant, Arc<Pipeline>>>,
    /// Held while one is compiled, so that none is made twice, and those that exist can be had meanwhile.
    making: Mutex<()>,
}

pub struct Module {
    pub engine: &'static Engine,
    pub executable: Arc<Executable>,
    /// For each kernel.
    pipelines: Vec<Pipelines>,
    data: OnceLock<Data>,
    /// Whether the initialisers have been recorded.
    pub(crate) initialised: AtomicBool,
    pub(super) lease: Lease,
}

/// The program-scope variables and constants.
pub(crate) struct Data {
    pub storage: Arc<Storage>,
    /// Where they start, which may need more alignment than the storage has.
    pub address: u64,
}

impl Module {
    pub(crate) fn new(engine: &'static Engine, executable: Arc<Executable>) -> Arc<Self> {
        let pipelines = executable.kernels.iter().map(|_| Pipelines::default()).collect();
        Arc::new(Module {
            engine,
            executable,
            pipelines,
            data: OnceLock::new(),
            initialised: false.into(),
            lease: Lease::default(),
        })
    }

    pub fn code(self: &Arc<Self>, name: &str) -> Option<Code> {
        self.codes(false).find(|code| code.descriptor().name == name)
    }

    pub fn kernel_names(self: &Arc<Self>) -> Vec<String> {
        self.codes(false).map(|code| code.descriptor().name.clone()).collect()
    }

    /// Either the initialisers or the other kernels.
    pub(crate) fn codes(self: &Arc<Self>, initialisers: bool) -> impl Iterator<Item = Code> {
        let indices = 0..self.executable.kernels.len();
        let wanted =
            indices.filter(move |&index| self.executable.kernels[index].descriptor.is_initialiser == initialisers);
        wanted.map(|index| Code { module: self.clone(), index })
    }

    /// Puts the data on the device on first use, so the caller must hold no lock.
    pub(crate) fn data(&self) -> Result<&Data> {
        if let Some(data) = self.data.get() {
            return Ok(data);
        }
        let initial = &self.executable.data;
        let alignment = initial.alignment.max(hal::ALIGNMENT);
        let size = initial.size.max(1).saturating_add(alignment - hal::ALIGNMENT);
        let storage = Storage::new(self.engine, size)?;
        let address = storage.allocation.address().next_multiple_of(alignment);
        let mut image = vec![0; size as usize];
        let bytes = &mut image[(address - storage.allocation.address()) as usize..];
        bytes[..initial.bytes.len()].copy_from_slice(&initial.bytes);
        for &offset in &initial.relocations {
            let word = bytes[offset as usize..].first_chunk_mut().expect("a relocation lies within the data");
            *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
        }
        // SAFETY: the image has this size, and has been read by the time that `initialise` returns.
        let host = unsafe { HostWindow::new(NonNull::from(&mut image[..]).cast(), Layout::packed(0, [size, 1, 1])) };
        transfer::initialise(&storage, host, [size, 1, 1])?;
        Ok(self.data.get_or_init(|| Data { storage, address }))
    }
}

/// One kernel of a module.
#[derive(Clone)]
pub struct Code {
    pub module: Arc<Module>,
    index: usize,
}

impl Code {
    pub fn descriptor(&self) -> &KernelDescriptor {
        &self.module.executable.kernels[self.index].descriptor
    }

    /// `None` where sub-groups are not offered.
    pub fn sub_group_size(&self) -> Option<u32> {
        let offered = self.module.engine.target.sub_group_sizes.first().copied();
        self.descriptor().attributes.required_sub_group_size.or(offered)
    }

    /// It may have to compile, so a thread that has a recorder may ask only for one that exists.
    pub(super) fn pipeline(&self, form: Form, images: &BoundImages) -> Result<Arc<Pipeline>> {
        let (pipelines, variant) = (&self.module.pipelines[self.index], (form, images.modes.clone()));
        let existing = || pipelines.made.lock().get(&variant).cloned();
        if let Some(pipeline) = existing() {
            return Ok(pipeline);
        }
        debug_assert!(!recorder::is_recording(), "{} is compiled under the engine's lock", self.descriptor().name);
        let _making = pipelines.making.lock();
        if let Some(pipeline) = existing() {
            return Ok(pipeline);
        }
        let pipeline = Arc::new(threads::on_large_stack(|| self.create_pipeline(form, images))??);
        pipelines.made.lock().insert(variant, pipeline.clone());
        static CREATED: AtomicU64 = AtomicU64::new(0);
        exit::arm(CREATED.fetch_add(1, Relaxed) + 1);
        Ok(pipeline)
    }

    fn create_pipeline(&self, form: Form, images: &BoundImages) -> Result<Pipeline> {
        let (engine, started) = (self.module.engine, std::time::Instant::now());
        let pipeline = engine.gpu.create_pipeline(&PipelineSource {
            kernel: &self.module.executable.kernels[self.index],
            target: engine.target,
            form,
            modes: &images.modes,
            sub_group_size: self.sub_group_size().filter(|_| self.descriptor().uses_sub_groups),
            descriptors: &images.descriptors,
            cache: settings().compiler.cache.as_ref(),
        })?;
        log::debug!("made the pipeline of {} for {form:?} in {:?}", self.descriptor().name, started.elapsed());
        Ok(pipeline)
    }
}
