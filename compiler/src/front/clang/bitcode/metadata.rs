//! Metadata: what clang notes of kernels and loops, and where each instruction came from.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::stream::{Bits, Block, Record, text};
use super::{Body, Module, Type, TypeIndex, Value, ValueIndex, malformed};
use crate::{Error, Result};

const METADATA_BLOCK: u64 = 15;
const KIND_BLOCK: u64 = 22;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: Rc<str>,
    pub line: u32,
    pub column: u32,
}

impl Location {
    /// Says where a refusal arose.
    pub fn of(error: Error, location: Option<&Self>) -> Error {
        match location {
            Some(Self { file, line, column }) => error.at(file, *line, *column),
            None => error,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Fully,
    By(u32),
    Never,
}

#[derive(Debug, Default)]
pub struct KernelNotes {
    pub argument_names: Vec<Rc<str>>,
    pub argument_types: Vec<Rc<str>>,
    pub argument_qualifiers: Vec<Rc<str>>,
    pub work_group_size: Option<[u32; 3]>,
    pub work_group_size_hint: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
    /// With whether it is signed.
    pub vector_type_hint: Option<(TypeIndex, bool)>,
}

/// Entries name each other by their index plus one, which leaves 0 for none.
enum Entry<'a> {
    String(Rc<str>),
    Value(TypeIndex, ValueIndex),
    List(&'a [u64]),
    /// A function or a block, with its file.
    Scope(u64),
    /// With its name.
    File(u64),
    Other,
}

pub struct Metadata<'a> {
    entries: Vec<Entry<'a>>,
    /// The entries past these are one function's.
    module_entries: usize,
    kinds: FxHashMap<u64, String>,
}

impl<'a> Metadata<'a> {
    pub fn of_module(module: &'a Block) -> Result<Self> {
        let kind = |record: Record| Some((*record.fields.first()?, text(&record.fields[1..])));
        let kinds = module.records_in(KIND_BLOCK).filter_map(kind).collect();
        let mut metadata = Self { entries: vec![Entry::Other], module_entries: 1, kinds };
        metadata.enter(module)?;
        metadata.module_entries = metadata.entries.len();
        Ok(metadata)
    }

    /// Replaces the last function's entries with those of `owner`.
    pub fn enter(&mut self, owner: &'a Block) -> Result<()> {
        self.entries.truncate(self.module_entries);
        for record in owner.records_in(METADATA_BLOCK) {
            let entry = match (record.code, record.fields) {
                (4 | 6 | 10 | 36 | 38 | 39, _) => continue,
                (35, &[count, offset]) => {
                    self.add_strings(record.blob, count, offset)?;
                    continue;
                }
                (2, &[ty, value]) => Entry::Value(ty as usize, value as usize),
                (3 | 5, items) => Entry::List(items),
                (16, &[_, name, ..]) => Entry::File(name),
                (21, &[_, _, _, _, file, ..]) | (22 | 23, &[_, _, file, ..]) => Entry::Scope(file),
                _ => Entry::Other,
            };
            self.entries.push(entry);
        }
        Ok(())
    }

    /// The blob holds all the lengths, and from `offset` on all the letters.
    fn add_strings(&mut self, blob: &[u8], count: u64, offset: u64) -> Result<()> {
        let short = || malformed("the strings of its metadata are cut short");
        let (lengths, mut letters) = blob.split_at_checked(offset as usize).ok_or_else(short)?;
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let string = letters.split_off(..lengths.variable(6)? as usize).ok_or_else(short)?;
            self.entries.push(Entry::String(String::from_utf8_lossy(string).into()));
        }
        Ok(())
    }

    fn string(&self, number: u64) -> Option<Rc<str>> {
        let Entry::String(string) = self.entries.get(number as usize)? else { return None };
        Some(string.clone())
    }

    fn list(&self, number: u64) -> &'a [u64] {
        if let Some(Entry::List(items)) = self.entries.get(number as usize) { items } else { &[] }
    }

    fn integer(&self, number: u64, module: &Module, body: &Body) -> Option<u32> {
        let Entry::Value(_, value) = self.entries.get(number as usize)? else { return None };
        match module.value(body, *value)? {
            Value::Null(_) => Some(0),
            Value::Number(_, words) => Some(*words.first()? as u32),
            _ => None,
        }
    }

    pub fn location(&self, scope: u64, line: u64, column: u64) -> Option<Location> {
        let Entry::Scope(file) = self.entries.get(scope as usize)? else { return None };
        let Entry::File(name) = self.entries.get(*file as usize)? else { return None };
        Some(Location { file: self.string(*name)?, line: line as u32, column: column as u32 }).filter(|_| line != 0)
    }

    /// The name and the items of each attachment. `pairs` has a kind and the index of a list for each.
    fn attachments(&self, pairs: &[u64]) -> impl Iterator<Item = (&str, &'a [u64])> {
        let pairs = pairs.as_chunks().0.iter();
        pairs.filter_map(|[kind, list]| Some((self.kinds.get(kind)?.as_str(), self.list(list.wrapping_add(1)))))
    }

    pub fn unroll_hint(&self, pairs: &[u64], module: &Module, body: &Body) -> Option<Unroll> {
        let (_, hints) = self.attachments(pairs).find(|(kind, _)| *kind == "llvm.loop")?;
        hints.iter().find_map(|&hint| {
            let (&name, values) = self.list(hint).split_first()?;
            match self.string(name)?.strip_prefix("llvm.loop.unroll.")? {
                "enable" | "full" => Some(Unroll::Fully),
                "disable" => Some(Unroll::Never),
                "count" => Some(Unroll::By(self.integer(*values.first()?, module, body)?)),
                _ => None,
            }
        })
    }

    pub fn kernel_notes(&self, pairs: &[u64], module: &Module, body: &Body) -> KernelNotes {
        let mut notes = KernelNotes::default();
        for (kind, items) in self.attachments(pairs) {
            let strings = || items.iter().map(|&item| self.string(item).unwrap_or_default()).collect();
            let integer = |index: usize| self.integer(*items.get(index)?, module, body);
            let sizes = || Some([integer(0)?, integer(1)?, integer(2)?]);
            match kind {
                "kernel_arg_name" => notes.argument_names = strings(),
                "kernel_arg_type" => notes.argument_types = strings(),
                "kernel_arg_type_qual" => notes.argument_qualifiers = strings(),
                "reqd_work_group_size" => notes.work_group_size = sizes(),
                "work_group_size_hint" => notes.work_group_size_hint = sizes(),
                "intel_reqd_sub_group_size" => notes.sub_group_size = integer(0),
                "vec_type_hint" => {
                    if let Some(&Entry::Value(ty, _)) = items.first().and_then(|&item| self.entries.get(item as usize))
                        && matches!(module.ty(ty), Ok(Type::Int(_) | Type::Float(_) | Type::Vector(..)))
                    {
                        notes.vector_type_hint = Some((ty, integer(1) == Some(1)));
                    }
                }
                _ => {}
            }
        }
        notes
    }
}
