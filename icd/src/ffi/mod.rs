//! The types that stand for C's pointers in entry points.
//!
//! A value of these types comes only from the application, which by calling OpenCL promises that it is null or valid
//! as the specification describes, with the length that the call gives. That promise is what makes their methods sound.

mod answer;
mod entry;
mod handle;
mod pointers;
mod slot;

pub use answer::{Answer, Answers, NameVersion};
pub use entry::{call, count, create};
pub use handle::{Handle, Held, use_table};
pub use pointers::{Array, HostPointer, Out, OutArray, Properties, Text, UserData};
pub use slot::{Reason, Slot};
