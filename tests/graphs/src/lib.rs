//! Runs seeded random graphs of commands on several queues and threads, and checks them against a model on the host.
//!
//! The model runs the steps in their order. On the device, only those that conflict are ordered, and each object is
//! released as soon as its last step has been enqueued.

mod commands;
mod graph;
mod objects;
mod run;

pub use run::Tester;
