//! Addresses, loads, stores, LLVM's own atomics, and copying and filling bytes.

use spirv::{Decoration, MemorySemantics as Semantics, Op, Scope, StorageClass};

use super::super::bitcode::{self, Kind, Operation, Ordering, TypeIndex, Update, ValueIndex, entry, malformed};
use super::super::built_ins::compare_exchange_bits;
use super::super::writer::{Id, Type, Value, Writer};
use super::Translator;
use crate::Result;

/// Up to this many bytes are filled by a copy from a constant, which our optimiser turns into plain stores.
const LONGEST_FILL_BY_COPY: u64 = 1024;

/// A pointer to bytes, and their alignment.
pub type Bytes = (Value, u32);

impl Translator<'_> {
    pub(super) fn element_pointer(
        &mut self,
        mut ty: TypeIndex,
        in_bounds: bool,
        operands: &[ValueIndex],
    ) -> Result<Value> {
        let mut pointer = self.value(*entry(operands, 0)?)?;
        let Some((&first, rest)) = operands[1..].split_first() else { return Ok(pointer) };
        let op = if in_bounds { Op::InBoundsPtrAccessChain } else { Op::PtrAccessChain };
        // The indices that have not been applied yet, and the type at which they start.
        let (mut indices, mut start) = (vec![self.value(first)?.id], self.ty(ty)?);
        for &index in rest {
            let (layout, mut index) = (self.layout(ty)?, self.value(index)?);
            let member = self.out.known(index).unwrap_or(u64::MAX) as usize;
            ty = match self.module.ty(ty)? {
                bitcode::Type::Struct { members, .. } => *entry(members, member)?,
                bitcode::Type::Array(element, _) | bitcode::Type::Vector(element, _) => *element,
                _ => return Err(malformed("a part is taken of what has none")),
            };
            if layout.is_irregular || self.ty(ty)? == layout.id {
                pointer = self.access_chain(op, pointer, [start, layout.id], &std::mem::take(&mut indices));
                if let Some(&offset) = layout.offsets.get(member) {
                    let (byte, offset) = (self.out.int(8), self.out.size(offset));
                    (pointer, index) = (self.out.element(pointer, byte, offset), self.out.word(0));
                }
                start = self.ty(ty)?;
            }
            indices.push(index.id);
        }
        let end = self.ty(ty)?;
        Ok(self.access_chain(op, pointer, [start, end], &indices))
    }

    fn access_chain(&mut self, op: Op, pointer: Value, [start, end]: [Id; 2], indices: &[Id]) -> Value {
        let base = self.out.pointing_to(pointer, start);
        let ty = self.out.pointer(self.out.class(base.ty).unwrap_or(StorageClass::Function), end);
        self.out.op(op, ty, &[&[base.id], indices].concat())
    }

    pub(super) fn memory_operation(&mut self, operation: &Operation) -> Result<Value> {
        Ok(match operation.kind {
            Kind::Load(ty, access) => {
                let ([pointer], ty) = (self.operands(operation)?, self.ty(ty)?);
                match access.ordering {
                    Ordering::NotAtomic => {
                        self.out.load(pointer, ty, Writer::access(access.alignment, access.volatile))
                    }
                    ordering => self.atomic(Op::AtomicLoad, ty, pointer, ordering, &[]),
                }
            }
            Kind::Store(access) => {
                let [pointer, value] = self.operands(operation)?;
                let value = self.plain(value);
                match access.ordering {
                    Ordering::NotAtomic => {
                        self.out.store(pointer, value, Writer::access(access.alignment, access.volatile));
                        value
                    }
                    ordering => self.atomic(Op::AtomicStore, value.ty, pointer, ordering, &[value]),
                }
            }
            Kind::CompareExchange(success, failure) => {
                let [pointer, expected, new] = self.operands(operation)?;
                let ([scope, success], [_, failure]) = (self.order(success), self.order(failure));
                let values = [expected, new].map(|value| self.plain(value));
                let (found, succeeded) =
                    compare_exchange_bits(&mut self.out, pointer, [scope, success, failure], values);
                self.struct_of(&[found, succeeded])
            }
            Kind::Update(update, ordering) => {
                let [pointer, value] = self.operands(operation)?;
                let value = self.plain(value);
                self.update(update, pointer, ordering, value)
            }
            Kind::Fence(ordering) => self.fence(Scope::Device, ordering),
            _ => return Err(malformed("an instruction stands where it cannot")),
        })
    }

    pub(super) fn fence(&mut self, scope: Scope, ordering: Ordering) -> Value {
        let semantics = semantics(ordering) | Semantics::WORKGROUP_MEMORY | Semantics::CROSS_WORKGROUP_MEMORY;
        let operands = [scope as u32, semantics.bits()].map(|word| self.out.word(word).id);
        self.out.effect(Op::MemoryBarrier, &operands)
    }

    fn order(&mut self, ordering: Ordering) -> [Value; 2] {
        [Scope::Device as u32, semantics(ordering).bits()].map(|word| self.out.word(word))
    }

    /// SPIR-V's atomics take no pointers, so their addresses stand in.
    fn atomic(&mut self, op: Op, ty: Id, pointer: Value, ordering: Ordering, operands: &[Value]) -> Value {
        let (order, number) = (self.order(ordering), if self.out.class(ty).is_some() { self.out.int(64) } else { ty });
        let operands: Vec<_> = operands.iter().map(|&operand| self.out.bitcast(operand, number)).collect();
        let result = self.out.atomic(op, number, pointer, &order, &operands);
        if op == Op::AtomicStore { result } else { self.out.bitcast(result, ty) }
    }

    fn update(&mut self, update: Update, pointer: Value, ordering: Ordering, mut value: Value) -> Value {
        let op = match update {
            Update::Exchange => Op::AtomicExchange,
            Update::Add => Op::AtomicIAdd,
            Update::Sub => Op::AtomicISub,
            Update::And => Op::AtomicAnd,
            Update::Nand => return self.atomic_nand(pointer, ordering, value),
            Update::Or => Op::AtomicOr,
            Update::Xor => Op::AtomicXor,
            Update::SMax => Op::AtomicSMax,
            Update::SMin => Op::AtomicSMin,
            Update::UMax => Op::AtomicUMax,
            Update::UMin => Op::AtomicUMin,
            Update::FAdd | Update::FSub => Op::AtomicFAddEXT,
            Update::FMax => Op::AtomicFMaxEXT,
            Update::FMin => Op::AtomicFMinEXT,
        };
        if update == Update::FSub {
            value = self.out.op(Op::FNegate, value.ty, &[value.id]);
        }
        self.atomic(op, value.ty, pointer, ordering, &[value])
    }

    fn atomic_nand(&mut self, pointer: Value, ordering: Ordering, value: Value) -> Value {
        let ([again, done], [scope, success]) = ([self.out.id(), self.out.id()], self.order(ordering));
        self.out.statement(Op::Branch, &[again]);
        self.out.start_block(again);
        let old = self.atomic(Op::AtomicLoad, value.ty, pointer, Ordering::Relaxed, &[]);
        let (both, relaxed) = (self.out.binary(Op::BitwiseAnd, old, value), self.out.word(0));
        let new = self.out.op(Op::Not, value.ty, &[both.id]);
        let (_, succeeded) = compare_exchange_bits(&mut self.out, pointer, [scope, success, relaxed], [old, new]);
        self.out.statement(Op::BranchConditional, &[succeeded.id, done, again]);
        self.out.start_block(done);
        old
    }

    pub(super) fn copy(&mut self, to: Bytes, from: Bytes, size: Value, volatile: bool) {
        if self.out.known(size) != Some(0) {
            let ([to_id, from_id], access) =
                ([to.0, from.0].map(|at| self.plain(at).id), Writer::access(to.1.min(from.1), volatile));
            self.out.statement(Op::CopyMemorySized, &[to_id, from_id, size.id, access[0], access[1]]);
        }
    }

    /// Copies bytes that may overlap: backwards, if they move up.
    pub(super) fn move_bytes(&mut self, to: Bytes, from: Bytes, size: Value, volatile: bool) {
        let (unit, count, access) = self.units(size, to.1.min(from.1), volatile);
        let [to_address, from_address] = [to.0, from.0].map(|pointer| self.out.address(pointer));
        let moves_up = self.out.test(Op::UGreaterThan, to_address, from_address);
        let last = self.out.binary_with(Op::ISub, count, 1);
        self.out.count_up(count, |out, index| {
            let backwards = out.binary(Op::ISub, last, index);
            let index = out.select(moves_up, backwards, index);
            let [to, from] = [to.0, from.0].map(|pointer| out.element(pointer, unit, index));
            let value = out.load(from, unit, access);
            out.store(to, value, access);
        });
    }

    pub(super) fn fill(&mut self, to: Bytes, byte: Value, size: Value, volatile: bool) {
        if let (Some(bits), Some(length @ 1..=LONGEST_FILL_BY_COPY)) = (self.out.known(byte), self.out.known(size)) {
            let ty = self.out.ty(Type::Array(byte.ty, length));
            let bytes = match bits {
                0 => self.out.null(ty),
                _ => self.out.define(Op::ConstantComposite, ty, &vec![byte.id; length as usize]),
            };
            let from = Value { id: self.out.id(), ty: self.out.pointer(StorageClass::UniformConstant, ty) };
            self.out.global(from, StorageClass::UniformConstant, Some(bytes.id));
            self.out.decorate(from.id, Decoration::Alignment, &[to.1]);
            self.out.used.push(from.id);
            return self.copy(to, (from, to.1), size, volatile);
        }
        let (unit, count, access) = self.units(size, to.1, volatile);
        let wide = self.out.resize(byte, unit, false);
        let value = self.out.binary_with(Op::IMul, wide, 0x0101_0101);
        self.out.count_up(count, |out, index| {
            let to = out.element(to.0, unit, index);
            out.store(to, value, access);
        });
    }

    /// The widest integer in which a loop can go through these bytes, how many there are, and how each is accessed.
    fn units(&mut self, size: Value, alignment: u32, volatile: bool) -> (Id, Value, [u32; 2]) {
        let power = self.out.known(size).map_or(0, u64::trailing_zeros).min(alignment.trailing_zeros()).min(2);
        let count = self.out.binary_with(Op::ShiftRightLogical, size, power.into());
        (self.out.int(8 << power), count, Writer::access(1 << power, volatile))
    }
}

fn semantics(ordering: Ordering) -> Semantics {
    match ordering {
        Ordering::NotAtomic | Ordering::Relaxed => Semantics::RELAXED,
        Ordering::Acquire => Semantics::ACQUIRE,
        Ordering::Release => Semantics::RELEASE,
        Ordering::AcquireRelease => Semantics::ACQUIRE_RELEASE,
        Ordering::Sequential => Semantics::SEQUENTIALLY_CONSISTENT,
    }
}
