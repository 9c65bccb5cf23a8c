//! Integers of odd widths, which LLVM's optimiser makes of bit fields, small structs and switches.
//!
//! Each lives zero-extended in the next larger integer. Signed instructions see it sign-extended, and every result is
//! cut back to its width.

use spirv::{Op, OpenclStd100Op as Std};

use super::types::Ty;
use super::wide_integers::spare_bits;
use super::{Operand, Translator};
use crate::front::spirv::reader::Instruction;
use crate::ir::{Access, IntOp, IntTest, Type, Value, Values};
use crate::{Error, Result};

/// What an instruction makes of the bits above an odd operand's own.
#[derive(Clone, Copy)]
pub enum HighBits {
    Zero,
    Sign,
    /// Its result would be that for the larger integer.
    Unusable,
}

impl HighBits {
    pub fn of(op: Op, instruction: Instruction) -> Self {
        use Op::*;
        match op {
            SDiv
            | SRem
            | SMod
            | ShiftRightArithmetic
            | SConvert
            | ConvertSToF
            | SLessThan
            | SLessThanEqual
            | SGreaterThan
            | SGreaterThanEqual
            | AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain => HighBits::Sign,
            BitReverse | IAddCarry | ISubBorrow | UMulExtended | SMulExtended | SatConvertSToU | SatConvertUToS => {
                HighBits::Unusable
            }
            ExtInst => match instruction.word(3).ok().and_then(Std::from_u32) {
                Some(Std::s_min | Std::s_max | Std::s_clamp | Std::s_abs) => HighBits::Sign,
                Some(Std::u_min | Std::u_max | Std::u_clamp | Std::popcount) => HighBits::Zero,
                _ => HighBits::Unusable,
            },
            _ => HighBits::Zero,
        }
    }
}

impl Ty {
    /// The bits of a scalar, or of each lane.
    fn lane_bits(&self) -> Result<u32> {
        let lane = self.lane()?;
        Ok(self.odd_bits.unwrap_or(if lane == Type::Bool { 1 } else { lane.bits() }))
    }

    /// The bytes that an odd scalar takes in memory, where those that follow may be another's.
    pub fn odd_bytes(&self) -> Option<u32> {
        let wide_bits = self.wide_bits.filter(|bits| bits % 64 != 0);
        self.odd_bits.filter(|_| self.scalars == 1).or(wide_bits).map(|bits| bits.div_ceil(8))
    }
}

impl Translator<'_, '_> {
    /// The operand as the current instruction needs it.
    pub(super) fn extend_odd(&mut self, mut operand: Operand) -> Result<Operand> {
        match (operand.ty.odd_bits, self.high_bits) {
            (None, _) | (_, HighBits::Zero) => {}
            (Some(bits), HighBits::Sign) => {
                for lane in &mut operand.lanes {
                    let flipped = self.builder.int_with(IntOp::Xor, *lane, 1 << (bits - 1));
                    *lane = self.builder.int_with(IntOp::Sub, flipped, 1 << (bits - 1));
                }
            }
            (Some(bits), HighBits::Unusable) => {
                return Err(Error::Unsupported(format!("a built-in function on an integer of {bits} bits")));
            }
        }
        Ok(operand)
    }

    pub(super) fn cut_odd(&mut self, ty: &Ty, mut lanes: Values) -> Values {
        if let Some(top) = lanes.last_mut().filter(|_| ty.wide_bits.is_some()) {
            *top = self.builder.int_with(IntOp::And, *top, u64::MAX >> spare_bits(ty));
        }
        let Some(bits) = ty.odd_bits else { return lanes };
        lanes.into_iter().map(|lane| self.builder.int_with(IntOp::And, lane, (1 << bits) - 1)).collect()
    }

    pub(super) fn load_odd(&mut self, access: Access, address: Value, bytes: u32) -> Values {
        let mut parts = self.builder.load(access, address, Type::I8, bytes as usize);
        let lane_bytes = bytes.next_power_of_two().min(8);
        parts.resize(bytes.next_multiple_of(lane_bytes) as usize, self.builder.constant(Type::I8, 0));
        self.builder.repack(&parts, Type::int(lane_bytes))
    }

    pub(super) fn store_odd(&mut self, access: Access, address: Value, lanes: &[Value], bytes: u32) {
        let parts = self.builder.repack(lanes, Type::I8);
        self.builder.store(access, address, &parts[..bytes as usize]);
    }

    /// A cast of bits where the lanes of either side are odd integers or booleans.
    pub(super) fn reinterpret_odd(&mut self, from: &Operand, to: &Ty) -> Result<Values> {
        let (from_bits, to_bits) = (u64::from(from.ty.lane_bits()?), u64::from(to.lane_bits()?));
        let total = from_bits * from.ty.scalars;
        if total > 64 || total != to_bits * to.scalars {
            return Err(Error::Unsupported(format!(
                "a cast of {total} bits in lanes of {from_bits} to lanes of {to_bits}"
            )));
        }
        let (builder, lane_type) = (&mut self.builder, to.lane()?);
        let mut packed = builder.constant(Type::I64, 0);
        for (index, &lane) in (0..).zip(&from.lanes) {
            let bits =
                if builder.ty(lane) == Type::Bool { builder.widen_bool(lane, Type::I64) } else { builder.as_int(lane) };
            let wide = builder.unsigned(bits, Type::I64);
            let shifted = builder.int_with(IntOp::Shl, wide, index * from_bits);
            packed = builder.int(IntOp::Or, packed, shifted);
        }
        let lane = |index| {
            let shifted = builder.int_with(IntOp::LShr, packed, index * to_bits);
            if lane_type == Type::Bool {
                let bit = builder.int_with(IntOp::And, shifted, 1);
                return builder.test_with(IntTest::NotEqual, bit, 0);
            }
            let bits = builder.unsigned(shifted, lane_type.as_int());
            builder.bitcast(bits, lane_type)
        };
        Ok((0..to.scalars).map(lane).collect())
    }
}
