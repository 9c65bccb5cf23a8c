//! Loads and stores, and the variables and pointers behind them.

use spirv::{Capability, Decoration, MemoryAccess, Op, Scope, StorageClass, Word};

use super::Emitter;
use super::inputs::spec_op;
use crate::ir::{Access, Array, Place, Type, Value};

impl Emitter<'_> {
    pub(super) fn load(&mut self, access: Access, address: Value, ty: Type, count: usize) -> Vec<Word> {
        let pointer = self.pointer(access, address, ty, count);
        let operands = [vec![pointer], self.memory_operands(access, MemoryAccess::MAKE_POINTER_VISIBLE)].concat();
        let vector = self.out.vector(ty, count);
        let loaded = self.out.op(Op::Load, vector, &operands);
        self.out.scatter(loaded, ty, count)
    }

    pub(super) fn store(&mut self, access: Access, address: Value, values: &[Value]) {
        let ty = self.function.ty(values[0]);
        let pointer = self.pointer(Access { invariant: false, ..access }, address, ty, values.len());
        let lanes: Vec<Word> = values.iter().map(|&value| self.id(value)).collect();
        let operands = vec![pointer, self.out.gather(ty, &lanes)];
        let operands = [operands, self.memory_operands(access, MemoryAccess::MAKE_POINTER_AVAILABLE)].concat();
        self.out.statement(Op::Store, &operands);
    }

    /// `sharing` is what lets other work-items see a volatile access at once.
    pub(super) fn memory_operands(&mut self, access: Access, sharing: MemoryAccess) -> Vec<Word> {
        let (mut mask, mut operands) = (MemoryAccess::NONE, vec![0]);
        let scope = match access.place {
            Place::Array(Array::Private { .. }) => return Vec::new(),
            Place::Array(Array::Local { .. }) => Scope::Workgroup,
            Place::Memory(_) => {
                mask |= MemoryAccess::ALIGNED;
                operands.push(access.align);
                Scope::Device
            }
        };
        mask.set(MemoryAccess::VOLATILE, access.volatile);
        if self.target.vulkan_memory_model && !access.invariant {
            mask |= MemoryAccess::NON_PRIVATE_POINTER;
            if access.volatile && !self.target.quirks.fences_wait {
                mask |= sharing;
                operands.push(self.out.word(scope as u32));
            }
        }
        operands[0] = mask.bits();
        operands
    }

    pub(super) fn pointer(&mut self, access: Access, address: Value, ty: Type, count: usize) -> Word {
        let (address, pointee) = (self.id(address), self.out.vector(ty, count));
        let Place::Array(array) = access.place else { return self.global_pointer(access, address, ty, pointee) };
        let variable = match self.arrays.get(&array) {
            Some(&variable) => variable,
            None => self.declare_array(array),
        };
        self.arrays.insert(array, variable);
        let (class, path) = match array {
            Array::Private { .. } => (StorageClass::Function, vec![variable, address]),
            Array::Local { .. } if self.target.aliases_local_memory() => {
                (StorageClass::Workgroup, vec![variable, self.out.word(0), address])
            }
            Array::Local { .. } => (StorageClass::Workgroup, vec![variable, address]),
        };
        let pointer_type = self.out.pointer(class, pointee);
        self.out.op(Op::AccessChain, pointer_type, &path)
    }

    /// Goes through a block of one member, which is the only place for the decorations.
    fn global_pointer(&mut self, access: Access, address: Word, ty: Type, pointee: Word) -> Word {
        match ty.bytes() {
            1 => self.out.require(Capability::StorageBuffer8BitAccess),
            2 => self.out.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let decoration = if access.invariant {
            Some(Decoration::NonWritable)
        } else {
            (!self.target.vulkan_memory_model).then_some(Decoration::Coherent)
        };
        let variant = [0, decoration.map_or(0, |decoration| decoration as Word)];
        let block = self.out.declare_with(Op::TypeStruct, None, &[pointee], &variant, |out, block| {
            out.decorate(block, Decoration::Block, &[]);
            out.decorate_member(block, 0, Decoration::Offset, &[0]);
            decoration.into_iter().for_each(|decoration| out.decorate_member(block, 0, decoration, &[]));
        });
        let [block_pointer, member_pointer] =
            [block, pointee].map(|ty| self.out.pointer(StorageClass::PhysicalStorageBuffer, ty));
        let conversion = if self.target.int64 { Op::ConvertUToPtr } else { Op::Bitcast };
        let path = [self.out.op(conversion, block_pointer, &[address]), self.out.word(0)];
        self.out.op(Op::AccessChain, member_pointer, &path)
    }

    fn declare_array(&mut self, array: Array) -> Word {
        let (element, lanes) = match array {
            Array::Local { element, lanes } => (element, lanes),
            Array::Private { element, length, .. } => {
                let shape = [self.out.ty(element), self.out.word(length)];
                let ty = self.out.declare(Op::TypeArray, None, &shape);
                return self.out.variable(StorageClass::Function, ty);
            }
        };
        let stride = element.bytes() * u32::from(lanes);
        let (bytes, [padding, divisor]) =
            (self.inputs.local_bytes(&mut self.out), [stride - 1, stride].map(|word| self.out.word(word)));
        let padded = spec_op(&mut self.out, Op::IAdd, bytes, padding);
        let shape = [self.out.vector(element, lanes.into()), spec_op(&mut self.out, Op::UDiv, padded, divisor)];
        let ty = self.out.declare_new(Op::TypeArray, None, &shape);
        if !self.target.aliases_local_memory() {
            return self.out.variable(StorageClass::Workgroup, ty);
        }
        self.out.extension("SPV_KHR_workgroup_memory_explicit_layout");
        self.out.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
        match element.bytes() {
            1 => self.out.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
            2 => self.out.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
            _ => {}
        }
        self.out.decorate(ty, Decoration::ArrayStride, &[stride]);
        let block = self.out.declare_new(Op::TypeStruct, None, &[ty]);
        self.out.decorate(block, Decoration::Block, &[]);
        self.out.decorate_member(block, 0, Decoration::Offset, &[0]);
        let variable = self.out.variable(StorageClass::Workgroup, block);
        self.out.decorate(variable, Decoration::Aliased, &[]);
        variable
    }
}
