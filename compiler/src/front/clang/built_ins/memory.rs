//! Vector loads and stores, asynchronous copies, generic pointers and `printf`.

use spirv::{Capability, Op, OpenclStd100Op as Std, Scope, StorageClass};

use super::{Call, Handle, Type, Value, Writer};
use crate::Result;

/// The flags of a fence stand this far below the bits of SPIR-V's memory semantics.
pub const FENCE_SHIFT: i64 = 8;

pub fn load(out: &mut Writer, call: &Call) -> Result<Value> {
    let (lanes, is_half) = (out.lanes(call.result), call.name.contains("half"));
    let stored = if is_half { out.ty(Type::Float(16)) } else { out.lane(call.result) };
    let operands = [call.args[0].id, out.pointing_to(call.args[1], stored).id, lanes];
    Ok(match is_half {
        false => out.extended(Std::vloadn, call.result, &operands),
        true if lanes == 1 => out.extended(Std::vload_half, call.result, &operands[..2]),
        true if call.name.starts_with("vloada") => out.extended(Std::vloada_halfn, call.result, &operands),
        true => out.extended(Std::vload_halfn, call.result, &operands),
    })
}

pub fn store(out: &mut Writer, call: &Call) -> Result<Value> {
    let is_half = call.name.contains("half");
    let stored = if is_half { out.ty(Type::Float(16)) } else { out.lane(call.args[0].ty) };
    let mut operands = vec![call.args[0].id, call.args[1].id, out.pointing_to(call.args[2], stored).id];
    operands.extend(call.rounding());
    let ops = match is_half {
        false => [Std::vstoren; 2],
        true if call.generic.lanes == 1 => [Std::vstore_half, Std::vstore_half_r],
        true if call.name.starts_with("vstorea") => [Std::vstorea_halfn, Std::vstorea_halfn_r],
        true => [Std::vstore_halfn, Std::vstore_halfn_r],
    };
    Ok(out.extended(ops[operands.len() - 3], call.result, &operands))
}

pub fn copy(out: &mut Writer, call: &Call) -> Result<Value> {
    let (element, event) = (call.generic.ty(out), call.args[call.args.len() - 1]);
    let [to, from] = [0, 1].map(|side| out.pointing_to(call.args[side], element).id);
    let stride = if call.args.len() == 5 { call.args[3] } else { out.size(1) };
    let scope = out.word(Scope::Workgroup as u32);
    Ok(out.op(Op::GroupAsyncCopy, call.result, &[scope.id, to, from, call.args[2].id, stride.id, event.id]))
}

pub fn wait(out: &mut Writer, call: &Call) -> Result<Value> {
    let (scope, event) = (out.word(Scope::Workgroup as u32), out.ty(Type::Handle(Handle::Event)));
    let events = out.pointing_to(call.args[1], event);
    Ok(out.effect(Op::GroupWaitEvents, &[scope.id, call.args[0].id, events.id]))
}

pub fn prefetch(out: &mut Writer, call: &Call) -> Result<Value> {
    let element = call.generic.ty(out);
    let pointer = out.pointing_to(call.args[0], element);
    Ok(out.extended(Std::prefetch, call.result, &[pointer.id, call.args[1].id]))
}

pub fn fence_of(out: &mut Writer, call: &Call) -> Result<Value> {
    let semantics = out.op(Op::GenericPtrMemSemantics, call.result, &call.ids());
    Ok(out.binary_with(Op::ShiftRightLogical, semantics, FENCE_SHIFT))
}

pub fn to_space(out: &mut Writer, call: &Call) -> Result<Value> {
    let (class, byte) = (out.class(call.result).unwrap_or(StorageClass::Function), out.int(8));
    let (pointer, ty) = (out.pointing_to(call.args[0], byte), out.byte_pointer(class));
    out.require(Capability::GenericPointer);
    Ok(out.op(Op::GenericCastToPtrExplicit, ty, &[pointer.id, class as u32]))
}

pub fn printf(out: &mut Writer, call: &Call) -> Result<Value> {
    let byte = out.int(8);
    let operands: Vec<_> = call.args.iter().map(|&arg| out.pointing_to(arg, byte).id).collect();
    Ok(out.extended(Std::printf, call.result, &operands))
}
