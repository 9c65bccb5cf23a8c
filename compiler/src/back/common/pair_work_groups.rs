//! Makes a second form of a small kernel, in which each invocation runs one work-item of each of two neighbouring
//! work-groups, instruction by instruction.
//!
//! A GPU holds too few invocations to keep its memory busy if each asks for only a word or two. A pair has twice the
//! loads under way, and does once whatever is the same for both. Where the two would take different branches, both
//! start again, one after the other.

use std::ops::{Range, RangeInclusive};

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::abi::descriptor::KernelDescriptor;
use crate::ir::{
    Block, Builder, Cast, Cfg, Def, Edge, Exit, Function, Input, IntOp, IntTest, Op, Place, Space, Terminator, Type,
    Unroll, Value, Values,
};
use crate::opt::{Runner, clean_up, inline_call, rewrite_all};

/// A longer kernel has work enough to hide its loads, and two of it might not fit in the registers.
const MAX_INSTRUCTIONS: usize = 300;
/// For each work-item. With more there are loads enough under way already, and with none there is nothing to hide.
const LOADED_BYTES: RangeInclusive<u32> = 1..=48;

/// How the two work-items' copies of a value compare.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    #[default]
    Equal,
    /// They are sums and products of the ids, or tests of those, which differ only along a boundary.
    Close,
    Unrelated,
}

/// The paired form, if the kernel has one.
pub fn make_form(function: &Function, descriptor: &mut KernelDescriptor, runner: &Runner) -> Result<Option<Function>> {
    let Some((mut paired, axis)) = runner.if_chosen("pair_work_groups", || pair(function)).flatten() else {
        return Ok(None);
    };
    descriptor.paired_axis = Some(axis);
    runner.note_end("pair_work_groups", &paired)?;
    clean_up(&mut paired, runner).map(|()| Some(paired))
}

/// The paired kernel, and the dimension in which its work-groups are neighbours.
fn pair(function: &Function) -> Option<(Function, u8)> {
    let cfg = Cfg::new(function);
    let ops = || function.placed_insts().map(|inst| function.insts[inst].op);
    if ops().count() > MAX_INSTRUCTIONS || !ops().all(involves_no_other_work_item) || function.bases().next().is_some()
    {
        return None;
    }
    // The last dimension has the fewest boundaries within a range.
    let axis = ops().filter_map(axis_of_id).max()?;
    let likeness = compare(function, &cfg, axis);
    if !LOADED_BYTES.contains(&loaded_bytes(function, &likeness)) || !can_start_again(function, &cfg, &likeness) {
        return None;
    }
    let mut paired = Function::named(&function.name);
    let apart = paired.add_block();
    let builder = Builder::new(&mut paired, Function::ENTRY);
    Pairer { source: function, likeness, axis, builder, values: FxHashMap::default(), apart }.copy(&cfg);
    run_in_turn(&mut Builder::new(&mut paired, apart), function, axis);
    Some((paired, axis))
}

fn involves_no_other_work_item(op: Op) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) => access.place == Place::Memory(Space::Global) && !access.volatile,
        Op::Input(Input::SubGroupLane) => false,
        op => op.is_pure(),
    }
}

fn axis_of_id(op: Op) -> Option<u8> {
    match op {
        Op::Input(Input::GlobalId(axis) | Input::GroupId(axis)) => Some(axis),
        _ => None,
    }
}

fn compare(function: &Function, cfg: &Cfg, axis: u8) -> SecondaryMap<Value, Likeness> {
    let mut likeness = SecondaryMap::<Value, Likeness>::new();
    loop {
        let before = likeness.clone();
        for &block in &cfg.order {
            for (_, edge) in cfg.edges_into(function, block) {
                for (&param, &arg) in function.blocks[block].params.iter().zip(&edge.args) {
                    likeness[param] = likeness[param].max(likeness[arg]);
                }
            }
            for &inst in &function.blocks[block].insts {
                let data = &function.insts[inst];
                let of_results = match data.args.iter().map(|&arg| likeness[arg]).max().unwrap_or_default() {
                    _ if axis_of_id(data.op) == Some(axis) => Likeness::Close,
                    Likeness::Close if !stays_close(data.op, function.result_type(inst)) => Likeness::Unrelated,
                    of_args => of_args,
                };
                data.results().for_each(|result| likeness[result] = of_results);
            }
        }
        if likeness == before {
            return likeness;
        }
    }
}

fn stays_close(op: Op, result: Type) -> bool {
    use IntOp::*;
    match op {
        Op::IntTest(_) | Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend) => true,
        Op::Select | Op::Int(And | Or | Xor) => result == Type::Bool,
        op => matches!(op.int_op(), Some(Add | Sub | Mul | Shl | UMin | UMax | SMin | SMax)),
    }
}

fn loaded_bytes(function: &Function, likeness: &SecondaryMap<Value, Likeness>) -> u32 {
    let loads = function.placed_insts().map(|inst| &function.insts[inst]).filter(|data| matches!(data.op, Op::Load(_)));
    let own = loads.flat_map(|data| data.results()).filter(|&result| likeness[result] != Likeness::Equal);
    own.map(|result| function.ty(result).bytes()).sum()
}

