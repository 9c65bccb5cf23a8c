//! Living in another program's process: its address space, clock, threads, floating-point mode, forks and exit.
//! Every call of the C library is here.

pub(crate) mod address_space;
pub mod clock;
pub(crate) mod drm;
pub(crate) mod exit;
mod exit_order;
pub mod files;
mod float_mode;
pub(crate) mod fork;
pub(crate) mod libraries;
pub(crate) mod pages;
pub(crate) mod process;
pub(crate) mod stdout;
pub(crate) mod threads;
pub(crate) mod touches;

use float_mode::DefaultFloatMode;

use crate::Result;

/// What the application calls the driver for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// Retaining or releasing, which destructors do whether or not the application still wants any results.
    Counting,
}

/// Lasts for one call of the application.
pub struct Call {
    _mode: DefaultFloatMode,
}

impl Call {
    /// Fails in a forked child.
    pub fn begin(purpose: Purpose) -> Result<Self> {
        fork::check()?;
        if purpose == Purpose::Work {
            exit::resume();
        }
        Ok(Call { _mode: DefaultFloatMode::enter() })
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        exit::settle_after_this_handler();
    }
}
