//! The explicit conversions.

use spirv::{Decoration, Op};

use super::{Call, Class, Value, Writer};
use crate::Result;

pub fn convert(out: &mut Writer, call: &Call) -> Result<Value> {
    use Class::*;
    let (value, saturates) = (call.args[0], call.name.contains("_sat"));
    let to = match call.name.starts_with("convert_u") {
        true => Unsigned,
        false if out.is_float(call.result) => Float,
        false => Signed,
    };
    let op = match (call.generic.class, to) {
        (Signed, Unsigned) if saturates => return Ok(out.op(Op::SatConvertSToU, call.result, &[value.id])),
        (Unsigned, Signed) if saturates => return Ok(out.op(Op::SatConvertUToS, call.result, &[value.id])),
        _ if value.ty == call.result => return Ok(value),
        (Float, Float) => Op::FConvert,
        (Float, Signed) => Op::ConvertFToS,
        (Float, Unsigned) => Op::ConvertFToU,
        (Signed, Float) => Op::ConvertSToF,
        (Unsigned, Float) => Op::ConvertUToF,
        (Signed, _) => Op::SConvert,
        (Unsigned, _) => Op::UConvert,
    };
    let converted = out.op(op, call.result, &[value.id]);
    if saturates {
        out.decorate(converted.id, Decoration::SaturatedConversion, &[]);
    }
    if let Some(mode) = call.rounding().filter(|_| call.generic.class == Float || to == Float) {
        out.decorate(converted.id, Decoration::FPRoundingMode, &[mode]);
    }
    Ok(converted)
}
