//! Sub-devices. They last as long as the process, so a set that the application has let go of serves again.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Device;
use crate::cl::*;
use crate::{Result, ensure, error};

/// Those that a device was split into so far, each a list of equal parts.
#[derive(Default)]
pub(super) struct Partitions(Mutex<Vec<&'static [Device]>>);

impl Device {
    /// Whether both are one device or parts of it, and so have the same memory at the same addresses.
    pub(crate) fn is_kin_of(&self, other: &Device) -> bool {
        self.parent.unwrap_or(self) == other.parent.unwrap_or(other)
    }

    /// Gives parts of this many compute units each. If there is `room`, they must fit it, and each gets a reference.
    pub fn partition_equally(&'static self, compute_units: u64, room: Option<usize>) -> Result<&'static [Device]> {
        let (all, name) = (u64::from(self.profile().compute_units), self.name());
        let is_possible = (1..=all).contains(&compute_units);
        ensure!(
            is_possible,
            CL_INVALID_DEVICE_PARTITION_COUNT,
            "a part has from 1 to {all} compute units, not {compute_units}"
        );
        ensure!(room != Some(0), CL_INVALID_VALUE, "the list has room for no entry");
        ensure!(compute_units < all, CL_DEVICE_PARTITION_FAILED, "a part must be smaller than {name}");
        let mut known = self.partitions.0.lock();
        let is_free = |parts: &&[Device]| {
            u64::from(parts[0].profile().compute_units) == compute_units
                && parts.iter().all(|part| part.header.is_released())
        };
        let parts = match known.iter().copied().find(is_free) {
            Some(parts) => parts,
            None => self.split(compute_units as u32).inspect(|parts| known.push(parts))?,
        };
        if let Some(room) = room {
            ensure!(parts.len() <= room, CL_INVALID_VALUE, "there are {} parts, and room for {room}", parts.len());
            parts.iter().for_each(|part| part.header.references.store(1, Relaxed));
        }
        Ok(parts)
    }

    fn split(&'static self, compute_units: u32) -> Result<&'static [Device]> {
        let name = self.name();
        let adapters = self.adapter.partition(compute_units);
        let adapters =
            adapters.map_err(|cause| error!(CL_DEVICE_PARTITION_FAILED, "cannot split {name}: {}", cause.reason))?;
        ensure!(
            !adapters.is_empty(),
            CL_DEVICE_PARTITION_FAILED,
            "{name} has no parts of exactly {compute_units} compute units"
        );
        Ok(Vec::from_iter(adapters.into_iter().map(|adapter| Device { parent: Some(self), ..Device::new(adapter) }))
            .leak())
    }
}
