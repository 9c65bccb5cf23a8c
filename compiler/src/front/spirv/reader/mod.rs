//! An index into a module of Kernel SPIR-V. Types, constants and functions are decoded only when they are used, so
//! a large library costs little.

mod instruction;
mod stray_decorations;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op};

pub use instruction::{Id, Instruction, invalid, literal};

use crate::{Error, Result, limits};

const HEADER_WORDS: usize = 5;
const LLVM_SPIRV_GENERATOR: u32 = 6;
const NEWEST_MINOR_VERSION: u32 = 6;

/// Where an instruction starts.
type Position = usize;

pub struct EntryPoint {
    pub function: Id,
    pub name: String,
}

#[derive(Clone, Copy)]
pub struct Export {
    pub id: Id,
    /// Other modules may define the name as well, and a definition that is not shared wins.
    pub shared: bool,
}

#[derive(Default)]
pub struct Module {
    words: Vec<u32>,
    pub entry_points: Vec<EntryPoint>,
    pub exports: FxHashMap<String, Export>,
    /// The variables outside functions, in order.
    pub variables: Vec<Id>,
    /// The `OpString`s.
    pub strings: Vec<Id>,
    pub has_wide_integers: bool,
    pub is_from_llvm_spirv: bool,
    /// What is defined outside functions, and the functions themselves.
    definitions: FxHashMap<Id, Position>,
    decorations: FxHashMap<Id, SmallVec<[Position; 2]>>,
    groups: FxHashMap<Id, SmallVec<[Id; 2]>>,
    execution_modes: FxHashMap<(Id, u32), Position>,
    names: FxHashMap<Id, Position>,
}

impl Module {
    pub fn new(mut words: Vec<u32>) -> Result<Self> {
        check_header(&words)?;
        stray_decorations::return_to_owners(&mut words)?;
        let mut module = Self { is_from_llvm_spirv: words[2] >> 16 == LLVM_SPIRV_GENERATOR, ..Self::default() };
        let (mut at, mut in_function, mut has_memory_model) = (HEADER_WORDS, false, false);
        while at < words.len() {
            let instruction = Instruction::at(&words, at)?;
            if !in_function {
                module.index(instruction, at)?;
                in_function = instruction.is(Op::Function);
                has_memory_model |= instruction.is(Op::MemoryModel);
            } else if instruction.is(Op::FunctionEnd) {
                in_function = false;
            }
            at += instruction.word_count();
        }
        if in_function || !has_memory_model {
            return Err(invalid("the module is cut short"));
        }
        module.words = words;
        Ok(module)
    }

    fn index(&mut self, instruction: Instruction, at: Position) -> Result<()> {
        let Some(op) = instruction.op() else { return Ok(()) };
        let defined = match op {
            Op::MemoryModel if instruction.word(0)? != AddressingModel::Physical64 as u32 => {
                return Err(Error::Unsupported("an addressing model other than Physical64".into()));
            }
            Op::EntryPoint if instruction.word(0)? != ExecutionModel::Kernel as u32 => {
                return Err(invalid("an entry point is a shader, not an OpenCL kernel"));
            }
            Op::EntryPoint => {
                self.entry_points.push(EntryPoint { function: instruction.word(1)?, name: instruction.string(2)? });
                None
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.execution_modes.insert((instruction.word(0)?, instruction.word(1)?), at);
                None
            }
            Op::Name => {
                self.names.insert(instruction.word(0)?, at);
                None
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.index_decoration(instruction, at)?;
                None
            }
            Op::GroupDecorate => {
                for &target in instruction.words_from(1) {
                    let groups = self.groups.entry(target).or_default();
                    if !groups.contains(&instruction.word(0)?) {
                        groups.push(instruction.word(0)?);
                        limits::NESTING.check(groups.len())?;
                    }
                }
                None
            }
            Op::String => {
                self.strings.push(instruction.word(0)?);
                Some(0)
            }
            Op::Variable | Op::UntypedVariableKHR => {
                self.variables.push(instruction.word(1)?);
                Some(1)
            }
            Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {
                return Err(Error::Unsupported("a composite of over 65,532 parts (SPV_INTEL_long_composites)".into()));
            }
            Op::TypeInt => {
                self.has_wide_integers |= instruction.word(1)? > 64;
                Some(0)
            }
            Op::TypeForwardPointer => None,
            Op::ExtInstImport => Some(0),
            Op::Function | Op::Undef | Op::AsmINTEL | Op::ConstantFunctionPointerINTEL => Some(1),
            _ if op.is_type() => Some(0),
            _ => op.is_constant().then_some(1),
        };
        match defined.map(|operand| instruction.word(operand)).transpose()? {
            Some(id) if self.definitions.insert(id, at).is_some() => Err(invalid(format!("%{id} is defined twice"))),
            _ => Ok(()),
        }
    }

