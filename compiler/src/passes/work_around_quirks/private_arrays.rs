//! Keeps a driver from following values through private arrays where it would go wrong.

use rustc_hash::FxHashSet;

use super::patterns::{hide_operands, with_hidden_bits};
use crate::analysis::derived_from;
use crate::ir::{Array, Function, InstData, Op, Place, Value};
use crate::passes::rewrite_all;

fn private_array(op: Op) -> Option<u32> {
    let Place::Array(Array::Private { id, .. }) = op.place()? else { return None };
    Some(id)
}

/// Other indices stay in sight, so that the driver can keep an array in registers once it has unrolled a loop.
pub fn hide_chosen_indices(function: &mut Function) {
    let insts = function.placed_insts().map(|inst| &function.insts[inst]);
    let mut choices: Vec<Value> = insts.filter(|data| data.op == Op::Select).flat_map(InstData::results).collect();
    let mut given_a_constant = FxHashSet::default();
    for edge in function.blocks.values().flat_map(|block| &block.terminator.edges) {
        let passed = function.blocks[edge.target].params.iter().zip(&edge.args);
        let given = passed.filter(|&(_, &arg)| function.bits(arg).is_some()).map(|(&param, _)| param);
        choices.extend(given.filter(|&param| !given_a_constant.insert(param)));
    }
    let chosen = derived_from(function, choices);
    hide_operands(function, |_, data, operand, place| {
        private_array(data.op).is_some() && place == 0 && chosen.contains(&operand)
    });
}

/// An array with an index that no unrolling makes constant stays in memory anyway, so hiding its loads costs little.
pub fn hide_loads_of_indexed_arrays(function: &mut Function) {
    let insts = || function.placed_insts().map(|inst| &function.insts[inst]);
    let inputs = insts().filter(|data| !data.op.is_pure() || data.args.is_empty()).flat_map(InstData::results);
    let variable = derived_from(function, inputs.chain(function.blocks[Function::ENTRY].params.iter().copied()));
    let indexed: FxHashSet<u32> =
        insts().filter_map(|data| private_array(data.op).filter(|_| variable.contains(&data.args[0]))).collect();
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let Op::Load(access) = data.op else { return None };
        let (ty, count) = builder.function.accessed(inst);
        // Bytes and shorts are hidden where they are widened.
        (indexed.contains(&private_array(data.op)?) && ty.bytes() >= 4).then(|| {
            let loaded = builder.load(access, data.args[0], ty, count);
            loaded.into_iter().map(|value| with_hidden_bits(builder, value)).collect()
        })
    });
}
