//! Tests through the system's ICD loader, as an application would make them. A module holds one topic.

mod harness;

mod control_flow;
mod built_ins;
mod binaries;
mod build_cache;
mod command;
mod faults;
mod first_steps;
mod groups;
mod front_end;
mod kernel_files;
mod kernel_memory;
mod language_extensions;
mod queues;
mod random_kernels;
mod refusals;
mod transfers;
