//! Reads the bitcode that clang writes for the `spir64` target, keeping what a translation needs.
//!
//! Pointers have no pointee here, whichever kind the file has. Indices are not checked until they are used.

mod attributes;
mod body;
mod constants;
mod globals;
mod metadata;
mod operation;
mod stream;
mod types;

pub use attributes::Attributes;
pub use body::{Body, Instruction};
pub use constants::Value;
pub use globals::{Alias, Function, Linkage, Variable};
pub use metadata::{KernelNotes, Location, Unroll};
pub use operation::{Access, Binary, Cast, Kind, Operation, Ordering, Update};
use stream::Block;
pub use types::{Handle, Type};

use crate::{Error, Result, limits};

pub type TypeIndex = usize;
/// Counts through the module's values, and on through those of one function.
pub type ValueIndex = usize;
pub type BlockIndex = usize;

const MODULE_BLOCK: u64 = 8;
const FUNCTION_BLOCK: u64 = 12;
const STRING_TABLE_BLOCK: u64 = 23;

#[derive(Default)]
pub struct Module {
    pub types: Vec<Type>,
    pub values: Vec<Value>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub aliases: Vec<Alias>,
    attribute_lists: Vec<std::rc::Rc<Attributes>>,
}

impl Module {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        limits::BITCODE_BYTES.check(bytes.len())?;
        let file = Block::read(bytes)?;
        let block = file.children(MODULE_BLOCK).next().ok_or_else(|| malformed("it holds no module"))?;
        let names = file.records_in(STRING_TABLE_BLOCK).next().map_or(&[][..], |record| record.blob);
        let mut module = Self { types: types::read(block)?, ..Self::default() };
        module.read_globals(block, names)?;
        constants::read(block, &module.types, &mut module.values)?;
        let mut metadata = metadata::Metadata::of_module(block)?;
        let mut bodies = block.children(FUNCTION_BLOCK);
        for index in 0..module.functions.len() {
            if module.functions[index].is_defined {
                let block = bodies.next().ok_or_else(|| malformed("a function's body is missing"))?;
                module.functions[index].body = Body::read(block, &module, module.functions[index].ty, &mut metadata)?;
            }
        }
        Ok(module)
    }

    pub fn ty(&self, index: TypeIndex) -> Result<&Type> {
        entry(&self.types, index)
    }

    /// The result and the parameters of a function type.
    pub fn signature(&self, ty: TypeIndex) -> Result<(TypeIndex, &[TypeIndex])> {
        match self.ty(ty)? {
            Type::Function { result, parameters } => Ok((*result, parameters)),
            _ => Err(malformed("a function's type is not a function type")),
        }
    }

    /// A constant or a global, as the code of `body` numbers them.
    pub fn value<'a>(&'a self, body: &'a Body, index: ValueIndex) -> Option<&'a Value> {
        self.values.get(index).or_else(|| body.constants.get(index.checked_sub(body.first_constant)?))
    }
}

pub fn entry<T>(table: &[T], index: usize) -> Result<&T> {
    table.get(index).ok_or_else(|| malformed("an index is out of range"))
}

pub fn malformed(reason: impl std::fmt::Display) -> Error {
    Error::Toolchain(format!("cannot read clang's bitcode: {reason}"))
}

/// An alignment is stored as its logarithm plus one, and as 0 where none is stated.
fn alignment(field: u64) -> u32 {
    1 << field.saturating_sub(1).min(31)
}
