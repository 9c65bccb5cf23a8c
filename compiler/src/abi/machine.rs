//! What every stage knows of the device that it compiles for.

use serde::{Deserialize, Serialize};

use crate::ir::{Matrix, MatrixUse, Product};

use crate::ir::ClockScope;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Machine {
    pub language: Language,
    /// `None` where the device lacks the type, or does not offer it.
    pub half: Option<FloatSupport>,
    pub single: FloatSupport,
    pub double: Option<FloatSupport>,
    /// Arithmetic on 8 and 16-bit integers, and buffer accesses of those widths.
    pub narrow_integers: bool,
    pub int64_atomics: bool,
    /// Adding to a double atomically is an instruction.
    pub double_atomic_add: bool,
    /// The sizes of the hardware's sub-groups, the default first. Empty where sub-groups are not offered.
    pub sub_group_sizes: Vec<u32>,
    /// Sub-groups reduce and scan values of 32 and 64 bits, in clusters too. Elsewhere shuffles do that.
    pub sub_group_arithmetic: bool,
    /// The dot product of four packed bytes is an instruction.
    pub packed_dot_product: bool,
    pub inline_assembly: bool,
    /// The widest scope whose clock kernels can read.
    pub clock: Option<ClockScope>,
    /// For sub-groups of the default size.
    pub matrix_units: MatrixUnits,
    pub max_work_group_size: u32,
    pub images: bool,
    /// Whether a kernel can both read and write one image.
    pub read_write_images: bool,
    pub local_memory_bytes: u32,
    /// Kernels check their accesses and barriers as they run.
    pub checks: bool,
}

/// The instructions that multiply matrices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatrixUnits {
    pub products: Vec<Product>,
    /// Whether a work-item may hold a whole row of A and column of B, so that several hold the same elements.
    pub repeats_factors: bool,
}

/// The sizes of Intel's GPUs, which programs require without asking. Larger sub-groups are split into them.
const USUAL_SUB_GROUP_SIZES: [u32; 3] = [8, 16, 32];

impl Machine {
    /// In ascending order.
    pub fn requirable_sub_group_sizes(&self) -> Vec<u32> {
        let least = self.sub_group_sizes.iter().copied().min().unwrap_or(0);
        let mut sizes = self.sub_group_sizes.clone();
        sizes.extend(USUAL_SUB_GROUP_SIZES.into_iter().filter(|&size| size < least));
        sizes.sort_unstable();
        sizes
    }

    /// That of the hardware's sub-groups on which a kernel with this requirement runs.
    pub fn hardware_sub_group_size(&self, required: Option<u32>) -> Option<u32> {
        let mut sizes = self.sub_group_sizes.iter().copied();
        match required {
            Some(required) => sizes.filter(|&size| size >= required).min(),
            None => sizes.next(),
        }
    }

    /// The most elements of a matrix that a work-item holds.
    pub fn matrix_length(&self, matrix: Matrix) -> usize {
        match matrix.usage {
            MatrixUse::A if self.matrix_units.repeats_factors => self.matrix_share(matrix).max(matrix.columns.into()),
            MatrixUse::B if self.matrix_units.repeats_factors => self.matrix_share(matrix).max(matrix.rows.into()),
            _ => self.matrix_share(matrix),
        }
    }

    /// The fewest.
    pub fn matrix_share(&self, matrix: Matrix) -> usize {
        matrix.elements() / self.sub_group_sizes.first().map_or(1, |&lanes| lanes as usize)
    }

    /// Whether the types of OpenCL C, which are the same for all devices, have room for the matrices of this product.
    pub fn can_hold(&self, product: Product) -> bool {
        let fits = |matrix: Matrix| {
            self.matrix_share(matrix) > 0 && self.matrix_length(matrix) <= (matrix.elements() / 16).max(8)
        };
        product.matrices().into_iter().all(fits)
    }
}

/// What the front end defines for OpenCL C sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Language {
    /// The value of `__OPENCL_VERSION__`, such as 300.
    pub version: u32,
    /// Names such as `cl_khr_fp64`.
    pub extensions: Vec<String>,
    /// Names such as `__opencl_c_fp64`.
    pub features: Vec<String>,
}

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes \
    cl_khr_depth_images cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_subgroups \
    cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_intel_required_subgroup_size \
    cl_khr_extended_async_copies cl_khr_kernel_clock \
    cl_pyroclast_cooperative_matrix cl_ext_float_atomics cl_ext_cxx_for_opencl";

const FEATURES: &str = "int64 fp64 images read_write_images 3d_image_writes generic_address_space \
    program_scope_global_variables pipes device_enqueue subgroups work_group_collective_functions atomic_order_acq_rel \
    atomic_order_seq_cst atomic_scope_device atomic_scope_all_devices integer_dot_product_input_4x8bit \
    integer_dot_product_input_4x8bit_packed ext_fp32_global_atomic_add ext_fp32_local_atomic_add \
    ext_fp32_global_atomic_min_max ext_fp32_local_atomic_min_max ext_fp64_global_atomic_add \
    kernel_clock_scope_device kernel_clock_scope_work_group kernel_clock_scope_sub_group \
    ext_fp64_local_atomic_add ext_fp64_global_atomic_min_max ext_fp64_local_atomic_min_max";

impl Language {
    /// All that a device can offer, for compiling without one.
    pub fn whole() -> Self {
        Self {
            version: 310,
            extensions: EXTENSIONS.split_whitespace().map(String::from).collect(),
            features: FEATURES.split_whitespace().map(|name| format!("__opencl_c_{name}")).collect(),
        }
    }
}

/// How a device treats one floating-point width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatSupport {
    /// Kernels see denormals, be it by default or through `can_preserve_denormals`.
    pub keeps_denormals: bool,
    /// `Fma` rounds once, or `can_ask_for_fusion`.
    pub fused_fma: bool,
    /// `FusedFma` is an instruction of its own.
    pub can_ask_for_fusion: bool,
    /// Division is correctly rounded, given rounding to nearest where that can be asked for.
    pub exact_divide: bool,
    /// `Sqrt` is correctly rounded.
    pub exact_sqrt: bool,
    /// `Exp2`, `Log2`, `Sin`, `Cos` and `InverseSqrt` are a GPU's special-function unit. For doubles, `InverseSqrt`
    /// is within an ulp.
    pub hardware_transcendentals: bool,
    /// `Sqrt` takes denormals.
    pub sqrt_of_denormals: bool,
    /// `Exp2` is within 2 ulp wherever its result is a normal number.
    pub accurate_exp2: bool,
    /// `Log2` of a normal number is within 1 ulp, near 1 too.
    pub accurate_log2: bool,
    /// Denormals can be asked for, at this width and at those tied to it.
    pub can_preserve_denormals: bool,
    /// Signed zeros, infinities and NaNs can be asked for.
    pub can_preserve_specials: bool,
    /// Rounding to nearest can be asked for, likewise.
    pub can_round_to_nearest: bool,
}
