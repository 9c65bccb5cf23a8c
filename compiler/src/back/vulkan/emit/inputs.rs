//! What a kernel is given: Vulkan's built-in inputs, the specialisation constants and the push constants.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass, Word};

use super::Emitter;
use super::writer::Writer;
use crate::back::vulkan::specialise::{LOCAL_BYTES_SPEC_ID, ROW_SPEC_ID, TILED_SPEC_ID};
use crate::ir::{Function, Input, Op, Type};

pub struct Inputs {
    local_size: [Word; 3],
    local_bytes: Option<Word>,
    tiled: Option<Word>,
    built_ins: FxHashMap<BuiltIn, Word>,
    /// The variable, and the payload offset of each of its members.
    push_constants: Option<(Word, Vec<u32>)>,
}

fn spec_constant(out: &mut Writer, spec_id: u32) -> Word {
    let ty = out.ty(Type::I32);
    let id = out.declare_new(Spv::SpecConstant, Some(ty), &[1]);
    out.decorate(id, Decoration::SpecId, &[spec_id]);
    id
}

/// An operation on `I32` specialisation constants.
pub fn spec_op(out: &mut Writer, op: Spv, left: Word, right: Word) -> Word {
    let ty = out.ty(Type::I32);
    out.declare(Spv::SpecConstantOp, Some(ty), &[op as Word, left, right])
}

impl Inputs {
    pub fn declare<'f>(out: &mut Writer, functions: impl Iterator<Item = &'f Function>, as_one_row: bool) -> Self {
        let local_size = [0, 1, 2].map(|spec_id| spec_constant(out, spec_id));
        let vector = out.vector(Type::I32, 3);
        let shape = if as_one_row { [spec_constant(out, ROW_SPEC_ID), out.word(1), out.word(1)] } else { local_size };
        let size = out.declare_new(Spv::SpecConstantComposite, Some(vector), &shape);
        out.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as Word]);
        Self {
            local_size,
            local_bytes: None,
            tiled: None,
            built_ins: FxHashMap::default(),
            push_constants: push_constants(out, functions),
        }
    }

    pub fn local_bytes(&mut self, out: &mut Writer) -> Word {
        *self.local_bytes.get_or_insert_with(|| spec_constant(out, LOCAL_BYTES_SPEC_ID))
    }
}

fn push_constants<'f>(out: &mut Writer, functions: impl Iterator<Item = &'f Function>) -> Option<(Word, Vec<u32>)> {
    let reads = |function: &'f Function| {
        function.placed_insts().filter_map(|inst| match function.insts[inst].op {
            Op::Payload(offset) => Some((offset, function.result_type(inst))),
            _ => None,
        })
    };
    let members: BTreeMap<u32, Type> = functions.flat_map(reads).collect();
    members.first_key_value()?;
    let types: Vec<Word> = members.values().map(|&ty| out.ty(ty)).collect();
    let block = out.declare_new(Spv::TypeStruct, None, &types);
    out.decorate(block, Decoration::Block, &[]);
    for (member, &offset) in members.keys().enumerate() {
        out.decorate_member(block, member as Word, Decoration::Offset, &[offset]);
    }
    Some((out.variable(StorageClass::PushConstant, block), members.into_keys().collect()))
}

impl Emitter<'_> {
    pub(super) fn input(&mut self, input: Input) -> Word {
        let (built_in, dimension) = match input {
            Input::LocalSize(dimension) => return self.inputs.local_size[usize::from(dimension)],
            Input::Tiled => {
                return *self.inputs.tiled.get_or_insert_with(|| spec_constant(&mut self.out, TILED_SPEC_ID));
            }
            Input::GlobalId(dimension) => (BuiltIn::GlobalInvocationId, Some(dimension)),
            Input::GroupId(dimension) => (BuiltIn::WorkgroupId, Some(dimension)),
            Input::LocalId(dimension) => (BuiltIn::LocalInvocationId, Some(dimension)),
            Input::LocalIndex => (BuiltIn::LocalInvocationIndex, None),
            Input::SubGroupSize => unreachable!("the sub-group size is fixed before emission"),
            Input::SubGroupLane => {
                self.out.require(Capability::GroupNonUniform);
                (BuiltIn::SubgroupLocalInvocationId, None)
            }
        };
        let ty = self.out.vector(Type::I32, if dimension.is_some() { 3 } else { 1 });
        let variable = *self.inputs.built_ins.entry(built_in).or_insert_with(|| {
            let variable = self.out.variable(StorageClass::Input, ty);
            self.out.decorate(variable, Decoration::BuiltIn, &[built_in as Word]);
            variable
        });
        let value = self.out.op(Spv::Load, ty, &[variable]);
        dimension
            .map_or(value, |dimension| self.out.scalar_op(Spv::CompositeExtract, Type::I32, &[value, dimension.into()]))
    }

    pub(super) fn payload(&mut self, offset: u32, ty: Type) -> Word {
        let (variable, offsets) = self.inputs.push_constants.as_ref().expect("every payload read has its member");
        let (member, ty) =
            (self.out.word(offsets.partition_point(|&earlier| earlier < offset) as u32), self.out.ty(ty));
        let pointer_type = self.out.pointer(StorageClass::PushConstant, ty);
        let pointer = self.out.op(Spv::AccessChain, pointer_type, &[*variable, member]);
        self.out.op(Spv::Load, ty, &[pointer])
    }
}
