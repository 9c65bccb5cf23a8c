//! Addresses, loads, stores and copies.

use spirv::{Decoration, MemoryAccess, Op};

use super::Translator;
use super::types::{Pointer, Ty, TypeKind};
use crate::Result;
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{Access, Cast, IntOp, IntTest, Type, Value, Values};

/// A copy of up to this many scalars is straight code, which lets private variables be promoted.
const MAX_STRAIGHT_COPY: u64 = 256;
/// A copy loads this many scalars before it stores them, so that the loads overlap.
const COPY_BATCH: u64 = 16;

/// The `Aligned` literal, and the ids of the scopes and alias lists, each follow a memory operand's mask.
const MASK_BITS_WITH_OPERANDS: u32 = 0x3_001a;

impl Translator<'_, '_> {
    pub(super) fn memory(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let address = match op {
            Op::Load => return self.load(ty, instruction).map(Some),
            Op::Variable | Op::UntypedVariableKHR => self.private_variable(instruction)?,
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(instruction, None, false)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(instruction, None, true)?,
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                self.access_chain(instruction.skip(1), Some(instruction.word(2)?), false)?
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                self.access_chain(instruction.skip(1), Some(instruction.word(2)?), true)?
            }
            Op::PtrDiff => {
                let ((pointer, left), right) =
                    (self.pointer(instruction.word(2)?)?, self.scalar(instruction.word(3)?)?);
                let stride = if pointer.pointee.is_some() { self.pointee(pointer)?.size } else { 1 };
                let bytes = self.builder.int(IntOp::Sub, left, right);
                let elements = self.builder.int_with(IntOp::SDiv, bytes, stride.max(1));
                self.builder.unsigned(elements, ty.lane()?)
            }
            Op::SizeOf => {
                let (pointer, _) = self.pointer(instruction.word(2)?)?;
                let size = self.pointee(pointer)?.size;
                self.builder.constant(ty.lane()?, size)
            }
            _ => return Ok(None),
        };
        Ok(Some(Values::from_elem(address, 1)))
    }

    pub(super) fn pointer(&mut self, id: Id) -> Result<(Pointer, Value)> {
        let operand = self.operand(id)?;
        Ok((operand.ty.pointer()?, operand.lanes[0]))
    }

    /// `steps_base` says that the first index steps over whole pointees.
    fn access_chain(&mut self, instruction: Instruction, base_type: Option<Id>, steps_base: bool) -> Result<Value> {
        let (pointer, mut address) = self.pointer(instruction.word(2)?)?;
        let mut ty = self.pointee(Pointer { pointee: base_type.or(pointer.pointee), ..pointer })?;
        for (position, &index) in instruction.words_from(3).iter().enumerate() {
            match &ty.kind {
                _ if steps_base && position == 0 => {}
                TypeKind::Struct(_) => {
                    let (member, at) = ty.part(self.constant_bits(index)?).ok_or_else(|| instruction.malformed())?;
                    (ty, address) = (member, self.builder.offset_by(address, at));
                    continue;
                }
                TypeKind::Array(element, _) => ty = element.clone(),
                _ => ty = ty.part(0).ok_or_else(|| instruction.malformed())?.0,
            }
            let index = self.scalar(index)?;
            let index = self.builder.resize(index, Type::I64, Cast::SignExtend);
            address = self.builder.element(address, index, ty.size);
        }
        Ok(address)
    }

    /// The access through the pointer `id` that a memory operand describes, and its address.
    fn access(&mut self, id: Id, memory_operand: &[u32], natural_align: u32) -> Result<(Access, Value)> {
        let (pointer, address) = self.pointer(id)?;
        let mask = MemoryAccess::from_bits_retain(memory_operand.first().copied().unwrap_or(0));
        let stated =
            memory_operand.get(1).filter(|align| mask.contains(MemoryAccess::ALIGNED) && align.is_power_of_two());
        let volatile = mask.contains(MemoryAccess::VOLATILE) || self.module.is_decorated(id, Decoration::Volatile);
        Ok((Access { volatile, ..pointer.access(stated.copied().unwrap_or(natural_align)) }, address))
    }

    fn load(&mut self, ty: &Ty, instruction: Instruction) -> Result<Values> {
        let pointer = instruction.word(2)?;
        if let Some(built_in) = self.module.decoration(pointer, Decoration::BuiltIn) {
            self.beyond_last_dimension.insert(instruction.word(1)?, super::work_item::beyond_last_dimension(built_in));
            return self.work_item_variable(built_in, ty);
        }
        let (access, address) = self.access(pointer, instruction.words_from(3), ty.align)?;
        Ok(self.load_value(access, address, ty))
    }

    pub(super) fn load_value(&mut self, access: Access, address: Value, ty: &Ty) -> Values {
        if let Some(bytes) = ty.odd_bytes() {
            return self.load_odd(access, address, bytes);
        }
        let mut lanes = Values::new();
        for run in ty.runs() {
            let address = self.builder.offset_by(address, run.offset);
            let is_bool = run.ty == Type::Bool;
            let loaded =
                self.builder.load(access.at(run.offset), address, if is_bool { Type::I8 } else { run.ty }, run.count);
            let builder = &mut self.builder;
            lanes.extend(
                loaded
                    .into_iter()
                    .map(|lane| if is_bool { builder.test_with(IntTest::NotEqual, lane, 0) } else { lane }),
            );
        }
        lanes
    }

    pub(super) fn store(&mut self, instruction: Instruction) -> Result<()> {
        let value = self.operand(instruction.word(1)?)?;
        let (access, address) = self.access(instruction.word(0)?, instruction.words_from(2), value.ty.align)?;
        self.store_value(access, address, &value.ty, &value.lanes);
        Ok(())
    }

    pub(super) fn store_value(&mut self, access: Access, address: Value, ty: &Ty, lanes: &[Value]) {
        if let Some(bytes) = ty.odd_bytes() {
            return self.store_odd(access, address, lanes, bytes);
        }
        let mut lanes = lanes.iter().copied();
        for run in ty.runs() {
            let builder = &mut self.builder;
            let stored = lanes.by_ref().take(run.count);
            let stored: Values = stored
                .map(|lane| if run.ty == Type::Bool { builder.widen_bool(lane, Type::I8) } else { lane })
                .collect();
            let address = builder.offset_by(address, run.offset);
            builder.store(access.at(run.offset), address, &stored);
        }
    }

    pub(super) fn copy_memory(&mut self, op: Op, instruction: Instruction) -> Result<()> {
        let (size, natural_align, first) = if op == Op::CopyMemorySized {
            (self.size_operand(instruction.word(2)?)?, 1, instruction.words_from(3))
        } else {
            let (target, source) = (self.pointer(instruction.word(0)?)?.0, self.pointer(instruction.word(1)?)?.0);
            let ty = self.pointee(Pointer { pointee: target.pointee.or(source.pointee), ..target })?;
            (self.builder.constant(Type::I64, ty.size), ty.align, instruction.words_from(2))
        };
        let first_length = first.first().map_or(0, |mask| 1 + (mask & MASK_BITS_WITH_OPERANDS).count_ones() as usize);
        let second = first.get(first_length..).filter(|rest| !rest.is_empty()).unwrap_or(first);
        let to = self.access(instruction.word(0)?, first, natural_align)?;
        let from = self.access(instruction.word(1)?, second, natural_align)?;
        self.copy_bytes(to, from, size);
        Ok(())
    }

    pub(super) fn copy_bytes(&mut self, to: (Access, Value), from: (Access, Value), size: Value) {
        let known_size = self.builder.function.bits(size);
        // A variable's own alignment is often better than the one that a copy states.
        let [to, from] = [to, from].map(|(access, address)| {
            (Access { align: access.align.max(self.builder.function.alignment(address)), ..access }, address)
        });
        let widest = Type::int(to.0.align.min(from.0.align).min(4));
        let Some(size) = known_size.filter(|size| size / u64::from(widest.bytes()) <= MAX_STRAIGHT_COPY) else {
            let unit = known_size.map_or(Type::I8, |size| widest.min(Type::int(1 << size.trailing_zeros().min(2))));
            return self.copy_in_loop(to, from, size, unit);
        };
        let mut done = 0;
        while done < size {
            let unit = widest.min(Type::int(1 << (size - done).ilog2().min(2)));
            let count = ((size - done) / u64::from(unit.bytes())).min(COPY_BATCH);
            let [to_address, from_address] = [to.1, from.1].map(|address| self.builder.offset_by(address, done));
            let values = self.builder.load(from.0.at(done), from_address, unit, count as usize);
            self.builder.store(to.0.at(done), to_address, &values);
            done += count * u64::from(unit.bytes());
        }
    }

    fn copy_in_loop(&mut self, to: (Access, Value), from: (Access, Value), size: Value, unit: Type) {
        let step = u64::from(unit.bytes());
        let [start, step_value] = [0, step].map(|bits| self.builder.constant(Type::I64, bits));
        self.builder.count_up(start, size, step_value, |builder, done| {
            let [to_address, from_address] = [to.1, from.1].map(|address| builder.offset(address, done));
            let values = builder.load(from.0.at(step), from_address, unit, 1);
            builder.store(to.0.at(step), to_address, &values);
        });
    }
}
