//! Putting longs together and taking them apart, on a device where they are vectors of two words.

use spirv::{Op as Spv, Word};

use super::Emitter;
use crate::ir::{Cast, Op, Type, Value};

impl Emitter<'_> {
    /// `None` for any other operation or device.
    pub(super) fn long_halves(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Word> {
        let from = self.function.ty(*args.first().filter(|_| !self.target.int64)?);
        match (op, from, ty) {
            (Op::Cast(cast @ (Cast::Truncate | Cast::High)), Type::I64, _) => {
                let operands = [self.id(args[0]), Word::from(cast == Cast::High)];
                let word = self.out.scalar_op(Spv::CompositeExtract, Type::I32, &operands);
                Some(self.resized(word, Type::I32, ty))
            }
            (Op::Concat | Op::Cast(Cast::ZeroExtend), _, Type::I64) => {
                let (low, high) = (self.id(args[0]), args.get(1).map(|&high| self.id(high)));
                let halves = [self.resized(low, from, Type::I32), high.unwrap_or_else(|| self.out.word(0))];
                Some(self.out.gather(Type::I32, &halves))
            }
            _ => None,
        }
    }

    fn resized(&mut self, id: Word, from: Type, to: Type) -> Word {
        if from == to { id } else { self.out.scalar_op(Spv::UConvert, to, &[id]) }
    }
}
