//! Telling someone at a terminal why the program seems to hang.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::logger::tell;

const PATIENCE: Duration = Duration::from_secs(3);

/// Runs `compile`, and says so if that takes long. `subject` and `name` say what is compiled.
pub fn if_slow<T>(subject: &str, name: &str, compile: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() {
        return compile();
    }
    let (working, done) = mpsc::channel::<()>();
    let watch = move || {
        let started = Instant::now();
        if done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            tell(format_args!("still compiling {subject} {name}"));
            let _ = done.recv();
            tell(format_args!("compiling {subject} {name} took {:.0?}", started.elapsed()));
        }
    };
    thread::scope(|scope| {
        // Without a thread, there is no notice.
        let _ = thread::Builder::new().name("pyroclast-timer".into()).spawn_scoped(scope, watch);
        let _working = working;
        compile()
    })
}
