//! Lets the planes of a block's work-group run below one another, as one tall plane.
//!
//! NVIDIA's GPUs allow a depth of only 64. A kernel cannot ask for that limit, so it may enqueue a deeper work-group.

use crate::front::spirv::translate::TranslatedKernel;
use crate::ir::{Builder, Function, Implicit, Input, IntOp, Module, Op, Type, Value, Values};
use crate::opt::rewrite_all;

pub fn run(kernel: &mut TranslatedKernel, module: &Module) {
    let reads_moved =
        |function: &Function| function.placed_insts().any(|inst| moved(function.insts[inst].op).is_some());
    if kernel.descriptor.block.is_none()
        || module.reachable_from(&kernel.function).into_iter().any(|callee| reads_moved(&module.functions[callee]))
    {
        return;
    }
    kernel.descriptor.folds_depth = true;
    rewrite_all(&mut kernel.function, |builder, inst| {
        let input = moved(builder.function.insts[inst].op)?;
        Some(Values::from_elem(unfolded(builder, input), 1))
    });
}

fn moved(op: Op) -> Option<Input> {
    match op {
        Op::Input(input @ (Input::LocalId(1..) | Input::LocalSize(1..) | Input::GlobalId(1..))) => Some(input),
        _ => None,
    }
}

/// It is right whether or not the dispatch is folded.
fn unfolded(builder: &mut Builder, input: Input) -> Value {
    let read = |builder: &mut Builder, input| builder.op(Op::Input(input), &[], Type::I32);
    let height = builder.op(Op::Implicit(Implicit::GroupHeight), &[], Type::I64);
    let height = builder.unsigned(height, Type::I32);
    match input {
        Input::LocalSize(1) => height,
        Input::LocalSize(_) => {
            let [rows, depth] = [1, 2].map(|axis| read(builder, Input::LocalSize(axis)));
            let planes = builder.int(IntOp::UDiv, rows, height);
            builder.int(IntOp::Mul, planes, depth)
        }
        Input::LocalId(1) => {
            let row = read(builder, input);
            builder.int(IntOp::URem, row, height)
        }
        Input::LocalId(_) => {
            let [row, plane] = [1, 2].map(|axis| read(builder, Input::LocalId(axis)));
            let planes_above = builder.int(IntOp::UDiv, row, height);
            builder.int(IntOp::Add, plane, planes_above)
        }
        Input::GlobalId(axis) => {
            let [size, within] = [Input::LocalSize(axis), Input::LocalId(axis)].map(|part| unfolded(builder, part));
            let group = read(builder, Input::GroupId(axis));
            let first = builder.int(IntOp::Mul, group, size);
            builder.int(IntOp::Add, first, within)
        }
        _ => read(builder, input),
    }
}
