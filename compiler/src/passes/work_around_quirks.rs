//! The code that makes up for the defects in [`Quirks`].

mod lowest_bits;

use std::collections::{BTreeMap, BTreeSet};

use spirv::Scope;

use super::{opaque_zero, rewrite_all};
use crate::analysis::Cfg;
use crate::descriptor::Implicit;
use crate::ir::{
    Access, Array, Builder, Cast, Exit, Function, Input, IntOp, IntTest, ORDERS, Op, Place, Space, Type, Value, Values,
};
use crate::target::Quirks;

pub fn run(function: &mut Function, quirks: Quirks) {
    if quirks.sub_group_barriers_wait {
        turn_sub_group_barriers_into_fences(function);
    }
    if quirks.fences_wait {
        order_memory_without_fences(function);
    }
    if quirks.inactive_loads {
        make_addresses_divergent(function);
    }
    if quirks.loses_signs_of_zeros {
        hide_float_zeros(function);
    }
    if quirks.drops_short_swaps {
        hide_short_swaps(function);
    }
    if quirks.negates_shifts_by_31 {
        hide_shifts_by_31(function);
    }
    if quirks.counts_sign_bits {
        hide_counted_words(function);
    }
    if quirks.misreads_lowest_bit {
        lowest_bits::hide(function);
    }
    if quirks.slow_on_long_blocks {
        cut_long_blocks(function);
    }
    if quirks.loop_budget {
        report_spent_loop_budget(function);
    }
}

/// The same integer, in a form that the driver cannot see through.
fn hidden(builder: &mut Builder, value: Value) -> Value {
    let zero = opaque_zero(builder);
    let zero = builder.unsigned(zero, builder.ty(value));
    builder.int(IntOp::Xor, value, zero)
}

fn turn_sub_group_barriers_into_fences(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let is_of_sub_group =
            data.op == Op::Barrier && builder.function.bits(data.args[0]) == Some(Scope::Subgroup as u64);
        is_of_sub_group.then(|| builder.effect(Op::Fence, &data.args[1..], Type::Bool, 0))
    });
}

/// Volatile accesses keep their order in the driver's compiler, which is the only part of it that would change that.
fn order_memory_without_fences(function: &mut Function) {
    let orders_memory = function.placed_insts().map(|inst| &function.insts[inst]).any(|data| match data.op {
        Op::Atomic(..) => function.bits(data.args[2]).is_none_or(|semantics| semantics & u64::from(ORDERS.bits()) != 0),
        op => op == Op::Fence,
    });
    if !orders_memory {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let [_, relaxed] = builder.relaxed();
        let data = &mut builder.function.insts[inst];
        match &mut data.op {
            Op::Fence => return Some(Values::new()),
            Op::Atomic(..) => data.args[2] = relaxed,
            Op::Load(access) | Op::Store(access) if !matches!(access.place, Place::Array(Array::Private { .. })) => {
                access.volatile |= !access.invariant;
            }
            _ => {}
        }
        None
    });
}

/// Zeros that are only passed on or stored are hidden too, since the driver follows them through loops and memory.
fn hide_float_zeros(function: &mut Function) {
    let is_zero = |&value: &Value| {
        let ty = function.ty(value);
        ty.is_float() && function.bits(value).is_some_and(|bits| bits & !ty.sign_bit() == 0)
    };
    let blocks = Cfg::new(function).order;
    let zeros: BTreeSet<Value> = blocks.iter().flat_map(|&block| function.operands(block)).filter(is_zero).collect();
    // The stand-ins go before everything else.
    let entry = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    let mut builder = Builder::new(function, Function::ENTRY);
    let stand_in = |zero| {
        let ty = builder.ty(zero);
        let bits = builder.bitcast(zero, Type::int(ty.bytes()));
        let bits = builder.unsigned(bits, Type::int(ty.bytes().max(4)));
        let bits = hidden(&mut builder, bits);
        let bits = builder.unsigned(bits, Type::int(ty.bytes()));
        (zero, builder.bitcast(bits, ty))
    };
    let stand_ins: BTreeMap<Value, Value> = zeros.into_iter().map(stand_in).collect();
    function.blocks[Function::ENTRY].insts.extend(entry);
    for block in blocks {
        function.map_operands(block, |_, value| stand_ins.get(&value).copied().unwrap_or(value));
    }
}

