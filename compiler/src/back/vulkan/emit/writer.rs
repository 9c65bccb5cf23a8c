//! The sections of the module being written, with each type and constant declared once.

use std::collections::BTreeSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel, Op,
    StorageClass, Word,
};

use crate::back::vulkan::VulkanTarget;
use crate::back::vulkan::specialise::ENTRY_POINT;
use crate::ir::Type;

pub const MAIN: Word = 1;
const GLSL: Word = 2;

type Words = SmallVec<[Word; 4]>;

pub struct Writer {
    /// The instructions of the function being written, labels included.
    pub code: Vec<Instruction>,
    /// The label of the block being written, or `None` after a terminator.
    pub block: Option<Word>,
    module: dr::Module,
    next_id: Word,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    declared: FxHashMap<(Op, Option<Word>, Words), Word>,
    scalar_types: [Option<Word>; 8],
    interface: Vec<Word>,
    function_variables: Vec<Instruction>,
    /// Without 64-bit integers, a vector of two words stands for each.
    has_int64: bool,
}

/// Ids and literals assemble alike.
fn operands(words: &[Word]) -> Vec<Operand> {
    words.iter().copied().map(Operand::LiteralBit32).collect()
}

impl Writer {
    pub fn new(target: &VulkanTarget) -> Self {
        let mut writer = Self {
            code: Vec::new(),
            block: None,
            module: dr::Module::new(),
            next_id: GLSL + 1,
            capabilities: [Capability::Shader, Capability::PhysicalStorageBufferAddresses].into(),
            extensions: BTreeSet::new(),
            declared: FxHashMap::default(),
            scalar_types: [None; 8],
            interface: Vec::new(),
            function_variables: Vec::new(),
            has_int64: target.int64,
        };
        let model = if target.vulkan_memory_model {
            writer.capabilities.extend([Capability::VulkanMemoryModel, Capability::VulkanMemoryModelDeviceScope]);
            MemoryModel::Vulkan
        } else {
            MemoryModel::GLSL450
        };
        let model = vec![AddressingModel::PhysicalStorageBuffer64.into(), model.into()];
        writer.module.memory_model = Some(Instruction::new(Op::MemoryModel, None, None, model));
        writer.module.ext_inst_imports.push(Instruction::new(
            Op::ExtInstImport,
            None,
            Some(GLSL),
            vec!["GLSL.std.450".into()],
        ));
        writer
    }

    pub fn fresh_id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn extension(&mut self, name: &'static str) {
        self.extensions.insert(name);
    }

    pub fn execution_mode(&mut self, mode: ExecutionMode, literals: &[Operand]) {
        let operands = [&[Operand::IdRef(MAIN), mode.into()], literals].concat();
        self.module.execution_modes.push(Instruction::new(Op::ExecutionMode, None, None, operands));
    }

