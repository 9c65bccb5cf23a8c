//! What the kernels of a program share.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::{Assembly, Callee, DataImage, Function, LocalVariable, SlotData, SourceMap, Space};
use crate::Error;

/// A kernel's own function is not among `functions`, since nothing calls it.
#[derive(Default)]
pub struct Module {
    pub functions: PrimaryMap<Callee, Function>,
    /// Those whose address is taken, and which an indirect call may therefore reach.
    pub addressed: BTreeSet<Callee>,
    /// Those that have no definition, each with what to report if a call of it is left after folding.
    pub undefined: FxHashMap<Callee, Error>,
    pub locals: PrimaryMap<LocalVariable, SlotData>,
    pub data: DataImage,
    pub assemblies: Vec<Assembly>,
    /// Present if its kernels are to be checked.
    pub source_map: Option<SourceMap>,
}

/// A number that no memory has for its address. It is the same in all of a program's kernels, so they can pass it on.
pub fn function_address(callee: Callee) -> u64 {
    (Space::Private.tag() + 1) << Space::TAG_SHIFT | (callee.index() as u64) << 4
}

impl Module {
    /// Every function that a run of this one may call, in the order of their numbers.
    pub fn reachable_from(&self, caller: &Function) -> Vec<Callee> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(caller.callees()));
        while let Some(callee) = pending.pop() {
            if found.insert(callee) {
                pending.extend(self.functions[callee].callees());
            }
        }
        found.into_iter().collect()
    }

    /// A kernel as text, after the functions that it calls.
    pub fn print(&self, kernel: &Function) -> String {
        let callees =
            self.reachable_from(kernel).into_iter().map(|callee| format!("{callee} {}\n", self.functions[callee]));
        callees.chain([format!("kernel {kernel}")]).collect()
    }
}
