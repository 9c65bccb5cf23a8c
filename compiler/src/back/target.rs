//! The device to compile for, and with it the back end.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::executable::Kernel;
use super::ptx::PtxTarget;
use super::ptx::occupancy::{Spread, other_occupancies};
use super::vulkan::VulkanTarget;
use crate::abi::Machine;
use crate::abi::descriptor::KernelDescriptor;
use crate::opt::Calls;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Vulkan(VulkanTarget),
    Ptx(PtxTarget),
}

impl Target {
    /// The target for compiling without a device.
    pub fn generic() -> Self {
        Self::Vulkan(VulkanTarget::generic())
    }

    /// What its code is, for people to read.
    pub fn code_name(&self) -> String {
        match self {
            Self::Vulkan(_) => "Vulkan SPIR-V".into(),
            Self::Ptx(PtxTarget { version, architecture, .. }) => {
                format!("PTX {}.{} for sm_{architecture}", version / 10, version % 10)
            }
        }
    }

    pub(crate) fn calls(&self) -> Calls {
        match self {
            Self::Vulkan(target) if target.keeps_calls => Calls::KeptOnValues,
            Self::Vulkan(_) => Calls::Inlined,
            Self::Ptx(_) => Calls::Kept,
        }
    }

    /// Whether work-items can read this kernel's payload, each at an offset of its own. Push constants do not allow that.
    pub(crate) fn indexes_payload(&self, kernel: &KernelDescriptor) -> bool {
        match self {
            Self::Vulkan(target) => kernel.payload_size > target.push_constant_bytes,
            Self::Ptx(_) => true,
        }
    }

    /// Forms of a kernel that get other numbers of registers than these, where the device's driver can be asked for that.
    /// Its `daring` form is likely to need more, so that gets one with fewer.
    pub fn with_other_registers(&self, kernel: &Kernel, daring: Option<&Kernel>, registers: u32) -> Vec<Kernel> {
        match self {
            Self::Vulkan(_) => Vec::new(),
            Self::Ptx(_) => {
                let daring = daring.into_iter().flat_map(|it| other_occupancies(it, registers, Spread::NextMore));
                daring.chain(other_occupancies(kernel, registers, Spread::Wide)).collect()
            }
        }
    }

    /// Whether the device's driver ends loops early, which kernels then report.
    pub fn cuts_loops_short(&self) -> bool {
        match self {
            Self::Vulkan(target) => target.quirks.loop_budget,
            Self::Ptx(_) => false,
        }
    }
}

impl Deref for Target {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        match self {
            Self::Vulkan(target) => &target.machine,
            Self::Ptx(target) => &target.machine,
        }
    }
}

impl DerefMut for Target {
    fn deref_mut(&mut self) -> &mut Machine {
        match self {
            Self::Vulkan(target) => &mut target.machine,
            Self::Ptx(target) => &mut target.machine,
        }
    }
}
