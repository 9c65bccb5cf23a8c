//! The functions that the work-items of a work-group or a sub-group call together.

use spirv::{Capability, GroupOperation, Op, Scope};

use super::{Call, Id, Parameter, Type, Value, Writer};
use crate::Result;

/// No device has sub-groups of more lanes than this.
const LARGEST_CLUSTER: u32 = 128;

/// An instruction whose first operand is the group's scope.
fn together(out: &mut Writer, call: &Call, op: Op, ty: Id, operands: &[u32]) -> Value {
    let scope = if call.name.starts_with("work") { Scope::Workgroup } else { Scope::Subgroup };
    let scope = out.word(scope as u32);
    out.op(op, ty, &[&[scope.id], operands].concat())
}

/// The same, where SPIR-V gives a boolean and OpenCL C an `int`.
fn decide(out: &mut Writer, call: &Call, op: Op, operands: &[u32]) -> Value {
    let boolean = out.ty(Type::Bool);
    let holds = together(out, call, op, boolean, operands);
    out.widen_bool(holds, call.result, 1)
}

pub fn vote(out: &mut Writer, call: &Call) -> Result<Value> {
    let (op, capability) = match call.name.split_once("group_").map_or("", |(_, name)| name) {
        "all" => (Op::GroupAll, Capability::Groups),
        "any" => (Op::GroupAny, Capability::Groups),
        "non_uniform_all" => (Op::GroupNonUniformAll, Capability::GroupNonUniformVote),
        "non_uniform_any" => (Op::GroupNonUniformAny, Capability::GroupNonUniformVote),
        "non_uniform_all_equal" => (Op::GroupNonUniformAllEqual, Capability::GroupNonUniformVote),
        _ => (Op::GroupNonUniformElect, Capability::GroupNonUniform),
    };
    out.require(capability);
    let operand = |&arg: &Value| if op == Op::GroupNonUniformAllEqual { arg.id } else { out.truth(arg).id };
    let operands: Vec<_> = call.args.iter().map(operand).collect();
    Ok(decide(out, call, op, &operands))
}

pub fn broadcast(out: &mut Writer, call: &Call) -> Result<Value> {
    let mut source = call.args[1];
    if call.args.len() > 2 {
        let ty = out.vector(source.ty, call.args.len() as u32 - 1);
        source = out.op(Op::CompositeConstruct, ty, &call.ids()[1..]);
    }
    out.require(Capability::Groups);
    Ok(together(out, call, Op::GroupBroadcast, call.result, &[call.args[0].id, source.id]))
}

/// SPIR-V needs the size of a cluster as a constant, so a size that is not one yet chooses among all.
fn in_clusters(out: &mut Writer, size: Value, mut write: impl FnMut(&mut Writer, Id) -> Value) -> Value {
    if out.known(size).is_some() {
        return write(out, size.id);
    }
    let largest = out.word(LARGEST_CLUSTER);
    let first = write(out, largest.id);
    (0..LARGEST_CLUSTER.ilog2()).fold(first, |otherwise, power| {
        let candidate = out.word(1 << power);
        let (chosen, value) = (out.test(Op::IEqual, size, candidate), write(out, candidate.id));
        out.select(chosen, value, otherwise)
    })
}

/// The instruction for a whole group, and that for the lanes that are active.
fn combiner(call: &Call) -> [Op; 2] {
    use Op::*;
    let integers_or_floats = |integers, floats| call.by_class(integers, integers, floats);
    match (call.name.rsplit('_').next().unwrap_or_default(), call.name.contains("logical")) {
        ("add", _) => integers_or_floats([GroupIAdd, GroupNonUniformIAdd], [GroupFAdd, GroupNonUniformFAdd]),
        ("mul", _) => integers_or_floats([GroupIMulKHR, GroupNonUniformIMul], [GroupFMulKHR, GroupNonUniformFMul]),
        ("min", _) => call.by_class(
            [GroupSMin, GroupNonUniformSMin],
            [GroupUMin, GroupNonUniformUMin],
            [GroupFMin, GroupNonUniformFMin],
        ),
        ("max", _) => call.by_class(
            [GroupSMax, GroupNonUniformSMax],
            [GroupUMax, GroupNonUniformUMax],
            [GroupFMax, GroupNonUniformFMax],
        ),
        ("and", false) => [GroupBitwiseAndKHR, GroupNonUniformBitwiseAnd],
        ("or", false) => [GroupBitwiseOrKHR, GroupNonUniformBitwiseOr],
        (_, false) => [GroupBitwiseXorKHR, GroupNonUniformBitwiseXor],
        ("and", true) => [GroupLogicalAndKHR, GroupNonUniformLogicalAnd],
        ("or", true) => [GroupLogicalOrKHR, GroupNonUniformLogicalOr],
        (_, true) => [GroupLogicalXorKHR, GroupNonUniformLogicalXor],
    }
}

fn span(call: &Call) -> u32 {
    let spans = [
        ("clustered", GroupOperation::ClusteredReduce),
        ("inclusive", GroupOperation::InclusiveScan),
        ("exclusive", GroupOperation::ExclusiveScan),
    ];
    spans.into_iter().find(|(word, _)| call.name.contains(word)).map_or(GroupOperation::Reduce, |(_, span)| span) as u32
}

