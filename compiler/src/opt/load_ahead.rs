//! Fetches the next round's tile while a loop works on this one.
//!
//! A loop that copies a tile to local memory and then meets at a barrier leaves the whole work-group waiting for memory.
//! Here each such load is made a round earlier, just after that barrier, and its result waits in registers.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::analysis::{Loop, Loops};
use crate::ir::{Block, Builder, Cfg, Dominators, Exit, Function, Inst, Op, Place, Space, Value, Values};

/// What waits takes registers from the work between the barriers.
const MOST_BYTES: u64 = 128;

/// Values by the value of the loop that each stands for.
type Round = FxHashMap<Value, Value>;

/// A loop that only its header leaves, so that the header's test tells whether a round's loads will be made.
struct Tiled {
    header: Block,
    /// Each is a block and the number of its edge.
    entry: (Block, usize),
    back: (Block, usize),
    defined: FxHashSet<Value>,
    /// The header's parameters whose next values can be worked out at any point of a round.
    counters: Vec<usize>,
    stages: Vec<Stage>,
}

/// Loads, and the first barrier after them. Each stands with its block.
struct Stage {
    loads: Vec<(Block, Inst)>,
    barrier: (Block, Inst),
}

/// Returns whether it changed anything.
pub fn run(function: &mut Function) -> Result<bool> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(function, &cfg, &dominators)?;
    let found = Vec::from_iter(loops.all.iter().filter_map(|found| tiled(function, &cfg, &dominators, &loops, found)));
    found.iter().for_each(|tiled| tiled.load_ahead(function));
    function.resolve_aliases();
    Ok(!found.is_empty())
}

fn tiled(function: &Function, cfg: &Cfg, dominators: &Dominators, loops: &Loops, found: &Loop) -> Option<Tiled> {
    let (header, body) = (found.header, &found.blocks[1..]);
    let (&[entry, back], test) = (&cfg.incoming[header][..], &function.blocks[header].terminator) else { return None };
    let is_inside = |block| loops.contains(header, block);
    if test.exit != Exit::Branch
        || [test.edges[0].target, test.edges[1].target, entry.0].map(is_inside) != [true, false, false]
        || !body.iter().all(|&block| function.successors(block).all(is_inside))
    {
        return None;
    }
    let defined: FxHashSet<Value> = found.blocks.iter().flat_map(|&block| function.definitions(block)).collect();
    let (params, passed) = (&function.blocks[header].params, &function.blocks[back.0].terminator.edges[back.1].args);
    let insts = |block: Block| function.blocks[block].insts.iter().map(move |&inst| (block, inst));
    let following_from = |mut known: FxHashSet<Value>| {
        for data in found.blocks.iter().flat_map(|&block| insts(block)).map(|(_, inst)| &function.insts[inst]) {
            if data.op.is_pure() && data.args.iter().all(|arg| known.contains(arg) || !defined.contains(arg)) {
                known.extend(data.results());
            }
        }
        let defined = &defined;
        move |value: Value| known.contains(&value) || !defined.contains(&value)
    };
    let follows_from_params = following_from(params.iter().copied().collect());
    let counters = Vec::from_iter((0..params.len()).filter(|&index| follows_from_params(passed[index])));
    let is_foreseen = following_from(counters.iter().map(|&index| params[index]).collect());

    let (mut stages, mut loads, mut bytes) = (Vec::new(), Vec::new(), 0);
    let runs_once = |&block: &Block| {
        loops.innermost(block).is_some_and(|inner| inner.header == header) && found.always_passes(block, dominators)
    };
    for (block, inst) in body.iter().copied().filter(runs_once).flat_map(insts) {
        match function.insts[inst].op {
            Op::Load(access) if access.invariant && access.place == Place::Memory(Space::Global) => {
                let with_it = bytes + function.accessed_bytes(inst).next_multiple_of(4);
                if with_it <= MOST_BYTES && is_foreseen(function.insts[inst].args[0]) {
                    loads.push((block, inst));
                    bytes = with_it;
                }
            }
            Op::Barrier if !loads.is_empty() => {
                stages.push(Stage { loads: std::mem::take(&mut loads), barrier: (block, inst) });
            }
            _ => {}
        }
    }
    let is_tiled = !stages.is_empty() && is_foreseen(test.args[0]);
    drop((follows_from_params, is_foreseen));
    is_tiled.then_some(Tiled { header, entry, back, defined, counters, stages })
}

