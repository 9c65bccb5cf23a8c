//! Unrolls the loops of constant length that index private variables, so that those end in registers, the ones for
//! which the source asks it, and short ones, which drivers leave rolled if they hold a barrier or a branch.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Result;
use crate::analysis::{Loop, Loops};
use crate::ir::{
    Base, Block, Builder, Cfg, Def, Dominators, Exit, Function, IntOp, Op, Terminator, Type, Unroll, Value, Values,
    eval,
};
use crate::opt::{Runner, clean_up, clone, demote, simplify_cfg};

/// One level of nested loops goes in each round.
const MAX_ROUNDS: usize = 10;
/// The most instructions that a loop may grow to and the most iterations that it may have, for each reason.
const ASKED: (usize, usize) = (100_000, 1024);
const INDEXING: (usize, usize) = (8_000, 128);
const SHORT: (usize, usize) = (1_200, 32);
const LONGER: (usize, usize) = (4_800, 64);
/// No GPU has the registers for a larger variable.
const MAX_VARIABLE_BYTES: u64 = 1024;
/// Unrolling stops when the function reaches this size.
const MAX_FUNCTION_SIZE: usize = 1_000_000;

/// Which of the short loops are unrolled unasked.
#[derive(Clone, Copy, PartialEq)]
pub enum Short {
    /// Leaves straight bodies to a driver that unrolls them well.
    Intricate,
    All,
    /// And some that are not so short.
    Longer,
}

pub fn run(function: &mut Function, runner: &Runner, short: Short) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(function, &cfg, &dominators)?;
        let chosen = choose(function, &cfg, &dominators, &loops, short);
        if chosen.is_empty() {
            break;
        }
        let owner: FxHashMap<Block, Block> =
            chosen.iter().flat_map(|(found, _)| found.blocks.iter().map(|&block| (block, found.header))).collect();
        demote::run(function, |home, user| owner.contains_key(&home) && owner.get(&home) != owner.get(&user));
        for &block in owner.keys() {
            if loops.innermost(block).map(|inner| inner.header) == Some(owner[&block]) {
                function.blocks[block].unroll = None;
            }
        }
        let snapshot = function.clone();
        for (found, iterations) in chosen {
            peel(function, &snapshot, found, iterations, &|block| owner.get(&block) == Some(&found.header));
        }
        clean_up(function, runner)?;
        *function = clone::compacted(function);
        simplify_cfg::run(function);
    }
    Ok(())
}

/// Loops that do not overlap, inner ones first, each with the number of times that its header runs at most.
fn choose<'l>(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    loops: &'l Loops,
    short: Short,
) -> Vec<(&'l Loop, usize)> {
    let mut room = MAX_FUNCTION_SIZE.saturating_sub(function.size());
    let mut waiting = FxHashSet::default();
    let mut chosen = Vec::new();
    for found in &loops.all {
        let (max_size, max_trips) = match found.unroll {
            _ if waiting.contains(&found.header) => continue,
            Some(Unroll::Never) => continue,
            Some(Unroll::Fully) => ASKED,
            Some(Unroll::By(count)) => (ASKED.0, ASKED.1.min(count as usize)),
            None if indexes_private_memory(function, cfg, found) => INDEXING,
            None if short == Short::Longer => LONGER,
            None if short == Short::All || is_intricate(function, found) => SHORT,
            None => continue,
        };
        let size: usize = found.blocks.iter().map(|&block| function.blocks[block].insts.len() + 1).sum();
        let most = max_trips.min(max_size.min(room) / size) + 1;
        if let Some(iterations) = iteration_count(function, cfg, dominators, loops, found, most) {
            room = room.saturating_sub(size * iterations);
            waiting.extend(loops.around(found.header).map(|outer| outer.header));
            chosen.push((found, iterations));
        }
    }
    chosen
}

/// Drivers unroll a straight body themselves, and know better than we how many of its loads to overlap.
fn is_intricate(function: &Function, found: &Loop) -> bool {
    let branches = found.blocks.iter().filter(|&&block| function.blocks[block].terminator.exit != Exit::Jump).count();
    branches > 1 || found.blocks.iter().any(|&block| function.has_barrier(block))
}

/// Whether a small private variable is accessed at an address that follows from the loop's counters.
fn indexes_private_memory(function: &Function, cfg: &Cfg, found: &Loop) -> bool {
    let is_small = |value| match function.def(value) {
        Def::Address(Base::Slot(slot), _) => function.slots[slot].size <= MAX_VARIABLE_BYTES,
        _ => false,
    };
    let (mut counted, mut private) = (FxHashSet::default(), FxHashSet::default());
    for (index, &param) in function.blocks[found.header].params.iter().enumerate() {
        let mut incoming = cfg.edges_into(function, found.header).map(|(_, edge)| edge.args[index]);
        match incoming.find(|&value| matches!(function.def(value), Def::Const(_) | Def::Address(..))) {
            Some(start) if is_small(start) => _ = (counted.insert(param), private.insert(param)),
            Some(_) if function.ty(param).is_int() => _ = counted.insert(param),
            _ => {}
        }
    }
    for &block in &found.blocks {
        for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
            if data.op.is_pure() && data.args.iter().any(|arg| counted.contains(arg)) {
                counted.extend(data.results());
            } else if data.op.place().is_some() && counted.contains(&data.args[0]) {
                let root = function.address_root(data.args[0]);
                if is_small(root) || private.contains(&root) {
                    return true;
                }
            }
        }
    }
    false
}

