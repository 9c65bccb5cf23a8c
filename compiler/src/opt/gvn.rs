//! Folds every instruction again, shares equal ones, and removes parameters that have only one value.

use crate::ir::{Base, Block, Builder, Cfg, DataImage, Def, Dominators, Function, Inst, Op, Value, Values};
use crate::opt::dce::retain_params;

/// Returns whether running it again may achieve more.
pub fn run(function: &mut Function, data: &DataImage) -> bool {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    while cfg.order[1..].iter().fold(false, |found, &block| found | replace_trivial_params(function, &cfg, block)) {}
    let mut builder = Builder::across_blocks(function, &dominators);
    let mut decided = false;
    for &block in &dominators.preorder {
        if block != Function::ENTRY && !decided {
            replace_trivial_params(builder.function, &cfg, block);
        }
        let edge_count = builder.function.successors(block).count();
        builder.rewrite_block(block, |builder, inst| constant_load(builder, inst, data));
        // From here on, the graph's lists of incoming edges are out of date.
        decided |= builder.function.successors(block).count() != edge_count;
    }
    let cfg = if decided { Cfg::new(function) } else { cfg };
    let replaced =
        cfg.order[1..].iter().fold(false, |found, &block| found | replace_trivial_params(function, &cfg, block));
    function.resolve_aliases();
    retain_params(function, &cfg, |function, param| !matches!(function.def(param), Def::Alias(_)));
    decided || replaced
}

fn replace_trivial_params(function: &mut Function, cfg: &Cfg, block: Block) -> bool {
    let mut found = false;
    for index in 0..function.blocks[block].params.len() {
        let param = function.blocks[block].params[index];
        if function.resolve(param) == param
            && let Some(only) = only_value(function, cfg, block, index)
        {
            function.replace(param, only);
            found = true;
        }
    }
    found
}

fn only_value(function: &Function, cfg: &Cfg, block: Block, index: usize) -> Option<Value> {
    let param = function.blocks[block].params[index];
    let (mut only, mut undefined) = (None, None);
    for value in cfg.edges_into(function, block).map(|(_, edge)| function.resolve(edge.args[index])) {
        if function.def(value) == Def::Undef {
            undefined = Some(value);
        } else if value != param && *only.get_or_insert(value) != value {
            return None;
        }
    }
    // A value from one side only does not dominate the block, unless it stands in none.
    match (only.map(|value| function.def(value)), undefined) {
        (Some(Def::Result(_) | Def::Param(_)), Some(_)) => None,
        _ => only.or(undefined),
    }
}

fn constant_load(builder: &mut Builder, inst: Inst, data: &DataImage) -> Option<Values> {
    let function = &mut *builder.function;
    let Op::Load(_) = function.insts[inst].op else { return None };
    let Def::Address(Base::Data, start) = function.def(function.insts[inst].args[0]) else { return None };
    let (ty, count) = function.accessed(inst);
    let lane =
        |lane: i64| Some(function.placeless(ty, data.read(start.wrapping_add(lane * i64::from(ty.bytes())), ty)?));
    (0..count as i64).map(lane).collect()
}
