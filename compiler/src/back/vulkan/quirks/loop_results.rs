//! Passes what leaves a loop through private arrays, for a driver that goes on overwriting the values of work-items
//! that have left. It masks its stores properly.

use cranelift_entity::EntityRef;

use super::patterns::hidden;
use crate::analysis::Loops;
use crate::back::common::opaque_zero;
use crate::ir::{Array, Base, Cfg, Def, Dominators, Function, Op, Place, Space};
use crate::opt::{demote, rewrite_all};

pub fn keep_in_arrays(function: &mut Function) {
    let cfg = Cfg::new(function);
    // Structurising reports loops that are nested too deeply.
    let Ok(loops) = Loops::new(function, &cfg, &Dominators::new(&cfg)) else { return };
    let leaves = |from, to| loops.innermost(from).is_some_and(|inner| !loops.contains(inner.header, to));
    // The arguments of an edge out of a loop must be read outside it too.
    for &block in &cfg.order {
        for index in 0..function.blocks[block].terminator.edges.len() {
            let edge = &function.blocks[block].terminator.edges[index];
            if !edge.args.is_empty() && leaves(block, edge.target) {
                function.split_edge(block, index);
            }
        }
    }
    // Where it can work out every index of one of the kernel's own arrays, the driver makes values of that too.
    rewrite_all(function, |builder, inst| {
        let stores_privately =
            |op| matches!(op, Op::Store(access) if matches!(access.place, Place::Array(Array::Private { .. })));
        if stores_privately(builder.function.insts[inst].op) && loops.innermost(builder.block).is_some() {
            builder.function.insts[inst].args[0] = hidden(builder, builder.function.insts[inst].args[0]);
        }
        None
    });
    demote::run(function, leaves);
    rewrite_all(function, |builder, inst| {
        let (Op::Load(access) | Op::Store(access)) = builder.function.insts[inst].op else { return None };
        let Def::Address(Base::Slot(slot), _) = builder.function.def(builder.function.insts[inst].args[0]) else {
            return None;
        };
        debug_assert_eq!(access.place, Place::Memory(Space::Private));
        // The kernel's own arrays count up from 0. With an index that it knows, the driver would make a value again.
        let array =
            Array::Private { id: !(slot.index() as u32), element: builder.function.accessed(inst).0, length: 2 };
        let index = opaque_zero(builder);
        let data = &mut builder.function.insts[inst];
        (data.op, data.args[0]) = (data.op.with_place(Place::Array(array)), index);
        None
    });
}
