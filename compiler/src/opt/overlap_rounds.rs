//! Runs a counting loop several rounds at a time, with no test between them, so that their loads are under way together. The
//! loop itself then runs the rounds that are left. This costs registers, and pays only for some kernels.

use rustc_hash::FxHashSet;

use super::clone::copy_iteration;
use crate::Result;
use crate::analysis::{Loop, Loops};
use crate::ir::{
    Block, Builder, Cfg, Dominators, Edge, Exit, Function, IntOp, IntTest, Op, Place, Space, Terminator, Unroll, Value,
    Values,
};

/// The rounds that run together, for loops of up to so many instructions.
const ROUNDS: [(u64, usize); 3] = [(8, 16), (4, 80), (2, 200)];
/// The same, where no contest will tell whether it pays.
const SUREST_ROUNDS: [(u64, usize); 2] = [(8, 10), (4, 40)];

#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    /// Short loops whose loads can pass their stores, and that NVIDIA's assembler leaves rolled: it unrolls only a straight
    /// body that counts by one.
    Surest,
    All,
}

/// `while (counter < bound) { ...; counter += step; }`
struct Counting {
    header: Block,
    blocks: FxHashSet<Block>,
    /// The block that enters it, and the index of that edge.
    entry: (Block, usize),
    test: IntTest,
    /// Among the header's parameters.
    counter: usize,
    bound: Value,
    step: Value,
    rounds: u64,
}

/// Returns whether it changed anything.
pub fn run(function: &mut Function, which: Overlap) -> Result<bool> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg))?;
    let found: Vec<Counting> =
        loops.all.iter().filter_map(|found| counting(function, &cfg, &loops, found, which)).collect();
    let mut snapshot = function.clone();
    for counting in &found {
        let terminator = &mut snapshot.blocks[counting.header].terminator;
        *terminator = Terminator::jump(terminator.edges[0].clone());
    }
    found.iter().for_each(|counting| overlap(function, &snapshot, counting));
    Ok(!found.is_empty())
}

fn counting(function: &Function, cfg: &Cfg, loops: &Loops, found: &Loop, which: Overlap) -> Option<Counting> {
    let (header, blocks) = (found.header, found.blocks.iter().copied().collect::<FxHashSet<_>>());
    let ops = || blocks.iter().flat_map(|&block| &function.blocks[block].insts).map(|&inst| function.insts[inst].op);
    let stays = |block| loops.headed_by(block).is_none() && function.successors(block).all(|to| blocks.contains(&to));
    let waits_for_memory = |op| matches!(op, Op::Load(access) if access.place == Place::Memory(Space::Global));
    let is_own_affair = |op: Op| op.is_pure() || op.place().is_some() || matches!(op, Op::Image(_));
    if found.unroll.is_some()
        || !found.blocks[1..].iter().all(|&block| stays(block))
        || !ops().any(waits_for_memory)
        || !ops().all(is_own_affair)
    {
        return None;
    }
    let sizes = if which == Overlap::All { &ROUNDS[..] } else { &SUREST_ROUNDS };
    let &(rounds, _) = sizes.iter().find(|&&(_, most)| ops().count() <= most)?;
    let Terminator { exit: Exit::Branch, args, edges } = &function.blocks[header].terminator else { return None };
    let &[entry, (latch, back)] = &cfg.incoming[header][..] else { return None };
    let (Op::IntTest(test), &[counted, bound]) = function.source(args[0])? else { return None };
    let counter = function.blocks[header].params.iter().position(|&param| param == counted)?;
    let (add, &[before, step]) = function.source(function.blocks[latch].terminator.edges[back].args[counter])? else {
        return None;
    };
    let defined: FxHashSet<Value> = blocks.iter().flat_map(|&block| function.definitions(block)).collect();
    let is_counting = add.int_op() == Some(IntOp::Add)
        && before == counted
        && !matches!(test, IntTest::Equal | IntTest::NotEqual)
        && [bound, step].iter().all(|&value| is_invariant(function, &defined, value, 0))
        && function.ty(counted).bits() >= 32
        && edges[0].target != header
        && [edges[0].target, edges[1].target, entry.0].map(|block| blocks.contains(&block)) == [true, false, false];
    let stores = ops().any(|op| op.has_effect() && op.place() != Some(Place::Memory(Space::Local)));
    let loads_pass = !stores || ops().all(|op| !waits_for_memory(op) || matches!(op, Op::Load(it) if it.invariant));
    let is_left_rolled = function.bits(step) != Some(1)
        || found.blocks[1..].iter().any(|&block| function.blocks[block].terminator.exit != Exit::Jump);
    (is_counting && (which == Overlap::All || loads_pass && is_left_rolled)).then_some(Counting {
        header,
        blocks,
        entry,
        test,
        counter,
        bound,
        step,
        rounds,
    })
}

fn is_invariant(function: &Function, defined: &FxHashSet<Value>, value: Value, depth: u32) -> bool {
    const MAX_DEPTH: u32 = 5;
    let follows = |(op, args): (Op, &[Value])| {
        op.is_pure() && depth < MAX_DEPTH && args.iter().all(|&arg| is_invariant(function, defined, arg, depth + 1))
    };
    !defined.contains(&value) || function.source(value).is_some_and(follows)
}

/// An invariant value of the loop, worked out before it.
fn hoisted(builder: &mut Builder, defined: &FxHashSet<Value>, value: Value) -> Value {
    let Some((op, args)) = builder.function.source(value).filter(|_| defined.contains(&value)) else { return value };
    let args: Values = Values::from(args).into_iter().map(|arg| hoisted(builder, defined, arg)).collect();
    builder.op(op, &args, builder.ty(value))
}

fn overlap(function: &mut Function, snapshot: &Function, counting: &Counting) {
    let &Counting { header, entry: (from, edge), test, counter, rounds, .. } = counting;
    let defined = counting.blocks.iter().flat_map(|&block| function.definitions(block)).collect();
    let [together, body] = [(); 2].map(|()| function.add_block());
    let types = function.types(function.blocks[header].params.iter().copied());
    let params: Values = types.into_iter().map(|ty| function.add_param(together, ty)).collect();
    function.blocks[from].terminator.edges[edge].target = together;
    function.blocks[header].unroll = Some(Unroll::Never);
    function.blocks[together].unroll = Some(Unroll::Never);

    let mut builder = Builder::new(function, together);
    let [bound, step] = [counting.bound, counting.step].map(|value| hoisted(&mut builder, &defined, value));
    let (left, ahead) =
        (builder.int(IntOp::Sub, bound, params[counter]), builder.int_with(IntOp::Mul, step, rounds - 1));
    // The step is positive, and so small that its multiple does not wrap.
    let is_small = builder.test_with(IntTest::ULess, step, builder.ty(step).sign_bit() / rounds);
    let tests = [builder.test(test, params[counter], bound), builder.test(IntTest::ULess, ahead, left)];
    let all_run = tests.into_iter().fold(is_small, |all, holds| builder.int(IntOp::And, all, holds));
    builder.terminate(Terminator::branch(all_run, Edge::to(body, &[]), Edge::to(header, &params)));
    builder.block = body;
    let in_loop = |block| counting.blocks.contains(&block);
    if let Some(next) =
        (0..rounds).try_fold(params, |args, _| copy_iteration(&mut builder, snapshot, header, &in_loop, &args))
    {
        builder.jump(together, &next);
    }
}
