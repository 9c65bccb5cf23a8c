//! What every entry point does around its own work: it shields that from the host's state, catches panics, and
//! reports why it failed.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use pyroclast::cl::*;
use pyroclast::objects::context::Context;
use pyroclast::os::{Call, Purpose};
use pyroclast::{Error, Result, error, trace};

use super::Out;

thread_local! {
    /// The context of the first object that the running call was given.
    static CONTEXT: Cell<*const Context> = const { Cell::new(std::ptr::null()) };
}

/// `context` must outlive the running call, if that fails.
pub(super) fn note_context(context: &Context) {
    if CONTEXT.get().is_null() {
        CONTEXT.set(context);
    }
}

fn run<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T, cl_int> {
    let _call = Call::begin(Purpose::Work).map_err(|error| report(name, &error, None))?;
    guarded(name, work)
}

fn guarded<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T, cl_int> {
    let _traced = trace::Call::begin(name);
    // A callback can call OpenCL in the middle of another call.
    let outer = CONTEXT.replace(std::ptr::null());
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let context = CONTEXT.replace(outer);
    let outcome = outcome.unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error: the driver panicked")));
    // SAFETY: the application holds the object that the context was noted from, and a failed call releases nothing.
    outcome.map_err(|error| report(name, &error, unsafe { context.as_ref() }))
}

#[cold]
fn report(name: &str, error: &Error, context: Option<&Context>) -> cl_int {
    let message = format!("{name}: {error}");
    // Applications find out what a device or an event lacks by asking, often at each launch.
    let is_probe = name.starts_with("clGet");
    if log::log_enabled!(log::Level::Warn) {
        log::log!(if is_probe && !is_new(&message) { log::Level::Debug } else { log::Level::Warn }, "{message}");
    }
    context.filter(|_| !is_probe).inspect(|context| context.notify(&message));
    error.code
}

fn is_new(message: &str) -> bool {
    const REMEMBERED: usize = 1024;
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    // A forked child may find it locked for ever.
    let Ok(mut seen) = SEEN.try_lock() else { return true };
    if seen.len() < REMEMBERED { seen.insert(message.into()) } else { !seen.contains(message) }
}

/// For an entry point that returns its status.
pub fn call(name: &str, work: impl FnOnce() -> Result<()>) -> cl_int {
    run(name, work).err().unwrap_or(CL_SUCCESS)
}

/// For an entry point that retains, releases or frees. In a forked child it does nothing and succeeds, as the child's
/// exit runs the destructors of its parent's objects.
pub fn count(name: &str, work: impl FnOnce() -> Result<()>) -> cl_int {
    let Ok(_call) = Call::begin(Purpose::Counting) else { return CL_SUCCESS };
    guarded(name, work).err().unwrap_or(CL_SUCCESS)
}

/// For an entry point that returns a handle or a pointer, null on failure.
pub fn create<T: Default>(name: &str, status: Out<cl_int>, work: impl FnOnce() -> Result<T>) -> T {
    let outcome = run(name, work);
    status.set(outcome.as_ref().err().copied().unwrap_or(CL_SUCCESS));
    outcome.unwrap_or_default()
}
