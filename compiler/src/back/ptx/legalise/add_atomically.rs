//! OpenCL 1 has no atomic addition of floats, so programs write a compare-and-swap loop. That takes a round trip to memory
//! for each lane that contends, and the instruction takes none.

use rustc_hash::FxHashSet;

use super::retries::{self, Retry};
use crate::Result;
use crate::abi::Machine;
use crate::ir::{AtomicOp, Block, Builder, FloatOp, Function, Inst, Op, Terminator, Type, Value};

/// A block that goes round until it has swapped `guess + term` for `guess`.
struct Addition {
    block: Block,
    swap: Inst,
    /// The block's parameter, or what it loads.
    guess: Value,
    term: Value,
    subtracts: bool,
    /// The edge that leaves the loop.
    exit: usize,
    /// All that the block works out from what is in memory.
    dependent: FxHashSet<Value>,
}

pub fn run(function: &mut Function, machine: &Machine) -> Result<()> {
    let is_native = |ty| ty == Type::F32 || ty == Type::F64 && machine.double_atomic_add;
    let additions = retries::find(function)?.into_iter().filter_map(|retry| Addition::of(function, retry));
    let additions: Vec<Addition> = additions.filter(|addition| is_native(function.ty(addition.term))).collect();
    if !additions.is_empty() {
        additions.into_iter().for_each(|addition| addition.replace(function));
        function.resolve_aliases();
    }
    Ok(())
}

impl Addition {
    fn of(function: &Function, Retry { header: block, swap }: Retry) -> Option<Self> {
        let (body, data) = (&function.blocks[block], &function.insts[swap]);
        let exit = match function.successors(block).map(|to| to == block).collect::<Vec<_>>()[..] {
            [goes_back, also] if goes_back != also && body.insts.contains(&swap) => usize::from(goes_back),
            _ => return None,
        };
        let (found, &[.., new, expected]) = (data.results().next()?, &data.args[..]) else { return None };
        let guess = function.uncast(expected);
        let (term, subtracts) = match function.source(function.uncast(new))? {
            (Op::Float { op: FloatOp::Add, .. }, &[term, other] | &[other, term])
                if function.uncast(other) == guess =>
            {
                (term, false)
            }
            (Op::Float { op: FloatOp::Sub, .. }, &[other, term]) if function.uncast(other) == guess => (term, true),
            _ => return None,
        };
        let mut dependent = FxHashSet::from_iter([guess, found]);
        for data in body.insts.iter().map(|&inst| &function.insts[inst]) {
            if data.op.is_pure() && data.args.iter().any(|arg| dependent.contains(arg)) {
                dependent.extend(data.results());
            }
        }
        let only_guesses = |&inst: &Inst| {
            let data = &function.insts[inst];
            inst == swap || data.op.is_pure() || matches!(data.op, Op::Load(_)) && data.results().eq([guess])
        };
        let does_no_more = body.params.iter().all(|&param| param == guess) && body.insts.iter().all(only_guesses);
        let is_steady = data.args[..3].iter().chain([&term]).all(|operand| !dependent.contains(operand));
        (does_no_more && is_steady).then_some(Addition { block, swap, guess, term, subtracts, exit, dependent })
    }

    /// What is left of the block runs once, as the round that succeeds.
    fn replace(self, function: &mut Function) {
        let (block, swap, ty) = (self.block, function.insts[self.swap].clone(), function.ty(self.term));
        let (Op::Atomic(_, place), Some(found)) = (swap.op, swap.results().next()) else { return };
        let pure =
            std::mem::take(&mut function.blocks[block].insts).into_iter().filter(|&it| function.insts[it].op.is_pure());
        let (later, earlier): (Vec<Inst>, Vec<Inst>) =
            pure.partition(|&inst| function.insts[inst].results().any(|result| self.dependent.contains(&result)));
        function.blocks[block].insts = earlier;
        let mut builder = Builder::new(function, block);
        builder.site = swap.site;
        let term = builder.function.resolve(self.term);
        let term =
            if self.subtracts { builder.op(Op::Float { op: FloatOp::Negate, exact: true }, &[term], ty) } else { term };
        let before =
            builder.atomic(AtomicOp::FloatAdd, (place, swap.args[0]), [swap.args[1], swap.args[2]], &[term], ty)[0];
        let [as_guess, as_found] = [self.guess, found].map(|value| builder.bitcast(before, builder.ty(value)));
        function.blocks[block].insts.extend(later);
        function.blocks[block].terminator =
            Terminator::jump(function.blocks[block].terminator.edges[self.exit].clone());
        function.blocks[block].unroll = None;
        // The parameter gives way to one that nothing uses.
        if function.blocks[block].params.pop().is_some() {
            function.add_param(block, function.ty(self.guess));
        }
        function.replace(self.guess, as_guess);
        function.replace(found, as_found);
    }
}
