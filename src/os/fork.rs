//! Keeping a forked child away from the devices. It has none of the driver's threads, and shares the devices' memory
//! with its parent, so it could only hang or overwrite the parent's buffers.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{exit, exit_order, libraries, touches};
use crate::cl::*;
use crate::{Result, ensure};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// From now on, no child may use the driver. One that was forked earlier starts the devices for itself.
pub fn shut_out_children() -> Result<()> {
    extern "C" fn before() {
        static FORKS: AtomicU64 = AtomicU64::new(0);
        exit::arm(FORKS.fetch_add(1, Relaxed) + 1);
        // Nobody would fetch them for the child.
        if !is_child() {
            touches::recall_all();
        }
    }
    extern "C" fn in_child() {
        IS_CHILD.store(true, Relaxed);
    }
    // SAFETY: the handlers do not unwind, the child's only stores to an atomic, and the library is never unloaded.
    let status = unsafe { libc::pthread_atfork(Some(before), None, Some(in_child)) };
    ensure!(status == 0, CL_OUT_OF_HOST_MEMORY, "the host is out of memory");
    Ok(())
}

/// For a child that is exiting. The GPU driver would tear down what it shares with the parent, whose work is then lost.
pub(super) fn spare_parents_devices() {
    exit_order::cancel_driver_handlers();
    libraries::of_driver().iter().for_each(libraries::Library::cancel_destructors);
}

pub fn is_child() -> bool {
    IS_CHILD.load(Relaxed)
}

pub fn check() -> Result<()> {
    ensure!(
        !is_child(),
        CL_OUT_OF_RESOURCES,
        "this process was forked after its parent had listed the devices; fork before that, or start a new program"
    );
    Ok(())
}
