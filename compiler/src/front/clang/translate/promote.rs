//! Finds the variables that need no memory, and where their values meet.
//!
//! clang keeps every local variable in memory. Our optimiser could promote them all, but it would have to read three
//! times the code, and could not leave out what stands behind a condition that is a constant in a variable.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::super::bitcode::{self, BlockIndex, Body, Kind, Module, Ordering, Type, TypeIndex, ValueIndex};
use super::flow::Flow;

pub struct Promotion {
    /// The number of each promoted variable, by its address.
    pub numbers: FxHashMap<ValueIndex, usize>,
    /// The type and alignment of each.
    pub variables: Vec<(TypeIndex, u32)>,
    /// For each block, the variables that need a phi there.
    pub merges: Vec<SmallVec<[usize; 2]>>,
}

#[derive(Clone, Default)]
struct Uses {
    stored_in: Vec<BlockIndex>,
    /// The blocks that read it before they store to it.
    live_in: Vec<BlockIndex>,
}

impl Promotion {
    pub fn of(module: &Module, body: &Body, flow: &Flow) -> Self {
        let (mut numbers, mut variables) = (FxHashMap::default(), Vec::new());
        for instruction in body.block(0) {
            if let (Kind::Alloca { ty, alignment }, Some(address)) = (&instruction.operation.kind, instruction.result)
                && matches!(module.ty(*ty), Ok(ty) if !matches!(ty, Type::Array(..) | Type::Struct { .. }))
                && let Some(bitcode::Value::Number(_, count)) = module.value(body, instruction.operation.operands[0])
                && count[..] == [1]
            {
                numbers.insert(address, variables.len());
                variables.push((*ty, *alignment));
            }
        }
        let mut uses = vec![Uses::default(); variables.len()];
        for &(block, _) in &flow.order {
            for operation in body.block(block).iter().map(|instruction| &instruction.operation) {
                for (position, address) in operation.operands.iter().enumerate() {
                    let Some(&number) = numbers.get(address) else { continue };
                    let is_plain = |access: bitcode::Access| !access.volatile && access.ordering == Ordering::NotAtomic;
                    let uses = &mut uses[number];
                    let blocks = match operation.kind {
                        Kind::Load(ty, access) if is_plain(access) && ty == variables[number].0 => {
                            if uses.stored_in.last() == Some(&block) { &mut uses.stored_in } else { &mut uses.live_in }
                        }
                        Kind::Store(access) if is_plain(access) && position == 0 => &mut uses.stored_in,
                        _ => {
                            numbers.remove(address);
                            continue;
                        }
                    };
                    blocks.extend(Some(block).filter(|block| blocks.last() != Some(block)));
                }
            }
        }
        let mut promoted: Vec<_> = numbers.values().copied().collect();
        promoted.sort_unstable();
        let merges = place_merges(flow, promoted.into_iter().map(|number| (number, &uses[number])));
        Self { numbers, variables, merges }
    }
}

/// The iterated dominance frontier of each variable's stores, as far as it is live there.
fn place_merges<'a>(flow: &Flow, variables: impl Iterator<Item = (usize, &'a Uses)>) -> Vec<SmallVec<[usize; 2]>> {
    let mut merges = vec![SmallVec::new(); flow.frontiers.len()];
    // Each holds for a block the last variable of which it was true.
    let [mut stores, mut is_live, mut is_merged] = [(); 3].map(|()| vec![None; merges.len()]);
    for (number, uses) in variables {
        if uses.stored_in.iter().all(|&block| flow.frontiers[block].is_empty()) {
            continue;
        }
        uses.stored_in.iter().for_each(|&block| stores[block] = Some(number));
        let mut pending = uses.live_in.clone();
        while let Some(block) = pending.pop() {
            if is_live[block].replace(number) != Some(number) {
                pending.extend(flow.predecessors[block].iter().filter(|&&from| stores[from] != Some(number)));
            }
        }
        pending.extend(&uses.stored_in);
        while let Some(block) = pending.pop() {
            for &merge in &flow.frontiers[block] {
                if is_live[merge] == Some(number) && is_merged[merge].replace(number) != Some(number) {
                    merges[merge].push(number);
                    pending.push(merge);
                }
            }
        }
    }
    merges
}
