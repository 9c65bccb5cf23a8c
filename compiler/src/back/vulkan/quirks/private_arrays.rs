//! Keeps a driver from following values through private arrays where it would go wrong.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::patterns::{hide_operands, with_hidden_bits};
use crate::analysis::derived_from;
use crate::ir::{Array, Def, Function, InstData, Op, Place, Value};
use crate::opt::rewrite_all;

fn private_array(op: Op) -> Option<u32> {
    let Place::Array(Array::Private { id, .. }) = op.place()? else { return None };
    Some(id)
}

/// Other indices stay in sight, so that the driver can keep an array in registers once it has unrolled a loop.
pub fn hide_chosen_indices(function: &mut Function) {
    let insts = function.placed_insts().map(|inst| &function.insts[inst]);
    let selected = insts.filter(|data| data.op == Op::Select).flat_map(InstData::results);
    let chosen = derived_from(function, selected.chain(where_constants_meet(function)));
    hide_operands(function, |_, data, operand, place| {
        private_array(data.op).is_some() && place == 0 && chosen.contains(&operand)
    });
}

/// The block parameters where two constants meet, each given directly or through other parameters. An undefined value
/// counts, as it is emitted as zero.
fn where_constants_meet(function: &Function) -> Vec<Value> {
    let mut given_a_constant = Vec::new();
    let mut passed_to: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for edge in function.blocks.values().flat_map(|block| &block.terminator.edges) {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            match function.def(arg) {
                Def::Const(_) | Def::Undef => given_a_constant.push(param),
                _ => passed_to.entry(arg).or_default().push(param),
            }
        }
    }
    let (mut first_to_arrive, mut meetings) = (FxHashMap::default(), Vec::new());
    for (constant, start) in given_a_constant.into_iter().enumerate() {
        let mut reached = vec![start];
        while let Some(param) = reached.pop() {
            match first_to_arrive.entry(param) {
                Entry::Occupied(first) => meetings.extend((*first.get() != constant).then_some(param)),
                Entry::Vacant(first) => {
                    first.insert(constant);
                    reached.extend(passed_to.get(&param).into_iter().flatten());
                }
            }
        }
    }
    meetings
}

/// The arrays with an index that no unrolling makes constant.
fn indexed_arrays(function: &Function) -> FxHashSet<u32> {
    let insts = || function.placed_insts().map(|inst| &function.insts[inst]);
    let inputs = insts().filter(|data| !data.op.is_pure() || data.args.is_empty()).flat_map(InstData::results);
    let variable = derived_from(function, inputs.chain(function.blocks[Function::ENTRY].params.iter().copied()));
    insts().filter_map(|data| private_array(data.op).filter(|_| variable.contains(&data.args[0]))).collect()
}

/// The values that come from the payload and from nothing else, which the driver may take for push constants.
fn made_of_arguments(function: &Function) -> FxHashSet<Value> {
    let derived = |is_source: fn(Op) -> bool| {
        let insts = function.placed_insts().map(|inst| &function.insts[inst]);
        derived_from(function, insts.filter(|data| is_source(data.op)).flat_map(InstData::results))
    };
    let from_payload = derived(|op| matches!(op, Op::Payload(_) | Op::Implicit(_)));
    &from_payload - &derived(|op| !op.is_pure() || matches!(op, Op::Input(_)))
}

/// Such an array stays in memory anyway, so this costs little. Hiding every stored value can bring the crash back.
pub fn hide_contents_of_indexed_arrays(function: &mut Function) {
    let (indexed, arguments) = (indexed_arrays(function), made_of_arguments(function));
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        private_array(data.op).filter(|id| indexed.contains(id))?;
        match data.op {
            Op::Load(access) => {
                let (ty, count) = builder.function.accessed(inst);
                // Bytes and shorts are hidden where they are widened.
                (ty.bytes() >= 4).then(|| {
                    let loaded = builder.load(access, data.args[0], ty, count);
                    loaded.into_iter().map(|value| with_hidden_bits(builder, value)).collect()
                })
            }
            Op::Store(_) => {
                for (place, &value) in data.args.iter().enumerate().skip(1) {
                    if arguments.contains(&value) {
                        builder.function.insts[inst].args[place] = with_hidden_bits(builder, value);
                    }
                }
                None
            }
            _ => None,
        }
    });
}