pub fn combine(out: &mut Writer, call: &Call) -> Result<Value> {
    let ([uniform, non_uniform], cluster) = (combiner(call), call.args.get(1).copied());
    let (op, capability) = match cluster {
        Some(_) => (non_uniform, Capability::GroupNonUniformClustered),
        None if call.name.contains("non_uniform") => (non_uniform, Capability::GroupNonUniformArithmetic),
        None if uniform as u32 >= Op::GroupIMulKHR as u32 => (uniform, Capability::GroupUniformArithmeticKHR),
        None => (uniform, Capability::Groups),
    };
    out.require(capability);
    let value = if call.name.contains("logical") { out.truth(call.args[0]) } else { call.args[0] };
    let combined = match cluster {
        Some(size) => {
            in_clusters(out, size, |out, size| together(out, call, op, value.ty, &[span(call), value.id, size]))
        }
        None => together(out, call, op, value.ty, &[span(call), value.id]),
    };
    Ok(out.resize(combined, call.result, false))
}

pub fn shuffle(out: &mut Writer, call: &Call) -> Result<Value> {
    let (op, capability) = match call.name.trim_start_matches("sub_group_") {
        "broadcast_first" => (Op::GroupNonUniformBroadcastFirst, Capability::GroupNonUniformBallot),
        "non_uniform_broadcast" => {
            // Before SPIR-V 1.5 the lane must be a constant.
            out.require_version(if out.known(call.args[1]).is_some() { 3 } else { 5 });
            (Op::GroupNonUniformBroadcast, Capability::GroupNonUniformBallot)
        }
        "shuffle" => (Op::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle),
        "shuffle_xor" => (Op::GroupNonUniformShuffleXor, Capability::GroupNonUniformShuffle),
        "shuffle_up" => (Op::GroupNonUniformShuffleUp, Capability::GroupNonUniformShuffleRelative),
        "shuffle_down" => (Op::GroupNonUniformShuffleDown, Capability::GroupNonUniformShuffleRelative),
        _ => (Op::GroupNonUniformRotateKHR, Capability::GroupNonUniformRotateKHR),
    };
    out.require(capability);
    Ok(match *call.args {
        [value, delta, size] => {
            in_clusters(out, size, |out, size| together(out, call, op, call.result, &[value.id, delta.id, size]))
        }
        _ => together(out, call, op, call.result, &call.ids()),
    })
}

pub fn ballot(out: &mut Writer, call: &Call) -> Result<Value> {
    out.require(Capability::GroupNonUniformBallot);
    let (op, operands) = match call.name.trim_start_matches("sub_group_") {
        "inverse_ballot" => return Ok(decide(out, call, Op::GroupNonUniformInverseBallot, &call.ids())),
        "ballot_bit_extract" => return Ok(decide(out, call, Op::GroupNonUniformBallotBitExtract, &call.ids())),
        "ballot" => (Op::GroupNonUniformBallot, vec![out.truth(call.args[0]).id]),
        "ballot_find_lsb" => (Op::GroupNonUniformBallotFindLSB, call.ids()),
        "ballot_find_msb" => (Op::GroupNonUniformBallotFindMSB, call.ids()),
        _ => (Op::GroupNonUniformBallotBitCount, vec![span(call), call.args[0].id]),
    };
    Ok(together(out, call, op, call.result, &operands))
}

pub fn intel_shuffle(out: &mut Writer, call: &Call) -> Result<Value> {
    let op = match call.name.rsplit('_').next() {
        Some("xor") => Op::SubgroupShuffleXorINTEL,
        Some("up") => Op::SubgroupShuffleUpINTEL,
        Some("down") => Op::SubgroupShuffleDownINTEL,
        _ => Op::SubgroupShuffleINTEL,
    };
    out.require(Capability::SubgroupShuffleINTEL);
    Ok(out.op(op, call.result, &call.ids()))
}

/// Chooses between the instructions for a buffer and for an image, which move values of type `ty`.
fn block(out: &mut Writer, call: &Call, ty: Id, [for_buffer, for_image]: [Op; 2]) -> (Op, Vec<Id>) {
    let mut operands = call.ids();
    if let Parameter::Handle(_) = call.parameters[0] {
        out.require(Capability::SubgroupImageBlockIOINTEL);
        return (for_image, operands);
    }
    out.require(Capability::SubgroupBufferBlockIOINTEL);
    operands[0] = out.pointing_to(call.args[0], out.lane(ty)).id;
    (for_buffer, operands)
}

pub fn block_read(out: &mut Writer, call: &Call) -> Result<Value> {
    let (op, operands) = block(out, call, call.result, [Op::SubgroupBlockReadINTEL, Op::SubgroupImageBlockReadINTEL]);
    Ok(out.op(op, call.result, &operands))
}

pub fn block_write(out: &mut Writer, call: &Call) -> Result<Value> {
    let ty = call.generic.ty(out);
    let (op, operands) = block(out, call, ty, [Op::SubgroupBlockWriteINTEL, Op::SubgroupImageBlockWriteINTEL]);
    Ok(out.effect(op, &operands))
}
