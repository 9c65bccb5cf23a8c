//! What the user makes devices report, for applications that choose their paths by that.

use std::str::FromStr;

use crate::cl::*;

/// The starts of the names of OpenCL C's features that go when an extension does.
const FEATURES_OF_EXTENSIONS: [(&str, &str); 5] = [
    ("__opencl_c_3d_image_writes", "cl_khr_3d_image_writes"),
    ("__opencl_c_coop_mat_", "cl_pyroclast_cooperative_matrix"),
    ("__opencl_c_ext_fp", "cl_ext_float_atomics"),
    ("__opencl_c_integer_dot_product_", "cl_khr_integer_dot_product"),
    ("__opencl_c_kernel_clock_", "cl_khr_kernel_clock"),
];

#[derive(Debug)]
pub struct Overrides {
    pub hidden_extensions: Vec<String>,
    pub vendor: Option<Vendor>,
    pub device_name: Option<String>,
    pub device_type: Option<DeviceType>,
}

impl Overrides {
    /// Of an extension or a feature of OpenCL C.
    pub fn hides(&self, name: &str) -> bool {
        match name {
            // The loader would pass over the platform.
            "cl_khr_icd" => false,
            _ => match FEATURES_OF_EXTENSIONS.iter().find(|(prefix, _)| name.starts_with(prefix)) {
                Some((_, extension)) => self.hides(extension),
                None => name.starts_with("cl_") && self.hidden_extensions.iter().any(|hidden| hidden == name),
            },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Vendor {
    pub name: String,
    /// Absent for one that we do not know.
    pub id: Option<cl_uint>,
}

impl FromStr for Vendor {
    type Err = std::convert::Infallible;

    /// A maker's short name stands for what its own driver reports.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, id) = match text.to_lowercase().as_str() {
            "nvidia" => ("NVIDIA Corporation", Some(0x10de)),
            "amd" => ("Advanced Micro Devices, Inc.", Some(0x1002)),
            "intel" => ("Intel(R) Corporation", Some(0x8086)),
            _ => (text, None),
        };
        Ok(Vendor { name: name.into(), id })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DeviceType(pub cl_device_type);

impl DeviceType {
    pub const NAMES: [&str; 3] = ["gpu", "cpu", "accelerator"];
}

impl FromStr for DeviceType {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let index = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text)).ok_or(())?;
        Ok(DeviceType([CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ACCELERATOR][index]))
    }
}