/// Whether the work-items seldom part, and only before they have stored anything or gone round a loop.
fn can_start_again(function: &Function, cfg: &Cfg, likeness: &SecondaryMap<Value, Likeness>) -> bool {
    let mut under_way = EntitySet::new();
    cfg.order.iter().all(|&block| {
        let data = &function.blocks[block];
        if cfg.predecessors(block).any(|from| under_way.contains(from) || cfg.retreats(from, block))
            || data.insts.iter().any(|&inst| function.insts[inst].op.has_effect())
        {
            under_way.insert(block);
        }
        data.terminator.args.iter().all(|&operand| match likeness[operand] {
            Likeness::Equal => true,
            Likeness::Close => data.terminator.exit == Exit::Branch && !under_way.contains(block),
            Likeness::Unrelated => false,
        })
    })
}

/// The global or group id of one of a pair: the first if `member` is 0, the second if it is 1.
fn id_of_member(builder: &mut Builder, id: Op, axis: u8, member: Value) -> Value {
    let [own, group, size] = [id, Op::Input(Input::GroupId(axis)), Op::Input(Input::LocalSize(axis))]
        .map(|input| builder.op(input, &[], Type::I32));
    let step = if own == group { builder.word(1) } else { size };
    [group, member].into_iter().fold(own, |id, groups| {
        let ahead = builder.int(IntOp::Mul, groups, step);
        builder.int(IntOp::Add, id, ahead)
    })
}

fn run_in_turn(builder: &mut Builder, function: &Function, axis: u8) {
    let mut single = function.clone();
    let member = single.add_param(Function::ENTRY, Type::I32);
    rewrite_all(&mut single, |builder, inst| {
        let op = builder.function.insts[inst].op;
        (axis_of_id(op) == Some(axis)).then(|| Values::from_elem(id_of_member(builder, op, axis, member), 1))
    });
    let first = builder.word(0);
    builder.repeat(first, |builder, member| {
        builder.function.blocks[builder.block].unroll = Some(Unroll::Never);
        // A block of its own keeps that hint off the kernel's loops.
        let body = builder.function.add_block();
        builder.jump(body, &[]);
        builder.block = body;
        if inline_call(builder, &single, &[member]).is_none() {
            builder.block = builder.function.add_block();
        }
        (builder.word(1), builder.test_with(IntTest::Equal, member, 0))
    });
    builder.terminate(Terminator::returning(Values::new()));
}

struct Pairer<'a> {
    source: &'a Function,
    likeness: SecondaryMap<Value, Likeness>,
    axis: u8,
    builder: Builder<'a>,
    /// Of each value, the copy of each work-item; only the first's where they are equal.
    values: FxHashMap<(Value, u32), Value>,
    /// Where the work-items go when they part.
    apart: Block,
}

impl Pairer<'_> {
    fn copy(mut self, cfg: &Cfg) {
        let mut copies = FxHashMap::from_iter([(Function::ENTRY, Function::ENTRY)]);
        for &block in &cfg.order[1..] {
            let copy = *copies.entry(block).or_insert(self.builder.function.add_block());
            self.builder.function.blocks[copy].unroll = self.source.blocks[block].unroll;
            for &param in &self.source.blocks[block].params {
                for member in self.members(param) {
                    self.values.insert((param, member), self.builder.function.add_param(copy, self.source.ty(param)));
                }
            }
        }
        for &block in &cfg.order {
            self.builder.block = copies[&block];
            self.copy_instructions(block);
            let Terminator { exit, args, edges } = &self.source.blocks[block].terminator;
            args.iter().for_each(|&operand| self.part_unless_equal(operand));
            let edges = edges.iter().map(|edge| Edge { target: copies[&edge.target], args: self.arguments(edge) });
            let (edges, args) = (edges.collect(), args.iter().map(|&operand| self.value(operand, 0)).collect());
            self.builder.terminate(Terminator { exit: exit.clone(), args, edges });
        }
    }

    fn copy_instructions(&mut self, block: Block) {
        for &inst in &self.source.blocks[block].insts {
            let data = &self.source.insts[inst];
            let members = data.args.iter().copied().chain(data.results()).map(|value| self.members(value).end).max();
            for member in 0..members.unwrap_or(1) {
                let results = if axis_of_id(data.op) == Some(self.axis) {
                    let member = self.builder.word(member);
                    Values::from_elem(id_of_member(&mut self.builder, data.op, self.axis, member), 1)
                } else {
                    let args: Values = data.args.iter().map(|&arg| self.value(arg, member)).collect();
                    self.builder.any(data.op, &args, self.source.result_type(inst), data.results().len())
                };
                self.values.extend(data.results().map(|result| (result, member)).zip(results));
            }
        }
    }

    fn part_unless_equal(&mut self, condition: Value) {
        if self.likeness[condition] != Likeness::Equal {
            let [first, second] = [0, 1].map(|member| self.value(condition, member));
            let (differ, together) = (self.builder.int(IntOp::Xor, first, second), self.builder.function.add_block());
            self.builder.terminate(Terminator::branch(differ, Edge::to(self.apart, &[]), Edge::to(together, &[])));
            self.builder.block = together;
        }
    }

    fn arguments(&mut self, edge: &Edge) -> Values {
        let mut args = Values::new();
        for (&param, &arg) in self.source.blocks[edge.target].params.iter().zip(&edge.args) {
            args.extend(self.members(param).map(|member| self.value(arg, member)));
        }
        args
    }

    /// Those that have a copy of their own.
    fn members(&self, value: Value) -> Range<u32> {
        0..if self.likeness[value] == Likeness::Equal { 1 } else { 2 }
    }

    fn value(&mut self, value: Value, member: u32) -> Value {
        match self.source.def(value) {
            Def::Result(_) | Def::Param(_) => self.values[&(value, member.min(self.members(value).end - 1))],
            def => self.builder.function.placeless(self.source.ty(value), def),
        }
    }
}
