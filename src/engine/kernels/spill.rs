//! The buffer that stands in for private memory that a device cannot hold.

use std::sync::Arc;

use parking_lot::Mutex;
use pyroclast_compiler::descriptor::SPILL_LANES;

use super::Code;
use crate::Result;
use crate::engine::Storage;

/// The kernels of a module take turns with one buffer, which grows to what they need.
#[derive(Default)]
pub(super) struct SpillBuffer(Mutex<Option<Arc<Storage>>>);

/// A launch's hold on the buffer.
pub(crate) struct Spill {
    pub storage: Arc<Storage>,
    /// The work-items that it has room for: at least a work-group.
    pub items: u64,
}

impl Code {
    /// `None` for a kernel that spills nothing. The caller must hold no lock.
    pub(super) fn spill(&self, global: [u64; 3], local: [u64; 3]) -> Result<Option<Spill>> {
        let (bytes, engine) = (u64::from(self.descriptor().spilled_bytes), self.module.engine);
        if bytes == 0 {
            return Ok(None);
        }
        let wanted = global.iter().product::<u64>().min(engine.profile.spill_buffer_bytes() / bytes);
        let items = wanted.max(local.iter().product()).next_multiple_of(SPILL_LANES.into());
        let shared = &self.module.spill_buffer.0;
        let present = shared.lock().clone().filter(|storage| storage.allocation.size() >= items * bytes);
        let storage = present.map_or_else(|| Storage::new(engine, items * bytes), Ok)?;
        let replaced = shared.lock().replace(storage.clone());
        replaced.filter(|old| !Arc::ptr_eq(old, &storage)).inspect(|old| old.release());
        Ok(Some(Spill { storage, items }))
    }
}

impl Spill {
    /// Shrinks the work-groups that one dispatch has in each dimension until they fit.
    pub(super) fn fit(&self, counts: [u64; 3], group_size: u64) -> [u64; 3] {
        let mut room = self.items / group_size;
        counts.map(|count| {
            let fitting = count.min(room);
            room /= fitting;
            fitting
        })
    }
}
