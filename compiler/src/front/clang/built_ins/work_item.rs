//! The functions that say where a work-item is, and when.

use spirv::{BuiltIn, Capability, Op, Scope};

use super::{Call, Value, Writer};
use crate::Result;

pub fn whole(out: &mut Writer, call: &Call) -> Result<Value> {
    let (built_in, capability) = match call.name {
        "get_work_dim" => (BuiltIn::WorkDim, Capability::Kernel),
        "get_global_linear_id" => (BuiltIn::GlobalLinearId, Capability::Kernel),
        "get_local_linear_id" => (BuiltIn::LocalInvocationIndex, Capability::Kernel),
        "get_sub_group_size" => (BuiltIn::SubgroupSize, Capability::Kernel),
        "get_max_sub_group_size" => (BuiltIn::SubgroupMaxSize, Capability::Kernel),
        "get_num_sub_groups" => (BuiltIn::NumSubgroups, Capability::Kernel),
        "get_enqueued_num_sub_groups" => (BuiltIn::NumEnqueuedSubgroups, Capability::Kernel),
        "get_sub_group_id" => (BuiltIn::SubgroupId, Capability::Kernel),
        "get_sub_group_local_id" => (BuiltIn::SubgroupLocalInvocationId, Capability::Kernel),
        "get_sub_group_eq_mask" => (BuiltIn::SubgroupEqMask, Capability::GroupNonUniformBallot),
        "get_sub_group_ge_mask" => (BuiltIn::SubgroupGeMask, Capability::GroupNonUniformBallot),
        "get_sub_group_gt_mask" => (BuiltIn::SubgroupGtMask, Capability::GroupNonUniformBallot),
        "get_sub_group_le_mask" => (BuiltIn::SubgroupLeMask, Capability::GroupNonUniformBallot),
        "get_sub_group_lt_mask" => (BuiltIn::SubgroupLtMask, Capability::GroupNonUniformBallot),
        _ => return Err(call.unknown()),
    };
    out.require(capability);
    Ok(out.input(built_in, call.result))
}

/// The functions that take a dimension.
pub fn along(out: &mut Writer, call: &Call) -> Result<Value> {
    let (built_in, beyond_last) = match call.name {
        "get_global_size" => (BuiltIn::GlobalSize, 1),
        "get_local_size" => (BuiltIn::WorkgroupSize, 1),
        "get_enqueued_local_size" => (BuiltIn::EnqueuedWorkgroupSize, 1),
        "get_num_groups" => (BuiltIn::NumWorkgroups, 1),
        "get_global_id" => (BuiltIn::GlobalInvocationId, 0),
        "get_local_id" => (BuiltIn::LocalInvocationId, 0),
        "get_group_id" => (BuiltIn::WorkgroupId, 0),
        "get_global_offset" => (BuiltIn::GlobalOffset, 0),
        _ => return Err(call.unknown()),
    };
    let (dimension, vector) = (call.args[0], out.vector(call.result, 3));
    let all = out.input(built_in, vector);
    if let Some(known @ 0..3) = out.known(dimension) {
        return Ok(out.extract(all, known as u32));
    }
    let beyond_last = out.constant(call.result, beyond_last);
    Ok((0..3).fold(beyond_last, |otherwise, lane| {
        let (chosen, value) = (out.test_with(Op::IEqual, dimension, lane.into()), out.extract(all, lane));
        out.select(chosen, value, otherwise)
    }))
}

pub fn clock(out: &mut Writer, call: &Call) -> Result<Value> {
    let scopes = [("sub_group", Scope::Subgroup), ("work_group", Scope::Workgroup), ("device", Scope::Device)];
    let (_, scope) = scopes.into_iter().find(|(name, _)| call.name.ends_with(name)).ok_or_else(|| call.unknown())?;
    let scope = out.word(scope as u32);
    out.require(Capability::ShaderClockKHR);
    Ok(out.op(Op::ReadClockKHR, call.result, &[scope.id]))
}
