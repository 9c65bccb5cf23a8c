//! Hides the lowest bit of a `long` from a driver that goes wrong when it multiplies by one.
//!
//! That driver turns the product into a choice. It gets there after moving narrower arithmetic to 64 bits, unrolling
//! loops and multiplying sums out, so more is hidden than the pattern itself.

use rustc_hash::FxHashSet;

use super::hidden;
use crate::analysis::Cfg;
use crate::ir::{Function, IntOp, Op, Type, Value, Values};
use crate::passes::rewrite_all;

pub fn hide(function: &mut Function) {
    let (from_longs, factors) = (made_from_longs(function), factors(function));
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let giving_lowest_bit = match data.op.int_op()? {
            IntOp::And => 1,
            IntOp::URem | IntOp::SRem => 2,
            _ => return None,
        };
        let (result, ty) = (data.results().next()?, builder.function.result_type(inst));
        // A variable may become that constant, but is too common to hide unless the result is a factor.
        let is_at_risk =
            builder.function.bits(data.args[1]).map_or(factors.contains(&result), |bits| bits == giving_lowest_bit);
        (is_at_risk && from_longs.contains(&result)).then(|| {
            let plain = builder.op(data.op, &data.args, ty);
            Values::from_elem(hidden(builder, plain), 1)
        })
    });
}

/// The integers that are worked out from one of 64 bits.
fn made_from_longs(function: &Function) -> FxHashSet<Value> {
    let cfg = Cfg::new(function);
    let mut found = FxHashSet::default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let mut follow = |from: &[Value], to: Value| {
                let is_made = from.iter().any(|&value| function.ty(value) == Type::I64 || found.contains(&value));
                is_made && function.ty(to) != Type::Bool && found.insert(to)
            };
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

/// What is multiplied, before any cast.
fn factors(function: &Function) -> FxHashSet<Value> {
    let uncast = |mut value| {
        while let Some((Op::Cast(_), &[inner])) = function.source(value) {
            value = inner;
        }
        value
    };
    let insts = function.placed_insts().map(|inst| &function.insts[inst]);
    let products = insts.filter(|data| data.op.int_op() == Some(IntOp::Mul));
    products.flat_map(|data| data.args.iter().copied().map(uncast)).collect()
}
