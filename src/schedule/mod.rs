//! When commands run: queues, events and command buffers.

pub mod command_buffer;
pub mod event;
mod mapping;
mod native_kernel;
pub mod queue;
pub mod semaphore;
