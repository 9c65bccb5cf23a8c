//! Which values are worked out from certain others.

use rustc_hash::FxHashSet;

use crate::ir::{Cfg, Function, Type, Value};

/// `sources`, and the numbers that they flow into through pure instructions and block parameters.
pub fn derived_from(function: &Function, sources: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
    let cfg = Cfg::new(function);
    let mut found: FxHashSet<Value> = sources.into_iter().collect();
    let mut follow = |from: &[Value], to: Value| {
        function.ty(to) != Type::Bool && from.iter().any(|value| found.contains(value)) && found.insert(to)
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                if let Some(result) = data.results().next().filter(|_| data.op.is_pure()) {
                    follow(&data.args, result);
                }
            }
            for edge in &function.blocks[block].terminator.edges {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    changed |= follow(&[arg], param) && cfg.retreats(block, edge.target);
                }
            }
        }
    }
    found
}
