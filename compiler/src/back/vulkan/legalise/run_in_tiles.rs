//! Lets a kernel whose work-items do not cooperate also run in [tiles](crate::abi::tiles).
//!
//! Vulkan compiles a kernel again for each local size. A specialisation constant chooses between Vulkan's own ids and
//! those of the tiles, so one module gives both the general variant and those for one local size.

use crate::abi::descriptor::KernelDescriptor;
use crate::abi::tiles::{EXTENT, Field, LOCAL_SIZE, SIDE_LOG};
use crate::ir::{
    Array, Builder, Edge, Function, Implicit, Input, IntOp, IntTest, Op, Place, Terminator, Type, Value, Values,
};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function, descriptor: &KernelDescriptor) {
    let has_one_size = descriptor.is_initialiser || descriptor.attributes.required_work_group_size.is_some();
    let cooperates = function.placed_insts().any(|inst| may_cooperate(function.insts[inst].op));
    if has_one_size || descriptor.uses_sub_groups || cooperates {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let Op::Input(id) = builder.function.insts[inst].op else { return None };
        let (in_tiles, own, is_tiled) = (in_tiles(builder, id)?, input(builder, id), is_tiled(builder));
        Some(Values::from_elem(builder.select(is_tiled, in_tiles, own), 1))
    });
    return_where_outside(function);
}

/// With fences and volatile accesses, kernels may count on the lock step of neighbours, though OpenCL promises none.
fn may_cooperate(op: Op) -> bool {
    matches!(op, Op::Barrier | Op::Fence)
        || matches!(op, Op::Load(access) | Op::Store(access) if access.volatile)
        || matches!(op.place(), Some(Place::Array(Array::Local { .. })))
}

fn input(builder: &mut Builder, input: Input) -> Value {
    builder.op(Op::Input(input), &[], Type::I32)
}

fn is_tiled(builder: &mut Builder) -> Value {
    let flag = input(builder, Input::Tiled);
    builder.test_with(IntTest::NotEqual, flag, 0)
}

fn read(builder: &mut Builder, word: Implicit, field: Field) -> Value {
    let word = builder.op(Op::Implicit(word), &[], Type::I64);
    let half = builder.extract(word, field.start / 32 * 4, Type::I32);
    let shifted = builder.int_with(IntOp::LShr, half, (field.start % 32).into());
    builder.int_with(IntOp::And, shifted, (1 << field.bits) - 1)
}

/// The invocation's place in its row, without the bits of the first `axes` sides of the tile.
fn rest_of_row(builder: &mut Builder, axes: usize) -> Value {
    let index = input(builder, Input::LocalIndex);
    SIDE_LOG[..axes].iter().fold(index, |rest, &side| {
        let log = read(builder, Implicit::Tiles, side);
        builder.int(IntOp::LShr, rest, log)
    })
}

fn global_id(builder: &mut Builder, axis: u8) -> Value {
    let log = read(builder, Implicit::Tiles, SIDE_LOG[usize::from(axis)]);
    let (rest, tile, all) = (rest_of_row(builder, axis.into()), input(builder, Input::GroupId(axis)), builder.word(!0));
    let (first, beyond) = (builder.int(IntOp::Shl, tile, log), builder.int(IntOp::Shl, all, log));
    let mask = builder.not(beyond);
    let within = builder.int(IntOp::And, rest, mask);
    builder.int(IntOp::Or, first, within)
}

fn in_tiles(builder: &mut Builder, id: Input) -> Option<Value> {
    let size = |builder: &mut Builder, axis: u8| read(builder, Implicit::TiledLocalSize, LOCAL_SIZE[usize::from(axis)]);
    let divided = |builder: &mut Builder, op, axis| {
        let (id, size) = (global_id(builder, axis), size(builder, axis));
        builder.int(op, id, size)
    };
    Some(match id {
        Input::GlobalId(axis) => global_id(builder, axis),
        Input::GroupId(axis) => divided(builder, IntOp::UDiv, axis),
        Input::LocalId(axis) => divided(builder, IntOp::URem, axis),
        Input::LocalSize(axis) => size(builder, axis),
        Input::LocalIndex => (0..3).rev().fold(builder.word(0), |index, axis| {
            let (size, within) = (size(builder, axis), divided(builder, IntOp::URem, axis));
            let rows = builder.int(IntOp::Mul, index, size);
            builder.int(IntOp::Add, rows, within)
        }),
        _ => return None,
    })
}

fn return_where_outside(function: &mut Function) {
    let [body, end] = [(); 2].map(|()| function.add_block());
    function.blocks[body].insts = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    function.blocks[body].terminator = std::mem::take(&mut function.blocks[Function::ENTRY].terminator);
    function.blocks[end].terminator = Terminator::returning(Values::new());
    let builder = &mut Builder::new(function, Function::ENTRY);
    let rest = rest_of_row(builder, 3);
    let is_outside = (0..3).fold(builder.test_with(IntTest::NotEqual, rest, 0), |is_outside, axis| {
        let (id, extent) = (global_id(builder, axis), read(builder, Implicit::Tiles, EXTENT[usize::from(axis)]));
        let is_past = builder.test(IntTest::ULessEqual, extent, id);
        builder.int(IntOp::Or, is_outside, is_past)
    });
    let is_tiled = is_tiled(builder);
    let is_idle = builder.int(IntOp::And, is_tiled, is_outside);
    builder.terminate(Terminator::branch(is_idle, Edge::to(end, &[]), Edge::to(body, &[])));
}
