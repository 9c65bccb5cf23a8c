//! What this back end must know of a GPU and its driver.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::abi::{FloatSupport, Language, Machine};

pub(super) const LANES: u32 = 32;

/// Each architecture, with the version of PTX that brought it. A GPU runs code for an earlier one too.
const ARCHITECTURES: [(u32, u32); 16] = [
    (50, 40),
    (52, 41),
    (53, 42),
    (60, 50),
    (61, 50),
    (70, 60),
    (75, 63),
    (80, 70),
    (86, 71),
    (87, 74),
    (89, 78),
    (90, 78),
    (100, 86),
    (103, 88),
    (120, 87),
    (121, 88),
];

/// The first version of CUDA that reads each version of PTX.
const VERSIONS: [(u32, u32); 14] = [
    (11000, 70),
    (11010, 71),
    (11040, 74),
    (11060, 76),
    (11080, 78),
    (12000, 80),
    (12010, 81),
    (12020, 82),
    (12030, 83),
    (12040, 84),
    (12050, 85),
    (12080, 87),
    (12090, 88),
    (13000, 90),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PtxTarget {
    pub machine: Machine,
    /// 90 for `sm_90`.
    pub architecture: u32,
    /// 85 for PTX 8.5. It is the newest that the driver reads, since inline assembly may need that.
    pub version: u32,
}

impl Deref for PtxTarget {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

impl PtxTarget {
    pub const OLDEST_ARCHITECTURE: u32 = ARCHITECTURES[0].0;

    /// `compute_capability` is 90 for 9.0, and `driver` 12040 for CUDA 12.4. The language is left empty.
    pub fn new(compute_capability: u32, driver: u32, local_memory_bytes: u32) -> Self {
        let version = VERSIONS.iter().rfind(|row| row.0 <= driver).unwrap_or(&VERSIONS[0]).1;
        let architecture = ARCHITECTURES.iter().rfind(|row| row.0 <= compute_capability && row.1 <= version);
        Self::of(architecture.unwrap_or(&ARCHITECTURES[0]).0, version, local_memory_bytes)
    }

    /// For compiling without a device: the whole language, and the oldest driver that knows the GPU.
    pub fn generic(compute_capability: u32) -> Self {
        let row = ARCHITECTURES.iter().rfind(|row| row.0 <= compute_capability).unwrap_or(&ARCHITECTURES[0]);
        let mut target = Self::of(row.0, row.1.max(VERSIONS[0].1), 48 << 10);
        target.machine.language = Language::whole();
        target
    }

    fn of(architecture: u32, version: u32, local_memory_bytes: u32) -> Self {
        let ieee = FloatSupport {
            keeps_denormals: true,
            fused_fma: true,
            exact_divide: true,
            exact_sqrt: true,
            can_preserve_denormals: true,
            can_preserve_specials: true,
            can_round_to_nearest: true,
            ..FloatSupport::default()
        };
        let machine = Machine {
            language: Language::default(),
            half: Some(FloatSupport { fused_fma: architecture >= 53, exact_divide: false, exact_sqrt: false, ..ieee }),
            single: FloatSupport { hardware_transcendentals: true, accurate_exp2: true, ..ieee },
            double: Some(FloatSupport { hardware_transcendentals: true, ..ieee }),
            narrow_integers: true,
            int64_atomics: true,
            double_atomic_add: architecture >= 60,
            sub_group_sizes: vec![LANES],
            sub_group_arithmetic: true,
            packed_dot_product: architecture >= 61,
            inline_assembly: true,
            clock: Some(crate::ir::ClockScope::Device),
            matrix_units: super::legalise::lower_matrices::units(architecture),
            max_work_group_size: 1024,
            images: true,
            read_write_images: true,
            local_memory_bytes,
            checks: false,
        };
        Self { machine, architecture, version }
    }
}
