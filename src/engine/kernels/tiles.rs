//! The shape of the tiles in which a kernel's general variant covers a range.

use crate::hal::{Form, Profile};

/// Rows of this length hide latency well, and seldom run short of registers.
const ROW: u32 = 256;
/// About how many rows a compute unit runs at once.
const RESIDENT_ROWS: u64 = 8;
/// A tile grows in the first dimension until it fills the memory bus, as neighbours in the later ones often share data.
const BUS_LOG: u32 = 6;

pub fn form(device: &Profile) -> Form {
    let row = 1 << ROW.min(device.max_work_group_size).min(device.max_local_size[0]).ilog2();
    Form { local_size: [row, 1, 1], local_bytes: 0, paired: false, tiled: true }
}

/// The logarithms of a tile's sides. A tile is about a work-group, unless those are so small and many that they would
/// leave the device half idle.
pub fn side_logs(extent: [u64; 3], local_size: [u64; 3], row: u32, compute_units: u32) -> [u32; 3] {
    let mut room = row.ilog2();
    let mut logs = local_size.map(|size| {
        let log = size.next_power_of_two().ilog2().min(room);
        room -= log;
        log
    });
    for (axis, most) in [(0, BUS_LOG), (1, u32::MAX), (2, u32::MAX), (0, u32::MAX)] {
        let tiles = |logs: [u32; 3]| (0..3).map(|axis| extent[axis].div_ceil(1 << logs[axis])).product::<u64>();
        let enough = RESIDENT_ROWS * u64::from(compute_units);
        while room > 0 && logs[axis] < most && 1 << logs[axis] < extent[axis] && tiles(logs) > enough {
            (logs[axis], room) = (logs[axis] + 1, room - 1);
        }
    }
    logs
}

#[cfg(test)]
mod tests {
    use super::side_logs;

    #[test]
    fn a_tile_is_a_work_group_until_the_device_is_full() {
        assert_eq!(side_logs([64, 1, 1], [1, 1, 1], 256, 100), [0, 0, 0]);
        assert_eq!(side_logs([4096, 4096, 1], [16, 16, 1], 256, 100), [4, 4, 0]);
        assert_eq!(side_logs([4096, 4096, 1], [32, 32, 1], 256, 100), [5, 3, 0]);
        assert_eq!(side_logs([1_000_003, 1, 1], [1, 1, 1], 256, 100), [8, 0, 0]);
        assert_eq!(side_logs([1009, 1013, 1], [1, 1, 1], 256, 100), [6, 2, 0]);
        assert_eq!(side_logs([3, 1, 1_000_003], [3, 1, 1], 256, 100), [2, 0, 6]);
    }
}
