//! Keeps memory in registers while an innermost loop goes back to one address of it. Drivers do not, because addresses
//! reach them as integers.
//!
//! The load moves before the loop, under the loop's first test. The stores move after it, unless another load may see them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::analysis::{Aliases, Loop, Loops, PointerArguments};
use crate::ir::{
    Access, Block, Builder, Cfg, Def, Dominators, Exit, Function, Inst, Op, Place, Space, Type, Value, Values,
};

/// Each takes a register for as long as the loop runs.
const MAX_SCALARS: usize = 16;
/// A longer loop has no registers to spare, and little to gain.
const MAX_INSTRUCTIONS: usize = 400;

/// The accesses of a loop to one address that is the same in each round.
struct Cell {
    /// One of them that is made in every round.
    first: Inst,
    accesses: Vec<Inst>,
    stores: Stores,
}

#[derive(Clone, Copy, PartialEq)]
enum Stores {
    None,
    Stay,
    Sink,
}

/// A loop with one way in and one way out, each given as a block and the index of its edge.
struct Plan {
    header: Block,
    blocks: Vec<Block>,
    entry: (Block, usize),
    exit: (Block, usize),
    /// In the order of the loop, so that an address comes after the loads that it needs.
    cells: Vec<Cell>,
}

/// Returns whether it changed anything. A clean-up must follow.
pub fn run(function: &mut Function, arguments: &PointerArguments, restricted: &[u32]) -> Result<bool> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(function, &cfg, &dominators)?;
    if loops.all.is_empty() {
        return Ok(false);
    }
    let aliases = Aliases::new(function, arguments, restricted);
    let planner = Planner { function, cfg: &cfg, dominators: &dominators, loops: &loops, aliases: &aliases };
    let plans: Vec<Plan> = loops.all.iter().filter_map(|found| planner.plan(found)).collect();
    // Where one loop's exit is the next one's entry, the edge is cut twice, and must be cut for the earlier loop last.
    let mut in_order: Vec<&Plan> = plans.iter().collect();
    in_order.sort_by_key(|plan| std::cmp::Reverse(cfg.position(plan.header)));
    in_order.into_iter().for_each(|plan| promote(function, plan));
    function.resolve_aliases();
    Ok(!plans.is_empty())
}

struct Planner<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    aliases: &'a Aliases,
}

