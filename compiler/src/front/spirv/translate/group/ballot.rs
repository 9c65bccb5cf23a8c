//! Votes, ballots and masks of lanes. A mask is four words, of which those past the device's lanes are zero.

use spirv::{BuiltIn, GroupOperation, Op};

use super::{Translator, Ty};
use crate::Result;
use crate::front::spirv::reader::Instruction;
use crate::front::spirv::translate::arithmetic::low_mask;
use crate::ir::{self, FloatTest, IntOp, IntTest, SubGroupOp, Type, Value, Values};

type Mask = [Value; 4];

impl Translator<'_, '_> {
    pub(super) fn ballot_instruction(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if !(Op::GroupNonUniformElect as u32..=Op::GroupNonUniformBallotFindMSB as u32).contains(&(op as u32)) {
            return Ok(None);
        }
        let (operands, lane) = (self.sub_group_operands(instruction)?, self.lane());
        let value = match op {
            Op::GroupNonUniformBallot => {
                let condition = self.scalar(operands.word(0)?)?;
                return Ok(Some(self.ballot(condition).into_iter().collect()));
            }
            Op::GroupNonUniformElect => {
                let first = self.first_active_lane();
                self.builder.test(IntTest::Equal, lane, first)
            }
            Op::GroupNonUniformAllEqual => self.all_equal(operands)?,
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let index = if op == Op::GroupNonUniformInverseBallot { lane } else { self.word_operand(operands, 1)? };
                let mask = self.mask_operand(operands, 0)?;
                self.has_lane(mask, index)
            }
            Op::GroupNonUniformBallotBitCount => {
                let end = match GroupOperation::from_u32(operands.word(0)?) {
                    Some(GroupOperation::Reduce) => self.max_sub_group_size(),
                    Some(GroupOperation::InclusiveScan) => self.builder.int_with(IntOp::Add, lane, 1),
                    Some(GroupOperation::ExclusiveScan) => lane,
                    _ => return Err(instruction.malformed()),
                };
                let mask = self.mask_operand(operands, 1)?;
                let counts = self.before(mask, end).map(|word| self.builder.op(ir::Op::BitCount, &[word], Type::I32));
                let count = self.fold_words(IntOp::Add, counts);
                self.builder.unsigned(count, ty.lane()?)
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                let (mask, size) = (self.mask_operand(operands, 0)?, self.max_sub_group_size());
                let mask = self.before(mask, size);
                let found = self.find_lane(mask, op == Op::GroupNonUniformBallotFindLSB);
                self.builder.unsigned(found, ty.lane()?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Values::from_elem(value, 1)))
    }

    /// The built-in variables that compare each lane with the work-item's own.
    pub(super) fn lane_mask(&mut self, built_in: BuiltIn) -> Option<Values> {
        // The run of lanes starts and ends this far past the work-item's own, or else at the sub-group's edge.
        let (start, end) = match built_in {
            BuiltIn::SubgroupEqMask => (Some(0), Some(1)),
            BuiltIn::SubgroupGeMask => (Some(0), None),
            BuiltIn::SubgroupGtMask => (Some(1), None),
            BuiltIn::SubgroupLeMask => (None, Some(1)),
            BuiltIn::SubgroupLtMask => (None, Some(0)),
            _ => return None,
        };
        let (lane, all) = (self.lane(), [self.builder.word(u32::MAX); 4]);
        let bounds = [(start, self.builder.word(0)), (end, self.max_sub_group_size())];
        let [start, end] = bounds.map(|(past, edge)| {
            let bound = past.map_or(edge, |past| self.builder.int_with(IntOp::Add, lane, past));
            self.before(all, bound)
        });
        Some(start.into_iter().zip(end).map(|(start, end)| self.builder.int(IntOp::Xor, start, end)).collect())
    }

    fn mask_operand(&mut self, operands: Instruction, position: usize) -> Result<Mask> {
        self.lanes(operands.word(position)?)?[..].try_into().map_err(|_| operands.malformed())
    }

