//! The driver's own threads.

use std::cell::Cell;
use std::sync::{LazyLock, mpsc};

use super::exit::Permit;
use crate::cl::*;
use crate::{Error, Result, error};

/// Compilers recurse deeply. Only the pages that get touched cost anything.
const LARGE_STACK_BYTES: usize = 256 << 20;
/// What an application's main thread usually has, and so what its callbacks may expect.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    static IN_BACKGROUND: Cell<bool> = const { Cell::new(false) };
}

fn cannot_start(cause: std::io::Error) -> Error {
    error!(CL_OUT_OF_HOST_MEMORY, "cannot start a thread: {cause}")
}

/// Runs `work` to its end on a stack that is large whatever the caller's is.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("pyroclast-build".into()).stack_size(LARGE_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(cannot_start)?;
        thread.join().map_err(|_| error!(CL_OUT_OF_RESOURCES, "internal error: a thread of the driver panicked"))
    })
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
    thread.map(drop).map_err(cannot_start)
}

pub fn is_in_background() -> bool {
    IN_BACKGROUND.get()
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

/// Runs `work` on up to `lanes` threads at once, the caller's among them. Each must take its share from a common pile.
pub fn in_parallel(lanes: usize, work: impl Fn() + Sync) {
    /// More threads than this add nothing, as the bus or the memory is then the limit.
    const MAX_LANES: usize = 8;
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
