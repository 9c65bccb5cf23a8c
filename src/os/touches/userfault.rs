//! Touches as the kernel reports them through `userfaultfd`, those of system calls included. That takes Linux 5.14, and a
//! privilege or `vm.unprivileged_userfaultfd`.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::LazyLock;

use super::{answer, outcome};
use crate::os::threads;

const API: u32 = 0xc018_aa3f;
const REGISTER: u32 = 0xc020_aa00;
const UNREGISTER: u32 = 0x8010_aa01;
const WAKE: u32 = 0x8010_aa02;

const VERSION: u64 = 0xaa;
/// The feature, and the mode, for pages that a file in memory has but the page table lacks.
const MINOR_IN_FILES: u64 = 1 << 10;
const MINOR: u64 = 4;

/// `None` where the process may not have one. A thread answers what it reports.
pub fn file() -> Option<&'static File> {
    static FILE: LazyLock<Option<&File>> =
        LazyLock::new(|| start().inspect_err(|error| log::info!("no userfaultfd: {error}")).ok());
    *FILE
}

fn start() -> io::Result<&'static File> {
    // SAFETY: the call only makes a descriptor.
    let descriptor = unsafe { libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC) } as libc::c_int;
    outcome(descriptor)?;
    // SAFETY: the descriptor is new, and nobody else has it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    control(&file, API, [VERSION, MINOR_IN_FILES, 0, 0])?;
    let mut file: &'static File = Box::leak(Box::new(file));
    let serve = move || {
        let mut message = [0_u64; 4];
        while file.read_exact(bytemuck::bytes_of_mut(&mut message)).is_ok() {
            answer(message[2]);
        }
    };
    threads::spawn("pyroclast-touch", serve).map_err(|error| io::Error::other(error.reason))?;
    Ok(file)
}

pub fn register(file: &File, pages: &Range<u64>) -> io::Result<()> {
    control(file, REGISTER, [pages.start, pages.end - pages.start, MINOR, 0])
}

/// Also lets go the threads that wait for the pages.
pub fn unregister(file: &File, pages: &Range<u64>) -> io::Result<()> {
    [UNREGISTER, WAKE]
        .into_iter()
        .try_for_each(|request| control(file, request, [pages.start, pages.end - pages.start, 0, 0]))
}

fn control(file: &File, request: u32, mut words: [u64; 4]) -> io::Result<()> {
    // SAFETY: none of these requests reads or writes more than four words.
    outcome(unsafe { libc::ioctl(file.as_raw_fd(), request.into(), words.as_mut_ptr()) })
}