    pub fn execution_mode_of_ids(&mut self, mode: ExecutionMode, ids: &[Word]) {
        let words = [&[MAIN, mode as Word], ids].concat();
        self.module.execution_modes.push(Instruction::new(Op::ExecutionModeId, None, None, operands(&words)));
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, literals: &[Word]) {
        let words = [&[id, decoration as Word], literals].concat();
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands(&words)));
    }

    pub fn decorate_member(&mut self, id: Word, member: Word, decoration: Decoration, literals: &[Word]) {
        let words = [&[id, member, decoration as Word], literals].concat();
        self.module.annotations.push(Instruction::new(Op::MemberDecorate, None, None, operands(&words)));
    }

    /// A type, constant or variable that is not shared, so that it can be decorated.
    pub fn declare_new(&mut self, op: Op, ty: Option<Word>, words: &[Word]) -> Word {
        let id = self.fresh_id();
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands(words)));
        id
    }

    pub fn declare(&mut self, op: Op, ty: Option<Word>, words: &[Word]) -> Word {
        self.declare_with(op, ty, words, &[], |_, _| {})
    }

    /// A shared declaration that `decorate` is called for once. `variant` tells apart those that it decorates differently.
    pub fn declare_with(
        &mut self,
        op: Op,
        ty: Option<Word>,
        words: &[Word],
        variant: &[Word],
        decorate: impl FnOnce(&mut Self, Word),
    ) -> Word {
        let key = (op, ty, words.iter().chain(variant).copied().collect());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.declare_new(op, ty, words);
        self.declared.insert(key, id);
        decorate(self, id);
        id
    }

    pub fn ty(&mut self, ty: Type) -> Word {
        if let Some(id) = self.scalar_types[ty as usize] {
            return id;
        }
        self.capabilities.extend(match ty {
            Type::I8 => Some(Capability::Int8),
            Type::I16 => Some(Capability::Int16),
            Type::I64 if self.has_int64 => Some(Capability::Int64),
            Type::F16 => Some(Capability::Float16),
            Type::F64 => Some(Capability::Float64),
            _ => None,
        });
        let id = match ty {
            Type::Bool => self.declare_new(Op::TypeBool, None, &[]),
            Type::I64 if !self.has_int64 => self.vector(Type::I32, 2),
            _ if ty.is_float() => self.declare_new(Op::TypeFloat, None, &[ty.bits()]),
            _ => self.declare_new(Op::TypeInt, None, &[ty.bits(), 0]),
        };
        *self.scalar_types[ty as usize].insert(id)
    }

    pub fn uses(&self, ty: Type) -> bool {
        self.scalar_types[ty as usize].is_some()
    }

    /// The scalar type itself, for one lane.
    pub fn vector(&mut self, lane: Type, lanes: usize) -> Word {
        let lane = self.ty(lane);
        if lanes == 1 { lane } else { self.declare(Op::TypeVector, None, &[lane, lanes as Word]) }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.declare(Op::TypePointer, None, &[class as Word, pointee])
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Word {
        let type_id = Some(self.ty(ty));
        match ty {
            Type::Bool => self.declare(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, type_id, &[]),
            Type::I64 if !self.has_int64 => {
                let halves = [bits as Word, (bits >> 32) as Word].map(|half| self.word(half));
                self.declare(Op::ConstantComposite, type_id, &halves)
            }
            _ => self.declare(
                Op::Constant,
                type_id,
                &[bits as Word, (bits >> 32) as Word][..ty.bytes().div_ceil(4) as usize],
            ),
        }
    }

    pub fn word(&mut self, bits: u32) -> Word {
        self.constant(Type::I32, bits.into())
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Word) -> Word {
        let ty = Some(self.pointer(class, pointee));
        if class == StorageClass::Function {
            let id = self.fresh_id();
            self.function_variables.push(Instruction::new(Op::Variable, ty, Some(id), vec![class.into()]));
            return id;
        }
        let id = self.declare_new(Op::Variable, ty, &[class as Word]);
        self.interface.push(id);
        id
    }

    /// Appends an instruction with a result.
    pub fn op(&mut self, op: Op, ty: Word, words: &[Word]) -> Word {
        let id = self.fresh_id();
        self.code.push(Instruction::new(op, Some(ty), Some(id), operands(words)));
        id
    }

    pub fn scalar_op(&mut self, op: Op, ty: Type, words: &[Word]) -> Word {
        let ty = self.ty(ty);
        self.op(op, ty, words)
    }

    pub fn glsl(&mut self, op: spirv::GlslStd450Op, ty: Type, args: &[Word]) -> Word {
        self.scalar_op(Op::ExtInst, ty, &[&[GLSL, op as Word], args].concat())
    }

    pub fn statement(&mut self, op: Op, words: &[Word]) {
        self.code.push(Instruction::new(op, None, None, operands(words)));
    }

    /// Adds operands to the instruction at this index of `code`.
    pub fn extend(&mut self, index: usize, words: &[Word]) {
        self.code[index].operands.extend(operands(words));
    }

    /// A vector of the lanes, or the only one.
    pub fn gather(&mut self, lane: Type, lanes: &[Word]) -> Word {
        let ty = self.vector(lane, lanes.len());
        if let &[only] = lanes { only } else { self.op(Op::CompositeConstruct, ty, lanes) }
    }

    pub fn scatter(&mut self, vector: Word, lane: Type, count: usize) -> Vec<Word> {
        if count == 1 {
            return vec![vector];
        }
        (0..count as Word).map(|index| self.scalar_op(Op::CompositeExtract, lane, &[vector, index])).collect()
    }

    pub fn begin_block(&mut self, label: Word) {
        self.code.push(Instruction::new(Op::Label, None, Some(label), Vec::new()));
        self.block = Some(label);
    }

    /// Returns the label of the block that ends.
    pub fn end_block(&mut self, op: Op, words: &[Word]) -> Word {
        self.statement(op, words);
        self.block.take().expect("a block is open")
    }

    /// Makes a function of the code so far. Those that are still called were too costly to inline.
    pub fn end_function(&mut self, id: Word, returned: Word, parameters: Vec<Instruction>) {
        let types = [returned].into_iter().chain(parameters.iter().filter_map(|parameter| parameter.result_type));
        let signature = self.declare(Op::TypeFunction, None, &Words::from_iter(types));
        let control = if id == MAIN { FunctionControl::NONE } else { FunctionControl::DONT_INLINE };
        self.code.splice(1..1, self.function_variables.drain(..));
        self.module.functions.push(dr::Function {
            def: Some(Instruction::new(
                Op::Function,
                Some(returned),
                Some(id),
                vec![control.into(), Operand::IdRef(signature)],
            )),
            end: Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new())),
            parameters,
            blocks: vec![dr::Block { label: None, instructions: std::mem::take(&mut self.code) }],
        });
    }

    pub fn finish(mut self) -> Vec<u32> {
        let mut entry = vec![ExecutionModel::GLCompute.into(), Operand::IdRef(MAIN), ENTRY_POINT.into()];
        entry.extend(operands(&self.interface));
        let module = &mut self.module;
        module.entry_points.push(Instruction::new(Op::EntryPoint, None, None, entry));
        module.capabilities.extend(
            self.capabilities.iter().map(|&name| Instruction::new(Op::Capability, None, None, vec![name.into()])),
        );
        module
            .extensions
            .extend(self.extensions.iter().map(|&name| Instruction::new(Op::Extension, None, None, vec![name.into()])));
        module.header = Some(dr::ModuleHeader::new(self.next_id));
        module.header.iter_mut().for_each(|header| header.set_version(1, 5));
        module.assemble()
    }
}
