//! Tailors a kernel to the launches in which certain facts hold.

use rustc_hash::FxHashSet;
use spirv::MemorySemantics;

use crate::abi::facts::Facts;
use crate::front::spirv::translate::TranslatedKernel;
use crate::ir::{Builder, Cast, Function, Implicit, Input, Inst, IntOp, ORDERS, Op, Type, Value, Values};
use crate::opt::{drop_denormal_tests, rewrite_all};

/// Returns the facts that the kernel now relies on. The fewer they are, the more launches it serves.
pub fn run(kernel: &mut TranslatedKernel, facts: &Facts) -> Facts {
    let TranslatedKernel { function, descriptor, restricted, aligned, .. } = kernel;
    let mut used = Facts { global_size: None, words: Default::default(), ..facts.clone() };
    if let Some(size) = facts.local_size {
        (descriptor.attributes.required_work_group_size, descriptor.uniform_work_groups) = (Some(size), true);
    }
    if function.placed_insts().any(|inst| orders_global_memory(function, inst)) {
        used.apart = 0;
    }
    for (argument, bit) in descriptor.arguments.iter().zip((0..u64::BITS).map(|index| 1 << index)) {
        restricted.extend((used.apart & bit != 0).then_some(argument.offset));
        aligned.extend((used.aligned & bit != 0).then_some(argument.offset));
    }
    used.words.extend(drop_denormal_tests::run(function, |offset| facts.word(offset)));
    let integers = used_as_integers(function);
    rewrite_all(function, |builder, inst| {
        let (op, ty) = (builder.function.insts[inst].op, builder.function.result_type(inst));
        let local = |axis: u8| facts.local_size.map(|size| u64::from(size[usize::from(axis)]));
        let mut global = |axis: u8| {
            used.global_size = facts.global_size;
            facts.global_size.map(|size| size[usize::from(axis)])
        };
        let bits = match op {
            Op::Payload(offset) if builder.function.insts[inst].results().any(|word| integers.contains(&word)) => {
                let offsets = (offset..offset + ty.bytes()).step_by(4);
                let words = offsets.map(|at| Some((at, facts.word(at)?))).collect::<Option<Vec<_>>>()?;
                used.words.extend(words.iter().copied());
                words.iter().rfold(0, |bits, &(_, word)| bits << 32 | u64::from(word))
            }
            Op::Input(Input::LocalSize(axis)) | Op::Implicit(Implicit::EnqueuedLocalSize(axis)) => local(axis)?,
            Op::Implicit(Implicit::GlobalSize(axis)) => global(axis)?,
            Op::Implicit(Implicit::GroupCount(axis)) => local(axis).and_then(|size| Some(global(axis)? / size))?,
            Op::Implicit(Implicit::GlobalOffset(_)) if facts.has_small_ids => 0,
            Op::Int(IntOp::Add) if facts.has_small_ids => return Some(Values::from_elem(small_id(builder, inst)?, 1)),
            _ => return None,
        };
        Some(Values::from_elem(builder.constant(ty, bits), 1))
    });
    used.words.sort_unstable();
    used.words.dedup();
    used
}

/// Such a kernel may wait for the host or another kernel to write what it only reads itself.
fn orders_global_memory(function: &Function, inst: Inst) -> bool {
    let data = &function.insts[inst];
    let may_have =
        |semantics, flags: MemorySemantics| function.bits(semantics).is_none_or(|bits| bits as u32 & flags.bits() != 0);
    match data.op {
        Op::Atomic(..) => may_have(data.args[2], ORDERS),
        Op::Fence => may_have(data.args[1], MemorySemantics::CROSS_WORKGROUP_MEMORY),
        op => op.is_call(),
    }
}

/// A float is as cheap in the payload as in the code, and more likely to change.
fn used_as_integers(function: &Function) -> FxHashSet<Value> {
    let computing =
        function.placed_insts().map(|inst| &function.insts[inst]).filter(|data| data.op != Op::Cast(Cast::Bits));
    let steering = function.blocks.values().flat_map(|block| block.terminator.operands());
    computing.flat_map(|data| data.args.iter().copied()).chain(steering).collect()
}

/// The sum of a dispatch's first id and an id within it, made in 32 bits.
fn small_id(builder: &mut Builder, sum: Inst) -> Option<Value> {
    let [first, within] = builder.function.insts[sum].args[..] else { return None };
    let (Op::Implicit(Implicit::FirstGlobalId(_) | Implicit::FirstGroup(_)), _) = builder.function.source(first)?
    else {
        return None;
    };
    let [first, within] = [first, within].map(|id| builder.unsigned(id, Type::I32));
    let id = builder.op(Op::NoWrap(IntOp::Add), &[first, within], Type::I32);
    Some(builder.cast(Cast::SignExtend, id, Type::I64))
}
