//! Finding the CUDA driver's devices, and their profiles.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use pyroclast_compiler::Target;
use pyroclast_compiler::back::ptx::PtxTarget;

use super::api::{Absence, Api, LIBRARY, Status, given};
use super::gpu::CudaGpu;
use super::movable::Moves;
use super::partition::{self, Part};
use super::traffic::Traffic;
use crate::Result;
use crate::hal::profile::ITEMS_WORTH_PAIRING;
use crate::hal::{
    Abilities, Adapter, DeviceKind, Facts, Gpu, ImageSupport, NvidiaFacts, PciAddress, Profile, Texel, Watchdog,
};
use crate::os::libraries;

pub const NVIDIA_PCI_ID: u32 = 0x10de;
/// Maxwell's.
const OLDEST_CAPABILITY: u32 = 50;
/// With the copy streams and the clock's, as many as the driver has connections to the device. More would share those.
const COMPUTE_STREAMS: usize = 5;

/// Of `CUdevice_attribute`.
#[derive(Clone, Copy)]
enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxBlockX = 2,
    MaxBlockY = 3,
    MaxBlockZ = 4,
    MaxGridX = 5,
    MaxGridY = 6,
    MaxGridZ = 7,
    SharedMemoryPerBlock = 8,
    WarpSize = 10,
    RegistersPerBlock = 12,
    ClockKilohertz = 13,
    Multiprocessors = 16,
    KernelTimeout = 17,
    Integrated = 18,
    CanMapHostMemory = 19,
    ComputeMode = 20,
    Texture3DDepth = 26,
    Texture2DLayeredWidth = 27,
    Texture2DLayers = 29,
    EccEnabled = 32,
    PciBus = 33,
    PciDevice = 34,
    L2CacheBytes = 38,
    ThreadsPerMultiprocessor = 39,
    CopyEngines = 40,
    UnifiedAddressing = 41,
    PciDomain = 50,
    Surface1DWidth = 55,
    Surface3DDepth = 60,
    Surface2DLayeredWidth = 63,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    HostNativeAtomics = 86,
    SharedMemoryOnRequest = 97,
}

#[derive(Clone)]
pub struct CudaAdapter {
    pub api: &'static Api,
    pub device: c_int,
    pub profile: Profile,
    /// How many work-items the device holds at once.
    pub resident_items: u64,
    /// The multiprocessors that it runs on, if not all.
    pub part: Option<Part>,
    /// The parts share these with the whole.
    pub traffic: Arc<Traffic>,
    pub moves: Arc<Moves>,
}

