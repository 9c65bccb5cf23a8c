//! What this back end must know of a device and its driver.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::Quirks;
use crate::abi::Machine;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VulkanTarget {
    pub machine: Machine,
    /// Native `f32` atomic addition on both buffers and workgroup memory.
    pub float_atomic_add: bool,
    /// Whether the device has 64-bit integers. Elsewhere kernels compute on their halves.
    pub int64: bool,
    /// Whether its 64-bit atomics work on buffers only.
    pub locks_local_atomics: bool,
    /// What an access adds to the upper half of a pointer, to get the device's address.
    pub address_bias: u32,
    /// The Vulkan memory model, with device scope.
    pub vulkan_memory_model: bool,
    /// Explicit workgroup layout, with its 8 and 16-bit accesses.
    pub explicit_workgroup_layout: bool,
    pub maximal_reconvergence: bool,
    /// `SPV_KHR_float_controls2`, which can ask every instruction to keep to IEEE 754.
    pub float_controls2: bool,
    pub denormal_ties: Ties,
    pub rounding_ties: Ties,
    /// Whether a quotient is emitted as the product that Mesa's GPU drivers make of it, so that others can test that.
    pub divides_by_reciprocal: bool,
    /// Whether small kernels also get a form that runs two work-groups as one, which suits GPUs.
    pub pairs_work_groups: bool,
    /// Whether a unit apart from the adder multiplies and adds words at the same rate.
    pub adds_on_multiplier: bool,
    /// Whether the driver compiles a function once where it is asked not to inline it.
    pub keeps_calls: bool,
    pub push_constant_bytes: u32,
    /// The most private memory of a work-item that the driver is asked to hold.
    pub private_bytes: u32,
    pub quirks: Quirks,
}

/// The floating-point widths that must be given the same mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Ties {
    None,
    HalfAndDouble,
    All,
}

impl Ties {
    /// Whether the widths of these bits share their mode.
    pub fn join(self, first: u32, second: u32) -> bool {
        match self {
            Self::None => first == second,
            Self::HalfAndDouble => (first == 32) == (second == 32),
            Self::All => true,
        }
    }
}

impl Deref for VulkanTarget {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

impl VulkanTarget {
    /// Whether local memory is seen through aliased views of each width, rather than as one array.
    pub(crate) fn aliases_local_memory(&self) -> bool {
        self.explicit_workgroup_layout && self.narrow_integers && self.int64
    }
}
