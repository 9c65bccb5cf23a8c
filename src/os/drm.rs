//! What a GPU's kernel driver tells of its hardware. The layouts are those of Linux's `*_drm.h`.

use std::fs::File;
use std::os::fd::AsRawFd;

const WRITE: u64 = 1;
const READ_WRITE: u64 = 3;
/// Requests from this number on mean something else to each driver.
const FIRST_OWN_REQUEST: u64 = 0x40;
/// Ample, since answers grow with each kernel, and Mesa's shims write them whole whatever room is stated.
const ANSWER_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub struct Hardware {
    /// Intel's execution units, and the cores of others.
    pub compute_units: Option<u32>,
    pub clock_megahertz: Option<u32>,
    /// Of the second level.
    pub cache_bytes: Option<u64>,
    pub radeon: Option<Radeon>,
}

#[derive(Clone, Copy, Debug)]
pub struct Radeon {
    /// As major and minor: 10 and 3 for RDNA2.
    pub generation: [u32; 2],
    pub memory_bus_bits: u32,
}

/// Of the render node with this minor number.
pub fn hardware(minor: i64) -> Option<Hardware> {
    let node = Node(File::options().read(true).write(true).open(format!("/dev/dri/renderD{minor}")).ok()?);
    let with_units = |units| Hardware { compute_units: Some(units), ..Hardware::default() };
    match &node.driver_name()?[..] {
        b"amdgpu" => node.amdgpu(),
        b"i915" => node.i915_units().map(with_units),
        b"xe" => node.xe_units().map(with_units),
        b"asahi" => node.asahi(),
        _ => None,
    }
}

struct Node(File);

fn address_of<T>(buffer: &mut [T]) -> u64 {
    buffer.as_mut_ptr().expose_provenance() as u64
}

impl Node {
    /// # Safety
    /// `argument` must be what this driver takes with the request, and each address in it must have the room it states.
    unsafe fn request(&self, direction: u64, number: u64, argument: &mut [u64]) -> Option<()> {
        let code = direction << 30 | (size_of_val(argument) as u64) << 16 | u64::from(b'd') << 8 | number;
        // SAFETY: the caller's promise.
        (unsafe { libc::ioctl(self.0.as_raw_fd(), code as _, argument.as_mut_ptr()) } == 0).then_some(())
    }

    fn driver_name(&self) -> Option<Vec<u8>> {
        let mut name = vec![0_u8; 32];
        let mut version = [0, 0, name.len() as u64, address_of(&mut name), 0, 0, 0, 0];
        // SAFETY: this is a `drm_version`, with room for the name alone.
        unsafe { self.request(READ_WRITE, 0, &mut version) }?;
        name.truncate(version[2] as usize);
        Some(name)
    }

    fn amdgpu(&self) -> Option<Hardware> {
        const ENGINE_INFO: u64 = 0x02;
        const DEVICE_INFO: u64 = 0x16;
        const COMPUTE_ENGINE: u64 = 1;
        let info = |query: u64, subject: u64| {
            let mut words = [0_u32; ANSWER_BYTES / 4];
            let mut argument = [address_of(&mut words), size_of_val(&words) as u64 | query << 32, subject, 0];
            // SAFETY: this is a `drm_amdgpu_info`, and the driver fills no more than it is given.
            unsafe { self.request(WRITE, FIRST_OWN_REQUEST + 5, &mut argument) }.map(|()| words)
        };
        let (device, engine) = (info(DEVICE_INFO, 0)?, info(ENGINE_INFO, COMPUTE_ENGINE)?);
        // Older kernels leave the later fields zero.
        let (kilohertz, active_units, memory_bus_bits, cache_kib) = (device[8], device[12], device[45], device[101]);
        let [major, minor] = match engine[7] {
            0 => [engine[0], engine[1]],
            discovered => [discovered >> 16 & 0xff, discovered >> 8 & 0xff],
        };
        // Before RDNA, the minor versions of the hardware share one instruction set.
        let generation = [major, if major < 10 { 0 } else { minor }];
        Some(Hardware {
            compute_units: Some(active_units),
            clock_megahertz: Some(kilohertz / 1000),
            cache_bytes: (cache_kib > 0).then_some(u64::from(cache_kib) << 10),
            radeon: Some(Radeon { generation, memory_bus_bits }),
        })
    }