impl Planner<'_> {
    fn plan(&self, found: &Loop) -> Option<Plan> {
        let (function, header) = (self.function, found.header);
        let is_outside = |block| !self.loops.contains(header, block);
        if found.blocks[1..].iter().any(|&block| self.loops.headed_by(block).is_some()) {
            return None;
        }
        let entry = only(self.cfg.incoming[header].iter().copied().filter(|&(from, _)| is_outside(from)))?;
        let edges = found
            .blocks
            .iter()
            .flat_map(|&block| function.successors(block).enumerate().map(move |edge| (block, edge)));
        let (leaving, (edge, _)) = only(edges.filter(|&(_, (_, to))| is_outside(to)))?;
        let insts: Vec<(Block, Inst)> = found
            .blocks
            .iter()
            .flat_map(|&block| function.blocks[block].insts.iter().map(move |&inst| (block, inst)))
            .collect();
        let is_plain = |&(block, inst): &(Block, Inst)| match function.insts[inst].op {
            Op::Load(access) => !access.volatile,
            Op::Store(access) => !access.volatile && (block != header || leaving != header || found.blocks.len() == 1),
            op => op.is_pure(),
        };
        // A loop that carries nothing waits for a store from elsewhere.
        if insts.len() > MAX_INSTRUCTIONS || !insts.iter().all(is_plain) || function.blocks[header].params.is_empty() {
            return None;
        }
        let is_tested_first = leaving == header && found.blocks.len() > 1;
        if is_tested_first && function.blocks[header].terminator.exit != Exit::Branch {
            return None;
        }
        let is_sure = |block| {
            found.always_passes(block, self.dominators)
                && (is_tested_first || self.dominators.dominates(block, leaving))
        };
        let cells = self.cells(found, &insts, is_sure);
        (!cells.is_empty()).then(|| Plan { header, blocks: found.blocks.clone(), entry, exit: (leaving, edge), cells })
    }

    /// `is_sure` tells the blocks that run once the loop has passed its first test.
    fn cells(&self, found: &Loop, insts: &[(Block, Inst)], is_sure: impl Fn(Block) -> bool) -> Vec<Cell> {
        let function = self.function;
        let is_store = |inst: Inst| matches!(function.insts[inst].op, Op::Store(_));
        let accesses: Vec<_> = insts.iter().filter(|(_, inst)| function.insts[*inst].op.place().is_some()).collect();
        let mut varying: FxHashSet<Value> =
            found.blocks.iter().flat_map(|&block| function.definitions(block)).collect();
        let (mut cells, mut scalars) = (Vec::<Cell>::new(), 0);
        for &(block, first) in insts {
            let data = &function.insts[first];
            if data.op.is_pure() && !data.args.iter().any(|&arg| varying.contains(&arg)) {
                data.results().for_each(|result| _ = varying.remove(&result));
            }
            if !matches!(data.op.place(), Some(Place::Memory(Space::Global | Space::Local)))
                || varying.contains(&data.args[0])
                || !is_sure(block)
                || scalars + function.accessed(first).1 > MAX_SCALARS
                || cells.iter().any(|cell| cell.accesses.contains(&first))
            {
                continue;
            }
            let shape =
                |inst: Inst| (function.insts[inst].args[0], function.insts[inst].op.place(), function.accessed(inst));
            let (own, mut others): (Vec<_>, Vec<_>) =
                accesses.iter().copied().partition(|(_, inst)| shape(*inst) == shape(first));
            others.retain(|&&(_, other)| self.aliases.may_overlap(function, [first, other]));
            let stores = match own.iter().filter(|(_, inst)| is_store(*inst)).map(|&&(block, _)| is_sure(block)).max() {
                _ if others.iter().any(|(_, other)| is_store(*other)) => continue,
                None => Stores::None,
                // A store that the loop might not have made could race with another work-item's.
                Some(true) if others.is_empty() && !matches!(data.op, Op::Load(access) if access.invariant) => {
                    Stores::Sink
                }
                Some(_) if own.iter().all(|(_, inst)| is_store(*inst)) => continue,
                Some(_) => Stores::Stay,
            };
            let accesses: Vec<Inst> = own.into_iter().map(|&(_, inst)| inst).collect();
            if stores == Stores::None {
                data.results().for_each(|result| _ = varying.remove(&result));
            }
            scalars += function.accessed(first).1;
            cells.push(Cell { first, accesses, stores });
        }
        cells
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Puts a new block on an edge, and gives it with the edge's arguments. The caller ends it.
fn cut(function: &mut Function, (from, edge): (Block, usize)) -> (Block, Block, Values) {
    let between = function.add_block();
    let edge = &mut function.blocks[from].terminator.edges[edge];
    (between, std::mem::replace(&mut edge.target, between), std::mem::take(&mut edge.args))
}

/// Works values of a loop out again outside it.
struct Copier {
    inside: FxHashSet<Value>,
    copies: FxHashMap<Value, Value>,
}

impl Copier {
    fn value(&mut self, builder: &mut Builder, value: Value) -> Value {
        let (Def::Result(inst), true) = (builder.function.def(value), self.inside.contains(&value)) else {
            return self.copies.get(&value).copied().unwrap_or(value);
        };
        if !self.copies.contains_key(&value) {
            let data = builder.function.insts[inst].clone();
            let args: Values = data.args.iter().map(|&arg| self.value(builder, arg)).collect();
            let made = builder.any(data.op, &args, builder.ty(value), data.results().len());
            self.copies.extend(data.results().zip(made));
        }
        self.copies[&value]
    }
}

fn promote(function: &mut Function, plan: &Plan) {
    let inside: FxHashSet<Value> = plan.blocks.iter().flat_map(|&block| function.definitions(block)).collect();
    let (before, _, args) = cut(function, plan.entry);
    let starts = function.blocks[plan.header].params.iter().copied().zip(args.iter().copied()).collect();
    let (mut builder, mut copier) = (Builder::new(function, before), Copier { inside, copies: starts });
    let runs = if plan.exit.0 == plan.header && plan.blocks.len() > 1 {
        let test = builder.function.blocks[plan.header].terminator.args[0];
        let test = copier.value(&mut builder, test);
        if plan.exit.1 == 0 { builder.not(test) } else { test }
    } else {
        builder.constant(Type::Bool, 1)
    };
    let homes: Vec<Value> = plan.cells.iter().map(|cell| home_for(builder.function, cell)).collect();
    // The header's loads are made even where the loop does not run.
    let is_in_header = |function: &Function, cell: &Cell| function.blocks[plan.header].insts.contains(&cell.first);
    let (early, late): (Vec<_>, Vec<_>) =
        plan.cells.iter().zip(&homes).partition(|(cell, _)| is_in_header(builder.function, cell));
    early.iter().for_each(|&(cell, &home)| fetch(&mut builder, &mut copier, cell, home));
    let mut at_exit = Copier { inside: copier.inside.clone(), copies: copier.copies.clone() };
    builder.if_then(runs, |builder| late.iter().for_each(|&(cell, &home)| fetch(builder, &mut copier, cell, home)));
    builder.jump(plan.header, &args);

    let (after, target, args) = cut(builder.function, plan.exit);
    builder.block = after;
    builder.if_then(runs, |builder| {
        for (cell, &home) in plan.cells.iter().zip(&homes) {
            let (ty, count) = builder.function.accessed(cell.first);
            let (data, held) = (builder.function.insts[cell.first].clone(), builder.load(HOME, home, ty, count));
            match cell.stores {
                Stores::None => at_exit.copies.extend(data.results().zip(held)),
                Stores::Stay => {}
                Stores::Sink => {
                    let address = at_exit.value(builder, data.args[0]);
                    builder.store(access_of(data.op), address, &held);
                }
            }
        }
    });
    builder.jump(target, &args);
    plan.cells.iter().zip(homes).for_each(|(cell, home)| redirect(function, plan, cell, home));
}

const HOME: Access = Access::plain(Space::Private, 8);

/// A private variable, which the clean-up turns into values.
fn home_for(function: &mut Function, cell: &Cell) -> Value {
    let (ty, count) = function.accessed(cell.first);
    function.add_slot(u64::from(ty.bytes()) * count as u64, HOME.align)
}

fn access_of(op: Op) -> Access {
    let (Op::Load(access) | Op::Store(access)) = op else { unreachable!("a cell has only loads and stores") };
    access
}

fn fetch(builder: &mut Builder, copier: &mut Copier, cell: &Cell, home: Value) {
    let (data, (ty, count)) = (builder.function.insts[cell.first].clone(), builder.function.accessed(cell.first));
    let address = copier.value(builder, data.args[0]);
    let loaded = builder.load(access_of(data.op), address, ty, count);
    builder.store(HOME, home, &loaded);
    copier.copies.extend(data.results().zip(loaded));
}

fn redirect(function: &mut Function, plan: &Plan, cell: &Cell, home: Value) {
    for &block in &plan.blocks {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if cell.accesses.contains(&inst) {
                let data = function.insts[inst].clone();
                if cell.stores == Stores::Stay && matches!(data.op, Op::Store(_)) {
                    Builder::new(function, block).store(access_of(data.op), data.args[0], &data.args[1..]);
                }
                function.insts[inst].op = if let Op::Load(_) = data.op { Op::Load(HOME) } else { Op::Store(HOME) };
                function.insts[inst].args[0] = home;
            }
            function.blocks[block].insts.push(inst);
        }
    }
}
