//! Fixes a kernel's sub-group size, and lays its work-groups out as one row if it uses sub-groups.
//!
//! OpenCL wants every sub-group of a work-group full but the last. Vulkan drivers do that only for a single row: some
//! start a new sub-group with each row, and others form them from tiles.

use crate::Result;
use crate::abi::descriptor::KernelDescriptor;
use crate::back::common::sub_group_size;
use crate::back::vulkan::VulkanTarget;
use crate::ir::{Builder, Function, Input, IntOp, IntTest, Op, Type, Value, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor, target: &VulkanTarget) -> Result<()> {
    let size = sub_group_size(descriptor, target)?;
    let uses_sub_groups = function.placed_insts().any(|inst| function.concerns_sub_groups(inst));
    let Some(size) = size.filter(|_| uses_sub_groups) else { return Ok(()) };
    descriptor.uses_sub_groups = true;
    rewrite_all(function, |builder, inst| {
        let value = match builder.function.insts[inst].op {
            Op::Input(Input::SubGroupSize) => builder.word(size),
            Op::Input(Input::LocalId(dimension)) => local_id(builder, dimension),
            Op::Input(Input::GlobalId(dimension)) => {
                let [group, size] =
                    [Input::GroupId(dimension), Input::LocalSize(dimension)].map(|id| input(builder, id));
                let (first, within) = (builder.int(IntOp::Mul, group, size), local_id(builder, dimension));
                builder.int(IntOp::Add, first, within)
            }
            _ => return None,
        };
        Some(Values::from_elem(value, 1))
    });
    Ok(())
}

fn input(builder: &mut Builder, input: Input) -> Value {
    builder.op(Op::Input(input), &[], Type::I32)
}

/// The sizes are constants by the time that the driver compiles this.
fn local_id(builder: &mut Builder, dimension: u8) -> Value {
    let sizes = [0, 1, 2].map(|dimension| input(builder, Input::LocalSize(dimension)));
    let (earlier, rest) = sizes.split_at(dimension.into());
    let index = input(builder, Input::LocalIndex);
    let rows = earlier.iter().fold(index, |index, &size| builder.int(IntOp::UDiv, index, size));
    let Some(later) = rest[1..].iter().copied().reduce(|left, right| builder.int(IntOp::Mul, left, right)) else {
        return rows;
    };
    let (is_last, wrapped) = (builder.test_with(IntTest::Equal, later, 1), builder.int(IntOp::URem, rows, rest[0]));
    builder.select(is_last, rows, wrapped)
}
