//! Tests through the system's ICD loader, as an application would make them. A module holds one topic.

mod harness;

mod binaries;
mod build_cache;
mod built_ins;
mod command;
mod command_buffers;
mod control_flow;
mod cuda;
mod driver_defects;
mod faults;
mod first_steps;
mod front_end;
mod groups;
mod host_process;
mod images;
mod integers;
mod kernel_files;
mod kernel_memory;
mod language_extensions;
mod layout;
mod lifetimes;
mod linking;
mod paired_groups;
mod queue_faults;
mod queues;
mod random_kernels;
mod refusals;
mod shared_memory;
mod sources;
mod streams;
mod sycl_modules;
mod transfers;
mod undefined_behaviour;
mod variants;
mod wide_integers;
