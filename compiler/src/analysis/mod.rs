//! Facts about a function that several passes need.

mod aliases;
mod call_graph;
mod derived;
mod greatest;
mod loops;
mod origins;

pub use aliases::{Aliases, global_accesses};
pub use call_graph::CallGraph;
pub use derived::derived_from;
pub use greatest::{greatest, greatest_given};
pub use loops::{Loop, Loops};
pub use origins::{Object, Origins, PointerArguments};
