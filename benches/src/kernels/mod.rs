//! The kernel suite. Each row sets up its data, times its kernels, checks what they left, and gives a rate.

pub mod algebra;
pub mod compute;
pub mod grids;
pub mod patterns;
pub mod pictures;
pub mod primitives;
