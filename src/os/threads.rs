//! The driver's own threads.

use std::cell::Cell;
use std::sync::{LazyLock, mpsc};

use pyroclast_compiler::ThreadFailure;
pub use pyroclast_compiler::on_large_stack;

use super::exit::Permit;
use crate::cl::*;
use crate::{Error, Result, error};

/// What an application's main thread usually has, and so what its callbacks may expect.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    static IN_BACKGROUND: Cell<bool> = const { Cell::new(false) };
    static COMPILES_AHEAD: Cell<bool> = const { Cell::new(false) };
}

impl From<ThreadFailure> for Error {
    fn from(failure: ThreadFailure) -> Self {
        match failure {
            ThreadFailure::CannotStart(_) => error!(CL_OUT_OF_HOST_MEMORY, "{failure}"),
            ThreadFailure::Panicked => error!(CL_OUT_OF_RESOURCES, "internal error: {failure}"),
        }
    }
}

/// Turns a panic into an error, for work that others wait on.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error: the driver panicked")))
}

/// Starts a thread that nobody joins.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let builder = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    let thread = builder.spawn(|| {
        IN_BACKGROUND.set(true);
        work();
    });
    thread.map(drop).map_err(|cause| ThreadFailure::CannotStart(cause).into())
}

pub fn is_in_background() -> bool {
    IN_BACKGROUND.get()
}

/// Whether this thread compiles what nobody may be waiting for.
pub fn is_compiling_ahead() -> bool {
    COMPILES_AHEAD.get()
}

type Callback = Box<dyn FnOnce() + Send>;

/// Runs an application's callback on the thread kept for those, where no lock of ours or of its own is held.
pub fn call_back(callback: Callback) {
    static CALLBACKS: LazyLock<mpsc::Sender<Callback>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel::<Callback>();
        let serve = move || {
            for callback in receiver {
                let _permit = Permit::take();
                callback();
            }
        };
        spawn("pyroclast-calls", serve).unwrap_or_else(|error| log::warn!("{error}"));
        sender
    });
    if let Err(mpsc::SendError(callback)) = CALLBACKS.send(callback) {
        callback();
    }
}

/// Compiles on another thread, or never if there can be none. Whoever needs the result makes it if it is missing.
pub fn compile_in_background(work: impl FnOnce() -> Result<()> + Send + 'static) {
    static POOL: LazyLock<Option<rayon_core::ThreadPool>> =
        LazyLock::new(|| rayon_core::ThreadPoolBuilder::new().thread_name(|_| "pyroclast-ahead".into()).build().ok());
    let Some(pool) = POOL.as_ref() else { return };
    pool.spawn_fifo(|| {
        COMPILES_AHEAD.set(true);
        let _permit = Permit::take();
        guarded(work).unwrap_or_else(|error| log::info!("a kernel was not compiled ahead: {}", error.reason));
    });
}

/// Runs `work` on up to `lanes` threads at once, the caller's among them. Each must take its share from a common pile.
pub fn in_parallel(lanes: usize, work: impl Fn() + Sync) {
    /// More threads than this add nothing, as the bus or the memory is then the limit.
    const MAX_LANES: usize = 12;
    static POOL: LazyLock<Option<rayon_core::ThreadPool>> = LazyLock::new(|| {
        let helpers = std::thread::available_parallelism().ok()?.get().min(MAX_LANES) - 1;
        let builder = rayon_core::ThreadPoolBuilder::new().thread_name(|_| "pyroclast-copy".into());
        (helpers > 0).then(|| builder.num_threads(helpers).build().ok())?
    });
    let Some(pool) = (lanes > 1).then(|| POOL.as_ref()).flatten() else {
        return work();
    };
    pool.in_place_scope(|scope| {
        for _ in 0..pool.current_num_threads().min(lanes - 1) {
            scope.spawn(|_| work());
        }
        work();
    });
}
