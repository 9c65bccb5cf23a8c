//! Devices, which last as long as the process.

mod offer;
pub mod spirv;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use offer::{Extension, OPENCL_VERSION};
use pyroclast_compiler::Target;
use pyroclast_compiler::program::Compiler;

use crate::cl::*;
use crate::hal::{Adapter, Gpu};
pub use crate::hal::{Capabilities, DeviceKind};
use crate::kernel::Module;
use crate::object::{Header, Kind};
use crate::os::{exit, exit_order, threads};
use crate::stream::Stream;
use crate::{Result, error, settings};

#[repr(C)]
pub struct Device {
    pub header: Header,
    adapter: Adapter,
    pub target: Target,
    pub extensions: Vec<Extension>,
    /// Of OpenCL C.
    pub features: Vec<Extension>,
    /// Opened with the first context, as listing devices should cost little.
    stream: OnceLock<Result<Stream>>,
    /// The driver's own kernels, lowered on first use.
    pub(crate) service: OnceLock<Result<Arc<Module>>>,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Device {
    pub(crate) fn new(adapter: Adapter) -> Self {
        let target = offer::target(&adapter.capabilities);
        Device {
            header: Header::new(Kind::Device),
            extensions: offer::extensions(&target, &adapter.capabilities),
            adapter,
            features: offer::features(&target),
            target,
            stream: OnceLock::new(),
            service: OnceLock::new(),
        }
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.adapter.capabilities
    }

    pub fn name(&self) -> &str {
        &self.capabilities().name
    }

    /// Of OpenCL, as major and minor.
    pub fn version(&self) -> (u32, u32) {
        offer::version(&self.target)
    }

    pub fn device_type(&self) -> cl_device_type {
        if self.capabilities().kind == DeviceKind::Cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }
    }

    /// Whether it has this extension or OpenCL C feature.
    pub fn offers(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|extension| extension.name == name)
    }

    /// False once it was lost, or could not be opened.
    pub fn is_available(&self) -> bool {
        self.stream.get().is_none_or(|stream| stream.as_ref().is_ok_and(|stream| stream.check().is_ok()))
    }

    pub fn compiler(&self) -> Compiler<'_> {
        Compiler { target: &self.target, settings: &settings().compiler }
    }

    pub(crate) fn open(&'static self) -> Result<&'static Stream> {
        let opened = self.stream.get_or_init(|| {
            let gpu = exit_order::loading_driver(|| threads::on_large_stack(|| Gpu::open(&self.adapter)))??;
            exit::settle_with(|deadline| self.settle(deadline));
            Ok(Stream::new(gpu))
        });
        opened
            .as_ref()
            .map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "cannot open {}: {}", self.name(), cause.reason))
    }

    /// Only for the device of a context.
    pub(crate) fn stream(&'static self) -> &'static Stream {
        self.open().expect("a context opens its devices")
    }

    fn settle(&self, deadline: Instant) {
        if let Some(Ok(stream)) = self.stream.get() {
            stream.settle(deadline);
        }
    }
}
