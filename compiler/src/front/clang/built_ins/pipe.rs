//! Pipes. clang passes what SPIR-V's instructions take, in their order.

use spirv::{Op, Scope};

use super::{Call, Value, Writer};
use crate::Result;

pub fn transfer(out: &mut Writer, call: &Call) -> Result<Value> {
    let op = match call.name {
        "__read_pipe_2" => Op::ReadPipe,
        "__write_pipe_2" => Op::WritePipe,
        "__read_pipe_4" => Op::ReservedReadPipe,
        _ => Op::ReservedWritePipe,
    };
    Ok(out.op(op, call.result, &call.ids()))
}

pub fn reserve_or_commit(out: &mut Writer, call: &Call) -> Result<Value> {
    use Op::*;
    let scopes = [("__work_group", Scope::Workgroup), ("__sub_group", Scope::Subgroup)];
    let scope = scopes.into_iter().find(|(prefix, _)| call.name.starts_with(prefix));
    let scope = scope.map(|(_, scope)| out.word(scope as u32).id);
    let commits = call.name.contains("commit");
    let ops = match (commits, scope) {
        (false, None) => [ReserveReadPipePackets, ReserveWritePipePackets],
        (false, Some(_)) => [GroupReserveReadPipePackets, GroupReserveWritePipePackets],
        (true, None) => [CommitReadPipe, CommitWritePipe],
        (true, Some(_)) => [GroupCommitReadPipe, GroupCommitWritePipe],
    };
    let (op, operands) = (ops[usize::from(call.name.contains("write"))], [scope.as_slice(), &call.ids()].concat());
    Ok(if commits { out.effect(op, &operands) } else { out.op(op, call.result, &operands) })
}

pub fn count(out: &mut Writer, call: &Call) -> Result<Value> {
    let op = if call.name.contains("num") { Op::GetNumPipePackets } else { Op::GetMaxPipePackets };
    Ok(out.op(op, call.result, &call.ids()))
}

pub fn is_valid(out: &mut Writer, call: &Call) -> Result<Value> {
    Ok(call.decide(out, Op::IsValidReserveId))
}
