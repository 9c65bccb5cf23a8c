//! The IR as text. docs/ir.md has the grammar.

#[cfg(test)]
mod parse;
mod print;
mod spelling;

#[cfg(test)]
pub use parse::parse;
