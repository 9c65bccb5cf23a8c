//! Threads whose stack is large whatever the application's is. Compilers, ours and the drivers', recurse deeply.

use std::thread;

use crate::Error;

/// Only the pages that get touched cost anything.
const STACK_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ThreadFailure {
    #[error("cannot start a thread: {0}")]
    CannotStart(std::io::Error),
    #[error("a thread of the driver panicked")]
    Panicked,
}

impl From<ThreadFailure> for Error {
    fn from(failure: ThreadFailure) -> Self {
        match failure {
            ThreadFailure::CannotStart(_) => Self::Toolchain(failure.to_string()),
            ThreadFailure::Panicked => Self::Internal(failure.to_string()),
        }
    }
}

/// Runs `work` to its end.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, ThreadFailure> {
    Ok(on_large_stacks(vec![work])?.remove(0))
}

/// Runs each job on a thread of its own, and waits for all.
pub fn on_large_stacks<T: Send>(jobs: Vec<impl FnOnce() -> T + Send>) -> Result<Vec<T>, ThreadFailure> {
    thread::scope(|scope| {
        let builder = || thread::Builder::new().name("pyroclast-build".into()).stack_size(STACK_BYTES);
        let threads: Vec<_> = jobs.into_iter().map(|job| builder().spawn_scoped(scope, job)).collect();
        let results: Vec<_> = (threads.into_iter())
            .map(|thread| thread.map_err(ThreadFailure::CannotStart)?.join().map_err(|_| ThreadFailure::Panicked))
            .collect();
        results.into_iter().collect()
    })
}
