//! Places the local variables in the local block, and turns local accesses into accesses to its views.

use cranelift_entity::PrimaryMap;

use crate::Result;
use crate::abi::descriptor::KernelDescriptor;
use crate::back::common::address::Index;
use crate::back::common::chunks::in_chunks;
use crate::back::common::local_block::LocalBlock;
use crate::back::vulkan::VulkanTarget;
use crate::back::vulkan::legalise::array_access::{Elements, element_for};
use crate::back::vulkan::legalise::lock_local_atomics;
use crate::ir::{
    Access, Array, AtomicOp, Base, Builder, Function, Inst, LocalVariable, MatrixOp, Op, Place, SlotData, Space, Type,
    Values,
};
use crate::opt::rewrite_all;

const LOCAL: Option<Place> = Some(Place::Memory(Space::Local));

pub fn run(
    function: &mut Function,
    descriptor: &mut KernelDescriptor,
    variables: &PrimaryMap<LocalVariable, SlotData>,
    target: &VulkanTarget,
) -> Result<()> {
    let block = LocalBlock::of(function.bases(), variables)?;
    descriptor.local_memory_size = block.bytes;
    function.replace_addresses(|function, base, at| {
        let Base::Local(variable) = base else { return None };
        Some(function.constant(Type::I64, (Space::Local.origin() + block.offsets.get(&variable)?).wrapping_add(at)))
    });
    if target.locks_local_atomics {
        lock_local_atomics::run(function, descriptor);
    }
    let single_view = (!target.aliases_local_memory()).then(|| single_view(function, target));
    rewrite_all(function, |builder, inst| {
        (builder.function.insts[inst].op.place() == LOCAL).then(|| {
            match (builder.function.insts[inst].op, single_view) {
                (Op::Matrix(op), _) => move_matrix(builder, inst, op, single_view),
                (_, Some(element)) => view(element).access(builder, inst),
                (_, None) => through_own_view(builder, inst, target),
            }
        })
    });
    Ok(())
}

fn view(element: Type) -> Elements {
    Elements { place: Place::Array(Array::Local { element, lanes: 1 }), element, start: 0 }
}

/// A matrix can lie in an array of any type, so it takes the widest that its alignment allows.
fn move_matrix(builder: &mut Builder, inst: Inst, op: MatrixOp, single_view: Option<Type>) -> Values {
    let words = op.transfer().map_or(1, |transfer| transfer.alignment() / 4);
    let (element, lanes) = single_view.map_or((Type::I32, words), |element| (element, 1));
    let mut data = builder.function.insts[inst].clone();
    data.args[0] = Index::new(builder, data.args[0], 0, element.bytes() * lanes).plus(builder, 0);
    let op = data.op.with_place(Place::Array(Array::Local { element, lanes: lanes as u8 }));
    builder.effect(op, &data.args, builder.function.result_type(inst), data.results().len())
}

/// The element type for a device on which local memory cannot be aliased.
fn single_view(function: &Function, target: &VulkanTarget) -> Type {
    let (mut accesses, mut atomic_bytes) = (Vec::new(), 0);
    for inst in function.placed_insts().filter(|&inst| function.insts[inst].op.place() == LOCAL) {
        let (ty, _) = function.accessed(inst);
        match function.insts[inst].op {
            Op::Load(access) | Op::Store(access) => accesses.push((ty, access.align)),
            Op::Matrix(_) => {}
            _ => {
                atomic_bytes = atomic_bytes.max(ty.bytes());
                accesses.push((ty.as_int(), ty.bytes()));
            }
        }
    }
    let element = element_for(&accesses, atomic_bytes.max(if target.narrow_integers { 1 } else { 4 }));
    // A store to part of an element needs atomics, and the narrowest of those has 32 bits.
    let is_mixed = accesses.iter().any(|&(ty, align)| ty.bytes().min(align) < element.bytes());
    if is_mixed { Type::int(element.bytes().max(4)) } else { element }
}

fn through_own_view(builder: &mut Builder, inst: Inst, target: &VulkanTarget) -> Values {
    let (op, address) = (builder.function.insts[inst].op, builder.function.insts[inst].args[0]);
    match op {
        Op::Load(access) | Op::Store(access) => in_chunks(builder, inst, access.align, |builder, chunk| {
            let place = Place::Array(Array::Local { element: chunk.element, lanes: chunk.lanes });
            let index = Index::new(builder, address, 0, chunk.bytes()).plus(builder, chunk.offset / chunk.bytes());
            (Access { place, align: chunk.bytes(), ..access }, index)
        }),
        Op::Atomic(AtomicOp::FloatAdd, _) if !target.float_atomic_add => view(Type::I32).access(builder, inst),
        _ => view(builder.function.accessed(inst).0).access(builder, inst),
    }
}
