//! Telling the driver how closely floating-point arithmetic must follow IEEE 754.

use rspirv::dr::Operand;
use spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode as Freedom, Word};

use super::Emitter;
use crate::abi::FloatSupport;
use crate::back::vulkan::Ties;
use crate::ir::{Cast, Function, MathOp, Op, Type};

impl Emitter<'_> {
    fn float_support(&self, ty: Type) -> Option<FloatSupport> {
        match ty {
            Type::F16 => self.target.half,
            Type::F32 => Some(self.target.single),
            _ => self.target.double,
        }
    }

    fn keeps_specials(&self, ty: Type) -> bool {
        self.float_support(ty).is_some_and(|support| support.can_preserve_specials)
            && !(self.math.finite_only && self.math.relaxed)
    }

    /// What every instruction of this type may assume.
    fn assumptions(&self, ty: Type) -> Freedom {
        if self.keeps_specials(ty) { Freedom::NONE } else { Freedom::NOT_NAN | Freedom::NOT_INF | Freedom::NSZ }
    }

    /// Says whether the driver may fuse and reassociate an arithmetic instruction.
    pub(super) fn mark_exactness(&mut self, id: Word, ty: Type, exact: bool) {
        let rewriting =
            Freedom::ALLOW_RECIP | Freedom::ALLOW_CONTRACT | Freedom::ALLOW_REASSOC | Freedom::ALLOW_TRANSFORM;
        match (self.target.float_controls2, exact) {
            (false, true) => self.out.decorate(id, Decoration::NoContraction, &[]),
            (true, false) => {
                self.out.decorate(id, Decoration::FPFastMathMode, &[(self.assumptions(ty) | rewriting).bits()]);
            }
            _ => {}
        }
    }

    /// Only once all the code of these functions is written.
    pub(super) fn float_modes<'f>(&mut self, mut functions: impl Iterator<Item = &'f Function>) {
        let widths = [Type::F16, Type::F32, Type::F64].map(|ty| Some((ty, self.float_support(ty)?)));
        let offered: Vec<_> = widths.into_iter().flatten().collect();
        let used: Vec<_> = offered.iter().copied().filter(|&(ty, _)| self.out.uses(ty)).collect();
        for &(ty, _) in &used {
            if self.target.float_controls2 {
                self.out.extension("SPV_KHR_float_controls2");
                self.out.require(Capability::FloatControls2);
                let ids = [self.out.ty(ty), self.out.word(self.assumptions(ty).bits())];
                self.out.execution_mode_of_ids(ExecutionMode::FPFastMathDefault, &ids);
            } else if self.keeps_specials(ty) {
                self.float_mode(ty, ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve);
            }
        }
        // Float denormals cost some devices instructions, and so does asking for the rounding that they use anyway.
        let needs_float_denormals = !self.math.flush_denormals && functions.any(computes_on_floats);
        let needs_float_rounding = self.math.rounded_divide_sqrt;
        let keeps_denormals = |&(ty, support): &(Type, FloatSupport)| {
            support.can_preserve_denormals && support.keeps_denormals && (ty != Type::F32 || needs_float_denormals)
        };
        let rounds = |&(ty, support): &(Type, FloatSupport)| {
            support.can_round_to_nearest && (ty != Type::F32 || needs_float_rounding)
        };
        for (ty, _) in offered {
            let tied = |ties: Ties| used.iter().filter(move |(other, _)| ties.join(ty.bits(), other.bits()));
            if tied(self.target.denormal_ties).any(keeps_denormals) {
                self.float_mode(ty, ExecutionMode::DenormPreserve, Capability::DenormPreserve);
            }
            if tied(self.target.rounding_ties).any(rounds) {
                self.float_mode(ty, ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE);
            }
        }
    }

    fn float_mode(&mut self, ty: Type, mode: ExecutionMode, capability: Capability) {
        self.out.require(capability);
        self.out.execution_mode(mode, &[Operand::LiteralBit32(ty.bits())]);
    }
}

/// Whether floats serve for more than the first estimate of a double's root.
fn computes_on_floats(function: &Function) -> bool {
    const ESTIMATE: Op = Op::Math(MathOp::InverseSqrt);
    let is_estimate = |value| function.source(value).is_some_and(|(op, _)| op == ESTIMATE);
    function.placed_insts().map(|inst| &function.insts[inst]).any(|data| match data.op {
        ESTIMATE => false,
        Op::Cast(Cast::FloatToFloat) if is_estimate(data.args[0]) => false,
        _ => data.args.iter().any(|&arg| function.ty(arg) == Type::F32),
    })
}
