//! Letting work in flight finish when the process exits, before the Vulkan driver's own exit handlers tear it down.

use std::sync::Once;
use std::time::{Duration, Instant};

use crate::platform::Platform;
use crate::threads;

/// How long the exit of the process waits for work in flight.
const GRACE: Duration = Duration::from_secs(10);

static SETTLED: Once = Once::new();

/// Whether the Vulkan driver may be gone. The application's static destructors can still release objects then.
pub fn has_begun() -> bool {
    SETTLED.is_completed()
}

extern "C" fn settle() {
    SETTLED.call_once(|| {
        let deadline = Instant::now() + GRACE;
        threads::stop_background_work(deadline);
        Platform::get().devices().iter().for_each(|device| device.settle(deadline));
    });
}

struct MainThread;

impl Drop for MainThread {
    fn drop(&mut self) {
        settle();
    }
}

/// Puts our handler before all that are registered by now. Drivers register theirs lazily, so this is called again
/// at growing intervals, by the `count` of whatever the caller has done.
pub fn arm(count: u64) {
    if !count.is_power_of_two() {
        return;
    }
    // SAFETY: `settle` does not unwind, and the library is never unloaded. The other calls only read ids.
    let is_main_thread = unsafe {
        libc::atexit(settle);
        libc::gettid() == libc::getpid()
    };
    // The main thread's own values go only at exit, and then before every handler, however late that was registered.
    if is_main_thread {
        thread_local!(static GUARD: MainThread = const { MainThread });
        // It is gone only if the exit has begun.
        let _ = GUARD.try_with(|_| {});
    }
}
