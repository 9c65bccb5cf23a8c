//! Integer dot products.

use spirv::Op;

use super::Translator;
use super::types::Ty;
use crate::Result;
use crate::front::spirv::reader::Instruction;
use crate::ir::{self, Cast, IntOp, Type, Value, Values};

impl Translator<'_, '_> {
    pub(super) fn dot_product(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let signed = match op {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::UDot | Op::UDotAccSat => [false, false],
            Op::SUDot | Op::SUDotAccSat => [true, false],
            _ => return Ok(None),
        };
        let (ty, left, right) = (ty.lane()?, self.lanes(instruction.word(2)?)?, self.lanes(instruction.word(3)?)?);
        if left.len() != right.len() || !ty.is_int() {
            return Err(instruction.malformed());
        }
        // A scalar holds four packed bytes.
        let vectors = [left, right].map(|lanes| match lanes[..] {
            [packed] if self.builder.ty(packed) == Type::I32 => self.builder.repack(&lanes, Type::I8),
            _ => lanes,
        });
        let mut sum = self.sum_of_products(vectors, signed, ty);
        if matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat) {
            let accumulator = self.scalar(instruction.word(4)?)?;
            sum = self.built_in(if signed[0] { "s_add_sat" } else { "u_add_sat" }, &[sum, accumulator], ty)?;
        }
        Ok(Some(Values::from_elem(sum, 1)))
    }

    fn sum_of_products(&mut self, vectors: [Values; 2], signed: [bool; 2], ty: Type) -> Value {
        let builder = &mut self.builder;
        let extensions = signed.map(|signed| if signed { Cast::SignExtend } else { Cast::ZeroExtend });
        let are_four_bytes =
            vectors[0].len() == 4 && vectors.iter().flatten().all(|&lane| builder.ty(lane) == Type::I8);
        if are_four_bytes && self.linker.target.packed_dot_product {
            let words = vectors.map(|bytes| builder.join(&bytes, Type::I32));
            let sum = builder.op(ir::Op::PackedDot { signed }, &words, Type::I32);
            return builder.resize(sum, ty, extensions[0]);
        }
        let zero = builder.constant(ty, 0);
        (0..vectors[0].len()).fold(zero, |sum, lane| {
            let [left, right] = [0, 1].map(|side| builder.resize(vectors[side][lane], ty, extensions[side]));
            let product = builder.int(IntOp::Mul, left, right);
            builder.int(IntOp::Add, sum, product)
        })
    }
}
