//! Removes the instructions and parameters that no effect depends on.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Cfg, Def, Function, Value};

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut position = SecondaryMap::<Value, u32>::new();
    let mut needed: Vec<Value> = Vec::new();
    for data in cfg.order.iter().map(|&block| &function.blocks[block]) {
        data.params.iter().enumerate().for_each(|(index, &param)| position[param] = index as u32);
        let effects = data.insts.iter().map(|&inst| &function.insts[inst]).filter(|inst| inst.op.has_effect());
        needed.extend(effects.flat_map(|inst| &inst.args).chain(&data.terminator.args));
    }
    let mut live = EntitySet::new();
    while let Some(value) = needed.pop() {
        match function.def(value) {
            _ if !live.insert(value) => {}
            Def::Result(inst) => needed.extend(&function.insts[inst].args),
            Def::Param(block) => {
                needed.extend(cfg.edges_into(function, block).map(|(_, edge)| edge.args[position[value] as usize]));
            }
            _ => {}
        }
    }
    for &block in &cfg.order {
        let insts = &function.insts;
        function.blocks[block]
            .insts
            .retain(|&inst| insts[inst].op.has_effect() || insts[inst].results().any(|result| live.contains(result)));
    }
    retain_params(function, &cfg, |_, param| live.contains(param));
}

/// Removes the other parameters, with their arguments. The function's own parameters stay.
pub fn retain_params(function: &mut Function, cfg: &Cfg, keep: impl Fn(&Function, Value) -> bool) {
    for &block in &cfg.order[1..] {
        if function.blocks[block].params.iter().all(|&param| keep(function, param)) {
            continue;
        }
        let kept: Vec<bool> = function.blocks[block].params.iter().map(|&param| keep(function, param)).collect();
        let mut flags = kept.iter();
        function.blocks[block].params.retain(|_| flags.next() == Some(&true));
        for &(from, edge) in &cfg.incoming[block] {
            let mut flags = kept.iter();
            function.blocks[from].terminator.edges[edge].args.retain(|_| flags.next() == Some(&true));
        }
    }
}
