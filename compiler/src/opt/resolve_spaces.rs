//! Gives each generic access its address space, by inference where that leaves one and by its tag otherwise.

use rustc_hash::FxHashMap;

use crate::analysis::{Origins, PointerArguments};
use crate::ir::{Access, AtomicOp, Builder, Function, Inst, Op, Place, Space, Values};
use crate::opt::rewrite_all;

/// What becomes of a load or store that may be in several spaces.
#[derive(Clone, Copy, PartialEq)]
pub enum Ambiguous {
    Dispatched,
    LeftGeneric,
}

pub fn run(function: &mut Function, arguments: &PointerArguments, ambiguous: Ambiguous) {
    let has_slots = !function.slots.is_empty();
    let needs_work = |op: Op| match op.place() {
        Some(Place::Memory(Space::Generic)) => true,
        Some(Place::Memory(Space::Private)) => matches!(op, Op::Atomic(..)),
        Some(Place::Memory(Space::Global)) => has_slots,
        _ => false,
    };
    if !function.placed_insts().any(|inst| needs_work(function.insts[inst].op)) {
        return;
    }
    let origins = Origins::new(function, arguments);
    let plans: FxHashMap<Inst, Vec<Space>> = (function.placed_insts())
        .filter(|&inst| needs_work(function.insts[inst].op))
        .filter_map(|inst| {
            let spaces = origins.spaces(function, function.insts[inst].args[0]);
            match function.insts[inst].op.place() {
                Some(Place::Memory(Space::Private)) => Some((inst, vec![Space::Private])),
                // DPC++ declares the work-item variables as global, and their values are in private memory here.
                Some(Place::Memory(Space::Global)) => (spaces == [Space::Private]).then_some((inst, spaces)),
                _ if spaces.len() > 1 && ambiguous == Ambiguous::LeftGeneric => {
                    matches!(function.insts[inst].op, Op::Atomic(..)).then_some((inst, spaces))
                }
                _ => Some((inst, spaces)),
            }
        })
        .collect();
    rewrite_all(function, |builder, inst| Some(dispatch(builder, inst, plans.get(&inst)?)));
}

fn dispatch(builder: &mut Builder, inst: Inst, spaces: &[Space]) -> Values {
    let data = builder.function.insts[inst].clone();
    match (spaces, data.op) {
        ([Space::Private], Op::Atomic(op, _)) => private_atomic(builder, inst, op),
        // No sub-group can share a matrix in private memory, so a valid program never gets here.
        ([Space::Private], Op::Matrix(_)) => {
            data.results().map(|result| builder.function.undef(builder.function.ty(result))).collect()
        }
        (&[space], op) => {
            let ty = builder.function.result_type(inst);
            builder.effect(op.with_place(Place::Memory(space)), &data.args, ty, data.results().len())
        }
        _ => {
            let is_first = builder.is_in(data.args[0], spaces[0]);
            builder.if_else(is_first, |builder, first| {
                dispatch(builder, inst, if first { &spaces[..1] } else { &spaces[1..] })
            })
        }
    }
}

/// No other work-item can see private memory, and devices have no atomics on it.
fn private_atomic(builder: &mut Builder, inst: Inst, op: AtomicOp) -> Values {
    let (args, (ty, _)) = (builder.function.insts[inst].args.clone(), builder.function.accessed(inst));
    let access = Access::plain(Space::Private, ty.bytes());
    let before = builder.load(access, args[0], ty, 1);
    let after = builder.updated(op, before[0], &args[3..]);
    builder.store(access, args[0], &[after]);
    if op == AtomicOp::Store { Values::new() } else { before }
}
