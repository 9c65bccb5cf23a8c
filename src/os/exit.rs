//! The exit of the process.
//!
//! Once `main` has returned, the memory that pending commands name may be gone, and the GPU driver's own exit handlers
//! must not find work in flight. So the exit *settles* the driver: background threads pause, and the devices finish
//! what they have. An exit handler that calls OpenCL resumes the threads, and the driver settles again after it.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{exit_order, fork};

/// How long the exit waits for work in flight.
const GRACE: Duration = Duration::from_secs(10);
/// An exit that has not ended by then may be waiting for a callback, or for a thread that waits for an event.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Waits for a device, at most until the deadline.
type Settler = &'static (dyn Fn(Instant) + Sync);

struct State {
    /// How many background threads hold a permit.
    at_work: usize,
    pause: Option<Pause>,
    settlers: Vec<Settler>,
}

#[derive(Clone, Copy)]
struct Pause {
    deadline: Instant,
    is_settled: bool,
}

static STATE: Mutex<State> = Mutex::new(State { at_work: 0, pause: None, settlers: Vec::new() });
static CHANGED: Condvar = Condvar::new();
static BEGUN: AtomicBool = AtomicBool::new(false);
static EXPECTATIONS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HAS_PERMIT: Cell<bool> = const { Cell::new(false) };
    static RUNS_HANDLERS: Cell<bool> = const { Cell::new(false) };
}

/// Whether the GPU's driver may have run its exit handlers.
pub fn has_begun() -> bool {
    BEGUN.load(SeqCst)
}

pub fn settle_with(settler: impl Fn(Instant) + Sync + 'static) {
    STATE.lock().settlers.push(Box::leak(Box::new(settler)));
    arm(1);
}

extern "C" fn settle() {
    if fork::is_child() {
        return fork::spare_parents_devices();
    }
    BEGUN.store(true, SeqCst);
    RUNS_HANDLERS.set(true);
    let mut state = STATE.lock();
    // A callback may itself have called `exit`.
    state.at_work -= usize::from(HAS_PERMIT.replace(false));
    let was_running = state.pause.is_none();
    let deadline = state.pause.map_or_else(|| Instant::now() + GRACE, |pause| pause.deadline);
    state.pause = Some(Pause { deadline, is_settled: false });
    CHANGED.wait_while_until(&mut state, |state| state.at_work > 0 && state.pause.is_some(), deadline);
    let settlers = state.settlers.clone();
    MutexGuard::unlocked(&mut state, || {
        settlers.iter().for_each(|settler| settler(deadline));
        if was_running {
            exit_order::defer_driver_handlers();
        }
    });
    state.pause.iter_mut().for_each(|pause| pause.is_settled = true);
}

fn register() {
    // SAFETY: `settle` does not unwind, and the library is never unloaded.
    unsafe { libc::atexit(settle) };
}

/// Puts our handler before all that are registered by now. Drivers register theirs lazily, so this is called again
/// at growing intervals, by the `count` of whatever the caller has done.
pub fn arm(count: u64) {
    struct MainThread;
    impl Drop for MainThread {
        fn drop(&mut self) {
            settle();
        }
    }
    if !count.is_power_of_two() {
        return;
    }
    register();
    // The main thread's own values go only at exit, and then before every handler, however late that was registered.
    // SAFETY: the calls only read ids.
    if unsafe { libc::gettid() == libc::getpid() } {
        thread_local!(static GUARD: MainThread = const { MainThread });
        // It is gone only if the exit has begun.
        let _ = GUARD.try_with(|_| {});
    }
}

/// The application has shown that it still wants its commands run.
pub(super) fn resume() {
    if has_begun() && !HAS_PERMIT.get() {
        STATE.lock().pause = None;
        CHANGED.notify_all();
    }
}

/// A handler that is registered during the exit runs as soon as the present one returns.
pub(super) fn settle_after_this_handler() {
    if has_begun() && RUNS_HANDLERS.get() {
        register();
    }
}

/// Lasts while the application waits for something that may need a background thread.
pub struct Expectation(());

impl Expectation {
    pub fn new() -> Self {
        EXPECTATIONS.fetch_add(1, SeqCst);
        Expectation(())
    }
}

impl Drop for Expectation {
    fn drop(&mut self) {
        EXPECTATIONS.fetch_sub(1, SeqCst);
    }
}

/// A background thread holds this while it touches a device or the application, and settling waits for it.
pub struct Permit(());

impl Permit {
    /// Waits while the driver is settled.
    pub fn take() -> Self {
        let mut state = STATE.lock();
        while let Some(before) = state.pause {
            let timed_out = CHANGED.wait_for(&mut state, LONGEST_PAUSE).timed_out();
            let is_expected = EXPECTATIONS.load(SeqCst) > 0;
            if state.pause.take_if(|pause| timed_out && before.is_settled && pause.is_settled && is_expected).is_some()
            {
                CHANGED.notify_all();
            }
        }
        state.at_work += 1;
        HAS_PERMIT.set(true);
        Permit(())
    }

    /// Lets a background thread that has waited for a device pause before it touches the application's memory. The
    /// caller must hold no lock.
    pub fn renew() {
        if has_begun() && HAS_PERMIT.get() {
            drop(Permit(()));
            std::mem::forget(Permit::take());
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        HAS_PERMIT.set(false);
        STATE.lock().at_work -= 1;
        if has_begun() {
            CHANGED.notify_all();
        }
    }
}
