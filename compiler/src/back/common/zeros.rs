//! What is known of the alignment of addresses.

use cranelift_entity::SecondaryMap;

use super::local_block::{Locals, alignment_of};
use crate::abi::facts::ALIGNMENT;
use crate::ir::{Base, Cast, Cfg, Def, Function, IntOp, Op, Value};

const MOST_ZEROS: u32 = ALIGNMENT.ilog2();

/// How many of each integer's lowest bits are zero, as far as that matters. It counts those that may not be.
pub struct Zeros<'a>(SecondaryMap<Value, u32>, &'a Locals);

impl<'a> Zeros<'a> {
    pub fn get(&self, function: &Function, value: Value) -> u32 {
        match function.def(value) {
            Def::Const(bits) => bits.trailing_zeros().min(MOST_ZEROS),
            Def::Address(Base::Local(variable), at) => {
                (self.1.get(variable).copied().map_or(1, alignment_of) | at as u32).trailing_zeros().min(MOST_ZEROS)
            }
            Def::Param(block) if block != Function::ENTRY => MOST_ZEROS - self.0[value],
            Def::Result(_) => MOST_ZEROS - self.0[value],
            _ => 0,
        }
    }

    /// `aligned` holds the payload offsets of the pointers that suit the widest access.
    pub fn of(function: &Function, cfg: &Cfg, aligned: &[u32], locals: &'a Locals) -> Self {
        let (mut zeros, mut changed) = (Zeros(SecondaryMap::new(), locals), true);
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                    let of = |index: usize| zeros.get(function, data.args[index]);
                    let known = match (data.op, data.op.int_op()) {
                        (Op::Payload(offset), _) if aligned.contains(&offset) => MOST_ZEROS,
                        (Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend), _) => of(0),
                        (Op::Select, _) => of(1).min(of(2)),
                        (_, Some(IntOp::Add | IntOp::Sub | IntOp::Or | IntOp::Xor)) => of(0).min(of(1)),
                        (_, Some(IntOp::And)) => of(0).max(of(1)),
                        (_, Some(IntOp::Mul)) => of(0) + of(1),
                        (_, Some(IntOp::Shl)) => {
                            of(0) + function.bits(data.args[1]).filter(|&it| it < 32).unwrap_or(0) as u32
                        }
                        _ => 0,
                    };
                    data.results().for_each(|result| zeros.0[result] = MOST_ZEROS.saturating_sub(known));
                }
                for edge in &function.blocks[block].terminator.edges {
                    for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                        let unknown = MOST_ZEROS - zeros.get(function, arg);
                        changed |= unknown > zeros.0[param] && cfg.retreats(block, edge.target);
                        zeros.0[param] = zeros.0[param].max(unknown);
                    }
                }
            }
        }
        zeros
    }
}
