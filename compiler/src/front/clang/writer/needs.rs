//! The version and the extensions that come with each capability.

use std::collections::BTreeSet;

use spirv::{Capability, Decoration};

use super::{Id, Writer};

/// Numbers that no capability has, for the extensions that bring none.
pub const LINK_ONCE: u32 = u32::MAX;
const NO_WRAP: u32 = u32::MAX - 1;

impl Writer {
    pub fn require(&mut self, capability: Capability) {
        use Capability::*;
        if self.capabilities.insert(capability as u32) {
            self.require_version(match capability {
                SubgroupDispatch => 1,
                GroupNonUniformRotateKHR => 3,
                _ if (GroupNonUniform as u32..=GroupNonUniformClustered as u32).contains(&(capability as u32)) => 3,
                _ => 0,
            });
        }
    }

    /// SPIR-V 1.`minor`.
    pub fn require_version(&mut self, minor: u32) {
        self.minor_version = self.minor_version.max(minor);
    }

    pub fn forbid_signed_wrap(&mut self, id: Id) {
        self.capabilities.insert(NO_WRAP);
        self.decorate(id, Decoration::NoSignedWrap, &[]);
    }
}

/// The capabilities and the extensions to declare.
pub fn declarations(needs: &BTreeSet<u32>) -> (impl Iterator<Item = u32>, BTreeSet<&'static str>) {
    (needs.range(..NO_WRAP).copied(), needs.iter().copied().filter_map(extension).collect())
}

fn extension(need: u32) -> Option<&'static str> {
    use Capability::*;
    Some(match (need, Capability::from_u32(need)) {
        (LINK_ONCE, _) => "SPV_KHR_linkonce_odr",
        (NO_WRAP, _) => "SPV_KHR_no_integer_wrap_decoration",
        (_, Some(BitInstructions)) => "SPV_KHR_bit_instructions",
        (_, Some(ShaderClockKHR)) => "SPV_KHR_shader_clock",
        (_, Some(BFloat16TypeKHR)) => "SPV_KHR_bfloat16",
        (_, Some(CooperativeMatrixKHR)) => "SPV_KHR_cooperative_matrix",
        (_, Some(DotProduct)) => "SPV_KHR_integer_dot_product",
        (_, Some(GroupNonUniformRotateKHR)) => "SPV_KHR_subgroup_rotate",
        (_, Some(GroupUniformArithmeticKHR)) => "SPV_KHR_uniform_group_instructions",
        (_, Some(AtomicFloat16AddEXT)) => "SPV_EXT_shader_atomic_float16_add",
        (_, Some(AtomicFloat32AddEXT | AtomicFloat64AddEXT)) => "SPV_EXT_shader_atomic_float_add",
        (_, Some(AtomicFloat16MinMaxEXT | AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT)) => {
            "SPV_EXT_shader_atomic_float_min_max"
        }
        (_, Some(SubgroupShuffleINTEL | SubgroupBufferBlockIOINTEL | SubgroupImageBlockIOINTEL)) => {
            "SPV_INTEL_subgroups"
        }
        (_, Some(ArbitraryPrecisionIntegersALTERA)) => "SPV_INTEL_arbitrary_precision_integers",
        (_, Some(AsmINTEL)) => "SPV_INTEL_inline_assembly",
        (_, Some(FunctionPointersINTEL)) => "SPV_INTEL_function_pointers",
        (_, Some(VectorAnyINTEL)) => "SPV_INTEL_vector_compute",
        _ => return None,
    })
}
