//! Rows that measure the host side of a driver, and a library on top of it.

pub mod builds;
pub mod clblast;
pub mod launches;
pub mod matrix_units;
pub mod scaling;
pub mod transfers;
