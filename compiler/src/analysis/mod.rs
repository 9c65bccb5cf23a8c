//! Facts about a function that several passes need.

mod derived;
mod loops;
mod origins;

pub use derived::derived_from;
pub use loops::{Loop, Loops};
pub use origins::{Object, Origins, PointerArguments};
