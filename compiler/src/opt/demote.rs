//! Moves SSA values into private variables, so that a pass can change the graph without keeping dominance. The
//! next clean-up promotes them again.

use rustc_hash::FxHashMap;

use crate::ir::{Access, Block, Builder, Cfg, Function, IntTest, Space, Type, Value};

/// What holds a bool. Some variables stay, and a device may have no bytes.
const FLAG: Type = Type::I32;

/// Demotes each value for the uses for which `is_apart(defining block, using block)` holds.
pub fn run(function: &mut Function, is_apart: impl Fn(Block, Block) -> bool) {
    let order = Cfg::new(function).order;
    let homes: FxHashMap<Value, Block> =
        order.iter().flat_map(|&block| function.definitions(block).map(move |value| (value, block))).collect();
    let mut variables: FxHashMap<Value, Value> = FxHashMap::default();
    for &block in &order {
        let mut reloads: FxHashMap<Value, Value> = FxHashMap::default();
        let body = std::mem::take(&mut function.blocks[block].insts);
        let operands: Vec<Value> =
            body.iter().flat_map(|&inst| function.insts[inst].args.clone()).chain(function.operands(block)).collect();
        let mut builder = Builder::new(function, block);
        for value in operands.into_iter().filter(|value| homes.get(value).is_some_and(|&home| is_apart(home, block))) {
            let ty = builder.ty(value);
            let variable = *variables.entry(value).or_insert_with(|| builder.function.add_slot(8, 8));
            reloads.entry(value).or_insert_with(|| {
                let loaded = builder.load(access(), variable, if ty == Type::Bool { FLAG } else { ty }, 1)[0];
                if ty == Type::Bool { builder.test_with(IntTest::NotEqual, loaded, 0) } else { loaded }
            });
        }
        function.blocks[block].insts.extend(body);
        function.map_operands(block, |_, value| reloads.get(&value).copied().unwrap_or(value));
    }
    for &block in &order {
        let demoted: Vec<Value> = function.definitions(block).filter(|value| variables.contains_key(value)).collect();
        let mut builder = Builder::new(function, block);
        for value in demoted {
            let stored = if builder.ty(value) == Type::Bool { builder.widen_bool(value, FLAG) } else { value };
            builder.store(access(), variables[&value], &[stored]);
        }
    }
}

fn access() -> Access {
    Access::plain(Space::Private, 8)
}
