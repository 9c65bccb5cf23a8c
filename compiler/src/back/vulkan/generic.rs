//! The target for compiling without a device.

use super::{Quirks, Ties, VulkanTarget};
use crate::abi::{Element, FloatSupport, Language, Machine, MatrixUnits, Product};

impl VulkanTarget {
    /// A Vulkan 1.2 device with every arithmetic type and the whole language, but no Vulkan extension, and no more
    /// accuracy than Vulkan promises.
    pub fn generic() -> Self {
        let float = FloatSupport { can_preserve_specials: true, ..FloatSupport::default() };
        let with_denormals = FloatSupport { keeps_denormals: true, can_preserve_denormals: true, ..float };
        let (factors, accumulator) = (Element::F16, Element::F32);
        let product = Product { m: 16, n: 16, k: 16, factors, accumulator, signed: [false; 2], saturates: false };
        let machine = Machine {
            language: Language::whole(),
            half: Some(with_denormals),
            single: float,
            double: Some(with_denormals),
            narrow_integers: true,
            int64_atomics: true,
            double_atomic_add: false,
            sub_group_sizes: vec![32],
            sub_group_arithmetic: true,
            packed_dot_product: false,
            inline_assembly: false,
            clock: Some(crate::ir::ClockScope::Device),
            matrix_units: MatrixUnits { products: vec![product], repeats_factors: false },
            max_work_group_size: 1024,
            images: true,
            read_write_images: true,
            local_memory_bytes: 32 << 10,
            checks: false,
        };
        Self {
            machine,
            float_atomic_add: false,
            int64: true,
            locks_local_atomics: false,
            address_bias: 0,
            vulkan_memory_model: true,
            explicit_workgroup_layout: false,
            maximal_reconvergence: false,
            float_controls2: false,
            denormal_ties: Ties::None,
            rounding_ties: Ties::None,
            divides_by_reciprocal: false,
            pairs_work_groups: false,
            adds_on_multiplier: false,
            keeps_calls: false,
            push_constant_bytes: 128,
            private_bytes: 8 << 10,
            quirks: Quirks::default(),
        }
    }
}
