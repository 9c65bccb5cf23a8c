//! Runs sub-groups that are smaller than the hardware's as aligned parts of those.
//!
//! Parts that branch differently are to the hardware lanes that are not active, which every operation allows for.

use crate::abi::Machine;
use crate::abi::descriptor::KernelDescriptor;
use crate::ir::{Builder, Combiner, Function, Input, IntOp, IntTest, Op, Span, SubGroupOp, Type, Value, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function, descriptor: &KernelDescriptor, machine: &Machine) {
    let Some(size) = descriptor.attributes.required_sub_group_size else { return };
    let Some(whole) = machine.hardware_sub_group_size(Some(size)).filter(|&whole| whole != size) else { return };
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let mut part = Part { builder, size, whole };
        let value = match (data.op, &data.args[..]) {
            (Op::Input(Input::SubGroupSize), _) => part.builder.word(size),
            (Op::Input(Input::SubGroupLane), _) => part.bits_of_lane(size - 1),
            (Op::SubGroup(SubGroupOp::Ballot), &[condition]) => {
                return Some(part.ballot(condition, data.results().count()));
            }
            (Op::SubGroup(SubGroupOp::Shuffle), &[value, lane]) => part.shuffle(value, lane),
            (Op::SubGroup(SubGroupOp::Combine(combiner, span)), &[value]) => part.combine(combiner, span, value),
            _ => return None,
        };
        Some(Values::from_elem(value, 1))
    });
}

/// `size` lanes, at most 32, of the hardware's `whole`.
struct Part<'a, 'f> {
    builder: &'a mut Builder<'f>,
    size: u32,
    whole: u32,
}

impl Part<'_, '_> {
    fn bits_of_lane(&mut self, mask: u32) -> Value {
        let lane = self.builder.op(Op::Input(Input::SubGroupLane), &[], Type::I32);
        self.builder.int_with(IntOp::And, lane, mask.into())
    }

    fn first_lane(&mut self) -> Value {
        self.bits_of_lane(!(self.size - 1))
    }

    fn in_hardware(&mut self, op: SubGroupOp, args: &[Value]) -> Value {
        self.builder.effect(Op::SubGroup(op), args, self.builder.ty(args[0]), 1)[0]
    }

    fn ballot(&mut self, condition: Value, count: usize) -> Values {
        let (first, builder) = (self.first_lane(), &mut *self.builder);
        let words = builder.effect(Op::SubGroup(SubGroupOp::Ballot), &[condition], Type::I32, count);
        let (index, bit) = (builder.int_with(IntOp::LShr, first, 5), builder.int_with(IntOp::And, first, 31));
        let word = builder.choose(index, &words[..count - 1], words[count - 1]);
        let shifted = builder.int(IntOp::LShr, word, bit);
        let mut own = Values::from_elem(builder.word(0), count);
        own[0] = builder.int_with(IntOp::And, shifted, (1 << self.size) - 1);
        own
    }

    fn shuffle(&mut self, value: Value, lane: Value) -> Value {
        let first = self.first_lane();
        let source = self.builder.int(IntOp::Or, first, lane);
        self.in_hardware(SubGroupOp::Shuffle, &[value, source])
    }

    fn combine(&mut self, combiner: Combiner, span: Span, value: Value) -> Value {
        let lanes = match span {
            Span::All => self.size,
            Span::Cluster(lanes) => lanes.min(self.size),
            Span::Inclusive | Span::Exclusive => return self.scan(combiner, span, value),
        };
        self.in_hardware(SubGroupOp::Combine(combiner, Span::Cluster(lanes)), &[value])
    }

    /// No device scans clusters, so each part has a turn, to which the others add nothing.
    fn scan(&mut self, combiner: Combiner, span: Span, value: Value) -> Value {
        let (first, ty) = (self.first_lane(), self.builder.ty(value));
        let nothing = self.builder.constant(ty, combiner.identity(ty));
        (0..self.whole).step_by(self.size as usize).fold(nothing, |result, turn| {
            let is_own = self.builder.test_with(IntTest::Equal, first, turn.into());
            let term = self.builder.select(is_own, value, nothing);
            let scanned = self.in_hardware(SubGroupOp::Combine(combiner, span), &[term]);
            self.builder.select(is_own, scanned, result)
        })
    }
}
