//! Drops the lanes of a vector store that only write back what was just loaded. The front end assigns to `v.x` by
//! loading and storing all of `v`, which wastes bandwidth and races with work-items that assign to `v.y`.

use crate::ir::{Function, Inst, Op, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function) {
    rewrite_all(function, |builder, inst| {
        let function = &*builder.function;
        let (Op::Store(access), [address, lanes @ ..]) = (function.insts[inst].op, &function.insts[inst].args[..])
        else {
            return None;
        };
        let is_same_load = |&&earlier: &&Inst| {
            let data = &function.insts[earlier];
            matches!(data.op, Op::Load(loaded) if loaded.place == access.place) && data.args[0] == *address
        };
        // The front end loads right before it stores.
        let recent = function.blocks[builder.block].insts.iter().rev().take(lanes.len() * 4);
        let load = *recent.take_while(|&&earlier| !function.insts[earlier].op.has_effect()).find(is_same_load)?;
        let unchanged: Vec<bool> =
            function.insts[load].results().zip(lanes).map(|(loaded, &stored)| loaded == stored).collect();
        if access.volatile || unchanged.len() != lanes.len() || !unchanged.contains(&true) {
            return None;
        }
        let (address, lanes, size) = (*address, Values::from(lanes), u64::from(function.ty(lanes[0]).bytes()));
        let mut first = 0;
        for run in unchanged.chunk_by(|left, right| left == right) {
            if !run[0] {
                let start = builder.offset_by(address, first as u64 * size);
                builder.store(access.at(first as u64 * size), start, &lanes[first..first + run.len()]);
            }
            first += run.len();
        }
        Some(Values::new())
    });
}
