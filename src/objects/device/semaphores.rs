//! Making the semaphores that a device exports.

use std::os::fd::OwnedFd;
use std::sync::OnceLock;

use super::Device;
use crate::Result;
use crate::hal::{self, Adapter, Gpu, SHARED_LIBRARIES};
use crate::os::{libraries, threads};

/// The same hardware through another back end, for a device whose own only imports. It is looked for on first need.
#[derive(Default)]
pub(super) struct Twin {
    adapter: OnceLock<Option<&'static dyn Adapter>>,
    gpu: OnceLock<Result<&'static dyn Gpu>>,
}

fn loading_driver<T: Send>(load: impl FnOnce() -> T + Send) -> Result<T> {
    Ok(libraries::loading_driver(&SHARED_LIBRARIES, || threads::on_large_stack(load))?)
}

impl Device {
    fn twin(&self) -> Option<&'static dyn Adapter> {
        let find = || loading_driver(|| hal::twin(self.profile())).ok()?;
        self.twin.adapter.get_or_init(find).filter(|twin| twin.profile().external.makes_semaphores)
    }

    pub fn exports_opaque_semaphores(&self) -> bool {
        let own = &self.profile().external;
        own.imports_semaphores && (own.makes_semaphores || self.twin().is_some())
    }

    /// The opaque descriptor of a new one. Only for a context's device that exports them.
    pub(crate) fn make_semaphore(&'static self) -> Result<OwnedFd> {
        match (!self.profile().external.makes_semaphores).then(|| self.twin()).flatten() {
            Some(twin) => self
                .parent
                .unwrap_or(self)
                .twin
                .gpu
                .get_or_init(|| loading_driver(|| twin.open())?)
                .clone()?
                .make_semaphore(),
            None => self.engine().gpu.make_semaphore(),
        }
    }
}
