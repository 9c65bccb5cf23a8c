//! Turns a long chain of `else if` on one value into one switch. Such a chain nests as deeply as it is long, and the time that a
//! device's compiler takes over it grows much faster than that.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::ir::{Block, Builder, Cfg, Def, Edge, Exit, Function, IntTest, Op, Terminator, Value, Values};
use crate::opt::if_convert::{is_cheap, tested_value};

/// A shorter chain compiles well as it is.
const MIN_TESTS: usize = 12;

/// One branch of a chain.
struct Link {
    block: Block,
    condition: Value,
    /// The index of the edge that leaves the chain.
    leaves_by: usize,
}

/// Returns whether it formed any.
pub fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    // How many tests follow one another from each block on.
    let mut lengths = SecondaryMap::<Block, usize>::new();
    let mut onward = SecondaryMap::<Block, Option<usize>>::new();
    // A loop's own test stays a branch, by which its iterations can be counted.
    for &block in cfg.order.iter().rev().filter(|&&block| !cfg.is_retreated_to(block)) {
        let Some(tested) = subject(function, block) else { continue };
        let may_follow =
            |next| cfg.incoming[next].len() == 1 && subject(function, next) == Some(tested) && is_cheap(function, next);
        let next = function.successors(block).enumerate().filter(|&(_, next)| may_follow(next) && lengths[next] > 0);
        let longest = next.map(|(index, next)| (lengths[next], index)).max();
        (lengths[block], onward[block]) = (1 + longest.map_or(0, |found| found.0), longest.map(|found| found.1));
    }
    let mut taken = EntitySet::new();
    for &head in cfg.order.iter().filter(|&&head| lengths[head] >= MIN_TESTS) {
        let (mut chain, mut next) = (Vec::<Link>::new(), Some(head));
        while let Some(block) = next.filter(|&block| taken.insert(block)) {
            let terminator = &function.blocks[block].terminator;
            // The last test is taken to be like the one before it.
            let leaves_by =
                onward[block].map_or_else(|| chain.last().map_or(0, |link| link.leaves_by), |index| 1 - index);
            chain.push(Link { block, condition: terminator.args[0], leaves_by });
            next = onward[block].map(|index| terminator.edges[index].target);
        }
        if !chain.is_empty() {
            form_switch(function, &chain);
        }
    }
    if !taken.is_empty() {
        bypass_merges(function);
    }
    !taken.is_empty()
}

/// What the block's branch tests, which is the same for the links of a chain.
fn subject(function: &Function, block: Block) -> Option<Value> {
    let terminator = Some(&function.blocks[block].terminator).filter(|terminator| terminator.exit == Exit::Branch)?;
    tested_value(function, terminator.args[0])
}

/// What the link compares with which constant, if it leaves when they are equal.
fn equality(function: &Function, link: &Link) -> Option<(Value, u64)> {
    let test = if link.leaves_by == 0 { IntTest::Equal } else { IntTest::NotEqual };
    match function.source(link.condition)? {
        (op, &[left, right]) if op == Op::IntTest(test) => Some((left, function.bits(right)?)),
        _ => None,
    }
}

/// All tests move to the first block. Unless they compare one value with constants, they choose the case's number.
fn form_switch(function: &mut Function, chain: &[Link]) {
    let (head, last) = (chain[0].block, &chain[chain.len() - 1]);
    let edge = |link: &Link, index: usize| function.blocks[link.block].terminator.edges[index].clone();
    let edges = [edge(last, 1 - last.leaves_by)].into_iter().chain(chain.iter().map(|link| edge(link, link.leaves_by)));
    let edges = edges.collect();
    for link in &chain[1..] {
        let moved = std::mem::take(&mut function.blocks[link.block]);
        function.blocks[head].insts.extend(moved.insts);
        function.blocks[head].unroll = function.blocks[head].unroll.or(moved.unroll);
    }
    let tests: Option<Vec<(Value, u64)>> = chain.iter().map(|link| equality(function, link)).collect();
    let (operand, mut cases): (Value, Vec<(u64, usize)>) = match tests {
        Some(tests) if tests.iter().all(|test| test.0 == tests[0].0) => {
            (tests[0].0, tests.iter().map(|test| test.1).zip(1..).collect())
        }
        _ => {
            let mut builder = Builder::new(function, head);
            let number = chain.iter().enumerate().rev().fold(builder.word(0), |later, (index, link)| {
                let mut arms = [later; 2];
                arms[link.leaves_by] = builder.word(index as u32 + 1);
                builder.select(link.condition, arms[0], arms[1])
            });
            (number, (1..=chain.len()).map(|number| (number as u64, number)).collect())
        }
    };
    let mut seen = FxHashSet::default();
    cases.retain(|case| seen.insert(case.0));
    function.blocks[head].terminator =
        Terminator { exit: Exit::Switch(cases), args: Values::from_elem(operand, 1), edges };
}

/// The arms of a chain meet two at a time, in blocks that only pass their parameters on. This makes them meet in one.
fn bypass_merges(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut used_elsewhere = EntitySet::new();
    for &block in &cfg.order {
        let is_foreign = |&value: &Value| function.def(value) != Def::Param(block);
        function.operands(block).filter(is_foreign).for_each(|value| _ = used_elsewhere.insert(value));
    }
    // Latest first, so that each block already leads to the end of its chain.
    for &block in cfg.order[1..].iter().rev() {
        let data = function.blocks[block].clone();
        let only_passes_on = data.insts.is_empty() && data.terminator.exit == Exit::Jump && data.unroll.is_none();
        if !only_passes_on
            || cfg.is_retreated_to(block)
            || data.params.iter().any(|&param| used_elsewhere.contains(param))
        {
            continue;
        }
        let onward = &data.terminator.edges[0];
        let places: Vec<Option<usize>> =
            onward.args.iter().map(|arg| data.params.iter().position(|param| param == arg)).collect();
        for &(from, index) in &cfg.incoming[block] {
            let edge = &mut function.blocks[from].terminator.edges[index];
            let args = places.iter().zip(&onward.args).map(|(place, &own)| place.map_or(own, |place| edge.args[place]));
            *edge = Edge { target: onward.target, args: args.collect() };
        }
    }
}
