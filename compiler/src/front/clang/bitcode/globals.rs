//! The variables, functions and aliases of a module.

use std::rc::Rc;

use super::stream::{Block, Record};
use super::{Attributes, Body, Module, TypeIndex, Value, ValueIndex, alignment, attributes, entry, malformed};
use crate::Result;

const KERNEL_CONVENTION: u64 = 76;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    /// Other units may define the name too, and an external definition wins.
    Weak,
    Internal,
}

pub struct Variable {
    pub name: String,
    pub linkage: Linkage,
    pub ty: TypeIndex,
    pub space: u64,
    pub is_constant: bool,
    pub alignment: u32,
    pub initialiser: Option<ValueIndex>,
}

pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub ty: TypeIndex,
    pub is_kernel: bool,
    pub is_defined: bool,
    pub attributes: Rc<Attributes>,
    /// Empty unless it is defined.
    pub body: Body,
}

pub struct Alias {
    pub name: String,
    pub linkage: Linkage,
    pub target: ValueIndex,
}

impl Linkage {
    fn of(field: u64) -> Self {
        match field {
            // 12 is C99's inline definition, which serves only its own unit.
            3 | 9 | 12 => Self::Internal,
            8 | 16..=19 => Self::Weak,
            _ => Self::External,
        }
    }
}

impl Module {
    pub(super) fn read_globals(&mut self, block: &Block, names: &[u8]) -> Result<()> {
        self.attribute_lists = attributes::read(block)?;
        let name = |record: &mut Record| -> Result<String> {
            let (start, length) = (record.index()?, record.index()?);
            let name = names.get(start..).and_then(|rest| rest.get(..length));
            let name = name.ok_or_else(|| malformed("a name is outside the string table"))?;
            // A name that the source chose with `asm` starts with a mark.
            Ok(String::from_utf8_lossy(name.strip_prefix(&[1]).unwrap_or(name)).into_owned())
        };
        for mut record in block.records() {
            match record.code {
                7 => {
                    let (name, [ty, flags, initialiser, linkage, align]) = (name(&mut record)?, record.take_array()?);
                    self.values.push(Value::Variable(self.variables.len()));
                    self.variables.push(Variable {
                        name,
                        linkage: Linkage::of(linkage),
                        ty: ty as usize,
                        space: flags >> 2,
                        is_constant: flags & 1 != 0,
                        alignment: alignment(align),
                        initialiser: (initialiser as usize).checked_sub(1),
                    });
                }
                8 => {
                    let name = name(&mut record)?;
                    let [ty, convention, is_prototype, linkage, attributes] = record.take_array()?;
                    self.values.push(Value::Function(self.functions.len()));
                    self.functions.push(Function {
                        name,
                        linkage: Linkage::of(linkage),
                        ty: ty as usize,
                        is_kernel: convention == KERNEL_CONVENTION,
                        is_defined: is_prototype == 0,
                        attributes: entry(&self.attribute_lists, attributes as usize)?.clone(),
                        body: Body::default(),
                    });
                }
                14 => {
                    let (name, [_, _, target, linkage]) = (name(&mut record)?, record.take_array()?);
                    self.values.push(Value::Alias(target as usize));
                    self.aliases.push(Alias { name, linkage: Linkage::of(linkage), target: target as usize });
                }
                15 => self.values.push(Value::Other("an `ifunc`".into())),
                _ => {}
            }
        }
        Ok(())
    }
}
