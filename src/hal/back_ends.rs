//! The back ends, and the devices that they find.

use std::sync::LazyLock;

use super::{Adapter, Profile, cuda, vulkan};
use crate::settings::settings;

/// Advice for a user who has no device.
pub const HOW_TO_GET_A_DEVICE: &str = "Install NVIDIA's driver, or the Vulkan loader and your GPU's Vulkan driver\n\
    (on Debian: apt install libvulkan1 mesa-vulkan-drivers)";

/// Advice for a user whose device cuts loops short.
pub const HOW_TO_GET_WHOLE_LOOPS: &str =
    "Install Mesa 25 or later (on Debian 12, mesa-vulkan-drivers from bookworm-backports)";

/// The starts of the names of drivers' libraries that the application may have loaded already, or a driver loads late.
pub const SHARED_LIBRARIES: [&str; 4] = ["libLLVM", "libnvidia-", "libGLX_nvidia", "libcuda.so"];

/// Every device, or a sentence on why one cannot serve or why a back end has none. Drivers need a large stack for this.
pub fn adapters() -> Vec<Result<Box<dyn Adapter>, String>> {
    let (on_cuda, on_vulkan) = match settings().back_end.as_deref() {
        Some("vulkan") => return vulkan::adapters(),
        Some("cuda") => return cuda::adapters().unwrap_or_else(|| vec![Err("no CUDA driver is installed".into())]),
        other => {
            other.inspect(|name| log::warn!("PYROCLAST_BACKEND={name} is not understood, and is ignored"));
            (cuda::adapters(), vulkan::adapters())
        }
    };
    let Some(mut all) = on_cuda else { return on_vulkan };
    let taken: Vec<_> = all.iter().flatten().map(|adapter| adapter.profile().device_uuid).collect();
    let is_cuda_choosing = std::env::var_os("CUDA_VISIBLE_DEVICES").is_some();
    let unless_taken = |adapter: Box<dyn Adapter>| match adapter.profile() {
        Profile { name, device_uuid, .. } if taken.contains(device_uuid) => {
            Err(format!("{name} is driven through CUDA; PYROCLAST_BACKEND=vulkan chooses Vulkan"))
        }
        Profile { name, pci_vendor: cuda::NVIDIA_PCI_ID, .. } if is_cuda_choosing => {
            Err(format!("{name} is left out, as CUDA_VISIBLE_DEVICES does not choose it"))
        }
        _ => Ok(adapter),
    };
    all.extend(on_vulkan.into_iter().map(|adapter| adapter.and_then(unless_taken)));
    all
}

/// The same device through Vulkan, which can make the semaphores that CUDA only imports. Drivers need a large stack for
/// this.
pub fn twin(profile: &Profile) -> Option<&'static dyn Adapter> {
    static ALL: LazyLock<Vec<Box<dyn Adapter>>> = LazyLock::new(|| vulkan::adapters().into_iter().flatten().collect());
    ALL.iter().map(Box::as_ref).find(|adapter| adapter.profile().device_uuid == profile.device_uuid)
}
