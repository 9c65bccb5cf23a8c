//! The back end for NVIDIA's GPUs, on the CUDA driver. It needs no toolkit: the driver assembles PTX itself.

mod adapter;
mod api;
mod clock;
mod context;
mod encoder;
mod external;
mod gpu;
mod image;
mod launch;
mod memory;
mod movable;
mod partition;
mod pipeline;
mod repeats;
mod reservation;
mod stream;
mod suspects;
mod traffic;
mod work;

pub use adapter::{NVIDIA_PCI_ID, adapters};
