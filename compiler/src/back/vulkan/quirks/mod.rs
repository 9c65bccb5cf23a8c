//! The code that makes up for the defects in [`Quirks`].

mod defects;
mod loop_exits;
mod loop_results;
mod patterns;
mod private_arrays;

use spirv::Scope;

pub use self::defects::Quirks;
use crate::Result;
use crate::back::common::opaque_zero;
use crate::back::vulkan::VulkanTarget;
use crate::ir::{
    Access, Array, Builder, Cast, Cfg, Exit, FloatOp, Function, Implicit, Input, IntOp, IntTest, ORDERS, Op, Place,
    Space, Type, Values,
};
use crate::opt::{Runner, rewrite_all};

/// Each workaround is a pass with the name of its function.
macro_rules! run_where_needed {
    ($runner:ident, $function:ident; $($is_needed:expr => $workaround:path,)*) => {$(
        if $is_needed {
            let name = stringify!($workaround).rsplit(':').next().unwrap_or_default().trim();
            $runner.run(name, $function, $workaround)?;
        }
    )*};
}

pub fn run(function: &mut Function, target: &VulkanTarget, runner: &Runner) -> Result<()> {
    let quirks = target.quirks;
    run_where_needed! { runner, function;
        quirks.sub_group_barriers_wait => turn_sub_group_barriers_into_fences,
        quirks.fences_wait => order_memory_without_fences,
        quirks.inactive_loads => make_addresses_divergent,
        quirks.rounds_unsigned_twice => convert_unsigned_in_halves,
        // Without those controls, Vulkan lets any driver do so.
        quirks.skips_roundings || !target.float_controls2 => patterns::hide_rounded_conversions,
        quirks.confuses_chosen_indices => private_arrays::hide_chosen_indices,
        quirks.fails_on_indexed_arrays => private_arrays::hide_contents_of_indexed_arrays,
        quirks.misreads_lowest_bits => patterns::hide_lowest_bits,
        quirks.drops_short_swaps => patterns::hide_short_swaps,
        quirks.miscomputes_narrow_integers => patterns::hide_narrow_sources,
        quirks.negates_shifts_by_31 => patterns::hide_shifts_by_31,
        quirks.drops_signs_of_shifted_longs => patterns::hide_compared_longs,
        quirks.miscompares_widened_ints => patterns::hide_longs_in_signed_tests,
        quirks.narrows_conversions => patterns::hide_conversions_to_longs,
        quirks.refuses_overflow_checks => patterns::hide_overflow_checks,
        quirks.drops_negations_in_extremes => patterns::hide_extremes_of_negations,
        quirks.misfolds_copied_signs => patterns::hide_copied_signs,
        quirks.drops_high_products => patterns::hide_high_products,
        quirks.loses_signs_of_zeros => patterns::hide_zeros,
        quirks.loses_signs_of_zeros => patterns::hide_chosen_bits_of_zeros,
        quirks.slow_on_long_blocks => cut_long_blocks,
        quirks.loses_values_of_branches => loop_exits::add_where_a_branch_has_one,
        quirks.reconverges_inside_loops => loop_exits::add_where_branches_have_all,
        quirks.overwrites_loop_results => loop_results::keep_in_arrays,
        quirks.loop_budget => report_spent_loop_budget,
    }
    Ok(())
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

/// Each half is exact in a float, so only their sum rounds.
fn convert_unsigned_in_halves(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        let (data, ty) = (&builder.function.insts[inst], builder.function.result_type(inst));
        let (Op::Cast(Cast::UnsignedToFloat), &[word], Type::F32) = (data.op, &data.args[..], ty) else { return None };
        let halves = (builder.ty(word) == Type::I32).then_some([0xffff_0000, 0xffff])?.map(|mask| {
            let half = builder.int_with(IntOp::And, word, mask);
            builder.cast(Cast::UnsignedToFloat, half, ty)
        });
        Some(Values::from_elem(builder.op(Op::Float { op: FloatOp::Add, exact: true }, &halves, ty), 1))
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
