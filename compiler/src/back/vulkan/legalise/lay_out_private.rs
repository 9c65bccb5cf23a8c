//! Gives the private variables that are left their addresses, and turns each class of them into one array.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::abi::descriptor::KernelDescriptor;
use crate::analysis::{Object, Origins};
use crate::back::vulkan::VulkanTarget;
use crate::back::vulkan::legalise::array_access::{Elements, element_for};
use crate::ir::{Access, Array, Base, Builder, Function, Inst, IntOp, Op, Place, Slot, Space, Type, Value};
use crate::opt::rewrite_all;
use crate::{Result, limits};

#[derive(Default)]
struct Class {
    slots: BTreeSet<Slot>,
    accesses: Vec<(Type, u32)>,
}

pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor, target: &VulkanTarget) -> Result<()> {
    let is_private = |&inst: &Inst| function.insts[inst].op.place() == Some(Place::Memory(Space::Private));
    let accesses: Vec<Inst> = function.placed_insts().filter(is_private).collect();
    let slots = function.used_slots();
    if accesses.is_empty() && slots.is_empty() {
        return Ok(());
    }
    let mut origins = Origins::new(function, &descriptor.pointer_arguments());
    accesses.iter().for_each(|&inst| origins.note_access(function, function.insts[inst].args[0]));
    let mut classes: BTreeMap<Object, Class> = BTreeMap::new();
    for slot in slots {
        classes.entry(origins.class(Object::Slot(slot))).or_default().slots.insert(slot);
    }
    let mut class_of: FxHashMap<Inst, Object> = FxHashMap::default();
    for inst in accesses {
        let class = *class_of.entry(inst).or_insert(origins.class_of(function, function.insts[inst].args[0]));
        if let Op::Load(access) | Op::Store(access) = function.insts[inst].op {
            classes.entry(class).or_default().accesses.push((function.accessed(inst).0, access.align));
        }
    }

    let (mut offsets, mut arrays, mut end) = (FxHashMap::default(), FxHashMap::default(), 0_u64);
    let mut mixed = Vec::new();
    for (id, (object, class)) in classes.into_iter().enumerate() {
        let element = element_for(&class.accesses, if target.narrow_integers { 1 } else { 4 });
        let widest = class.slots.iter().map(|&slot| function.slots[slot].align).fold(element.bytes(), u32::max);
        let start = end.next_multiple_of(widest.into());
        end = start;
        for slot in class.slots {
            let offset = end.next_multiple_of(function.slots[slot].align.max(element.bytes()).into());
            offsets.insert(slot, offset);
            end = offset + function.slots[slot].size.max(1);
            limits::PRIVATE_BYTES.check(end)?;
        }
        let length = (end - start).div_ceil(element.bytes().into()).max(1) as u32;
        let place = Place::Array(Array::Private { id: id as u32, element, length });
        if class
            .accesses
            .iter()
            .any(|&(ty, align)| ty.bytes().min(align) < element.bytes() || ty.bytes() > element.bytes())
        {
            mixed.push((place, element, length));
        }
        arrays.insert(object, Elements { place, element, start: start as u32 });
    }
    descriptor.private_memory_size = end as u32;

    function.replace_addresses(|function, base, at| {
        let Base::Slot(slot) = base else { return None };
        Some(function.constant(Type::I64, (Space::Private.origin() + offsets.get(&slot)?).wrapping_add(at)))
    });
    rewrite_all(function, |builder, inst| Some(arrays[class_of.get(&inst)?].access(builder, inst)));
    clear_at_start(function, &mixed);
    Ok(())
}

/// Where a value is a part of an element, or several elements, the program's bytes get merged with bytes that it never
/// set, and a driver may then take the whole for undefined. Each array is given with its element and its length.
fn clear_at_start(function: &mut Function, arrays: &[(Place, Type, u32)]) {
    /// Keeps the code short, and the loop too.
    const AT_ONCE: u32 = 16;
    if arrays.is_empty() {
        return;
    }
    let rest = function.add_block();
    function.blocks[rest].insts = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    function.blocks[rest].terminator = std::mem::take(&mut function.blocks[Function::ENTRY].terminator);
    let mut builder = Builder::new(function, Function::ENTRY);
    for &(place, element, length) in arrays {
        let clear = |builder: &mut Builder, first: Value, count: u32| {
            for offset in 0..count {
                let (index, zero) = (builder.int_with(IntOp::Add, first, offset.into()), builder.constant(element, 0));
                builder.store(Access { place, ..Access::plain(Space::Private, element.bytes()) }, index, &[zero]);
            }
        };
        let in_loop = if length < 4 * AT_ONCE { 0 } else { length - length % AT_ONCE };
        let [start, end, step] = [0, in_loop, AT_ONCE].map(|number| builder.word(number));
        builder.count_up(start, end, step, |builder, first| clear(builder, first, AT_ONCE));
        clear(&mut builder, end, length - in_loop);
    }
    builder.jump(rest, &[]);
}
