//! The Pyroclast runtime: OpenCL's objects and commands, on the devices that the back ends drive.
//!
//! Applications reach it through the OpenCL ICD loader. Its Rust interface serves only the ICD library and the
//! `pyroclast` command, and is not stable.
//!
//! A folder imports only those before it: `os`, `trace`, `hal`, `engine`, `objects`, `commands`, `schedule`, `bin`.
//!
//! # The order of locks
//!
//! A thread that holds a lock takes only those that stand later in this list.
//!
//! 1. `CommandBuffer::state`, then `MutableCommand::settings`; or `Program::state`.
//! 2. `Engine::retiring`, under which completions run.
//! 3. `Semaphore::state`, `Event::inner` or `Queue::state`, only one at a time.
//! 4. `Engine::pending`, which a `Recorder` holds.
//! 5. The locks that guard one table and call nothing, such as those of faults, epochs, residence and pipelines.
//! 6. A back end's pool, then its queue or the table of reserved addresses.
//!
//! Under 2 to 5, a thread does not wait for a stream, compile, call the application, or drop an object whose
//! destructor may do one of these. Functions that may do so say that their caller must hold no lock.

#[doc(hidden)]
pub mod cl;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod engine;
mod error;
#[doc(hidden)]
pub mod hal;
mod logger;
#[doc(hidden)]
pub mod objects;
#[doc(hidden)]
pub mod os;
#[doc(hidden)]
pub mod overrides;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod trace;

#[doc(hidden)]
pub use error::{Error, Result};
#[doc(hidden)]
pub use settings::settings;
