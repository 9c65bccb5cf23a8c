//! The log, on standard error.

use std::io::Write;

use log::{LevelFilter, Log, Metadata, Record};

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("pyroclast")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            tell(*record.args());
        }
    }

    fn flush(&self) {}
}

pub fn start(level: LevelFilter) {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(level);
    }
}

/// Prints whatever the level of the log.
pub fn tell(message: std::fmt::Arguments) {
    // The host may have closed its standard streams, which is no reason to fail.
    let _ = std::io::stderr().write_all(format!("pyroclast: {message}\n").as_bytes());
}
