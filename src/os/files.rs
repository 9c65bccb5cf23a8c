//! File descriptors that pass between the application, us and a GPU's driver.

use std::io::{self, IsTerminal};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::time::Duration;

use crate::cl::*;
use crate::{Error, Result, error};

/// The descriptor that a property's value names, with or without its sign extended. One that is never open for any other.
pub fn descriptor_in(value: u64) -> RawFd {
    let extended = RawFd::try_from(value.cast_signed());
    extended.or(u32::try_from(value).map(u32::cast_signed)).unwrap_or(RawFd::MIN)
}

/// One that the application has named, and keeps unless the call succeeds.
pub struct Offered(RawFd);

impl Offered {
    /// Fails with `code` unless it is open.
    pub fn new(raw: RawFd, code: cl_int) -> Result<Self> {
        status(raw).map(|_| Offered(raw)).ok_or_else(|| error!(code, "{raw} is not an open file descriptor"))
    }

    pub fn size(&self) -> u64 {
        status(self.0).map_or(0, |status| status.st_size as u64)
    }

    /// Whether reading it may wait for ever, as a driver that looks for its memory's header would.
    pub fn is_stream(&self) -> bool {
        let kind = status(self.0).map(|status| status.st_mode & libc::S_IFMT);
        matches!(kind, Some(libc::S_IFIFO | libc::S_IFSOCK)) || self.borrow().is_terminal()
    }

    pub fn borrow(&self) -> BorrowedFd<'_> {
        // SAFETY: it is open, and the application leaves it so during its call.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }

    pub fn accept(self) -> OwnedFd {
        // SAFETY: a successful import passes it to us.
        unsafe { OwnedFd::from_raw_fd(self.0) }
    }
}

fn status(raw: RawFd) -> Option<libc::stat> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: any number may be asked about, and on success the structure is filled.
    unsafe { (libc::fstat(raw, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// A file's type and, if it is a device, its driver.
#[derive(Clone, Copy, PartialEq)]
pub struct FileKind(libc::mode_t, libc::c_uint);

impl FileKind {
    pub fn of(file: BorrowedFd) -> Option<Self> {
        status(file.as_raw_fd()).map(|status| FileKind(status.st_mode & libc::S_IFMT, libc::major(status.st_rdev)))
    }
}

pub fn duplicate(file: BorrowedFd) -> Result<OwnedFd> {
    file.try_clone_to_owned().map_err(|cause| error!(CL_OUT_OF_HOST_MEMORY, "cannot duplicate a descriptor: {cause}"))
}

/// Gives a duplicate to a driver, which is to own it if `import` succeeds. Some close it on failure too.
pub fn give_duplicate<T, E: Into<Error>>(file: BorrowedFd, import: impl FnOnce(RawFd) -> Result<T, E>) -> Result<T> {
    let raw = duplicate(file)?.into_raw_fd();
    import(raw).map_err(|cause| {
        let identity = |raw| status(raw).map(|status| (status.st_dev, status.st_ino));
        if identity(raw) == identity(file.as_raw_fd()) {
            // SAFETY: it is still the duplicate, and the driver has refused it.
            drop(unsafe { OwnedFd::from_raw_fd(raw) });
        }
        cause.into()
    })
}

/// Whether a sync file is signalled within this time. One that reports an error has nothing left to wait for either.
pub fn is_signalled(file: BorrowedFd, patience: Duration) -> bool {
    let mut watched = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one entry.
    match unsafe { libc::poll(&mut watched, 1, patience.as_millis() as _) } {
        -1 => io::Error::last_os_error().kind() != io::ErrorKind::Interrupted,
        ready => ready > 0,
    }
}
