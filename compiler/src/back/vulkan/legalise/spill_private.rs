//! Moves the largest private arrays to global memory until the driver can hold the rest.
//!
//! A GPU's driver sets private memory aside for all the work-items that could run at once, and fails where that is too
//! much. The runtime gives such a kernel a buffer, and runs only as many work-items at a time as that has room for.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::abi::descriptor::{KernelDescriptor, SPILL_LANES};
use crate::ir::{Access, Array, Builder, Cast, Function, Implicit, Input, IntOp, Op, Place, Space, Type, Value};
use crate::opt::rewrite_all;

/// `held` is the bytes of each work-item that may stay.
pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor, held: u32) {
    let arrays = function.placed_insts().filter_map(|inst| match function.insts[inst].op.place()? {
        Place::Array(Array::Private { id, element, length }) => Some((Reverse(element.bytes() * length), id)),
        _ => None,
    });
    let arrays = BTreeSet::from_iter(arrays);
    let (mut left, mut offsets) = (arrays.iter().map(|(size, _)| size.0).sum::<u32>(), FxHashMap::default());
    for (Reverse(size), id) in arrays {
        if left > held {
            offsets.insert(id, descriptor.spilled_bytes);
            (descriptor.spilled_bytes, left) = (descriptor.spilled_bytes + size, left - size);
        }
    }
    if offsets.is_empty() {
        return;
    }
    let body = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    let (bundle, lane) = locate_work_item(&mut Builder::new(function, Function::ENTRY), descriptor.spilled_bytes);
    function.blocks[Function::ENTRY].insts.extend(body);
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let (Op::Load(access) | Op::Store(access)) = data.op else { return None };
        let Place::Array(Array::Private { id, element, length }) = access.place else { return None };
        let start = offsets.get(&id)? * SPILL_LANES;
        // A stray index does no harm in a driver's own arrays, and must do none here.
        let index = builder.int_with(IntOp::UMin, data.args[0], (length - 1).into());
        let row = builder.int_with(IntOp::Mul, index, SPILL_LANES.into());
        let place = builder.int(IntOp::Add, row, lane);
        let place = builder.unsigned(place, Type::I64);
        let address = builder.element(bundle, place, element.bytes().into());
        let (access, address) =
            (Access::plain(Space::Global, element.bytes()), builder.offset_by(address, start.into()));
        let inst = &mut builder.function.insts[inst];
        (inst.op, inst.args[0]) =
            (if let Op::Load(_) = data.op { Op::Load(access) } else { Op::Store(access) }, address);
        None
    });
}

/// The address of the memory of the work-item's bundle, and its lane there. Neighbours' elements lie side by side.
fn locate_work_item(builder: &mut Builder, bytes: u32) -> (Value, Value) {
    let input = |builder: &mut Builder, input| builder.op(Op::Input(input), &[], Type::I32);
    let [buffer, strides] =
        [Implicit::SpillBuffer, Implicit::SpillStrides].map(|value| builder.op(Op::Implicit(value), &[], Type::I64));
    let strides = [
        builder.word(1),
        builder.cast(Cast::Truncate, strides, Type::I32),
        builder.cast(Cast::High, strides, Type::I32),
    ];
    let (mut group, mut group_size) = (builder.word(0), builder.word(1));
    for (axis, stride) in (0..).zip(strides) {
        let (id, size) = (input(builder, Input::GroupId(axis)), input(builder, Input::LocalSize(axis)));
        let before = builder.int(IntOp::Mul, id, stride);
        (group, group_size) = (builder.int(IntOp::Add, group, before), builder.int(IntOp::Mul, group_size, size));
    }
    let (first, within) = (builder.int(IntOp::Mul, group, group_size), input(builder, Input::LocalIndex));
    let item = builder.int(IntOp::Add, first, within);
    let bundle = builder.int_with(IntOp::UDiv, item, SPILL_LANES.into());
    let bundle = builder.unsigned(bundle, Type::I64);
    (
        builder.element(buffer, bundle, u64::from(bytes * SPILL_LANES)),
        builder.int_with(IntOp::URem, item, SPILL_LANES.into()),
    )
}
