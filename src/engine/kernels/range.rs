//! Ranges of work-items: checking them, and choosing a local size where the application gives none.

use pyroclast_compiler::descriptor::KernelDescriptor;

use crate::cl::*;
use crate::hal::Profile;
use crate::{Result, ensure};

/// Work-groups of this size hide latency well, and seldom run short of registers.
const PREFERRED_GROUP: u64 = 256;
/// Groups are made no smaller than this just to occupy more compute units.
const SMALL_GROUP: u64 = 64;
/// About how many small groups a compute unit runs at once.
const RESIDENT_GROUPS: u64 = 16;

/// As the application gives it. Past `dimensions`, sizes are 1 and offsets 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

/// A range that is fit to run. The local size need not divide the global size.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

impl NdRange {
    pub fn shape(&self, kernel: &KernelDescriptor, device: &Profile) -> Result<Shape> {
        let NdRange { dimensions, offset, global, .. } = *self;
        let ends = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
        ensure!(ends, CL_INVALID_GLOBAL_OFFSET, "the offset {offset:?} plus the size {global:?} overflows size_t");
        let items = global.iter().try_fold(1u64, |product, &size| product.checked_mul(size));
        ensure!(
            items.is_some(),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "the range {global:?} has more work-items than size_t holds"
        );
        let required = kernel.attributes.required_work_group_size.map(|size| size.map(u64::from));
        let local =
            self.local.or(required).unwrap_or_else(|| default_local(global, kernel.uniform_work_groups, device));
        if let Some(required) = required {
            ensure!(local == required, CL_INVALID_WORK_GROUP_SIZE, "the kernel requires the local size {required:?}");
        }
        let (limit, limits) = (device.max_work_group_size, device.max_local_size);
        let size = local.iter().fold(1u64, |product, &size| product.saturating_mul(size));
        let dispatched = dispatched_size(local, kernel, device);
        let fits_axes = (0..3).all(|axis| dispatched[axis] <= limits[axis].into());
        ensure!(fits_axes, CL_INVALID_WORK_ITEM_SIZE, "the local size {local:?} exceeds the device's {limits:?}");
        ensure!(
            (1..=limit.into()).contains(&size),
            CL_INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not have from 1 to {limit} work-items"
        );
        ensure!(
            !kernel.uniform_work_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not divide the global size {global:?}"
        );
        if let Some(lanes) = kernel.full_sub_groups {
            ensure!(
                size.is_multiple_of(lanes.into()) && (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
                CL_INVALID_WORK_GROUP_SIZE,
                "cooperative matrices need equal work-groups of a multiple of {lanes} work-items, not {global:?} in {local:?}"
            );
        }
        Ok(Shape { dimensions, offset, global, local })
    }
}

/// The size that the device is given for a work-group of this size.
pub(super) fn dispatched_size(size: [u64; 3], kernel: &KernelDescriptor, device: &Profile) -> [u64; 3] {
    let rows = size[1].saturating_mul(size[2]);
    if kernel.folds_depth && rows <= device.max_local_size[1].into() { [size[0], rows, 1] } else { size }
}

fn default_local(global: [u64; 3], uniform: bool, device: &Profile) -> [u64; 3] {
    let global = global.map(|size| size.max(1));
    let items = global.iter().fold(1u64, |product, &size| product.saturating_mul(size));
    let mut room = PREFERRED_GROUP.min(device.max_work_group_size.into());
    while room > SMALL_GROUP && items / room < device.compute_units.into() {
        room /= 2;
    }
    let lanes = u64::from(device.lanes);
    let mut local = [1; 3];
    for axis in 0..3 {
        // Neighbours in later dimensions often share data, so the first takes no more than fills the memory bus.
        let rows_allowed = axis == 0 && global[1].is_multiple_of((room / SMALL_GROUP).max(1));
        let limit = if rows_allowed { room.min(SMALL_GROUP) } else { room }.min(device.max_local_size[axis].into());
        let size = global[axis];
        // A local size may cost a pipeline, and an application may use many global sizes. So a power of two is best,
        // unless that leaves lanes empty in more groups than the device can run at once.
        let power = (1 << size.trailing_zeros()).min(1 << limit.ilog2());
        let all_resident = items / (power * local[0] * local[1]) <= RESIDENT_GROUPS * u64::from(device.compute_units);
        let divisor = || (1..=limit.min(4 * lanes)).rev().find(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1);
        local[axis] = if power >= limit.min(2 * lanes) || all_resident { power } else { divisor() };
        if !uniform && axis == 0 && local[0] < lanes && size > limit && !all_resident {
            local[0] = limit;
        }
        room /= local[axis];
    }
    local
}
