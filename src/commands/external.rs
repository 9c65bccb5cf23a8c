//! Commands that pass memory and semaphores between a queue and other interfaces.

use std::sync::Arc;

use crate::engine::{Access, Lease, Recorder};
use crate::hal::{Passage, Semaphore};
use crate::objects::memory::Window;
use crate::objects::site::Site;

pub struct External {
    pub passage: Passage,
    pub windows: Vec<Window>,
    pub semaphores: Vec<Arc<Semaphore>>,
}

impl External {
    pub(super) fn record(&self, site: &Site, recorder: &mut Recorder) {
        let storages = self.windows.iter().map(|window| window.storage(site));
        recorder.access(storages.clone().map(|storage| (storage, Access::Write)), false);
        storages.for_each(|storage| recorder.encoder().pass_memory(&storage.allocation, self.passage));
        for semaphore in &self.semaphores {
            recorder.keep(semaphore, &Lease::default());
            recorder.encoder().pass_semaphore(semaphore, self.passage);
            recorder.end_batch();
        }
    }
}
