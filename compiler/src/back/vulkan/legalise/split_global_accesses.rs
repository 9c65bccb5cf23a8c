//! Cuts global accesses into those that Vulkan has, and brings the constant part of each address to the outside,
//! where the Vulkan driver can put it into the instruction and share the rest between neighbouring accesses.

use crate::back::common::address::split_constant;
use crate::back::common::chunks::in_chunks;
use crate::back::vulkan::VulkanTarget;
use crate::back::vulkan::legalise::array_access::Elements;
use crate::ir::{Access, AtomicOp, Function, Op, Place, Space, Type};
use crate::opt::rewrite_all;

const GLOBAL: Place = Place::Memory(Space::Global);

pub fn run(function: &mut Function, target: &VulkanTarget) {
    let words = Elements { place: GLOBAL, element: Type::I32, start: 0 };
    rewrite_all(function, |builder, inst| {
        let op = builder.function.insts[inst].op;
        let access = match op {
            _ if op.place() != Some(GLOBAL) => return None,
            Op::Load(access) | Op::Store(access) => access,
            Op::Atomic(AtomicOp::FloatAdd, _) if !target.float_atomic_add => return Some(words.access(builder, inst)),
            _ => return None,
        };
        let (ty, count) = builder.function.accessed(inst);
        if !target.narrow_integers && !(access.align | (ty.bytes() * count as u32)).is_multiple_of(4) {
            return Some(words.access(builder, inst));
        }
        let (variable, constant) = split_constant(builder, builder.function.insts[inst].args[0]);
        let address = builder.offset_by(variable, constant as u64);
        Some(in_chunks(builder, inst, access.align, |builder, chunk| {
            (Access { align: chunk.bytes(), ..access }, builder.offset_by(address, chunk.offset.into()))
        }))
    });
}