/// A constant, or an offset from a base.
type Known = (Option<Base>, u64);

/// Follows the loop's counters until an exit is certainly taken.
fn iteration_count(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    loops: &Loops,
    found: &Loop,
    most: usize,
) -> Option<usize> {
    let in_loop = |block| loops.contains(found.header, block);
    let (back, entering): (Vec<_>, Vec<_>) =
        cfg.edges_into(function, found.header).partition(|&(from, _)| in_loop(from));
    let exits: Vec<&Terminator> = (found.blocks.iter())
        .filter(|&&block| found.always_passes(block, dominators))
        .map(|&block| &function.blocks[block].terminator)
        .filter(|terminator| {
            terminator.exit == Exit::Branch && terminator.edges.iter().any(|edge| !in_loop(edge.target))
        })
        .collect();
    let mut state = Simulation { function, values: FxHashMap::default() };
    for iteration in 1..=most {
        let edges = if iteration == 1 { &entering } else { &back };
        let params = function.blocks[found.header].params.iter().enumerate().map(|(index, &param)| {
            let mut values = edges.iter().map(|(_, edge)| state.value(edge.args[index], 0));
            let first = values.next().flatten();
            (param, first.filter(|_| values.all(|other| other == first)))
        });
        state.values = params.collect();
        state.values.values().find(|known| known.is_some())?;
        let mut leaves = |exit: &&Terminator| {
            state.value(exit.args[0], 0).is_some_and(|(_, bits)| !in_loop(exit.edges[exit.edge_for(bits)].target))
        };
        if exits.iter().any(&mut leaves) {
            return Some(iteration);
        }
    }
    None
}

struct Simulation<'f> {
    function: &'f Function,
    values: FxHashMap<Value, Option<Known>>,
}

impl Simulation<'_> {
    /// Counters and bounds are short expressions, so a deep search would only waste time.
    const MAX_DEPTH: u32 = 8;

    fn value(&mut self, value: Value, depth: u32) -> Option<Known> {
        match (self.function.def(value), self.values.get(&value)) {
            (Def::Const(bits), _) => Some((None, bits)),
            (Def::Address(base, offset), _) => Some((Some(base), offset as u64)),
            (_, Some(&known)) => known,
            _ if depth == Self::MAX_DEPTH => None,
            _ => {
                let known = self.compute(value, depth);
                self.values.insert(value, known);
                known
            }
        }
    }

    fn compute(&mut self, value: Value, depth: u32) -> Option<Known> {
        let (op, args) = self.function.source(value).filter(|(op, _)| op.is_pure())?;
        let (operand, ty) = (self.function.ty(*args.first()?), self.function.ty(value));
        let known: SmallVec<[Option<Known>; 3]> = args.iter().map(|&arg| self.value(arg, depth + 1)).collect();
        let result = match (op, &known[..]) {
            (Op::Int(IntOp::And), _) if known.contains(&Some((None, 0))) => 0,
            (Op::Int(IntOp::Or), _) if ty == Type::Bool && known.contains(&Some((None, 1))) => 1,
            (Op::Offset, &[Some((base, start)), Some((None, bytes))]) => {
                return Some((base, start.wrapping_add(bytes)));
            }
            (Op::IntTest(test), &[Some((Some(base), left)), Some((Some(other), right))]) if base == other => {
                eval::compare_offsets(test, left as i64, right as i64).into()
            }
            _ => {
                let bits = known.iter().map(|&known| known.filter(|known| known.0.is_none()).map(|known| known.1));
                eval::evaluate(op, &bits.collect::<Option<SmallVec<[u64; 3]>>>()?, operand, ty)?
            }
        };
        Some((None, result))
    }
}

/// Puts copies of the first iterations before the loop, which folding then finds to be unreachable.
fn peel(
    function: &mut Function,
    snapshot: &Function,
    found: &Loop,
    iterations: usize,
    in_loop: &dyn Fn(Block) -> bool,
) {
    let header = found.header;
    // The copies take the header's place, so that edges from outside need no change; the loop gets a new one.
    let rest = function.add_block();
    function.blocks[rest] = std::mem::take(&mut function.blocks[header]);
    let old_params = std::mem::take(&mut function.blocks[rest].params);
    let mut args = Values::new();
    for param in old_params {
        args.push(function.add_param(header, function.ty(param)));
        function.adopt_param(rest, param);
    }
    for &block in found.blocks.iter().chain([&rest]) {
        let edges = function.blocks[block].terminator.edges.iter_mut();
        edges.filter(|edge| edge.target == header).for_each(|edge| edge.target = rest);
    }
    let mut builder = Builder::new(function, header);
    for _ in 0..iterations {
        match clone::copy_iteration(&mut builder, snapshot, header, in_loop, &args) {
            Some(next) => args = next,
            None => return,
        }
    }
    builder.jump(rest, &args);
}
