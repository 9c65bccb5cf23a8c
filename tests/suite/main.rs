//! Tests through the system's ICD loader, as an application would make them. A module holds one topic.

mod harness;

mod first_steps;
mod kernel_files;
mod random_kernels;
