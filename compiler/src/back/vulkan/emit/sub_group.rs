//! Sub-group operations.

use spirv::{Capability, GroupOperation, Op, Scope, Word};

use super::Emitter;
use crate::ir::{Combiner, IntOp, Span, SubGroupOp, Type, Value};

impl Emitter<'_> {
    pub(super) fn sub_group(&mut self, op: SubGroupOp, args: &[Value], ty: Type, count: usize) -> Vec<Word> {
        let mut operands = vec![self.out.word(Scope::Subgroup as u32)];
        operands.extend(args.iter().map(|&arg| self.id(arg)));
        self.out.require(Capability::GroupNonUniform);
        match op {
            SubGroupOp::Ballot => {
                self.out.require(Capability::GroupNonUniformBallot);
                let vector = self.out.vector(ty, 4);
                let mask = self.out.op(Op::GroupNonUniformBallot, vector, &operands);
                (0..count as Word).map(|word| self.out.scalar_op(Op::CompositeExtract, ty, &[mask, word])).collect()
            }
            SubGroupOp::Shuffle => {
                self.out.require(Capability::GroupNonUniformShuffle);
                vec![self.out.scalar_op(Op::GroupNonUniformShuffle, ty, &operands)]
            }
            SubGroupOp::Combine(combiner, span) => {
                self.out.require(Capability::GroupNonUniformArithmetic);
                let operation = match span {
                    Span::All => GroupOperation::Reduce,
                    Span::Inclusive => GroupOperation::InclusiveScan,
                    Span::Exclusive => GroupOperation::ExclusiveScan,
                    Span::Cluster(lanes) => {
                        self.out.require(Capability::GroupNonUniformClustered);
                        operands.push(self.out.word(lanes));
                        GroupOperation::ClusteredReduce
                    }
                };
                operands.insert(1, operation as Word);
                vec![self.out.scalar_op(opcode(combiner), ty, &operands)]
            }
        }
    }
}

fn opcode(combiner: Combiner) -> Op {
    match combiner {
        Combiner::Int(IntOp::Add) => Op::GroupNonUniformIAdd,
        Combiner::Int(IntOp::Mul) => Op::GroupNonUniformIMul,
        Combiner::Int(IntOp::And) => Op::GroupNonUniformBitwiseAnd,
        Combiner::Int(IntOp::Or) => Op::GroupNonUniformBitwiseOr,
        Combiner::Int(IntOp::Xor) => Op::GroupNonUniformBitwiseXor,
        Combiner::Int(IntOp::UMin) => Op::GroupNonUniformUMin,
        Combiner::Int(IntOp::UMax) => Op::GroupNonUniformUMax,
        Combiner::Int(IntOp::SMin) => Op::GroupNonUniformSMin,
        Combiner::Int(IntOp::SMax) => Op::GroupNonUniformSMax,
        Combiner::Int(op) => unreachable!("{op:?} does not combine work-items"),
        Combiner::FloatAdd => Op::GroupNonUniformFAdd,
        Combiner::FloatMul => Op::GroupNonUniformFMul,
        Combiner::FloatMin => Op::GroupNonUniformFMin,
        Combiner::FloatMax => Op::GroupNonUniformFMax,
    }
}
