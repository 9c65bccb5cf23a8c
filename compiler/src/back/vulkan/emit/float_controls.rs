//! Telling the driver how closely floating-point arithmetic must follow IEEE 754.

use rspirv::dr::Operand;
use spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode as Freedom, Word};

use super::Emitter;
use crate::abi::FloatSupport;
use crate::ir::Type;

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

    /// Only once all the code is written.
    pub(super) fn float_modes(&mut self) {
        for ty in [Type::F16, Type::F32, Type::F64] {
            let Some(support) = self.float_support(ty).filter(|_| self.out.uses(ty)) else { continue };
            if self.target.float_controls2 {
                self.out.extension("SPV_KHR_float_controls2");
                self.out.require(Capability::FloatControls2);
                let ids = [self.out.ty(ty), self.out.word(self.assumptions(ty).bits())];
                self.out.execution_mode_of_ids(ExecutionMode::FPFastMathDefault, &ids);
            }
            let keeps_specials = self.keeps_specials(ty) && !self.target.float_controls2;
            let keeps_denormals = support.can_preserve_denormals
                && support.keeps_denormals
                && !(self.math.flush_denormals && ty == Type::F32);
            // Asking for the rounding that devices use anyway makes some of them divide floats slowly.
            let rounds = support.can_round_to_nearest && (ty != Type::F32 || self.math.rounded_divide_sqrt);
            let modes = [
                (keeps_specials, ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve),
                (keeps_denormals, ExecutionMode::DenormPreserve, Capability::DenormPreserve),
                (rounds, ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
            ];
            for (_, mode, capability) in modes.into_iter().filter(|mode| mode.0) {
                self.out.require(capability);
                self.out.execution_mode(mode, &[Operand::LiteralBit32(ty.bits())]);
            }
        }
    }
}
