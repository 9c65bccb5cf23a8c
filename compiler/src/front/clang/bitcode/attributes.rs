//! The attributes of functions and of their parameters.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::TypeIndex;
use super::stream::{Block, Record};
use crate::Result;

const LIST_BLOCK: u64 = 9;
const GROUP_BLOCK: u64 = 10;
/// The position of the function itself. The result's is 0, and the parameters follow.
const FUNCTION: u64 = u32::MAX as u64;

/// The attributes of one position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    pub alignment: Option<u32>,
    /// The callee gets its own copy of a pointee of this type.
    pub by_value: Option<TypeIndex>,
    /// The callee writes its result, of this type, through the pointer.
    pub returns: Option<TypeIndex>,
    pub no_alias: bool,
    pub sign_extended: bool,
    pub zero_extended: bool,
    always_inline: bool,
    no_inline: bool,
}

#[derive(Debug, Default)]
pub struct Attributes(FxHashMap<u64, Parameter>);

impl Attributes {
    pub fn parameter(&self, index: usize) -> Parameter {
        self.0.get(&(index as u64 + 1)).copied().unwrap_or_default()
    }

    /// Whether the function must be inlined, or must not.
    pub fn inlining(&self) -> Option<bool> {
        let own = self.0.get(&FUNCTION)?;
        (own.always_inline || own.no_inline).then_some(own.always_inline)
    }
}

/// The lists by their numbers. List 0 is empty.
pub fn read(module: &Block) -> Result<Vec<Rc<Attributes>>> {
    let mut groups = FxHashMap::default();
    for mut record in module.records_in(GROUP_BLOCK) {
        let [number, position] = record.take_array()?;
        groups.insert(number, (position, group(record)?));
    }
    let list = |record: Record| record.fields.iter().filter_map(|number| groups.get(number).copied()).collect();
    let lists = module.records_in(LIST_BLOCK).map(|record| Rc::new(Attributes(list(record))));
    Ok([Rc::default()].into_iter().chain(lists).collect())
}

fn group(mut record: Record) -> Result<Parameter> {
    let mut group = Parameter::default();
    // Flags, numbers and types come first. The ranges and strings after them are of no use to us.
    while let Ok(form @ (0 | 1 | 5 | 6)) = record.take() {
        let key = record.take()?;
        let value = if matches!(form, 1 | 6) { record.take()? } else { 0 };
        match key {
            1 => group.alignment = u32::try_from(value).ok(),
            2 => group.always_inline = true,
            3 => group.by_value = Some(value as usize),
            9 => group.no_alias = true,
            14 => group.no_inline = true,
            24 => group.sign_extended = true,
            29 => group.returns = Some(value as usize),
            34 => group.zero_extended = true,
            _ => {}
        }
    }
    Ok(group)
}
