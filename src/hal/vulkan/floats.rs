//! How a device computes, as far as Vulkan and the hardware's makers tell. [`super::measure`] finds the rest.

use ash::{khr, vk};
use pyroclast_compiler::FloatSupport;
use pyroclast_compiler::back::vulkan::Ties;
use wgpu_hal::vulkan;

use super::features::{Features, all};
use crate::hal::AMD_PCI_ID;
use crate::hal::cuda::NVIDIA_PCI_ID;
use crate::settings::{Forced, settings};

pub const WIDTHS: [u32; 3] = [16, 32, 64];

#[derive(Clone, Copy)]
pub struct Floats {
    /// For each of the [`WIDTHS`] that the device has. It is safe without a measurement.
    pub support: [Option<FloatSupport>; 3],
    pub denormal_ties: Ties,
    pub rounding_ties: Ties,
    /// Whether the hardware is known to have correctly rounded division and roots, which no sample could prove.
    pub can_round_correctly: bool,
}

fn ties(independence: vk::ShaderFloatControlsIndependence) -> Ties {
    let least = if settings().forces(Forced::TiedFloatModes) { Ties::HalfAndDouble } else { Ties::None };
    least.max(match independence {
        vk::ShaderFloatControlsIndependence::ALL => Ties::None,
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => Ties::HalfAndDouble,
        _ => Ties::All,
    })
}

impl Floats {
    pub fn query(
        adapter: &vulkan::Adapter,
        core: &vk::PhysicalDeviceProperties,
        v12: &vk::PhysicalDeviceVulkan12Properties,
        features: &Features,
    ) -> Self {
        let exists = [features.v12.shader_float16, vk::TRUE, features.core.shader_float64].map(|has| all([has]));
        let denormals = [
            v12.shader_denorm_preserve_float16,
            v12.shader_denorm_preserve_float32,
            v12.shader_denorm_preserve_float64,
        ];
        let nearest = [
            v12.shader_rounding_mode_rte_float16,
            v12.shader_rounding_mode_rte_float32,
            v12.shader_rounding_mode_rte_float64,
        ];
        let specials = [
            v12.shader_signed_zero_inf_nan_preserve_float16,
            v12.shader_signed_zero_inf_nan_preserve_float32,
            v12.shader_signed_zero_inf_nan_preserve_float64,
        ];
        let (denormal_ties, rounding_ties) =
            (ties(v12.denorm_behavior_independence), ties(v12.rounding_mode_independence));
        let is_cpu = core.device_type == vk::PhysicalDeviceType::CPU;
        let is_radv = v12.driver_id == vk::DriverId::MESA_RADV;
        // Before RDNA2, which brought shading rates, the one instruction that multiplies and adds flushes denormals.
        let has_flushing_mad =
            is_radv && !adapter.physical_device_capabilities().supports_extension(khr::fragment_shading_rate::NAME);
        let support = |index: usize| {
            let can_ask = |offered: [vk::Bool32; 3], ties: Ties| {
                (0..3).all(|other| all([offered[other]]) || !exists[other] || !ties.join(WIDTHS[index], WIDTHS[other]))
            };
            let (is_float, can_ask_for_fusion) = (WIDTHS[index] == 32, all([features.fma.offered[index]]));
            let can_preserve_denormals = can_ask(denormals, denormal_ties) && !(is_float && has_flushing_mad);
            FloatSupport {
                keeps_denormals: can_preserve_denormals,
                fused_fma: can_ask_for_fusion,
                can_ask_for_fusion,
                exact_divide: false,
                exact_sqrt: false,
                // RADV scales them for the special-function unit.
                sqrt_of_denormals: is_radv,
                hardware_transcendentals: is_float && !is_cpu,
                // AMD documents 1 ulp for both. NVIDIA documents 2 for one, and an absolute error for the other.
                accurate_exp2: is_float && [AMD_PCI_ID, NVIDIA_PCI_ID].contains(&core.vendor_id),
                accurate_log2: is_float && core.vendor_id == AMD_PCI_ID,
                can_preserve_denormals,
                can_preserve_specials: all([specials[index]]),
                can_round_to_nearest: can_ask(nearest, rounding_ties),
            }
        };
        Floats {
            support: std::array::from_fn(|index| exists[index].then(|| support(index))),
            denormal_ties,
            rounding_ties,
            can_round_correctly: (is_cpu || v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY)
                && !settings().forces(Forced::InexactDivision),
        }
    }
}
