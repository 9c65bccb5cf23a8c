//! What sets a device queue apart from the host's.

use std::sync::Arc;

use super::Queue;
use crate::cl::*;
use crate::objects::device_queue::Owner;
use crate::{Result, bail, ensure};

impl Queue {
    pub fn check_on_host(&self) -> Result<()> {
        ensure!(self.on_device.is_none(), CL_INVALID_COMMAND_QUEUE, "only kernels can use a device queue");
        Ok(())
    }

    /// The default device queue of its context and device.
    pub fn device_default(&self) -> Option<Arc<Queue>> {
        self.site.context.default_queues.of(self.site.device)?.1.downcast().ok()
    }

    /// Gives the default afterwards, which is an earlier one unless this `replaces` it.
    pub fn offer_as_default(self: &Arc<Self>, replaces: bool) -> Result<Arc<Queue>> {
        let Some(queue) = &self.on_device else { bail!(CL_INVALID_COMMAND_QUEUE, "the queue is not a device queue") };
        let default = self.site.context.default_queues.offer(queue, &(self.clone() as Owner), replaces);
        Ok(default.downcast().expect("a queue owns each device queue"))
    }
}
