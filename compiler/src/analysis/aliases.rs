//! Which accesses may touch the same bytes.

use rustc_hash::FxHashSet;

use super::{Object, Origins, PointerArguments};
use crate::ir::{Base, Def, Function, Inst, Op, Place, Space, Value};

pub struct Aliases {
    pub origins: Origins,
    /// The classes that hold something other than `restrict` arguments.
    open: FxHashSet<Object>,
}

impl Aliases {
    /// `restricted` holds the payload offsets of the arguments that alias no other.
    pub fn new(function: &Function, arguments: &PointerArguments, restricted: &[u32]) -> Self {
        let mut origins = Origins::new(function, arguments);
        global_accesses(function).for_each(|inst| origins.note_access(function, function.insts[inst].args[0]));
        let others = arguments.keys().filter(|offset| !restricted.contains(offset)).copied().map(Object::Argument);
        let open = others.chain([Object::Escaped, Object::Implicit]).map(|object| origins.class(object)).collect();
        Self { origins, open }
    }

    /// The class of a global address, if no address of another class leads to the same memory.
    pub fn closed_class(&self, function: &Function, address: Value) -> Option<Object> {
        let class = self.origins.class_of(function, address);
        let is_closed = matches!(class, Object::Argument(_)) && !self.open.contains(&class);
        (is_closed && !self.origins.is_indirect(function, address)).then_some(class)
    }

    /// For two loads or stores, in any rounds of the loops around them.
    pub fn may_overlap(&self, function: &Function, accesses: [Inst; 2]) -> bool {
        let [first, second] = accesses.map(|inst| &function.insts[inst]);
        let addresses = [first.args[0], second.args[0]];
        let is_invariant = |op| matches!(op, Op::Load(access) if access.invariant);
        match [first.op.place(), second.op.place()] {
            _ if is_invariant(first.op) || is_invariant(second.op) => false,
            places if places.contains(&Some(Place::Memory(Space::Generic))) => true,
            [first, second] if first != second => false,
            [Some(Place::Memory(Space::Global)), _] => {
                let [first, second] = addresses.map(|address| self.origins.class_of(function, address));
                first == second || addresses.iter().all(|&address| self.closed_class(function, address).is_none())
            }
            _ => match addresses.map(|address| function.def(function.address_root(address))) {
                [Def::Address(Base::Local(first), _), Def::Address(Base::Local(second), _)] => first == second,
                _ => true,
            },
        }
    }
}

/// The loads, stores and atomics that may reach global memory.
pub fn global_accesses(function: &Function) -> impl Iterator<Item = Inst> {
    let is_global =
        |&inst: &Inst| matches!(function.insts[inst].op.place(), Some(Place::Memory(Space::Global | Space::Generic)));
    function.placed_insts().filter(is_global)
}
