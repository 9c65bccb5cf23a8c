//! Moving values between the lanes of a sub-group, and between a sub-group and a block of memory.

use spirv::Op;

use super::{Translator, Ty};
use crate::Result;
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{self, Access, IntOp, IntTest, SubGroupOp, Type, Value, Values};

impl Translator<'_, '_> {
    pub(super) fn shuffle_instruction(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let operands = match op {
            Op::GroupBroadcast
            | Op::GroupNonUniformBroadcast
            | Op::GroupNonUniformBroadcastFirst
            | Op::GroupNonUniformShuffle
            | Op::GroupNonUniformShuffleXor
            | Op::GroupNonUniformShuffleUp
            | Op::GroupNonUniformShuffleDown
            | Op::GroupNonUniformRotateKHR => self.sub_group_operands(instruction)?,
            Op::SubgroupShuffleINTEL | Op::SubgroupShuffleXorINTEL => {
                self.require_sub_groups()?;
                instruction.skip(2)
            }
            Op::SubgroupShuffleUpINTEL | Op::SubgroupShuffleDownINTEL => {
                return self.shuffle_from_pair(op == Op::SubgroupShuffleDownINTEL, instruction).map(Some);
            }
            Op::SubgroupBlockReadINTEL => {
                let lane = ty.lane()?;
                let places = self.block_places(instruction.word(2)?, ty, instruction)?;
                return Ok(Some(places.into_iter().flat_map(|at| self.builder.load(at.0, at.1, lane, 1)).collect()));
            }
            _ => return Ok(None),
        };
        let source = self.source_lane(op, operands)?;
        Ok(Some(self.lanes(operands.word(0)?)?.into_iter().map(|value| self.in_lane(value, source)).collect()))
    }

    /// `operands` starts with the value.
    fn source_lane(&mut self, op: Op, operands: Instruction) -> Result<Value> {
        if op == Op::GroupNonUniformBroadcastFirst {
            return Ok(self.first_active_lane());
        }
        let (lane, given) = (self.lane(), self.word_operand(operands, 1)?);
        Ok(match op {
            Op::GroupNonUniformShuffleXor | Op::SubgroupShuffleXorINTEL => self.builder.int(IntOp::Xor, lane, given),
            Op::GroupNonUniformShuffleUp => self.builder.int(IntOp::Sub, lane, given),
            Op::GroupNonUniformShuffleDown => self.builder.int(IntOp::Add, lane, given),
            Op::GroupNonUniformRotateKHR => {
                let has_clusters = operands.operands.len() > 2;
                let cluster = if has_clusters { self.word_operand(operands, 2)? } else { self.max_sub_group_size() };
                let within = self.builder.int_with(IntOp::Sub, cluster, 1);
                let moved = self.builder.int(IntOp::Add, lane, given);
                self.builder.blend(within, moved, lane)
            }
            _ => given,
        })
    }

    /// Intel's relative shuffles, which see the lanes of two values as one run.
    fn shuffle_from_pair(&mut self, down: bool, instruction: Instruction) -> Result<Values> {
        self.require_sub_groups()?;
        let (lane, size, delta) = (self.lane(), self.max_sub_group_size(), self.word_operand(instruction, 4)?);
        let distance = if down { delta } else { self.builder.int(IntOp::Sub, size, delta) };
        let source = self.builder.int(IntOp::Add, lane, distance);
        let is_in_first = self.builder.test(IntTest::ULess, source, size);
        self.map(instruction, |this, pair: [Value; 2]| {
            let [first, second] = pair.map(|value| this.in_lane(value, source));
            Ok(this.builder.select(is_in_first, first, second))
        })
    }

    /// What `value` is in another lane. A lane past the sub-group's maximum size wraps around.
    pub(super) fn in_lane(&mut self, value: Value, lane: Value) -> Value {
        if !self.has_sub_groups() {
            return value;
        }
        let size = self.max_sub_group_size();
        let builder = &mut self.builder;
        let (ty, last) = (builder.ty(value), builder.int_with(IntOp::Sub, size, 1));
        let lane = builder.int(IntOp::And, lane, last);
        let bits = if ty == Type::Bool { builder.widen_bool(value, Type::I32) } else { builder.as_int(value) };
        let wide = Type::int(ty.bytes().max(4));
        let bits = builder.unsigned(bits, wide);
        let words = builder.repack(&[bits], Type::I32).into_iter();
        let moved: Values = words
            .flat_map(|word| builder.effect(ir::Op::SubGroup(SubGroupOp::Shuffle), &[word, lane], Type::I32, 1))
            .collect();
        let bits = builder.join(&moved, wide);
        if ty == Type::Bool {
            return builder.test_with(IntTest::NotEqual, bits, 0);
        }
        let bits = builder.unsigned(bits, ty.as_int());
        builder.bitcast(bits, ty)
    }

    pub(in crate::front::spirv::translate) fn block_write(&mut self, instruction: Instruction) -> Result<()> {
        let value = self.operand(instruction.word(1)?)?;
        let places = self.block_places(instruction.word(0)?, &value.ty, instruction)?;
        places.into_iter().zip(value.lanes).for_each(|((access, at), part)| self.builder.store(access, at, &[part]));
        Ok(())
    }

    /// Where each component of this work-item's value stands in a block: all first components, then all second.
    fn block_places(&mut self, pointer: Id, ty: &Ty, instruction: Instruction) -> Result<Vec<(Access, Value)>> {
        self.require_sub_groups()?;
        if ty.lane()? == Type::Bool {
            return Err(instruction.malformed());
        }
        let ((pointer, base), bytes) = (self.pointer(pointer)?, ty.lane()?.bytes());
        let [lane, size] = [self.lane(), self.max_sub_group_size()].map(|word| self.builder.unsigned(word, Type::I64));
        let first = self.builder.element(base, lane, bytes.into());
        let place =
            |component| (pointer.access(bytes), self.builder.element(first, size, component * u64::from(bytes)));
        Ok((0..ty.scalars).map(place).collect())
    }
}
