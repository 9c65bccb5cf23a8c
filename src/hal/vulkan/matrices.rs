//! What a device's matrix units can do.

use ash::{khr, vk};
use pyroclast_compiler::back::vulkan::VulkanTarget;
use pyroclast_compiler::{Element, MatrixUnits, Product};
use wgpu_hal::vulkan;

use super::features::{Features, all};

/// `VK_COMPONENT_TYPE_BFLOAT16_KHR`, which is newer than `ash`.
const BFLOAT16: i32 = 1_000_141_000;

/// Kernels hold a matrix as its elements, so only the drivers that are known to share those out evenly are served.
pub fn units(
    adapter: &vulkan::Adapter,
    features: &Features,
    driver: vk::DriverId,
    target: &VulkanTarget,
) -> MatrixUnits {
    use vk::DriverId as Id;
    let repeats_factors = matches!(driver, Id::MESA_RADV | Id::AMD_OPEN_SOURCE | Id::AMD_PROPRIETARY);
    let is_known = repeats_factors || matches!(driver, Id::NVIDIA_PROPRIETARY | Id::MESA_NVK | Id::MESA_LLVMPIPE);
    let has_features = all([features.matrices.cooperative_matrix, features.size_control.compute_full_subgroups]);
    let has_types = target.int64 && target.half.is_some() && !target.sub_group_sizes.is_empty();
    if !(is_known && has_features && has_types && target.vulkan_memory_model) {
        return MatrixUnits::default();
    }
    let shared = adapter.shared_instance();
    let extension = khr::cooperative_matrix::Instance::new(shared.entry(), shared.raw_instance());
    // SAFETY: the physical device came from this instance, and offers the extension.
    let listed = unsafe { extension.get_physical_device_cooperative_matrix_properties(adapter.raw_physical_device()) };
    let [has_type, _, in_matrices] = features.bfloat16.offered;
    let has_bfloat = all([has_type, in_matrices]);
    let mut machine = target.machine.clone();
    machine.matrix_units.repeats_factors = repeats_factors;
    for product in listed.unwrap_or_default().iter().filter_map(product) {
        let is_new = !machine.matrix_units.products.contains(&product);
        if is_new && machine.can_hold(product) && (has_bfloat || product.factors != Element::BF16) {
            machine.matrix_units.products.push(product);
        }
    }
    machine.matrix_units
}

/// The element, and whether it is a signed integer.
fn element(component: vk::ComponentTypeKHR) -> Option<(Element, bool)> {
    use vk::ComponentTypeKHR as Component;
    Some(match component {
        Component::FLOAT16 => (Element::F16, false),
        Component::FLOAT32 => (Element::F32, false),
        Component::SINT8 | Component::UINT8 => (Element::I8, component == Component::SINT8),
        Component::SINT32 | Component::UINT32 => (Element::I32, component == Component::SINT32),
        _ => return (component.as_raw() == BFLOAT16).then_some((Element::BF16, false)),
    })
}

fn product(listed: &vk::CooperativeMatrixPropertiesKHR) -> Option<Product> {
    let (a, b, c) = (element(listed.a_type)?, element(listed.b_type)?, element(listed.c_type)?);
    let is_usual = a.0 == b.0 && listed.c_type == listed.result_type && c.1 == (a.1 || b.1) && c.0 != Element::BF16;
    let [m, n, k] =
        [listed.m_size, listed.n_size, listed.k_size].map(|size| u8::try_from(size).ok().filter(|&size| size <= 64));
    let saturates = all([listed.saturating_accumulation]);
    let product = Product { m: m?, n: n?, k: k?, factors: a.0, accumulator: c.0, signed: [a.1, b.1], saturates };
    (is_usual && listed.scope == vk::ScopeKHR::SUBGROUP).then_some(product)
}
