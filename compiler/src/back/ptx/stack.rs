//! How much private memory a work-item takes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::ir::{Base, Callee, Function};
use crate::{Result, limits};

/// That of the deepest chain of calls in which no function stands twice.
pub fn private_bytes(kernel: &Function, callees: &[(Callee, Function)]) -> Result<u32> {
    let functions = callees.iter().map(|(callee, function)| (*callee, function)).collect();
    let bytes = with_callees(kernel, &functions, &mut FxHashMap::default());
    limits::PRIVATE_BYTES.check(bytes).map(|()| bytes as u32)
}

fn with_callees(function: &Function, all: &FxHashMap<Callee, &Function>, known: &mut FxHashMap<Callee, u64>) -> u64 {
    let slots: BTreeSet<_> =
        function.bases().filter_map(|base| if let Base::Slot(slot) = base { Some(slot) } else { None }).collect();
    let own = slots.into_iter().fold(0_u64, |sum, slot| sum.saturating_add(function.slots[slot].size));
    let of_callee = |callee| {
        known.get(&callee).copied().unwrap_or_else(|| {
            known.insert(callee, 0);
            let bytes = with_callees(all[&callee], all, known);
            known.insert(callee, bytes);
            bytes
        })
    };
    own.saturating_add(function.callees().map(of_callee).max().unwrap_or(0))
}
