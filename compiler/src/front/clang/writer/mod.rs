//! Writes a module of Kernel SPIR-V, in the oldest version and with the fewest capabilities that it needs.

mod code;
mod constants;
mod needs;
mod types;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, BuiltIn, Capability, Decoration, LinkageType, MemoryModel, Op, StorageClass};
pub use types::Type;

use crate::{Error, Result, limits};

pub type Id = u32;

/// The operands of one instruction are counted in 16 bits.
pub const MOST_OPERANDS: usize = u16::MAX as usize - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub id: Id,
    pub ty: Id,
}

/// The parts of a module, in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    EntryPoints,
    ExecutionModes,
    Strings,
    Names,
    Decorations,
    Globals,
    Imports,
    Functions,
    /// The open function's variables and code, which join `Functions` when it ends.
    Variables,
    Code,
}

#[derive(Default)]
pub struct Writer {
    sections: [Vec<u32>; Section::Code as usize + 1],
    last_id: Id,
    minor_version: u32,
    capabilities: BTreeSet<u32>,
    type_ids: FxHashMap<Type, Id>,
    types: FxHashMap<Id, Type>,
    /// By their opcode, type and operands.
    constants: FxHashMap<smallvec::SmallVec<[u32; 4]>, Id>,
    /// The scalar constants of up to 64 bits.
    known: FxHashMap<Id, u64>,
    globals: Vec<(Id, StorageClass)>,
    inputs: FxHashMap<BuiltIn, Value>,
    strings: FxHashMap<String, Id>,
    instruction_set: Option<Id>,
    /// The block that is being written.
    label: Id,
    /// The file, line and column that are in force in that block.
    line: Option<[u32; 3]>,
    /// Makes each operation a constant instead of an instruction.
    pub is_constant: bool,
    /// The variables and functions that were named since this was last emptied.
    pub used: Vec<Id>,
    has_overlong_instruction: bool,
}

impl Writer {
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn write(&mut self, section: Section, op: Op, parts: &[&[u32]]) {
        let count: usize = parts.iter().map(|part| part.len()).sum();
        self.has_overlong_instruction |= count > MOST_OPERANDS;
        let words = &mut self.sections[section as usize];
        words.push((count as u32 + 1) << 16 | op as u32);
        parts.iter().for_each(|part| words.extend_from_slice(part));
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.write(Section::Decorations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.write(Section::Names, Op::Name, &[&[id], &literal_string(name)]);
    }

    pub fn link(&mut self, id: Id, name: &str, linkage: LinkageType) {
        self.require(Capability::Linkage);
        if linkage == LinkageType::LinkOnceODR {
            self.capabilities.insert(needs::LINK_ONCE);
        }
        self.decorate(id, Decoration::LinkageAttributes, &[literal_string(name), vec![linkage as u32]].concat());
    }

    pub fn string(&mut self, text: &str) -> Id {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.id();
        self.write(Section::Strings, Op::String, &[&[id], &literal_string(text)]);
        self.strings.insert(text.to_owned(), id);
        id
    }

    /// Writes a variable outside functions, under an id that may have been used already.
    pub fn global(&mut self, variable: Value, class: StorageClass, initialiser: Option<Id>) {
        self.globals.push((variable.id, class));
        self.write(
            Section::Globals,
            Op::Variable,
            &[&[variable.ty, variable.id, class as u32], initialiser.as_slice()],
        );
    }

    /// Loads one of the variables that say where a work-item is.
    pub fn input(&mut self, built_in: BuiltIn, ty: Id) -> Value {
        let variable = self.inputs.get(&built_in).copied().unwrap_or_else(|| {
            let variable = Value { ty: self.pointer(StorageClass::Input, ty), id: self.id() };
            self.global(variable, StorageClass::Input, None);
            self.decorate(variable.id, Decoration::BuiltIn, &[built_in as u32]);
            self.decorate(variable.id, Decoration::Constant, &[]);
            self.link(variable.id, &format!("__spirv_BuiltIn{built_in:?}"), LinkageType::Import);
            self.inputs.insert(built_in, variable);
            variable
        });
        self.used.push(variable.id);
        self.op(Op::Load, ty, &[variable.id])
    }

    /// The variables that an entry point must list if it uses them. Call this once all other code is written.
    pub fn interface(&self) -> impl Iterator<Item = Id> {
        let is_listed = |class| self.minor_version >= 4 || class == StorageClass::Input;
        self.globals.iter().filter(move |&&(_, class)| is_listed(class)).map(|&(id, _)| id)
    }

    pub fn check_size(&self) -> Result<()> {
        limits::MODULE_BYTES.check(self.sections.iter().map(|words| size_of_val(&words[..])).sum::<usize>())
    }

    pub fn finish(mut self) -> Result<Vec<u32>> {
        self.check_size()?;
        if self.has_overlong_instruction {
            return Err(Error::Limit(format!("it needs a SPIR-V instruction of more than {MOST_OPERANDS} operands")));
        }
        let mut words = vec![spirv::MAGIC_NUMBER, 1 << 16 | self.minor_version << 8, 0, self.last_id + 1, 0];
        let mut add = |op: Op, operands: &[u32]| {
            words.push((operands.len() as u32 + 1) << 16 | op as u32);
            words.extend(operands);
        };
        for capability in [Capability::Addresses, Capability::Kernel, Capability::Linkage] {
            self.require(capability);
        }
        let (capabilities, extensions) = needs::declarations(&self.capabilities);
        capabilities.for_each(|capability| add(Op::Capability, &[capability]));
        extensions.into_iter().for_each(|extension| add(Op::Extension, &literal_string(extension)));
        if let Some(id) = self.instruction_set {
            add(Op::ExtInstImport, &[vec![id], literal_string("OpenCL.std")].concat());
        }
        add(Op::MemoryModel, &[AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]);
        self.sections.iter().for_each(|section| words.extend(section));
        Ok(words)
    }
}

pub fn literal_string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
