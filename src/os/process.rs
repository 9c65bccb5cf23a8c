//! The process and its threads, as others see them.

use std::fs::{self, File};
use std::os::fd::AsRawFd;

pub fn name() -> String {
    read_name("/proc/self/comm")
}

pub fn thread_name() -> String {
    read_name("/proc/thread-self/comm")
}

fn read_name(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).trim_end().to_owned()
}

pub fn thread_id() -> u32 {
    // SAFETY: the call only reads an id.
    unsafe { libc::gettid() as u32 }
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: such a function does not unwind, and the library is never unloaded.
    unsafe { libc::atexit(handler) };
}

/// Makes other processes that lock the file wait, where the file system can.
pub struct FileLock<'a>(&'a File);

impl<'a> FileLock<'a> {
    pub fn new(file: &'a File) -> Self {
        // SAFETY: the descriptor is open.
        while unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) } != 0
            && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted
        {}
        FileLock(file)
    }
}

impl Drop for FileLock<'_> {
    /// Closing the file would leave the lock with any child that was forked meanwhile.
    fn drop(&mut self) {
        // SAFETY: the descriptor is open.
        unsafe { libc::flock(self.0.as_raw_fd(), libc::LOCK_UN) };
    }
}