impl Adapter for CudaAdapter {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn open(&'static self) -> Result<&'static dyn Gpu> {
        Ok(Box::leak(Box::new(CudaGpu::open(self)?)))
    }

    fn partition(&self, compute_units: u32) -> Result<Vec<Box<dyn Adapter>>> {
        let items_worth_pairing =
            self.profile.items_worth_pairing / u64::from(self.profile.compute_units) * u64::from(compute_units);
        let profile = Profile { compute_units, can_be_partitioned: false, items_worth_pairing, ..self.profile.clone() };
        let on = |part| Box::new(CudaAdapter { profile: profile.clone(), part: Some(part), ..self.clone() }) as _;
        Ok(partition::split(self.device, compute_units)?.into_iter().map(on).collect())
    }
}

/// Every device in the driver's order, or why it cannot serve. `None` if there is no driver.
pub fn adapters() -> Option<Vec<Result<Box<dyn Adapter>, String>>> {
    let api = match Api::load() {
        Ok(api) => api,
        Err(Absence::NotInstalled) => return None,
        Err(Absence::TooOld(reason)) => {
            return Some(vec![Err(format!("the CUDA driver is older than 11.7: {reason}"))]);
        }
    };
    // SAFETY: the calls have no preconditions, and an application that uses CUDA may make them too.
    let count = unsafe { (api.init)(0).result().and_then(|()| given(|out| (api.device_count)(out))) };
    let examine = |number| {
        examine(api, number).unwrap_or_else(|status| Err(format!("CUDA's device {number} is left out: {status}")))
    };
    Some(match count {
        Ok(count) => (0..count).map(examine).collect(),
        Err(status) => vec![Err(format!("CUDA is not available: {status}"))],
    })
}

/// Such as `NVIDIA 580.65.06 CUDA 13.0`. Only the name of the library's file tells the release.
fn driver_name(version: u32) -> String {
    let file = libraries::file_name_of(LIBRARY).unwrap_or_default();
    let release = file.strip_prefix("libcuda.so.").filter(|release| release.contains('.'));
    let release = release.map_or(String::new(), |release| format!(" {release}"));
    format!("NVIDIA{release} CUDA {}.{}", version / 1000, version % 1000 / 10)
}

fn examine(api: &'static Api, number: c_int) -> Result<Result<Box<dyn Adapter>, String>, Status> {
    use Attribute::*;
    let mut name = [0_u8; 256];
    // SAFETY: the driver is initialised and has this device, and the name has room for the length that is given.
    let (device, device_uuid, memory_bytes, version) = unsafe {
        let device = given(|out| (api.device)(out, number))?;
        (api.device_name)(name.as_mut_ptr().cast(), name.len() as c_int - 1, device).result()?;
        let (uuid, memory) =
            (given(|out| (api.device_uuid)(out, device))?, given(|out| (api.device_memory)(out, device))?);
        (device, uuid, memory as u64, given(|out| (api.driver_version)(out))? as u32)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let get = |attribute: Attribute| {
        // SAFETY: as above. An attribute that a driver has dropped counts as 0.
        given(|out| unsafe { (api.device_attribute)(out, attribute as c_int, device) }).unwrap_or(0) as u32
    };
    let capability = get(CapabilityMajor) * 10 + get(CapabilityMinor);
    let obstacles = [
        (capability < OLDEST_CAPABILITY, "it is older than Maxwell"),
        (get(UnifiedAddressing) == 0 || get(CanMapHostMemory) == 0, "it does not share the host's addresses"),
        (get(ComputeMode) == 2, "its compute mode is 'prohibited'"),
    ];
    if let Some((_, obstacle)) = obstacles.into_iter().find(|&(applies, _)| applies) {
        return Ok(Err(format!("{name} is not driven through CUDA, as {obstacle}")));
    }
    let (driver, compute_units) = (driver_name(version), get(Multiprocessors));
    let mut driver_uuid = [0; 16];
    driver.bytes().enumerate().for_each(|(index, byte)| driver_uuid[index % 16] ^= byte);
    let nvidia = NvidiaFacts {
        capability: [get(CapabilityMajor), get(CapabilityMinor)],
        registers_per_group: get(RegistersPerBlock),
        copy_engines: get(CopyEngines),
        has_watchdog: get(KernelTimeout) != 0,
        is_integrated: get(Integrated) != 0,
    };
    let facts = Facts {
        vendor: "NVIDIA Corporation",
        clock_megahertz: Some(get(ClockKilohertz) / 1000),
        cache_bytes: Some(get(L2CacheBytes).into()),
        corrects_errors: get(EccEnabled) != 0,
        nvidia: Some(nvidia),
        amd: None,
    };
    let max_side =
        [Texture2DLayeredWidth, Surface1DWidth, Surface2DLayeredWidth].map(get).into_iter().fold(u32::MAX, u32::min);
    let images = image_support(max_side, get(Texture3DDepth).min(get(Surface3DDepth)), get(Texture2DLayers));
    let resident_items = u64::from(compute_units * get(ThreadsPerMultiprocessor));
    let profile = Profile {
        name,
        back_end: "CUDA",
        driver,
        is_driver_chosen: false,
        kind: if nvidia.is_integrated { DeviceKind::OtherGpu } else { DeviceKind::DiscreteGpu },
        pci_vendor: NVIDIA_PCI_ID,
        pci_address: Some(PciAddress { domain: get(PciDomain), bus: get(PciBus), device: get(PciDevice), function: 0 }),
        facts: Some(facts),
        device_uuid,
        driver_uuid,
        compute_units,
        can_be_partitioned: partition::is_possible(capability),
        memory_bytes,
        // OpenCL's drivers customarily stop here, and applications size their work by that.
        max_allocation_bytes: memory_bytes / 4,
        unified_memory: false,
        uses_host_pointers: false,
        shares_atomics_with_host: get(HostNativeAtomics) != 0,
        max_work_group_size: get(MaxThreadsPerBlock),
        max_local_size: [MaxBlockX, MaxBlockY, MaxBlockZ].map(get),
        max_group_count: [MaxGridX, MaxGridY, MaxGridZ].map(get),
        lanes: get(WarpSize),
        independent_sub_groups: true,
        fast_dot_products: [capability >= 61; 3],
        watchdog: nvidia.has_watchdog.then(|| Watchdog::of_gpu(resident_items)),
        // After a fault, CUDA fails every call of the process.
        reopens: false,
        timestamp_period: 1.0,
        timestamp_bits: 64,
        target: Target::Ptx(PtxTarget::new(
            capability,
            version,
            get(SharedMemoryOnRequest).max(get(SharedMemoryPerBlock)),
        )),
        images: Some(images),
        external: super::external::support(),
        compute_streams: COMPUTE_STREAMS,
        copy_streams: 2,
        copies_with_kernels: false,
        filters_with_samplers: true,
        items_worth_pairing: ITEMS_WORTH_PAIRING * u64::from(compute_units),
        compiles_ahead: true,
        refines_at_once: false,
        sizes_at_launch: true,
    };
    let (profile, (part, traffic, moves)) = (profile.with_forced_traits(), Default::default());
    Ok(Ok(Box::new(CudaAdapter { api, device, profile, resident_items, part, traffic, moves })))
}

/// Kernels convert what they write, and all that lies in a buffer, so every texel serves everywhere.
fn image_support(max_side: u32, max_volume_side: u32, max_layers: u32) -> ImageSupport {
    let in_buffer = Abilities { reads: true, filters: false, writes: true };
    let abilities = |texel: Texel| {
        (texel, [Abilities { filters: !texel.holds_integers(), ..in_buffer }, Abilities::default(), in_buffer])
    };
    ImageSupport {
        max_side,
        max_volume_side,
        max_layers,
        // These three are what NVIDIA's driver and OpenCL ask for; nothing limits them.
        max_buffer_pixels: 1 << 28,
        max_sampled: 128,
        max_storage: 64,
        read_write: true,
        fetches_anywhere: true,
        abilities: Texel::all().map(abilities).collect(),
    }
}
