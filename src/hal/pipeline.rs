//! Kernels as a device runs them.

use pyroclast_compiler::Target;
use pyroclast_compiler::cache::Cache;
use pyroclast_compiler::executable::Kernel;

use super::{Descriptor, Native};

/// What a kernel's pipelines differ in, apart from the modes of images and samplers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub local_size: [u32; 3],
    pub local_bytes: u32,
    pub paired: bool,
    /// Whether each row of `local_size` runs a tile, whatever the launch's own local size.
    pub tiled: bool,
}

impl Form {
    /// For a device that takes the sizes at each launch. There, any other `local_size` only bounds the work-items of a
    /// group.
    pub const ANY_SIZE: Form = Form { local_size: [0; 3], local_bytes: 0, paired: false, tiled: false };
}

/// The work-groups of one dispatch. Only a device that takes the sizes at each launch looks at more than their number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Grid {
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
    pub local_bytes: u32,
}

pub struct PipelineSource<'a> {
    pub kernel: &'a Kernel,
    /// What it was compiled for.
    pub target: &'a Target,
    pub form: Form,
    /// None of its launches has fewer work-items.
    pub least_items: u64,
    /// Of its images and samplers, by argument index.
    pub modes: &'a [u32],
    /// For a kernel that uses sub-groups.
    pub sub_group_size: Option<u32>,
    /// An example of those that it will be used with.
    pub descriptors: &'a [Descriptor],
    /// Keeps what makes the next creation quick.
    pub cache: Option<&'a Cache>,
}

pub struct Pipeline {
    /// The work-items that a group has registers for.
    pub max_group_size: u32,
    pub report: Report,
    pub(super) native: Native,
}

/// What the user may be told of a pipeline. A figure is absent where the device's driver does not give it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub from_cache: bool,
    /// Of a work-item, as are the bytes.
    pub registers: Option<u32>,
    /// Its stack: the private arrays, and the values that got no register.
    pub private_bytes: Option<u32>,
}
