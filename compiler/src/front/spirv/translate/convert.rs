//! Conversions between numbers, and casts of bits and pointers.

use spirv::{Decoration, FPRoundingMode, Op};

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::{Instruction, invalid};
use crate::front::spirv::symbols::Role;
use crate::ir::{Builder, Cast, IntOp, Space, Type, Value, Values};
use crate::{Error, Result};

impl Translator<'_, '_> {
    pub(super) fn conversion(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let id = instruction.word(1)?;
        let saturates = || self.module.is_decorated(id, Decoration::SaturatedConversion);
        let rounding = || self.module.decoration(id, Decoration::FPRoundingMode);
        let lanes = match op {
            Op::UConvert | Op::SConvert | Op::SatConvertSToU | Op::SatConvertUToS => {
                let signs =
                    (matches!(op, Op::SConvert | Op::SatConvertSToU), matches!(op, Op::SConvert | Op::SatConvertUToS));
                let (saturates, to) = (saturates() || signs.0 != signs.1, ty.lane()?);
                self.map(instruction, |this, [value]| {
                    let value = if saturates { clamp(&mut this.builder, value, to, signs) } else { value };
                    Ok(this.builder.resize(value, to, if signs.0 { Cast::SignExtend } else { Cast::ZeroExtend }))
                })
            }
            Op::ConvertFToS | Op::ConvertFToU => {
                let (saturates, rounding, to) = (saturates(), rounding(), ty.lane()?);
                self.map(instruction, |this, [value]| {
                    let whole = this.round_to_whole(value, rounding)?;
                    this.float_to_int(whole, to, op == Op::ConvertFToS, saturates)
                })
            }
            Op::FConvert if ty.lane()? == Type::I16 || self.operand(instruction.word(2)?)?.ty.lane()? == Type::I16 => {
                let (rounding, to) = (rounding(), ty.lane()?);
                self.map(instruction, |this, [value]| this.convert_bfloat(value, to, rounding))
            }
            Op::ConvertSToF | Op::ConvertUToF | Op::FConvert => {
                let (rounding, to) = (rounding(), ty.lane()?);
                self.map(instruction, |this, [value]| this.convert_to_float(value, op == Op::ConvertSToF, to, rounding))
            }
            Op::Bitcast => self.reinterpret(ty, instruction),
            Op::ConvertPtrToU | Op::ConvertUToPtr => {
                self.map(instruction, |this, [value]| Ok(this.builder.unsigned(value, ty.lane()?)))
            }
            Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA => self.lanes(instruction.word(2)?),
            Op::GenericCastToPtrExplicit => {
                let space = ty.pointer()?.space;
                self.map(instruction, |this, [address]| Ok(address_if_in(&mut this.builder, address, space)))
            }
            Op::GenericPtrMemSemantics => self.map(instruction, |this, [address]| {
                let [local, global] =
                    [spirv::MemorySemantics::WORKGROUP_MEMORY, spirv::MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|semantics| this.builder.word(semantics.bits()));
                let is_local = this.builder.is_in(address, Space::Local);
                Ok(this.builder.select(is_local, local, global))
            }),
            _ => return Ok(None),
        };
        lanes.map(Some)
    }

    fn reinterpret(&mut self, ty: &Ty, instruction: Instruction) -> Result<Values> {
        let (from, to) = (self.operand(instruction.word(2)?)?, ty.lane()?);
        if [from.ty.lane()?, to].contains(&Type::Bool) || from.ty.odd_bits.or(ty.odd_bits).is_some() {
            return self.reinterpret_odd(&from, ty);
        }
        Ok(self.builder.repack(&from.lanes, to))
    }

    fn round_to_whole(&mut self, value: Value, rounding: Option<u32>) -> Result<Value> {
        let function = match rounding.and_then(FPRoundingMode::from_u32) {
            Some(FPRoundingMode::RTE) => "rint",
            Some(FPRoundingMode::RTP) => "ceil",
            Some(FPRoundingMode::RTN) => "floor",
            Some(FPRoundingMode::RTZ) | None => return Ok(value),
        };
        self.built_in(function, &[value], self.builder.ty(value))
    }

    fn float_to_int(&mut self, value: Value, to: Type, signed: bool, saturates: bool) -> Result<Value> {
        if saturates {
            let types = format!("{}_{}", integer_name(to, signed), self.builder.ty(value).name());
            let function = self.library_function("saturate", &types);
            let function = function.ok_or_else(|| Error::Unsupported(format!("the saturating conversion {types}")))?;
            return self.call_for(&function, &[value], to);
        }
        // Going through an `int` makes results out of a narrow type's range the same on every device.
        let (wide, signed) = if to.bytes() < 4 { (Type::I32, true) } else { (to, signed) };
        let whole = self.builder.cast(if signed { Cast::FloatToSigned } else { Cast::FloatToUnsigned }, value, wide);
        Ok(self.builder.unsigned(whole, to))
    }

    /// `signed` matters for an integer only.
    pub(super) fn convert_to_float(
        &mut self,
        value: Value,
        signed: bool,
        to: Type,
        rounding: Option<u32>,
    ) -> Result<Value> {
        let from = self.builder.ty(value);
        let (value, cast, source) = if from.is_float() {
            (value, Cast::FloatToFloat, from.name().to_owned())
        } else {
            let wide = from.max(Type::I32);
            let (extension, cast) = if signed {
                (Cast::SignExtend, Cast::SignedToFloat)
            } else {
                (Cast::ZeroExtend, Cast::UnsignedToFloat)
            };
            (self.builder.resize(value, wide, extension), cast, integer_name(wide, signed))
        };
        let is_plain = self.source.role == Role::BuiltIns || self.builder.function.bits(value).is_some();
        match self.library_function("convert", &format!("{}_{source}", to.name())) {
            _ if from == to => Ok(value),
            Some(hook) if rounding.is_some() || !is_plain => {
                let mode = self.builder.word(rounding.unwrap_or(FPRoundingMode::RTE as u32));
                self.call_for(&hook, &[value, mode], to)
            }
            _ if to.is_float() => Ok(self.builder.cast(cast, value, to)),
            _ => Err(invalid("a conversion to a float has an integer result")),
        }
    }
}

fn integer_name(ty: Type, signed: bool) -> String {
    format!("{}{}", if signed { 's' } else { 'u' }, ty.bits())
}

/// Clamps an integer to the range of `to`. `signs` says whether each of the two types is signed.
fn clamp(builder: &mut Builder, mut value: Value, to: Type, signs: (bool, bool)) -> Value {
    let range = |ty: Type, signed: bool| {
        if signed { (-i128::from(ty.sign_bit()), i128::from(ty.sign_bit()) - 1) } else { (0, ty.mask().into()) }
    };
    let (from, to) = (range(builder.ty(value), signs.0), range(to, signs.1));
    if to.0 > from.0 {
        value = builder.int_with(IntOp::SMax, value, to.0 as u64);
    }
    if to.1 < from.1 {
        value = builder.int_with(if signs.0 { IntOp::SMin } else { IntOp::UMin }, value, to.1 as u64);
    }
    value
}

/// The address if it is in `space`, else null.
fn address_if_in(builder: &mut Builder, address: Value, space: Space) -> Value {
    let null = builder.constant(Type::I64, 0);
    if space != Space::Global {
        let is_in = builder.is_in(address, space);
        return builder.select(is_in, address, null);
    }
    let [local, private] = [Space::Local, Space::Private].map(|other| builder.is_in(address, other));
    let elsewhere = builder.int(IntOp::Or, local, private);
    builder.select(elsewhere, null, address)
}