impl Tiled {
    /// Works out in another round a value that follows from those that `round` has.
    fn value_in(&self, round: &mut Round, builder: &mut Builder, wanted: Value) -> Value {
        let known =
            |round: &Round, value| round.get(&value).copied().or((!self.defined.contains(&value)).then_some(value));
        let mut pending = vec![wanted];
        while let Some(&value) = pending.last() {
            let Some((op, args)) = builder.function.source(value).filter(|_| known(round, value).is_none()) else {
                pending.pop();
                continue;
            };
            match args.iter().map(|&arg| known(round, arg)).collect::<Option<Values>>() {
                Some(args) => _ = round.insert(value, builder.op(op, &args, builder.ty(value))),
                None => pending.extend(args),
            }
        }
        known(round, wanted).expect("it follows from the counters")
    }

    fn load_in(&self, round: &mut Round, builder: &mut Builder, load: Inst) -> Values {
        let (op, address) = (builder.function.insts[load].op, builder.function.insts[load].args[0]);
        let ((ty, count), address) = (builder.function.accessed(load), self.value_in(round, builder, address));
        builder.effect(op, &[address], ty, count)
    }

    fn load_ahead(&self, function: &mut Function) {
        let params = function.blocks[self.header].params.clone();
        let loads = Vec::from_iter(self.stages.iter().flat_map(|stage| stage.loads.iter().copied()));
        self.load_first(function, &params, loads.iter().map(|&(_, load)| load).collect());
        for &Stage { ref loads, barrier: (block, barrier) } in &self.stages {
            let insts = &mut function.blocks[block].insts;
            let rest = insts.split_off(insts.iter().position(|&inst| inst == barrier).expect("it is there") + 1);
            let builder = &mut Builder::new(function, block);
            let mut round = self.next_round(builder, &params);
            let loaded = Values::from_iter(loads.iter().flat_map(|&(_, load)| self.load_in(&mut round, builder, load)));
            function.blocks[block].insts.extend(rest);
            function.blocks[self.back.0].terminator.edges[self.back.1].args.extend(loaded);
        }
        for (block, load) in loads {
            function.blocks[block].insts.retain(|&inst| inst != load);
            for result in function.insts[load].results() {
                let waiting = function.add_param(self.header, function.ty(result));
                function.replace(result, waiting);
            }
        }
    }

    /// Before the loop, if that is to run at all.
    fn load_first(&self, function: &mut Function, params: &[Value], loads: Vec<Inst>) {
        let (before, condition) = (function.add_block(), function.blocks[self.header].terminator.args[0]);
        let edge = &mut function.blocks[self.entry.0].terminator.edges[self.entry.1];
        let mut args = std::mem::take(&mut edge.args);
        edge.target = before;
        let mut round: Round = params.iter().copied().zip(args.iter().copied()).collect();
        let types = function.types(loads.iter().flat_map(|&load| function.insts[load].results()));
        let builder = &mut Builder::new(function, before);
        let runs = self.value_in(&mut round, builder, condition);
        args.extend(builder.if_else(runs, |builder, runs| match runs {
            true => loads.iter().flat_map(|&load| self.load_in(&mut round, builder, load)).collect(),
            false => types.iter().map(|&ty| builder.function.undef(ty)).collect(),
        }));
        builder.jump(self.header, &args);
    }

    /// The last round stands in for its own successor, so that nothing is loaded that the loop would not have loaded.
    fn next_round(&self, builder: &mut Builder, params: &[Value]) -> Round {
        let passed = builder.function.blocks[self.back.0].terminator.edges[self.back.1].args.clone();
        let mut now: Round = params.iter().map(|&param| (param, param)).collect();
        let next = Vec::from_iter(
            self.counters.iter().map(|&index| (params[index], self.value_in(&mut now, builder, passed[index]))),
        );
        let condition = builder.function.blocks[self.header].terminator.args[0];
        let goes_on = self.value_in(&mut next.iter().copied().collect(), builder, condition);
        next.into_iter()
            .map(|(param, next)| (param, builder.op(Op::Select, &[goes_on, next, param], builder.ty(param))))
            .collect()
    }
}
