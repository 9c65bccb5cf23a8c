//! Gives each cycle that has several entries a single header, which dispatches to them. Nothing is duplicated.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Cfg, Dominators, Edge, Exit, Function, Terminator, Type, Values, verify};
use crate::opt::{Runner, clean_up, demote};
use crate::{Result, limits};

pub fn run(function: &mut Function, runner: &Runner) -> Result<()> {
    if verify::reducible(function).is_ok() {
        return Ok(());
    }
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    demote::run(function, |home, user| home != user);
    // Each region is the inside of a loop, without its header.
    let mut regions = vec![(FxHashSet::from_iter(cfg.order.iter().copied()), 0)];
    while let Some((region, depth)) = regions.pop() {
        limits::LOOP_NESTING.check(depth)?;
        let cfg = Cfg::new(function);
        for cycle in cycles(&cfg, &region) {
            let mut inside = FxHashSet::from_iter(cycle.iter().copied());
            let is_entry = |&block: &Block| cfg.predecessors(block).any(|from| !inside.contains(&from));
            match cycle.into_iter().filter(is_entry).collect::<Vec<_>>()[..] {
                [header] => _ = inside.remove(&header),
                ref entries => add_header(function, &cfg, &dominators, entries),
            }
            regions.push((inside, depth + 1));
        }
    }
    clean_up(function, runner)
}

/// The strongly connected components of a region that hold a cycle, by Kosaraju's method.
fn cycles(cfg: &Cfg, region: &FxHashSet<Block>) -> Vec<Vec<Block>> {
    let mut found = Vec::new();
    let mut left = region.clone();
    for start in region_order(cfg, region) {
        let mut component = Vec::from_iter(left.take(&start));
        let mut visited = 0;
        while let Some(&block) = component.get(visited) {
            component.extend(cfg.predecessors(block).filter(|from| left.remove(from)));
            visited += 1;
        }
        if component.len() > 1 {
            found.push(component);
        }
    }
    found
}

/// A reverse postorder of the region alone. The function's own will not do, since paths leave the region and return.
fn region_order(cfg: &Cfg, region: &FxHashSet<Block>) -> Vec<Block> {
    let mut members: Vec<Block> = region.iter().copied().collect();
    members.sort_by_key(|&block| cfg.position(block));
    let mut successors: FxHashMap<Block, Vec<Block>> = members.iter().map(|&block| (block, Vec::new())).collect();
    for &block in &members {
        cfg.predecessors(block)
            .for_each(|from| successors.get_mut(&from).into_iter().for_each(|list| list.push(block)));
    }
    let mut order = Vec::new();
    for root in members {
        let mut stack = Vec::from_iter(successors.remove_entry(&root));
        while let Some((block, unvisited)) = stack.last_mut() {
            match unvisited.pop() {
                Some(next) => stack.extend(successors.remove_entry(&next)),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
    }
    order.reverse();
    order
}

fn add_header(function: &mut Function, cfg: &Cfg, dominators: &Dominators, entries: &[Block]) {
    let header = function.add_block();
    let selector = function.add_param(header, Type::I32);
    let mut dispatch = Terminator { args: Values::from_elem(selector, 1), ..Terminator::default() };
    let mut undefined = Values::from_elem(selector, 1);
    for &entry in entries {
        let types: Vec<Type> = function.blocks[entry].params.iter().map(|&param| function.ty(param)).collect();
        undefined.extend(types.iter().map(|&ty| function.undef(ty)));
        dispatch
            .edges
            .push(Edge { target: entry, args: types.iter().map(|&ty| function.add_param(header, ty)).collect() });
    }
    let mut first_arg = 1;
    for (number, &entry) in entries.iter().enumerate() {
        undefined[0] = function.constant(Type::I32, number as u64);
        let count = function.blocks[entry].params.len();
        // An entry's own natural loop stays as it is, so that work-items still reconverge after it.
        for &(from, index) in cfg.incoming[entry].iter().filter(|&&(from, _)| !dominators.dominates(entry, from)) {
            let edge = &mut function.blocks[from].terminator.edges[index];
            let mut args = undefined.clone();
            args[first_arg..first_arg + count].copy_from_slice(&edge.args);
            *edge = Edge { target: header, args };
        }
        first_arg += count;
    }
    dispatch.exit = Exit::Switch((1..entries.len()).map(|number| (number as u64, number)).collect());
    function.blocks[header].terminator = dispatch;
}
