//! Devices, which last as long as the process.

mod offer;
mod semaphores;
pub mod spirv;

use std::sync::OnceLock;

pub use offer::{Extension, OPENCL_VERSION};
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
    adapter: Box<dyn Adapter>,
    pub target: Target,
    pub extensions: Vec<Extension>,
    /// Of OpenCL C.
    pub features: Vec<Extension>,
    /// Opened with the first context, as listing devices should cost little.
    engine: OnceLock<Result<Engine>>,
    twin: semaphores::Twin,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Device {
    pub(crate) fn new(adapter: Box<dyn Adapter>) -> Self {
        let target = offer::target(adapter.profile());
        Device {
            header: Header::new(ObjectKind::Device),
            extensions: offer::extensions(&target, adapter.profile()),
            adapter,
            features: offer::features(&target),
            target,
            engine: OnceLock::new(),
            twin: Default::default(),
        }
    }

    pub fn profile(&self) -> &Profile {
        self.adapter.profile()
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

    /// False once it was lost, or could not be opened.
    pub fn is_available(&self) -> bool {
        self.engine.get().is_none_or(|engine| engine.as_ref().is_ok_and(|engine| engine.check().is_ok()))
    }

    pub fn compiler(&self) -> Compiler<'_> {
        Compiler { target: &self.target, settings: &settings().compiler }
    }

    pub(crate) fn open(&'static self) -> Result<&'static Engine> {
        let opened = self.engine.get_or_init(|| {
            let gpu =
                libraries::loading_driver(&SHARED_LIBRARIES, || threads::on_large_stack(|| self.adapter.open()))??;
            exit::settle_with(|deadline| self.opened().into_iter().for_each(|engine| engine.settle(deadline)));
            Engine::new(gpu, self.profile(), &self.target)
        });
        opened
            .as_ref()
            .map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "cannot open {}: {}", self.name(), cause.reason))
    }

    fn opened(&self) -> Option<&Engine> {
        self.engine.get()?.as_ref().ok()
    }

    /// Only for the device of a context.
    pub(crate) fn engine(&'static self) -> &'static Engine {
        self.open().expect("a context opens its devices")
    }

    pub(crate) fn is_run_by(&self, engine: &Engine) -> bool {
        self.opened() == Some(engine)
    }

    /// Opens the device, to try what works.
    pub(super) fn sharing(&'static self) -> Sharing {
        self.open().map(|engine| engine.gpu.sharing()).unwrap_or_default()
    }
}
