//! Makes one case of each run of cases that fall into one another: `if (entry <= 0) ...; if (entry <= 1) ...`.
//!
//! Such a case has two ways in, so it could not stand in an arm of the switch. It would follow behind a test of the
//! label, which a driver tries to trace through all the cases before it.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Cfg, Dominators, Edge, Exit, Function, IntOp, IntTest, Terminator, Type, Value};

pub fn run(function: &mut Function) {
    let is_switch =
        |function: &Function, block: Block| matches!(function.blocks[block].terminator.exit, Exit::Switch(_));
    if !function.blocks.keys().any(|block| is_switch(function, block)) {
        return;
    }
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let switches = cfg.order.iter().copied().filter(|&block| is_switch(function, block));
    let found: Vec<_> = switches.map(|block| (block, runs(function, &cfg, &dominators, block))).collect();
    // An inner switch may fall into a case of an outer one, so no edge is taken away until all are redirected.
    let all_runs = found.iter().flat_map(|(block, runs)| runs.iter().map(move |run| (*block, run)));
    let mut guards = Vec::from_iter(all_runs.map(|(block, run)| add_guards(function, &cfg, block, run))).into_iter();
    for (block, runs) in found.iter().filter(|found| !found.1.is_empty()) {
        enter_runs(function, *block, runs, guards.by_ref());
    }
}

/// Each run as the indices of the switch's edges.
fn runs(function: &Function, cfg: &Cfg, dominators: &Dominators, switch: Block) -> Vec<Vec<usize>> {
    let mut targets: Vec<(usize, Block)> = function.successors(switch).enumerate().collect();
    targets.retain(|&(_, target)| dominators.parent(target) == Some(switch));
    targets.sort_by_key(|&(_, target)| dominators.place(target));
    let case_around = |block| {
        let after = targets.partition_point(|&(_, target)| dominators.place(target) <= dominators.place(block));
        Some(targets[after.checked_sub(1)?].1).filter(|&target| dominators.dominates(target, block))
    };
    let (mut runs, mut ending_in) = (Vec::<Vec<usize>>::new(), FxHashMap::<Block, usize>::default());
    for &(index, target) in &targets {
        let forward = || cfg.predecessors(target).filter(|&from| !cfg.retreats(from, target));
        if forward().filter(|&from| from == switch).count() != 1 {
            continue;
        }
        let mut before = forward().filter(|&from| from != switch).map(case_around);
        let run = match before.next() {
            None => {
                runs.push(Vec::new());
                Some(runs.len() - 1)
            }
            // What follows the switch is often its default too. As it ends all the cases, it is in no run.
            Some(case) => case.filter(|_| before.all(|other| other == case)).and_then(|case| ending_in.remove(&case)),
        };
        if let Some(run) = run {
            runs[run].push(index);
            ending_in.insert(target, run);
        }
    }
    runs.retain(|run| run.len() > 1);
    runs
}

/// Puts a test before each case but the last. Gives the first test's block, whose parameter is the case to enter.
fn add_guards(function: &mut Function, cfg: &Cfg, switch: Block, run: &[usize]) -> Block {
    let edges: Vec<Edge> = run.iter().map(|&index| function.blocks[switch].terminator.edges[index].clone()).collect();
    let first = function.add_block();
    let (entry, mut guard, mut taken) = (function.add_param(first, Type::I32), first, edges[0].clone());
    for (number, next) in edges[1..].iter().enumerate() {
        let is_last = number + 2 == edges.len();
        let (onward, mut entered) =
            (if is_last { next.target } else { function.add_block() }, Edge::to(next.target, &[]));
        if !is_last {
            entered.args = next.args.iter().map(|&arg| function.add_param(onward, function.ty(arg))).collect();
            for &(from, index) in
                cfg.incoming[next.target].iter().filter(|way| way.0 != switch && !cfg.retreats(way.0, next.target))
            {
                function.blocks[from].terminator.edges[index].target = onward;
            }
        }
        let mut builder = Builder::new(function, guard);
        let has_entered = builder.test_with(IntTest::ULessEqual, entry, number as u64);
        builder.terminate(Terminator::branch(has_entered, taken, Edge::to(onward, &next.args)));
        (guard, taken) = (onward, entered);
    }
    first
}

/// Leaves the switch one edge for each run, to a block that works out where to enter it.
fn enter_runs(function: &mut Function, switch: Block, runs: &[Vec<usize>], guards: impl Iterator<Item = Block>) {
    let mut terminator = std::mem::take(&mut function.blocks[switch].terminator);
    let Terminator { exit: Exit::Switch(cases), args, edges } = &mut terminator else {
        unreachable!("it was a switch")
    };
    let mut values_of = vec![Vec::new(); edges.len()];
    cases.iter().for_each(|&(value, index)| values_of[index].push(value));
    // The edge that stands for each: the least of its run, so that the default stays first.
    let mut kept: Vec<usize> = (0..edges.len()).collect();
    for (run, guard) in runs.iter().zip(guards) {
        let mut builder = Builder::new(function, switch);
        builder.block = builder.function.add_block();
        let least = run.iter().copied().min().unwrap_or_default();
        edges[least] = Edge::to(builder.block, &[]);
        run.iter().for_each(|&index| kept[index] = least);
        let numbered = (0..).zip(run).filter(|&(_, &index)| index != least);
        let entries = numbered.flat_map(|(number, &index)| values_of[index].iter().map(move |&value| (value, number)));
        let otherwise = run.iter().position(|&index| index == least).unwrap_or_default();
        let entry = look_up(&mut builder, args[0], entries.collect(), otherwise as u32);
        builder.jump(guard, &[entry]);
    }
    let survivors: Vec<usize> = (0..edges.len()).filter(|&index| kept[index] == index).collect();
    cases.iter_mut().for_each(|case| case.1 = survivors.partition_point(|&index| index < kept[case.1]));
    cases.retain(|case| case.1 != 0);
    *edges = survivors.into_iter().map(|index| edges[index].clone()).collect();
    terminator.decide(function);
    function.blocks[switch].terminator = terminator;
}

/// The number that `entries` gives for the operand. Those that count up or down with it take one test together.
fn look_up(builder: &mut Builder, operand: Value, mut entries: Vec<(u64, u32)>, otherwise: u32) -> Value {
    entries.sort_unstable();
    let (mut found, mut rest) = (builder.word(otherwise), &entries[..]);
    while let [(value, number), others @ ..] = rest {
        let step = others.first().map_or(0, |next| next.1.wrapping_sub(*number));
        let keeps_step = |&(count, entry): &(u32, &(u64, u32))| {
            *entry == (value.wrapping_add(count.into()), number.wrapping_add(step.wrapping_mul(count)))
        };
        let more = (1..).zip(others).take_while(keeps_step).count();
        let offset = builder.int_with(IntOp::Sub, operand, *value);
        let is_within = builder.test_with(IntTest::ULessEqual, offset, more as u64);
        let offset = builder.unsigned(offset, Type::I32);
        let steps = builder.int_with(IntOp::Mul, offset, if more == 0 { 0 } else { step.into() });
        let own = builder.int_with(IntOp::Add, steps, (*number).into());
        (found, rest) = (builder.select(is_within, own, found), &others[more..]);
    }
    found
}
