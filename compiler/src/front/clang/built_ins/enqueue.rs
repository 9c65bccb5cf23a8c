//! Device-side enqueue: ranges, events, and the calls that take a block.

use spirv::{Capability, Op, StorageClass};

use super::{Call, Handle, Id, Type, Value, Writer};
use crate::{Error, Result};

/// Stands in the name of each function that clang makes of a block.
pub const BLOCK_MARK: &str = "_block_invoke";

const ENQUEUE_FAILURE: i64 = -101;
/// Of sizes, ranges and literals.
const ALIGNMENT: u32 = 8;

pub fn plain(out: &mut Writer, call: &Call) -> Result<Value> {
    Ok(match call.name {
        "get_default_queue" => out.op(Op::GetDefaultQueue, call.result, &[]),
        "create_user_event" => out.op(Op::CreateUserEvent, call.result, &[]),
        "is_valid_event" => call.decide(out, Op::IsValidEvent),
        "retain_event" => out.effect(Op::RetainEvent, &call.ids()),
        "release_event" => out.effect(Op::ReleaseEvent, &call.ids()),
        "set_user_event_status" => out.effect(Op::SetUserEventStatus, &call.ids()),
        _ => out.effect(Op::CaptureEventProfilingInfo, &call.ids()),
    })
}

fn range_type(out: &mut Writer) -> Id {
    let [word, size] = [32, 64].map(|bits| out.int(bits));
    let sizes = out.ty(Type::Array(size, 3));
    out.ty(Type::Struct { members: vec![word, sizes, sizes, sizes], packed: false })
}

pub fn range(out: &mut Writer, call: &Call) -> Result<Value> {
    let (access, size) = (Writer::access(ALIGNMENT, false), out.int(64));
    let ty = match call.name {
        "ndrange_1D" => size,
        name => out.ty(Type::Array(size, if name == "ndrange_2D" { 2 } else { 3 })),
    };
    let read = |&arg: &Value| if ty == size { arg.id } else { out.load(arg, ty, access).id };
    let (given, zeros) = (call.args[1..].iter().map(read).collect::<Vec<_>>(), out.null(ty).id);
    let operands = match given[..] {
        [offset, global, local] => [global, local, offset],
        _ => [given[0], given.get(1).copied().unwrap_or(zeros), zeros],
    };
    out.require(Capability::DeviceEnqueue);
    let ty = range_type(out);
    let range = out.op(Op::BuildNDRange, ty, &operands);
    out.store(call.args[0], range, access);
    Ok(out.undefined_or_void(call.result))
}

/// The number of events to wait for, their address, and that of the new event.
fn event_operands(out: &mut Writer, given: &[Value]) -> [Id; 3] {
    let event = out.ty(Type::Handle(Handle::DeviceEvent));
    let pointer = out.pointer(StorageClass::Generic, event);
    match given {
        &[count, waits, returned] => [count.id, out.pointing_to(waits, event).id, out.pointing_to(returned, event).id],
        _ => [out.word(0).id, out.null(pointer).id, out.null(pointer).id],
    }
}

pub fn marker(out: &mut Writer, call: &Call) -> Result<Value> {
    let events = event_operands(out, &call.args[1..]);
    Ok(out.op(Op::EnqueueMarker, call.result, &[&[call.args[0].id], &events[..]].concat()))
}

/// Only a program that is built with `-g` is told why a command was not enqueued.
pub fn without_reason(out: &mut Writer, status: Value) -> Value {
    let has_failed = out.truth(status);
    out.widen_bool(has_failed, status.ty, ENQUEUE_FAILURE)
}

/// One of clang's functions that take a block, as its kernel and then its literal.
#[derive(Clone, Copy)]
pub struct BlockCall {
    pub op: Op,
    /// The position of the kernel among the arguments.
    pub kernel: usize,
}

impl BlockCall {
    pub fn find(symbol: &str) -> Option<Self> {
        let (op, kernel) = match symbol {
            "__enqueue_kernel_basic" | "__enqueue_kernel_varargs" => (Op::EnqueueKernel, 3),
            "__enqueue_kernel_basic_events" | "__enqueue_kernel_events_varargs" => (Op::EnqueueKernel, 6),
            "__get_kernel_work_group_size_impl" => (Op::GetKernelWorkGroupSize, 0),
            "__get_kernel_preferred_work_group_size_multiple_impl" => (Op::GetKernelPreferredWorkGroupSizeMultiple, 0),
            "__get_kernel_sub_group_count_for_ndrange_impl" => (Op::GetKernelNDrangeSubGroupCount, 1),
            "__get_kernel_max_sub_group_size_for_ndrange_impl" => (Op::GetKernelNDrangeMaxSubGroupSize, 1),
            _ => return None,
        };
        Some(Self { op, kernel })
    }

    /// `before` and `after` are the arguments on either side of the kernel.
    pub fn write(
        self,
        out: &mut Writer,
        result: Id,
        before: &[Value],
        (kernel, literal_bytes): (Id, u64),
        after: &[Value],
    ) -> Result<Value> {
        let (ty, access) = (range_type(out), Writer::access(ALIGNMENT, false));
        let mut operands = match *before {
            [queue, flags, range, ref events @ ..] => {
                [[queue.id, flags.id, out.load(range, ty, access).id], event_operands(out, events)].concat()
            }
            [range] => vec![out.load(range, ty, access).id],
            _ => Vec::new(),
        };
        let byte = out.int(8);
        let [size, alignment] = [literal_bytes as u32, ALIGNMENT].map(|word| out.word(word).id);
        operands.extend([kernel, out.pointing_to(after[0], byte).id, size, alignment]);
        if let &[_, count, sizes] = after {
            let count = out.known(count).filter(|&count| count <= u16::MAX.into());
            for index in 0..count.ok_or_else(|| Error::Unsupported("a variable number of local arguments".into()))? {
                let (index, largest) = (out.size(index), out.size(u32::MAX.into()));
                let address = out.element(sizes, index.ty, index);
                let size = out.load(address, index.ty, access);
                let fits = out.test(Op::ULessThan, size, largest);
                let (size, word) = (out.select(fits, size, largest), out.int(32));
                operands.push(out.resize(size, word, false).id);
            }
        }
        out.require(Capability::DeviceEnqueue);
        Ok(out.op(self.op, result, &operands))
    }
}
