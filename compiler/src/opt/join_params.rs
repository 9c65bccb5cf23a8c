//! Joins two parameters that hold the halves of a word. Vectors are split into scalars, so a loop on a `char4` or a
//! `half2` would otherwise pack and unpack it in each round.

use cranelift_entity::EntitySet;

use crate::ir::{Block, Builder, Cast, Cfg, Def, Function, Op, Type, Value};

/// Returns whether it joined any. The old parameters are left unused.
pub fn run(function: &mut Function) -> bool {
    let mut taken = EntitySet::new();
    let pairs: Vec<(Block, [Value; 2])> = (function.placed_insts())
        .filter(|&inst| function.insts[inst].op == Op::Concat && function.result_type(inst) != Type::I64)
        .map(|inst| [0, 1].map(|index| function.uncast(function.insts[inst].args[index])))
        .filter_map(|halves| match halves.map(|half| function.def(half)) {
            [Def::Param(block), Def::Param(same)] if block == same && block != Function::ENTRY => Some((block, halves)),
            _ => None,
        })
        .filter(|&(_, [low, high])| taken.insert(low) & taken.insert(high))
        .collect();
    if pairs.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    let joined = pairs.into_iter().fold(false, |any, (block, halves)| any | join(function, &cfg, block, halves));
    function.resolve_aliases();
    joined
}

fn join(function: &mut Function, cfg: &Cfg, block: Block, halves: [Value; 2]) -> bool {
    let params = &function.blocks[block].params;
    let [Some(low), Some(high)] = halves.map(|half| params.iter().position(|&param| param == half)) else {
        return false;
    };
    let is_split = |value| matches!(function.source(function.uncast(value)), Some((Op::Cast(Cast::High), _)));
    // In a loop, only what each round leaves counts.
    let counts = |&(from, _): &(Block, _)| cfg.retreats(from, block) || !cfg.is_retreated_to(block);
    if !cfg.edges_into(function, block).filter(counts).any(|(_, edge)| is_split(edge.args[high])) {
        return false;
    }
    let (size, types) = (function.ty(halves[0]).bytes(), function.types(halves));
    let ty = Type::int(2 * size);
    let whole = function.add_param(block, ty);
    let mut builder = Builder::new(function, block);
    for &(from, edge) in &cfg.incoming[block] {
        builder.block = from;
        let parts = [low, high].map(|index| builder.function.blocks[from].terminator.edges[edge].args[index]);
        let joined = builder.join(&parts.map(|part| builder.function.resolve(part)), ty);
        builder.function.blocks[from].terminator.edges[edge].args.push(joined);
    }
    let body = std::mem::take(&mut function.blocks[block].insts);
    let mut builder = Builder::new(function, block);
    for (index, (position, half)) in [low, high].into_iter().zip(halves).enumerate() {
        let part = builder.extract(whole, index as u32 * size, types[index]);
        builder.function.replace(half, part);
        let unused = builder.function.add_param(block, types[index]);
        builder.function.blocks[block].params.pop();
        builder.function.blocks[block].params[position] = unused;
    }
    function.blocks[block].insts.extend(body);
    true
}
