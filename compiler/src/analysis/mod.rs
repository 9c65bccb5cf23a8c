//! Facts about a function that several passes need.

mod cfg;
mod derived;
mod dominators;
mod loops;
mod origins;

pub use cfg::Cfg;
pub use derived::derived_from;
pub use dominators::Dominators;
pub use loops::{Loop, Loops};
pub use origins::{Object, Origins};
