//! Places the local variables in the local block, and turns local accesses into accesses to its views.

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::abi::descriptor::KernelDescriptor;
use crate::back::vulkan::VulkanTarget;
use crate::back::vulkan::legalise::address::Index;
use crate::back::vulkan::legalise::array_access::{Elements, element_for, in_chunks};
use crate::ir::{
    Access, Array, AtomicOp, Base, Builder, Function, Inst, LocalVariable, Op, Place, SlotData, Space, Type, Values,
};
use crate::opt::rewrite_all;
use crate::{Result, limits};

const LOCAL: Option<Place> = Some(Place::Memory(Space::Local));

pub fn run(
    function: &mut Function,
    descriptor: &mut KernelDescriptor,
    variables: &PrimaryMap<LocalVariable, SlotData>,
    target: &VulkanTarget,
) -> Result<()> {
    descriptor.local_memory_size = place_variables(function, variables)?;
    let single_view = (!target.aliases_local_memory()).then(|| single_view(function, target));
    rewrite_all(function, |builder, inst| {
        (builder.function.insts[inst].op.place() == LOCAL).then(|| match single_view {
            Some(element) => view(element).access(builder, inst),
            None => through_own_view(builder, inst, target),
        })
    });
    Ok(())
}

/// Returns the bytes that they take.
fn place_variables(function: &mut Function, variables: &PrimaryMap<LocalVariable, SlotData>) -> Result<u32> {
    let used: BTreeSet<LocalVariable> = function
        .bases()
        .filter_map(|base| if let Base::Local(variable) = base { Some(variable) } else { None })
        .collect();
    // An array is aligned as well as its size allows, for wide accesses. In this order, that needs no padding.
    let alignment =
        |variable: LocalVariable| variables[variable].align.max(1 << variables[variable].size.trailing_zeros().min(4));
    let mut used = Vec::from_iter(used);
    used.sort_by_key(|&variable| std::cmp::Reverse(alignment(variable)));
    let (mut offsets, mut end) = (FxHashMap::default(), 0_u64);
    for variable in used {
        let offset = end.next_multiple_of(alignment(variable).into());
        offsets.insert(variable, offset);
        end = offset + variables[variable].size;
        limits::LOCAL_BYTES.check(end)?;
    }
    function.replace_addresses(|function, base, at| {
        let Base::Local(variable) = base else { return None };
        Some(function.constant(Type::I64, (Space::Local.origin() + offsets.get(&variable)?).wrapping_add(at)))
    });
    Ok(end as u32)
}

fn view(element: Type) -> Elements {
    Elements { place: Place::Array(Array::Local { element, lanes: 1 }), element, start: 0 }
}

/// The element type for a device on which local memory cannot be aliased.
fn single_view(function: &Function, target: &VulkanTarget) -> Type {
    let (mut accesses, mut atomic_bytes) = (Vec::new(), 0);
    for inst in function.placed_insts().filter(|&inst| function.insts[inst].op.place() == LOCAL) {
        let (ty, _) = function.accessed(inst);
        match function.insts[inst].op {
            Op::Load(access) | Op::Store(access) => accesses.push((ty, access.align)),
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
