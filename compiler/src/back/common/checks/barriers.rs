//! Finds a barrier that part of a work-group misses, without the hang that it may cause.
//!
//! Where some barrier may be missed, all of a kernel's barriers and returns become jumps to one block, which every
//! work-item therefore reaches. There they compare where they have come from, and go back if all agree.

use spirv::{MemorySemantics, Scope};

use super::report::{self, Record, Report};
use super::variance::Variance;
use crate::abi::checks::Action;
use crate::ir::{
    Access, Base, Block, Builder, Cfg, Edge, Exit, Function, Input, Inst, IntOp, IntTest, Module, Op, Space,
    Terminator, Type, Value, Values,
};
use crate::opt::demote;

/// In the place of a barrier's point.
const END: u32 = 0;
const START: u32 = u32::MAX;

fn is_of_work_group(function: &Function, inst: Inst) -> bool {
    function.insts[inst].op == Op::Barrier && !function.concerns_sub_groups(inst)
}

pub fn may_differ(function: &Function, module: &Module) -> bool {
    let has_any = |function: &Function| function.placed_insts().any(|inst| is_of_work_group(function, inst));
    // One in a recursive function could not be moved.
    if !has_any(function) || module.reachable_from(function).iter().any(|&callee| has_any(&module.functions[callee])) {
        return false;
    }
    let is_own = |op| match op {
        Op::Input(input) => !matches!(input, Input::GroupId(_) | Input::LocalSize(_) | Input::SubGroupSize),
        _ => !op.is_pure() || matches!(op, Op::Assembly(..)),
    };
    let cfg = Cfg::new(function);
    let variance = Variance::new(function, &cfg, is_own);
    let conditional = cfg.order.iter().filter(|&&block| variance.is_conditional(block));
    conditional.flat_map(|&block| &function.blocks[block].insts).any(|&inst| is_of_work_group(function, inst))
}

/// A barrier, once its block has been cut in two.
struct Cut {
    before: Block,
    after: Block,
    inst: Inst,
}

pub fn run(function: &mut Function, report: &mut Report) {
    let start = split_off(function, Function::ENTRY, 0);
    let mut cuts = Vec::new();
    for block in Cfg::new(function).order {
        let mut before = block;
        while let Some(at) = function.blocks[before].insts.iter().position(|&inst| is_of_work_group(function, inst)) {
            let (inst, after) = (function.blocks[before].insts.remove(at), split_off(function, before, at));
            cuts.push(Cut { before, after, inst });
            before = after;
        }
    }
    demote::run(function, |home, user| home != user);
    let returns = Cfg::new(function).order.into_iter();
    let returns: Vec<_> = returns.filter(|&block| function.blocks[block].terminator.exit == Exit::Return).collect();

    let [dispatch, meeting] = [(); 2].map(|()| function.add_block());
    let [resumed, reached] = [dispatch, meeting].map(|block| function.add_param(block, Type::I32));
    let points: Vec<_> = cuts.iter().map(|cut| report.point(function.insts[cut.inst].site, Action::Barrier)).collect();
    let waits = cuts.iter().zip(&points).map(|(cut, &point)| (cut.before, meeting, point));
    let ends = returns.into_iter().map(|block| (block, meeting, END));
    for (from, to, point) in waits.chain(ends).chain([(Function::ENTRY, dispatch, START)]) {
        let point = function.constant(Type::I32, point.into());
        function.blocks[from].terminator = Terminator::jump(Edge::to(to, &[point]));
    }
    function.blocks[dispatch].terminator = Terminator {
        exit: Exit::Switch(points.iter().map(|&point| point.into()).zip(1..).collect()),
        args: Values::from_elem(resumed, 1),
        edges: [start].into_iter().chain(cuts.iter().map(|cut| cut.after)).map(|to| Edge::to(to, &[])).collect(),
    };

    let (order, end) = (strongest_order(function, &cuts), function.add_block());
    function.blocks[end].terminator = Terminator::returning(Values::new());
    let builder = &mut Builder::new(function, meeting);
    let stops = meet(builder, reached, order, report);
    builder.terminate(Terminator::branch(stops, Edge::to(end, &[]), Edge::to(dispatch, &[reached])));
}

/// Moves a block's instructions from `at` on into a new one, to which it then jumps.
fn split_off(function: &mut Function, block: Block, at: usize) -> Block {
    let rest = function.add_block();
    let jump = Terminator::jump(Edge::to(rest, &[]));
    function.blocks[rest].insts = function.blocks[block].insts.split_off(at);
    function.blocks[rest].terminator = std::mem::replace(&mut function.blocks[block].terminator, jump);
    rest
}

/// The memory scope and the semantics that serve for all of the barriers.
fn strongest_order(function: &Function, cuts: &[Cut]) -> [u32; 2] {
    let memories = MemorySemantics::CROSS_WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
    let operand = |cut: &Cut, index: usize| function.bits(function.insts[cut.inst].args[index]).map(|bits| bits as u32);
    // The wider a scope, the lower its number.
    let scopes = cuts.iter().map(|cut| operand(cut, 1).unwrap_or(Scope::CrossDevice as u32));
    let asked = cuts.iter().fold(0, |all, cut| all | operand(cut, 2).unwrap_or(u32::MAX));
    [scopes.fold(Scope::Workgroup as u32, u32::min), asked & memories.bits()]
}

/// Gives whether the work-group stops, on which all of its work-items agree.
fn meet(builder: &mut Builder, reached: Value, [scope, memories]: [u32; 2], report: &Report) -> Value {
    let barrier = |builder: &mut Builder, scope, memories| {
        let local = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let operands = [Scope::Workgroup as u32, scope, local.bits() | memories].map(|word| builder.word(word));
        builder.effect(Op::Barrier, &operands, Type::Bool, 0);
    };
    let access = Access::plain(Space::Local, 4);
    let [expected, failed] = [0, 4].map(|at| builder.function.address(Base::Local(report.map.meeting_place), at));
    let ([no, yes], index) =
        ([0, 1].map(|word| builder.word(word)), builder.op(Op::Input(Input::LocalIndex), &[], Type::I32));
    let is_first = builder.test_with(IntTest::Equal, index, 0);
    builder.if_then(is_first, |builder| builder.store(access, expected, &[reached, no]));
    barrier(builder, scope, memories);

    let first = builder.load(access, expected, Type::I32, 1)[0];
    let (differs, has_faulted) = (builder.test(IntTest::NotEqual, first, reached), report.has_faulted(builder));
    let fails = builder.int(IntOp::Or, differs, has_faulted);
    builder.if_then(fails, |builder| {
        builder.store(access, failed, &[yes]);
        let no_offset = builder.constant(Type::I64, 0);
        builder.if_then(differs, |builder| report::send(builder, Record::Barrier, [reached, first, no_offset]));
    });
    barrier(builder, Scope::Workgroup as u32, 0);

    let any_failed = builder.load(access, failed, Type::I32, 1)[0];
    let (any_failed, ends) =
        (builder.test_with(IntTest::NotEqual, any_failed, 0), builder.test_with(IntTest::Equal, reached, END.into()));
    builder.int(IntOp::Or, any_failed, ends)
}
