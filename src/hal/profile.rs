//! What a device is and can do, in the runtime's terms.

use pyroclast_compiler::Target;

use super::{ExternalSupport, ImageSupport};
use crate::settings::{Forced, settings};

/// Of one device, of both kinds together.
pub const MAX_STREAMS: usize = 10;

pub const AMD_PCI_ID: u32 = 0x1002;
pub const INTEL_PCI_ID: u32 = 0x8086;

/// For each compute unit: enough to fill it several times over.
pub(super) const ITEMS_WORTH_PAIRING: u64 = 8 << 10;

/// In the order in which devices are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    DiscreteGpu,
    OtherGpu,
    Cpu,
}

/// The maker, and what its driver tells of the hardware.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub vendor: &'static str,
    pub clock_megahertz: Option<u32>,
    /// Of the last level.
    pub cache_bytes: Option<u64>,
    pub corrects_errors: bool,
    pub nvidia: Option<NvidiaFacts>,
    pub amd: Option<AmdFacts>,
}

#[derive(Clone, Copy, Debug)]
pub struct AmdFacts {
    /// Of the instruction set, as major and minor.
    pub generation: [u32; 2],
    pub memory_bus_bits: u32,
    pub simds_per_unit: u32,
    pub pci_device: u32,
}

/// As `cl_device_pci_bus_info_khr`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct NvidiaFacts {
    /// The compute capability, as major and minor.
    pub capability: [u32; 2],
    pub registers_per_group: u32,
    pub copy_engines: u32,
    pub has_watchdog: bool,
    pub is_integrated: bool,
}

/// How to slice long launches, on a device that may be reset if one submission runs for seconds.
#[derive(Clone, Copy, Debug)]
pub struct Watchdog {
    /// The device runs no more at once than the greater of these two allows.
    pub resident_items: u64,
    pub resident_groups: u64,
    /// The most slices for a launch whose like has not been timed. Each costs a submission.
    pub first_slices: u64,
}

impl Watchdog {
    pub(super) fn of_gpu(resident_items: u64) -> Self {
        Watchdog { resident_items, resident_groups: 1, first_slices: 512 }
    }
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    /// The name of the interface that drives it.
    pub back_end: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Whether the user has asked for this driver, so that it is offered even beside a better one.
    pub is_driver_chosen: bool,
    pub kind: DeviceKind,
    pub pci_vendor: u32,
    pub pci_address: Option<PciAddress>,
    /// Without these, the maker is not named to applications, which might send code that only its own compiler takes.
    pub facts: Option<Facts>,
    pub device_uuid: [u8; 16],
    pub driver_uuid: [u8; 16],
    pub compute_units: u32,
    pub can_be_partitioned: bool,
    pub memory_bytes: u64,
    pub max_allocation_bytes: u64,
    /// Whether the host reaches device memory as fast as its own.
    pub unified_memory: bool,
    /// Whether kernels also work on the application's own memory, which programs take unified memory to mean.
    pub uses_host_pointers: bool,
    /// Whether an atomic operation of a kernel on coherent memory is atomic to the host too.
    pub shares_atomics_with_host: bool,
    pub max_work_group_size: u32,
    pub max_local_size: [u32; 3],
    /// Of one dispatch.
    pub max_group_count: [u32; 3],
    /// How many work-items run in lock step, unless a kernel asks otherwise.
    pub lanes: u32,
    /// Whether a sub-group goes on while another of its work-group spins.
    pub independent_sub_groups: bool,
    /// Whether hardware makes the signed, the unsigned and the mixed dot product of four bytes.
    pub fast_dot_products: [bool; 3],
    pub watchdog: Option<Watchdog>,
    /// Whether it can be opened again after it was lost.
    pub reopens: bool,
    /// Nanoseconds from one timestamp to the next.
    pub timestamp_period: f64,
    /// 0 where the device has no timestamps.
    pub timestamp_bits: u32,
    /// All that the hardware could give the compiler, with no language yet.
    pub target: Target,
    /// `None` where images are not offered.
    pub images: Option<ImageSupport>,
    pub external: ExternalSupport,
    /// How many streams can run any commands side by side; at least 1.
    pub compute_streams: usize,
    /// How many more only copy between allocations, which leaves the compute units free.
    pub copy_streams: usize,
    /// Whether large copies and fills are quicker as kernels than as the encoder's commands.
    pub copies_with_kernels: bool,
    /// Whether its samplers filter more quickly than a kernel's own arithmetic.
    pub filters_with_samplers: bool,
    /// Work-groups run in pairs only in a launch of this many work-items.
    pub items_worth_pairing: u64,
    /// Whether a build starts on its kernels' pipelines, which takes no time from the device.
    pub compiles_ahead: bool,
    /// Whether a launch waits for the pipeline that suits it best, rather than use a general one meanwhile.
    pub refines_at_once: bool,
    /// Whether one pipeline serves every local size and amount of local memory.
    pub sizes_at_launch: bool,
}

impl Profile {
    pub fn has_timestamps(&self) -> bool {
        self.timestamp_bits > 0
    }

    pub fn amd(&self) -> Option<AmdFacts> {
        self.facts?.amd
    }

    pub fn nvidia(&self) -> Option<NvidiaFacts> {
        self.facts?.nvidia
    }

    /// The most that a module sets aside for private memory that the device cannot hold, unless a work-group needs more.
    pub fn spill_buffer_bytes(&self) -> u64 {
        let most = match self.kind {
            _ if settings().forces(Forced::SpilledPrivate) => 64 << 10,
            DeviceKind::Cpu => 64 << 20,
            _ => 2 << 30,
        };
        most.min(self.memory_bytes / 16).min(self.max_allocation_bytes)
    }

    /// Applies those of the forced traits that need nothing of the back end.
    pub(super) fn with_forced_traits(mut self) -> Self {
        if settings().forces(Forced::GpuTuning) {
            (self.copies_with_kernels, self.filters_with_samplers, self.items_worth_pairing) = (true, true, 0);
            (self.compiles_ahead, self.refines_at_once) = (true, true);
        }
        self
    }
}
