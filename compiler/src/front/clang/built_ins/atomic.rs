//! Barriers, fences and atomics. Their flags, orders and scopes need not be constants.

use spirv::{Capability, MemorySemantics as Semantics, Op, Scope, StorageClass};

use super::memory::FENCE_SHIFT;
use super::{Call, Class, Id, Type, Value, Writer};
use crate::Result;

/// By the values of `memory_scope`.
const SCOPES: [Scope; 5] = [Scope::Invocation, Scope::Workgroup, Scope::Device, Scope::CrossDevice, Scope::Subgroup];
/// By the values of `memory_order`.
const ORDERS: [Semantics; 6] = [
    Semantics::RELAXED,
    Semantics::ACQUIRE,
    Semantics::ACQUIRE,
    Semantics::RELEASE,
    Semantics::ACQUIRE_RELEASE,
    Semantics::SEQUENTIALLY_CONSISTENT,
];

/// The entry of a table of 5-bit numbers, or `absent` where the call has no such argument.
fn look_up(out: &mut Writer, table: &[u32], index: Option<&Value>, absent: u32) -> Value {
    let Some(&index) = index else { return out.word(absent) };
    if let Some(known) = out.known(index) {
        return out.word(table.get(known as usize).copied().unwrap_or(absent));
    }
    let packed = out.word(table.iter().rev().fold(0, |packed, entry| packed << 5 | entry));
    let shift = out.binary_with(Op::IMul, index, 5);
    let shifted = out.binary(Op::ShiftRightLogical, packed, shift);
    out.binary_with(Op::BitwiseAnd, shifted, 31)
}

fn scope(out: &mut Writer, given: Option<&Value>, absent: Scope) -> Value {
    look_up(out, &SCOPES.map(|scope| scope as u32), given, absent as u32)
}

fn order(out: &mut Writer, given: Option<&Value>, absent: Semantics) -> Value {
    look_up(out, &ORDERS.map(|order| order.bits()), given, absent.bits())
}

/// The flags for local and global memory are neighbours in both forms, but that for images is not.
fn semantics(out: &mut Writer, flags: Value, order: Value) -> Value {
    const PARTS: [(i64, i64); 2] = [(3, FENCE_SHIFT), (4, FENCE_SHIFT + 1)];
    match (out.known(flags), out.known(order)) {
        (Some(0), _) => out.word(0),
        (Some(flags), Some(order)) => {
            out.word(PARTS.iter().fold(order, |all, &(mask, shift)| all | (flags & mask as u64) << shift) as u32)
        }
        _ => PARTS.iter().fold(order, |all, &(mask, shift)| {
            let part = out.binary_with(Op::BitwiseAnd, flags, mask);
            let part = out.binary_with(Op::ShiftLeftLogical, part, shift);
            out.binary(Op::BitwiseOr, all, part)
        }),
    }
}

pub fn barrier(out: &mut Writer, call: &Call) -> Result<Value> {
    let group = if call.name.starts_with("sub") { Scope::Subgroup } else { Scope::Workgroup };
    let (execution, memory) = (out.word(group as u32), scope(out, call.args.get(1), Scope::Workgroup));
    let order = out.word(Semantics::SEQUENTIALLY_CONSISTENT.bits());
    let semantics = semantics(out, call.args[0], order);
    Ok(out.effect(Op::ControlBarrier, &[execution.id, memory.id, semantics.id]))
}

pub fn fence(out: &mut Writer, call: &Call) -> Result<Value> {
    let implied = match call.name {
        "read_mem_fence" => Semantics::ACQUIRE,
        "write_mem_fence" => Semantics::RELEASE,
        _ => Semantics::ACQUIRE_RELEASE,
    };
    let (order, scope) = (order(out, call.args.get(1), implied), scope(out, call.args.get(2), Scope::Workgroup));
    let semantics = semantics(out, call.args[0], order);
    Ok(out.effect(Op::MemoryBarrier, &[scope.id, semantics.id]))
}

impl Writer {
    /// Any atomic instruction. `order` has the scope and the semantics, and `ty` is that of the object.
    pub fn atomic(&mut self, op: Op, ty: Id, pointer: Value, order: &[Value], operands: &[Value]) -> Value {
        use Capability::*;
        let by_width = |capabilities: [_; 3]| capabilities[(self.bits(ty) as usize / 32).min(2)];
        let needed = match op {
            Op::AtomicFAddEXT => by_width([AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT]),
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                by_width([AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT])
            }
            _ => by_width([Kernel, Kernel, Int64Atomics]),
        };
        self.require(needed);
        let pointer = self.pointing_to(pointer, ty);
        let ids: Vec<_> = [pointer].iter().chain(order).chain(operands).map(|value| value.id).collect();
        match op {
            Op::AtomicStore | Op::AtomicFlagClear => self.effect(op, &ids),
            Op::AtomicFlagTestAndSet => {
                let boolean = self.ty(Type::Bool);
                self.op(op, boolean, &ids)
            }
            _ => self.op(op, ty, &ids),
        }
    }
}

