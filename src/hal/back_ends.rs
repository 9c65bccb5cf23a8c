//! The back ends, and the devices that they find.

use super::{Adapter, vulkan};

/// Advice for a user who has no device.
pub const HOW_TO_GET_A_DEVICE: &str = "Install the Vulkan loader and your GPU's Vulkan driver\n\
    (on Debian: apt install libvulkan1 mesa-vulkan-drivers)";

/// Advice for a user whose device cuts loops short.
pub const HOW_TO_GET_WHOLE_LOOPS: &str =
    "Install Mesa 25 or later (on Debian 12, mesa-vulkan-drivers from bookworm-backports)";

/// Every device, or a sentence on why one cannot serve or why a back end has none. Drivers need a large stack for this.
pub fn adapters() -> Vec<Result<Box<dyn Adapter>, String>> {
    vulkan::adapters()
}