/// The driver looks for the swap only behind a truncation. It merges our extra operation with the mask before that.
fn hide_short_swaps(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        let data = &builder.function.insts[inst];
        if data.op != Op::Cast(Cast::Truncate) || builder.function.result_type(inst) != Type::I16 {
            return None;
        }
        let wide = data.args[0];
        builder.function.insts[inst].args[0] = hidden(builder, wide);
        None
    });
}

/// The driver counts in fewer bits only where it knows that the others are zero.
fn hide_counted_words(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        if let (Op::BitCount, &[word]) = (builder.function.insts[inst].op, &builder.function.insts[inst].args[..]) {
            builder.function.insts[inst].args[0] = hidden(builder, word);
        }
        None
    });
}

/// The driver makes a multiplication of a shift only when it knows the count.
fn hide_shifts_by_31(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        let (op, &[value, right]) = (builder.function.insts[inst].op, &builder.function.insts[inst].args[..]) else {
            return None;
        };
        let shift = (op.int_op()?, builder.ty(value), builder.function.bits(right)?);
        matches!(shift, (IntOp::Shl, Type::I64, 31) | (IntOp::Mul, Type::I64, 0x8000_0000)).then(|| {
            let zero = opaque_zero(builder);
            let count = builder.int_with(IntOp::Xor, zero, 31);
            let count = builder.unsigned(count, Type::I64);
            Values::from_elem(builder.int(IntOp::Shl, value, count), 1)
        })
    });
}

/// The driver masks a load properly once it cannot prove that all lanes use one address.
fn make_addresses_divergent(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        if matches!(builder.function.insts[inst].op, Op::Load(access) if access.place == Place::Memory(Space::Global)) {
            let (lane, zero) = (builder.op(Op::Input(Input::SubGroupLane), &[], Type::I32), opaque_zero(builder));
            let nothing = builder.int(IntOp::And, lane, zero);
            let nothing = builder.unsigned(nothing, Type::I64);
            builder.function.insts[inst].args[0] = builder.offset(builder.function.insts[inst].args[0], nothing);
        }
        None
    });
}

/// Only a branch that might have an effect survives the driver's optimiser, so each cut is a store that never runs.
fn cut_long_blocks(function: &mut Function) {
    const MAX_SCALARS: usize = 64;
    let (mut block, mut scalars) = (Function::ENTRY, 0);
    rewrite_all(function, |builder, inst| {
        if builder.function.insts[inst].op.place() != Some(Place::Memory(Space::Global)) {
            return None;
        }
        if builder.block != block {
            scalars = 0;
        } else if scalars >= MAX_SCALARS {
            let (zero, address) = (opaque_zero(builder), builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64));
            let never = builder.test_with(IntTest::NotEqual, zero, 0);
            builder.if_then(never, |builder| builder.store(Access::plain(Space::Global, 4), address, &[zero]));
            scalars = 0;
        }
        (block, scalars) = (builder.block, scalars + builder.function.accessed(inst).1);
        None
    });
}

/// Once the budget is spent every loop runs once, so a loop of two iterations at the end tells whether it was.
fn report_spent_loop_budget(function: &mut Function) {
    let cfg = Cfg::new(function);
    if !cfg.order.iter().any(|&block| cfg.is_retreated_to(block)) {
        return;
    }
    let check = function.add_block();
    let mut builder = Builder::new(function, check);
    for block in cfg.order {
        if matches!(builder.function.blocks[block].terminator.exit, Exit::Return | Exit::Unreachable) {
            builder.block = block;
            builder.jump(check, &[]);
        }
    }
    builder.block = check;
    let start = opaque_zero(&mut builder);
    let reached = builder.repeat(start, |builder, count| {
        let next = builder.int_with(IntOp::Add, count, 1);
        (next, builder.test_with(IntTest::NotEqual, next, 2))
    });
    let was_cut_short = builder.test_with(IntTest::ULess, reached, 2);
    builder.if_then(was_cut_short, |builder| {
        let (flag, set) = (builder.op(Op::Implicit(Implicit::LoopBudgetFlag), &[], Type::I64), builder.word(1));
        builder.store(Access::plain(Space::Global, 4), flag, &[set]);
    });
    builder.function.blocks[builder.block].terminator.exit = Exit::Return;
}