    fn i915_units(&self) -> Option<u32> {
        const EU_TOTAL: u64 = 34;
        let mut units = [0_u32];
        // SAFETY: this is a `drm_i915_getparam`, which gives one word.
        unsafe { self.request(READ_WRITE, FIRST_OWN_REQUEST + 6, &mut [EU_TOTAL, address_of(&mut units)]) }?;
        Some(units[0])
    }

    fn xe_units(&self) -> Option<u32> {
        const TOPOLOGY: u64 = 5;
        let mut query = [0, TOPOLOGY, 0, 0, 0];
        // SAFETY: this is a `drm_xe_device_query`, which gives only the size of its answer where it has no room.
        unsafe { self.request(READ_WRITE, FIRST_OWN_REQUEST, &mut query) }?;
        let mut masks = vec![0_u8; (query[1] >> 32) as usize];
        query[2] = address_of(&mut masks);
        // SAFETY: now it has room of that size.
        unsafe { self.request(READ_WRITE, FIRST_OWN_REQUEST, &mut query) }?;
        units_in_topology(&masks)
    }

    fn asahi(&self) -> Option<Hardware> {
        let mut parameters = [0_u64; ANSWER_BYTES / 8];
        let mut argument = [0, address_of(&mut parameters), size_of_val(&parameters) as u64];
        // SAFETY: this is a `drm_asahi_get_params`, and the driver fills no more than it is given.
        unsafe { self.request(WRITE, FIRST_OWN_REQUEST, &mut argument) }?;
        let (clusters, kilohertz) = ((parameters[3] >> 32) as usize, (parameters[4] >> 32) as u32);
        let cores = parameters[5..5 + 64].iter().take(clusters).map(|mask| mask.count_ones()).sum();
        Some(Hardware { compute_units: Some(cores), clock_megahertz: Some(kilohertz / 1000), ..Hardware::default() })
    }
}

/// `masks` is a series of `drm_xe_query_topology_mask`. Only the first tile's count.
fn units_in_topology(mut masks: &[u8]) -> Option<u32> {
    // Slices that draw or compute, and units of 8 or 16 lanes.
    const SLICES: [u8; 2] = [1, 2];
    const UNITS: [u8; 2] = [4, 5];
    let (mut slices, mut units_per_slice) = (0, 0);
    while let Some((&[tile, _, kind, _, ref length @ ..], rest)) = masks.split_first_chunk::<8>() {
        let (mask, rest) = rest.split_at_checked(u32::from_ne_bytes(*length) as usize)?;
        let bits = mask.iter().map(|byte| byte.count_ones()).sum();
        if tile == 0 && SLICES.contains(&kind) {
            slices = u32::max(slices, bits);
        } else if tile == 0 && UNITS.contains(&kind) {
            units_per_slice = bits;
        }
        masks = rest;
    }
    Some(slices * units_per_slice)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_units_of_the_first_tile_are_counted() {
        let entry = |tile: u8, kind: u8, mask: &[u8]| [&[tile, 0, kind, 0, mask.len() as u8, 0, 0, 0], mask].concat();
        let masks =
            [entry(0, 1, &[0, 0]), entry(0, 2, &[0xff, 0x0f]), entry(0, 5, &[0xff]), entry(1, 4, &[1])].concat();
        assert_eq!(super::units_in_topology(&masks), Some(96));
        assert_eq!(super::units_in_topology(&masks[..9]), None);
    }
}
