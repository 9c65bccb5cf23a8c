//! When commands run: queues, events and command buffers.

pub mod command_buffer;
pub mod event;
mod mapping;
pub mod queue;