/// `name` is what remains without the prefixes and suffixes of either generation.
fn operation(call: &Call, name: &str) -> Result<Op> {
    Ok(match name {
        "load" => Op::AtomicLoad,
        "store" => Op::AtomicStore,
        "flag_test_and_set" => Op::AtomicFlagTestAndSet,
        "flag_clear" => Op::AtomicFlagClear,
        "xchg" | "exchange" => Op::AtomicExchange,
        "cmpxchg" => Op::AtomicCompareExchange,
        "inc" => Op::AtomicIIncrement,
        "dec" => Op::AtomicIDecrement,
        "add" => call.by_class(Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicFAddEXT),
        "sub" => call.by_class(Op::AtomicISub, Op::AtomicISub, Op::AtomicFAddEXT),
        "min" => call.by_class(Op::AtomicSMin, Op::AtomicUMin, Op::AtomicFMinEXT),
        "max" => call.by_class(Op::AtomicSMax, Op::AtomicUMax, Op::AtomicFMaxEXT),
        "and" => Op::AtomicAnd,
        "or" => Op::AtomicOr,
        "xor" => Op::AtomicXor,
        _ => return Err(call.unknown()),
    })
}

/// The atomics of OpenCL 1, which order nothing.
pub fn old(out: &mut Writer, call: &Call) -> Result<Value> {
    let (op, pointer) = (operation(call, call.name.split_once('_').map_or("", |(_, name)| name))?, call.args[0]);
    let is_local = out.class(pointer.ty) == Some(StorageClass::Workgroup);
    let (scope, relaxed) = (out.word(if is_local { Scope::Workgroup } else { Scope::Device } as u32), out.word(0));
    Ok(match call.args[1..] {
        [expected, new] => out.atomic(op, call.result, pointer, &[scope, relaxed, relaxed], &[new, expected]),
        _ => out.atomic(op, call.result, pointer, &[scope, relaxed], &call.args[1..]),
    })
}

/// The atomics of OpenCL 2.
pub fn new(out: &mut Writer, call: &Call) -> Result<Value> {
    let name = call.name.trim_start_matches("atomic_").trim_start_matches("fetch_").trim_end_matches("_explicit");
    let (op, ty) = (operation(call, name)?, call.generic.ty(out));
    let has_operand = name != "load" && !name.starts_with("flag");
    let (operands, rest) = call.args[1..].split_at(has_operand.into());
    let mut operands = operands.to_vec();
    if name == "sub" && call.generic.class == Class::Float {
        operands[0] = out.op(Op::FNegate, ty, &[operands[0].id]);
    }
    let order = [scope(out, rest.get(1), Scope::Device), order(out, rest.first(), Semantics::SEQUENTIALLY_CONSISTENT)];
    Ok(out.atomic(op, ty, call.args[0], &order, &operands))
}

pub fn initialise(out: &mut Writer, call: &Call) -> Result<Value> {
    let pointer = out.pointing_to(call.args[0], call.args[1].ty);
    Ok(out.effect(Op::Store, &[pointer.id, call.args[1].id]))
}

pub fn compare_exchange(out: &mut Writer, call: &Call) -> Result<Value> {
    let (object, expected_at, desired) = (call.args[0], call.args[1], call.args[2]);
    let [success, failure] = [3, 4].map(|index| order(out, call.args.get(index), Semantics::SEQUENTIALLY_CONSISTENT));
    let order = [scope(out, call.args.get(5), Scope::Device), success, failure];
    let access = Writer::access(call.generic.bits / 8, false);
    let expected = out.load(expected_at, desired.ty, access);
    let (found, succeeded) = compare_exchange_bits(out, object, order, [expected, desired]);
    // Another work-item may be reading the expected value, so only a failure may write it.
    out.unless(succeeded, |out| out.store(expected_at, found, access));
    Ok(succeeded)
}

/// SPIR-V compares and exchanges only integers. Returns what was found, and whether it was the expected value.
pub fn compare_exchange_bits(out: &mut Writer, object: Value, order: [Value; 3], values: [Value; 2]) -> (Value, Value) {
    let integer = out.as_int(values[0].ty);
    let [expected, desired] = values.map(|value| out.bitcast(value, integer));
    let found = out.atomic(Op::AtomicCompareExchange, integer, object, &order, &[desired, expected]);
    (out.bitcast(found, values[0].ty), out.test(Op::IEqual, found, expected))
}
