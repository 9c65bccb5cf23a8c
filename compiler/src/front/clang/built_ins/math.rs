//! The functions of numbers: math, integer, common, geometric and relational.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spirv::{Capability, Op, OpenclStd100Op as Std};

use super::{Call, Class, Parameter, Type, Value, Writer};
use crate::Result;

/// The instruction of OpenCL.std that has this name.
pub fn instruction_named(name: &str) -> Option<Std> {
    static BY_NAME: LazyLock<FxHashMap<String, Std>> = LazyLock::new(|| {
        (0..=Std::u_mad_hi as u32).filter_map(Std::from_u32).map(|op| (format!("{op:?}"), op)).collect()
    });
    BY_NAME.get(name).copied()
}

fn instruction(out: &mut Writer, call: &Call, name: &str, args: &[Value]) -> Result<Value> {
    let op = instruction_named(name).ok_or_else(|| call.unknown())?;
    Ok(out.extended(op, call.result, &args.iter().map(|arg| arg.id).collect::<Vec<_>>()))
}

/// A scalar among vectors serves all lanes.
fn lane_by_lane(out: &mut Writer, call: &Call, name: &str) -> Result<Value> {
    let args: Vec<_> = call.args.iter().map(|&arg| out.spread(arg, call.generic.lanes)).collect();
    instruction(out, call, name, &args)
}

pub fn plain(out: &mut Writer, call: &Call) -> Result<Value> {
    lane_by_lane(out, call, call.name)
}

pub fn as_given(out: &mut Writer, call: &Call) -> Result<Value> {
    instruction(out, call, call.name, call.args)
}

pub fn by_class(out: &mut Writer, call: &Call) -> Result<Value> {
    let of_floats = ("f", if call.name == "clamp" { "" } else { "_common" });
    let (prefix, suffix) = call.by_class(("s_", ""), ("u_", ""), of_floats);
    lane_by_lane(out, call, &[prefix, call.name, suffix].concat())
}

pub fn with_second_result(out: &mut Writer, call: &Call) -> Result<Value> {
    let (mut args, last) = (call.args.to_vec(), call.args.len() - 1);
    let Parameter::Pointer(Some(pointee)) = call.parameters[last] else { return Err(call.unknown()) };
    let pointee = pointee.ty(out);
    args[last] = out.pointing_to(args[last], pointee);
    instruction(out, call, call.name, &args)
}

pub fn dot(out: &mut Writer, call: &Call) -> Result<Value> {
    Ok(out.op(if call.generic.lanes == 1 { Op::FMul } else { Op::Dot }, call.result, &call.ids()))
}

pub fn integer_dot(out: &mut Writer, call: &Call) -> Result<Value> {
    let (mut operands, packed_signs) = (call.ids(), call.name.split_once("packed_").map(|(_, signs)| signs.as_bytes()));
    let signed = [0, 1].map(|side| match packed_signs {
        Some(signs) => signs[side] == b's',
        None => matches!(call.parameters[side], Parameter::Number(number) if number.class == Class::Signed),
    });
    let ops = match signed {
        [true, true] => [Op::SDot, Op::SDotAccSat],
        [false, false] => [Op::UDot, Op::UDotAccSat],
        _ => [Op::SUDot, Op::SUDotAccSat],
    };
    if signed == [false, true] {
        operands.swap(0, 1);
    }
    out.require(Capability::DotProduct);
    out.require(match (packed_signs, call.generic.bits, call.generic.lanes) {
        (Some(_), ..) => Capability::DotProductInput4x8BitPacked,
        (_, 8, 4) => Capability::DotProductInput4x8Bit,
        _ => Capability::DotProductInputAll,
    });
    operands.extend(packed_signs.map(|_| spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32));
    Ok(out.op(ops[call.args.len() - 2], call.result, &operands))
}

pub fn bits(out: &mut Writer, call: &Call) -> Result<Value> {
    let op = match call.name {
        "bit_reverse" => Op::BitReverse,
        "bitfield_insert" => Op::BitFieldInsert,
        "bitfield_extract_signed" => Op::BitFieldSExtract,
        _ => Op::BitFieldUExtract,
    };
    out.require(Capability::BitInstructions);
    Ok(out.op(op, call.result, &call.ids()))
}

pub fn test(out: &mut Writer, call: &Call) -> Result<Value> {
    let op = match call.name {
        "isequal" => Op::FOrdEqual,
        "isnotequal" => Op::FUnordNotEqual,
        "isgreater" => Op::FOrdGreaterThan,
        "isgreaterequal" => Op::FOrdGreaterThanEqual,
        "isless" => Op::FOrdLessThan,
        "islessequal" => Op::FOrdLessThanEqual,
        "islessgreater" => Op::FOrdNotEqual,
        "isordered" => Op::Ordered,
        "isunordered" => Op::Unordered,
        "isfinite" => Op::IsFinite,
        "isinf" => Op::IsInf,
        "isnan" => Op::IsNan,
        "isnormal" => Op::IsNormal,
        "signbit" => Op::SignBitSet,
        _ => return Err(call.unknown()),
    };
    let booleans = out.shaped(Type::Bool, call.result);
    let holds = out.op(op, booleans, &call.ids());
    Ok(out.widen_bool(holds, call.result, if call.generic.lanes == 1 { 1 } else { -1 }))
}

pub fn any_or_all(out: &mut Writer, call: &Call) -> Result<Value> {
    let mut holds = out.test_with(Op::SLessThan, call.args[0], 0);
    if call.generic.lanes > 1 {
        holds = out.op(if call.name == "any" { Op::Any } else { Op::All }, out.lane(holds.ty), &[holds.id]);
    }
    Ok(out.widen_bool(holds, call.result, 1))
}