    fn mask_words(&self) -> usize {
        self.most_lanes().div_ceil(32) as usize
    }

    fn ballot(&mut self, condition: Value) -> Mask {
        let words =
            self.builder.effect(ir::Op::SubGroup(SubGroupOp::Ballot), &[condition], Type::I32, self.mask_words());
        std::array::from_fn(|index| words.get(index).copied().unwrap_or_else(|| self.builder.word(0)))
    }

    pub(super) fn active_lanes(&mut self) -> Mask {
        let always = self.builder.constant(Type::Bool, 1);
        self.ballot(always)
    }

    pub(super) fn first_active_lane(&mut self) -> Value {
        let active = self.active_lanes();
        self.find_lane(active, true)
    }

    pub(super) fn holds_in_any_lane(&mut self, condition: Value) -> Value {
        let mask = self.ballot(condition);
        let bits = self.fold_words(IntOp::Or, mask);
        self.builder.test_with(IntTest::NotEqual, bits, 0)
    }

    pub(super) fn holds_in_all_lanes(&mut self, condition: Value) -> Value {
        let fails = self.builder.not(condition);
        let fails_somewhere = self.holds_in_any_lane(fails);
        self.builder.not(fails_somewhere)
    }

    fn all_equal(&mut self, operands: Instruction) -> Result<Value> {
        let (first, mut equal) = (self.first_active_lane(), self.builder.constant(Type::Bool, 1));
        for own in self.lanes(operands.word(0)?)? {
            let other = self.in_lane(own, first);
            let same = match self.builder.ty(own) {
                Type::Bool => {
                    let differ = self.builder.int(IntOp::Xor, own, other);
                    self.builder.not(differ)
                }
                ty if ty.is_float() => self.builder.op(ir::Op::FloatTest(FloatTest::Equal), &[own, other], Type::Bool),
                _ => self.builder.test(IntTest::Equal, own, other),
            };
            equal = self.builder.int(IntOp::And, equal, same);
        }
        Ok(self.holds_in_all_lanes(equal))
    }

    pub(super) fn has_lane(&mut self, mask: Mask, lane: Value) -> Value {
        let (words, builder) = (self.mask_words(), &mut self.builder);
        let (index, bit) = (builder.int_with(IntOp::LShr, lane, 5), builder.int_with(IntOp::And, lane, 31));
        let word = builder.choose(index, &mask[..words - 1], mask[words - 1]);
        let shifted = builder.int(IntOp::LShr, word, bit);
        let lowest = builder.int_with(IntOp::And, shifted, 1);
        builder.test_with(IntTest::NotEqual, lowest, 0)
    }

    /// The lanes of the mask that come before `end`.
    fn before(&mut self, mask: Mask, end: Value) -> Mask {
        let (words, builder) = (self.mask_words(), &mut self.builder);
        std::array::from_fn(|index| {
            if index >= words {
                return builder.word(0);
            }
            let first = 32 * index as u64;
            let end = builder.int_with(IntOp::UMax, end, first);
            let count = builder.int_with(IntOp::Sub, end, first);
            let kept = low_mask(builder, count);
            builder.int(IntOp::And, mask[index], kept)
        })
    }

    fn fold_words(&mut self, op: IntOp, words: Mask) -> Value {
        words[1..self.mask_words()].iter().fold(words[0], |sum, &word| self.builder.int(op, sum, word))
    }

    /// The lowest or the highest lane of a mask that has one.
    fn find_lane(&mut self, mask: Mask, lowest: bool) -> Value {
        let (find, pick) =
            if lowest { (ir::MathOp::LowestBit, IntOp::UMin) } else { (ir::MathOp::HighestBit, IntOp::SMax) };
        let found = std::array::from_fn(|index| {
            // An empty word gives all ones, which stays so and loses to every lane.
            let bit = self.builder.op(ir::Op::Math(find), &[mask[index]], Type::I32);
            self.builder.int_with(IntOp::Or, bit, 32 * index as u64)
        });
        self.fold_words(pick, found)
    }
}
