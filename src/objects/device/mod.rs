//! Devices, which last as long as the process.

mod offer;
mod partition;
mod semaphores;
pub mod spirv;

pub use offer::{Extension, OPENCL_VERSION};
use parking_lot::Mutex;
use pyroclast_compiler::Target;
use pyroclast_compiler::program::Compiler;

use super::header::{Header, ObjectKind};
use crate::cl::*;
use crate::engine::Engine;
use crate::hal::{Adapter, DeviceKind, Profile, SHARED_LIBRARIES, Sharing};
use crate::os::{exit, libraries, threads};
use crate::{Result, error, settings};

#[repr(C)]
pub struct Device {
    pub header: Header,
    adapter: &'static dyn Adapter,
    pub target: Target,
    pub extensions: Vec<Extension>,
    /// Of OpenCL C.
    pub features: Vec<Extension>,
    /// Opened with the first context, as listing devices should cost little, and again with the first after a loss.
    engine: Mutex<Option<Result<&'static Engine>>>,
    twin: semaphores::Twin,
    /// The device that it is a part of.
    pub parent: Option<&'static Device>,
    partitions: partition::Partitions,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Device {
    pub(crate) fn new(adapter: Box<dyn Adapter>) -> Self {
        let adapter: &'static dyn Adapter = Box::leak(adapter);
        // Without a thread for this, the profile stays at what is safe.
        _ = libraries::loading_driver(&SHARED_LIBRARIES, || threads::on_large_stack(|| adapter.complete_profile()));
        let target = offer::target(adapter.profile());
        Device {
            header: Header::new(ObjectKind::Device),
            extensions: offer::extensions(&target, adapter.profile()),
            adapter,
            features: offer::features(&target),
            target,
            engine: Mutex::default(),
            twin: Default::default(),
            parent: None,
            partitions: Default::default(),
        }
    }

    pub fn profile(&self) -> &Profile {
        self.adapter.profile()
    }

    /// All of its memory where the back end cannot tell.
    pub fn free_bytes(&self) -> u64 {
        self.adapter.free_bytes().unwrap_or(self.profile().memory_bytes)
    }

    pub fn name(&self) -> &str {
        &self.profile().name
    }

    /// Of OpenCL, as major and minor.
    pub fn version(&self) -> (u32, u32) {
        offer::version(&self.target)
    }

    pub fn device_type(&self) -> cl_device_type {
        let own = if self.profile().kind == DeviceKind::Cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU };
        settings().overrides.device_type.map_or(own, |chosen| chosen.0)
    }

    /// Whether it has this extension or OpenCL C feature.
    pub fn offers(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|extension| extension.name == name)
    }

    /// Whether it has all that OpenCL C 2.0 makes mandatory. Only the part about images depends on the hardware.
    pub fn takes_opencl_c_2(&self) -> bool {
        self.offers("__opencl_c_read_write_images")
    }

    /// Whether a new context would work.
    pub fn is_available(&self) -> bool {
        let works = |engine: &&Engine| self.profile().reopens || engine.check().is_ok();
        self.engine.lock().as_ref().is_none_or(|opened| opened.as_ref().is_ok_and(works))
    }

    pub fn compiler(&self) -> Compiler<'_> {
        Compiler { target: &self.target, settings: &settings().compiler }
    }

    /// The engine for a new context. One that was lost is left to the contexts that have it.
    pub(crate) fn open(&'static self) -> Result<&'static Engine> {
        let mut slot = self.engine.lock();
        let opened = match slot.get_or_insert_with(|| self.start_engine()) {
            Ok(lost) if lost.check().is_err() && self.profile().reopens => {
                self.start_engine().inspect(|new| *lost = new)
            }
            opened => opened.clone(),
        };
        opened.map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "cannot open {}: {}", self.name(), cause.reason))
    }

    fn start_engine(&'static self) -> Result<&'static Engine> {
        let gpu = libraries::loading_driver(&SHARED_LIBRARIES, || threads::on_large_stack(|| self.adapter.open()))??;
        let engine: &'static Engine = Box::leak(Box::new(Engine::new(gpu, self.profile(), &self.target)?));
        exit::settle_with(|deadline| engine.settle(deadline));
        Ok(engine)
    }

    fn opened(&self) -> Option<&'static Engine> {
        self.engine.lock().as_ref()?.as_ref().ok().copied()
    }

    /// The latest, and only for the device of a context. The queues of a context whose own was lost run nothing.
    pub(crate) fn engine(&self) -> &'static Engine {
        self.opened().expect("a context opens its devices")
    }

    pub(crate) fn is_run_by(&self, engine: &Engine) -> bool {
        std::ptr::eq(engine.profile, self.profile())
    }

    /// Opens the device, to try what works.
    pub(super) fn sharing(&'static self) -> Sharing {
        self.opened().map_or_else(|| self.open(), Ok).map(|engine| engine.gpu.sharing()).unwrap_or_default()
    }
}