    fn index_decoration(&mut self, instruction: Instruction, at: Position) -> Result<()> {
        let id = instruction.word(0)?;
        self.decorations.entry(id).or_default().push(at);
        let linkage = instruction.operands.last().copied().and_then(LinkageType::from_u32);
        if instruction.word(1)? == Decoration::LinkageAttributes as u32 && linkage != Some(LinkageType::Import) {
            self.exports.insert(instruction.string(2)?, Export { id, shared: linkage != Some(LinkageType::Export) });
        }
        Ok(())
    }

    fn instruction(&self, at: Position) -> Instruction<'_> {
        Instruction::at(&self.words, at).expect("indexed instructions are whole")
    }

    pub fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        let at = self.definitions.get(&id).ok_or_else(|| invalid(format!("%{id} is used where it is not defined")))?;
        Ok(self.instruction(*at))
    }

    /// A function's instructions, from `OpFunction` to just before `OpFunctionEnd`.
    pub fn function(&self, id: Id) -> Result<impl Iterator<Item = Instruction<'_>>> {
        if !self.definition(id)?.is(Op::Function) {
            return Err(invalid(format!("%{id} is not a function")));
        }
        let mut at = self.definitions[&id];
        Ok(std::iter::from_fn(move || {
            let instruction = self.instruction(at);
            at += instruction.word_count();
            (!instruction.is(Op::FunctionEnd)).then_some(instruction)
        }))
    }

    /// The operands of each decoration of this kind, a number so that it may be newer than our grammar.
    pub fn decorations(&self, id: Id, kind: u32) -> impl Iterator<Item = Instruction<'_>> {
        let holders = std::iter::once(id).chain(self.groups.get(&id).into_iter().flatten().copied());
        holders
            .filter_map(|holder| self.decorations.get(&holder))
            .flatten()
            .map(|&at| self.instruction(at))
            .filter(move |instruction| instruction.operands[1] == kind)
            .map(|instruction| instruction.skip(2))
    }

    pub fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind as u32).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind as u32).next()?.operands.first().copied()
    }

    /// The name by which the id is imported or exported, and whether it is imported.
    pub fn linkage(&self, id: Id) -> Option<(String, bool)> {
        let linkage = self.decorations(id, Decoration::LinkageAttributes as u32).next()?;
        Some((linkage.string(0).ok()?, linkage.operands.last() == Some(&(LinkageType::Import as u32))))
    }

    pub fn name(&self, id: Id) -> Option<String> {
        self.instruction(*self.names.get(&id)?).string(1).ok()
    }

    /// Adds to a refusal the place that an `OpLine` names.
    pub fn locate(&self, error: Error, line: Option<Instruction>) -> Error {
        match self.place_of(line) {
            Some((file, line, column)) => error.at(&file, line, column),
            None => error,
        }
    }

    /// The file, line and column of an `OpLine`.
    pub fn place_of(&self, line: Option<Instruction>) -> Option<(String, u32, u32)> {
        let &[file, line, column] = line?.operands else { return None };
        Some((self.definition(file).and_then(|file| file.string(1)).ok()?, line, column))
    }

    /// The operands of an execution mode.
    pub fn execution_mode(&self, function: Id, mode: ExecutionMode) -> Option<Instruction<'_>> {
        Some(self.instruction(*self.execution_modes.get(&(function, mode as u32))?).skip(2))
    }

    /// The ids that carry decorations, in no order.
    pub fn decorated_ids(&self) -> impl Iterator<Item = Id> {
        self.decorations.keys().chain(self.groups.keys()).copied()
    }
}

fn check_header(words: &[u32]) -> Result<()> {
    limits::MODULE_BYTES.check(size_of_val(words))?;
    let &[spirv::MAGIC_NUMBER, version, _, _, _, ..] = words else {
        return Err(invalid("it does not start with a SPIR-V header"));
    };
    match (version >> 16, version >> 8 & 0xff) {
        (1, 0..=NEWEST_MINOR_VERSION) => Ok(()),
        (major, minor) => Err(Error::Unsupported(format!("SPIR-V {major}.{minor}"))),
    }
}
