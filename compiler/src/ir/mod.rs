//! The intermediate representation: scalar SSA with block parameters.
//!
//! Vectors and aggregates are split into scalars when they are read. A pointer is an `I64` whose top bits name its
//! address space, so casts between pointer types change nothing. docs/ir.md is the reference.

mod assembly;
mod builder;
mod cfg;
mod data;
mod dominators;
pub mod eval;
mod fold;
mod function;
mod image;
mod implicit;
mod matrix;
mod module;
mod op;
mod shorthand;
mod source_map;
mod sub_group;
pub mod text;
mod types;
pub mod verify;

pub use assembly::{Assembly, Piece, Purity, Use};
pub use builder::Builder;
pub use cfg::Cfg;
pub use data::{DataImage, ProgramData, ProgramVariable};
pub use dominators::Dominators;
pub use fold::possible_bits;
pub use function::{
    Base, Block, Callee, Def, Edge, Exit, Function, Inlining, Inst, InstData, LocalVariable, Site, Slot, SlotData,
    Terminator, Unroll, Value, Values,
};
pub use image::{Channels, Handle, ImageFact, ImageOp, Route, Wrap};
pub use implicit::Implicit;
pub use matrix::{Element, Matrix, MatrixOp, MatrixUse, Product, Transfer};
pub use module::{Module, function_address};
pub use op::{
    Access, Array, AtomicOp, Cast, ClockScope, FloatOp, FloatTest, Input, IntOp, IntTest, MathOp, ORDERS, Op, Place,
};
pub use source_map::{DataVariable, Location, SourceMap};
pub use sub_group::{Combiner, Span, SubGroupOp};
pub use types::{Space, Type};
