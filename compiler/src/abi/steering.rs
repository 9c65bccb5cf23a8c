//! Which of a kernel's arguments decide how long a work-item runs.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::descriptor::KernelDescriptor;
use crate::ir::{Cast, Cfg, Def, Function, Op, Value};

/// The runtime looks at each of them for every launch.
const MAX_NUMBERS: usize = 16;

/// A number in the payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Number {
    pub offset: u32,
    pub is_wide: bool,
    pub is_float: bool,
}

impl Number {
    /// Equal for values within a factor of two of each other.
    pub fn magnitude(self, payload: &[u8]) -> u32 {
        let bytes = &payload[self.offset as usize..];
        match (bytes.first_chunk().filter(|_| self.is_wide), bytes.first_chunk()) {
            (Some(&wide), _) if self.is_float => (u64::from_le_bytes(wide) >> 52) as u32,
            (Some(&wide), _) => i64::from_le_bytes(wide).unsigned_abs().leading_zeros(),
            (None, Some(&word)) if self.is_float => u32::from_le_bytes(word) >> 23,
            (None, word) => word.map_or(0, |&word| i32::from_le_bytes(word).unsigned_abs().leading_zeros()),
        }
    }
}

/// The numbers that the kernel's branches and calls depend on, or `None` if its size bounds its time.
pub fn find(function: &Function, descriptor: &KernelDescriptor) -> Option<Vec<Number>> {
    let cfg = Cfg::new(function);
    let insts = cfg.order.iter().flat_map(|&block| &function.blocks[block].insts).map(|&inst| &function.insts[inst]);
    let calls: Vec<_> = insts.filter(|data| data.op.is_opaque()).collect();
    if calls.is_empty() && !cfg.order.iter().any(|&block| cfg.is_retreated_to(block)) {
        return None;
    }
    let conditions = cfg.order.iter().flat_map(|&block| &function.blocks[block].terminator.args);
    let sources = conditions.chain(calls.iter().flat_map(|data| &data.args));
    // Each value goes with whether it is the bits of a float.
    let mut pending: Vec<(Value, bool)> = sources.map(|&value| (value, false)).collect();
    let (mut seen, mut numbers) = (FxHashSet::default(), BTreeSet::new());
    while let Some((value, is_float)) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let ty = function.ty(value);
        match (function.def(value), function.source(value)) {
            (Def::Param(block), _) => {
                let index = function.blocks[block].params.iter().position(|&param| param == value);
                let edges =
                    cfg.incoming[block].iter().map(|&(from, edge)| &function.blocks[from].terminator.edges[edge]);
                pending.extend(edges.filter_map(|edge| Some((edge.args[index?], false))));
            }
            (_, Some((Op::Payload(offset), _))) if descriptor.is_by_value(offset) => {
                numbers.insert(Number { offset, is_wide: ty.bytes() == 8, is_float });
            }
            (_, Some((op, args))) if op.is_pure() => {
                pending.extend(args.iter().map(|&arg| (arg, op == Op::Cast(Cast::Bits) && ty.is_float())));
            }
            _ => {}
        }
    }
    Some(numbers.into_iter().take(MAX_NUMBERS).collect())
}
