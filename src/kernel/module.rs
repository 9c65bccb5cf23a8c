//! An executable loaded on a device: its program-scope data, and its pipelines.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pyroclast_compiler::cache::KeyBuilder;
use pyroclast_compiler::descriptor::KernelDescriptor;
use pyroclast_compiler::{Executable, binary, image};
use rustc_hash::FxHashMap;

use super::ImageArguments;
use crate::command::transfer;
use crate::device::{Device, DeviceKind};
use crate::hal::{self, Pipeline, PipelineSource};
use crate::memory::layout::Layout;
use crate::memory::{HostWindow, Storage};
use crate::os::{exit, threads};
use crate::stream::Lease;
use crate::{Result, settings};

/// What a kernel's pipelines differ in, apart from the modes of images and samplers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub local_size: [u32; 3],
    pub local_bytes: u32,
    pub paired: bool,
}

type Variant = (Form, Vec<u32>);

pub struct Module {
    pub device: &'static Device,
    pub executable: Arc<Executable>,
    /// For each kernel.
    pipelines: Vec<Mutex<FxHashMap<Variant, Arc<Pipeline>>>>,
    data: OnceLock<Data>,
    /// Whether the initialisers have been recorded.
    pub(super) initialised: AtomicBool,
    pub(super) lease: Lease,
}

/// The program-scope variables and constants.
pub(crate) struct Data {
    pub storage: Arc<Storage>,
    /// Where they start, which may need more alignment than the storage has.
    pub address: u64,
}

impl Module {
    pub(crate) fn new(device: &'static Device, executable: Arc<Executable>) -> Arc<Self> {
        let pipelines = executable.kernels.iter().map(|_| Mutex::default()).collect();
        Arc::new(Module {
            device,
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
    pub(super) fn codes(self: &Arc<Self>, initialisers: bool) -> impl Iterator<Item = Code> {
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
        let storage = Storage::new(self.device, size)?;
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
        transfer::initialise(&storage, host, size)?;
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
        let offered = self.module.device.target.sub_group_sizes.first().copied();
        self.descriptor().attributes.required_sub_group_size.or(offered)
    }

    pub(super) fn pipeline(&self, form: Form, images: &ImageArguments) -> Result<Arc<Pipeline>> {
        let variant = (form, images.modes.clone());
        let mut pipelines = self.module.pipelines[self.index].lock();
        if let Some(pipeline) = pipelines.get(&variant) {
            return Ok(pipeline.clone());
        }
        let pipeline = Arc::new(threads::on_large_stack(|| self.create_pipeline(form, images))??);
        pipelines.insert(variant, pipeline.clone());
        static CREATED: AtomicU64 = AtomicU64::new(0);
        exit::arm(CREATED.fetch_add(1, Relaxed) + 1);
        Ok(pipeline)
    }

    fn create_pipeline(&self, form: Form, images: &ImageArguments) -> Result<Pipeline> {
        let Form { local_size, local_bytes, paired } = form;
        let (device, started) = (self.module.device, std::time::Instant::now());
        let capabilities = device.capabilities();
        let mut spirv = self.module.executable.kernels[self.index].specialise(local_size, local_bytes, paired);
        if !images.modes.is_empty() {
            spirv = image::specialise(&spirv, &self.descriptor().bindings, &images.modes);
        }
        let needs_size = self.descriptor().uses_sub_groups;
        let sub_group_size = self.sub_group_size().filter(|_| needs_size);
        // Software drivers put nothing in a pipeline cache.
        let cache = settings().compiler.cache.as_ref().filter(|_| capabilities.kind != DeviceKind::Cpu).map(|cache| {
            let mut key = KeyBuilder::new("pipeline");
            // What one version of this driver made the GPU's compile is not trusted by another.
            key.add(&binary::fingerprint(&device.target));
            key.add(&capabilities.pipeline_cache_uuid).add(capabilities.name.as_bytes());
            key.add(capabilities.driver.as_bytes()).add(&sub_group_size.unwrap_or(0).to_le_bytes());
            (cache, key.add(&spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).finish())
        });
        let cached = cache.and_then(|(cache, key)| cache.get(&key)).unwrap_or_default();
        let source = PipelineSource {
            spirv: &spirv,
            local_size,
            sub_group_size,
            descriptors: &images.descriptors,
            cached: &cached,
        };
        let (pipeline, to_cache) = device.stream().gpu.create_pipeline(&source)?;
        if let Some((cache, key)) = cache.filter(|_| cached.is_empty()) {
            cache.put(&key, &to_cache);
        }
        log::debug!("made the pipeline of {} for {form:?} in {:?}", self.descriptor().name, started.elapsed());
        Ok(pipeline)
    }
}
