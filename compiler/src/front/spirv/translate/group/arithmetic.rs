//! Reductions and scans.

use spirv::{GroupOperation, Op};

use super::{Group, Translator};
use crate::Result;
use crate::front::spirv::reader::{Instruction, invalid};
use crate::ir::{self, Combiner, IntOp, IntTest, Span, SubGroupOp, Type, Value, Values};

pub fn combiner(op: Op) -> Option<Combiner> {
    Some(Combiner::Int(match op {
        Op::GroupFAdd | Op::GroupNonUniformFAdd => return Some(Combiner::FloatAdd),
        Op::GroupFMulKHR | Op::GroupNonUniformFMul => return Some(Combiner::FloatMul),
        Op::GroupFMin | Op::GroupNonUniformFMin => return Some(Combiner::FloatMin),
        Op::GroupFMax | Op::GroupNonUniformFMax => return Some(Combiner::FloatMax),
        Op::GroupIAdd | Op::GroupNonUniformIAdd => IntOp::Add,
        Op::GroupIMulKHR | Op::GroupNonUniformIMul => IntOp::Mul,
        Op::GroupUMin | Op::GroupNonUniformUMin => IntOp::UMin,
        Op::GroupUMax | Op::GroupNonUniformUMax => IntOp::UMax,
        Op::GroupSMin | Op::GroupNonUniformSMin => IntOp::SMin,
        Op::GroupSMax | Op::GroupNonUniformSMax => IntOp::SMax,
        Op::GroupBitwiseAndKHR | Op::GroupNonUniformBitwiseAnd => IntOp::And,
        Op::GroupLogicalAndKHR | Op::GroupNonUniformLogicalAnd => IntOp::And,
        Op::GroupBitwiseOrKHR | Op::GroupNonUniformBitwiseOr => IntOp::Or,
        Op::GroupLogicalOrKHR | Op::GroupNonUniformLogicalOr => IntOp::Or,
        Op::GroupBitwiseXorKHR | Op::GroupNonUniformBitwiseXor => IntOp::Xor,
        Op::GroupLogicalXorKHR | Op::GroupNonUniformLogicalXor => IntOp::Xor,
        _ => return None,
    }))
}

impl Translator<'_, '_> {
    pub(super) fn group_arithmetic(&mut self, combiner: Combiner, instruction: Instruction) -> Result<Values> {
        let group = self.group_of(instruction)?;
        let span = match GroupOperation::from_u32(instruction.word(3)?) {
            Some(GroupOperation::Reduce) => Span::All,
            Some(GroupOperation::InclusiveScan) => Span::Inclusive,
            Some(GroupOperation::ExclusiveScan) => Span::Exclusive,
            Some(GroupOperation::ClusteredReduce) if group == Group::Sub => self.cluster(instruction)?,
            _ => return Err(instruction.malformed()),
        };
        self.map(instruction.skip(2), |this, [value]| {
            if !combiner.takes(this.builder.ty(value)) {
                return Err(instruction.malformed());
            }
            this.widened(combiner, value, |this, value| match group {
                Group::Work => this.combine_work_group(combiner, span, value),
                Group::Sub => this.combine_sub_group(combiner, span, value),
            })
        })
    }

    fn cluster(&mut self, instruction: Instruction) -> Result<Span> {
        let lanes = self.scalar(instruction.word(5)?)?;
        match self.builder.function.bits(lanes).filter(|lanes| lanes.is_power_of_two()) {
            Some(lanes) if lanes >= self.most_lanes().into() => Ok(Span::All),
            Some(lanes) => Ok(Span::Cluster(lanes as u32)),
            None => Err(invalid("the size of a sub-group's clusters is not a constant power of two")),
        }
    }

    /// Runs `combine` on a value of 32 or 64 bits that stands for `value`.
    pub(super) fn widened(
        &mut self,
        combiner: Combiner,
        value: Value,
        combine: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Result<Value> {
        Ok(match self.builder.ty(value) {
            Type::Bool => {
                let wide = self.builder.widen_bool(value, Type::I32);
                let combined = combine(self, wide);
                self.builder.test_with(IntTest::NotEqual, combined, 0)
            }
            Type::F16 => {
                let wide = self.convert_to_float(value, false, Type::F32, None)?;
                let combined = combine(self, wide);
                self.convert_to_float(combined, false, Type::F16, None)?
            }
            ty @ (Type::I8 | Type::I16) => {
                // In the top bits of a word, a value keeps its sign, and the word's extremes are the value's.
                let is_signed = matches!(combiner, Combiner::Int(IntOp::SMin | IntOp::SMax));
                let shift = if is_signed { 32 - u64::from(ty.bits()) } else { 0 };
                let wide = self.builder.unsigned(value, Type::I32);
                let wide = self.builder.int_with(IntOp::Shl, wide, shift);
                let combined = combine(self, wide);
                let combined = self.builder.int_with(IntOp::LShr, combined, shift);
                self.builder.unsigned(combined, ty)
            }
            _ => combine(self, value),
        })
    }

    pub(super) fn identity(&mut self, combiner: Combiner, ty: Type) -> Value {
        self.builder.constant(ty, combiner.identity(ty))
    }

    pub(super) fn combine_pair(&mut self, combiner: Combiner, left: Value, right: Value) -> Value {
        self.builder.op(combiner.op(), &[left, right], self.builder.ty(left))
    }

    pub(super) fn combine_sub_group(&mut self, combiner: Combiner, span: Span, value: Value) -> Value {
        let ty = self.builder.ty(value);
        match span {
            Span::Exclusive if !self.has_sub_groups() => self.identity(combiner, ty),
            _ if !self.has_sub_groups() || span == Span::Cluster(1) => value,
            _ if !self.linker.target.sub_group_arithmetic => self.combine_by_shuffles(combiner, span, value),
            _ => self.builder.effect(ir::Op::SubGroup(SubGroupOp::Combine(combiner, span)), &[value], ty, 1)[0],
        }
    }

    /// Visits the lanes one by one, since an inactive lane could not pass on the partial results of a tree.
    fn combine_by_shuffles(&mut self, combiner: Combiner, span: Span, value: Value) -> Value {
        let (lane, active) = (self.lane(), self.active_lanes());
        let (first, count) = match span {
            Span::Cluster(lanes) => (self.builder.int_with(IntOp::And, lane, (!(lanes - 1)).into()), lanes),
            _ => (self.builder.word(0), self.most_lanes()),
        };
        let nothing = self.identity(combiner, self.builder.ty(value));
        (0..count).fold(nothing, |sum, step| {
            let source = self.builder.int_with(IntOp::Add, first, step.into());
            let is_in_span = match span {
                Span::Inclusive => self.builder.test(IntTest::ULessEqual, source, lane),
                Span::Exclusive => self.builder.test(IntTest::ULess, source, lane),
                Span::All | Span::Cluster(_) => self.builder.constant(Type::Bool, 1),
            };
            let (is_active, term) = (self.has_lane(active, source), self.in_lane(value, source));
            let (counts, more) =
                (self.builder.int(IntOp::And, is_active, is_in_span), self.combine_pair(combiner, sum, term));
            self.builder.select(counts, more, sum)
        })
    }
}
