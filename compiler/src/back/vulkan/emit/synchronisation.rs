//! Atomics, barriers and fences: OpenCL's memory model in the terms of Vulkan's.

use spirv::{Capability, MemorySemantics as Semantics, Op, Scope, Word};

use super::Emitter;
use crate::ir::{Access, Array, AtomicOp, IntOp, ORDERS, Place, Space, Type, Value};

const SHARED_MEMORY: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);

impl Emitter<'_> {
    /// An operand that is not constant counts as the strongest that it could be.
    fn semantics(&self, value: Value) -> Semantics {
        Semantics::from_bits_retain(self.function.bits(value).map_or(u32::MAX, |bits| bits as u32))
    }

    /// The Vulkan semantics that order `memory`.
    fn ordering(&mut self, acquires: bool, releases: bool, memory: Semantics) -> Word {
        let (order, sharing) = match (acquires, releases) {
            _ if memory.is_empty() => return self.out.word(0),
            (false, false) => return self.out.word(0),
            (true, false) => (Semantics::ACQUIRE, Semantics::MAKE_VISIBLE),
            (false, true) => (Semantics::RELEASE, Semantics::MAKE_AVAILABLE),
            (true, true) => (Semantics::ACQUIRE_RELEASE, Semantics::MAKE_VISIBLE | Semantics::MAKE_AVAILABLE),
        };
        self.out
            .word((order | memory | if self.target.vulkan_memory_model { sharing } else { Semantics::empty() }).bits())
    }

    /// `args` are those of a barrier, or of a fence.
    pub(super) fn barrier(&mut self, args: &[Value]) {
        let (&[.., memory_scope, semantics], is_fence) = (args, args.len() == 2) else { unreachable!("verified") };
        let asked = self.semantics(semantics);
        let mut memory = asked & (Semantics::WORKGROUP_MEMORY | Semantics::IMAGE_MEMORY);
        memory.set(Semantics::UNIFORM_MEMORY, asked.contains(Semantics::CROSS_WORKGROUP_MEMORY));
        let scope_of = |value| self.function.bits(value).and_then(|bits| Scope::from_u32(bits as u32));
        let is_local = (memory - Semantics::WORKGROUP_MEMORY).is_empty();
        let scope = match scope_of(memory_scope) {
            Some(Scope::Subgroup) => Scope::Subgroup,
            // Programs use `mem_fence` to order global memory between work-groups, and other drivers let them.
            Some(Scope::Workgroup) if !is_fence => Scope::Workgroup,
            Some(Scope::Invocation) => Scope::Workgroup,
            _ if is_local => Scope::Workgroup,
            _ => Scope::Device,
        };
        let execution = if scope_of(args[0]) == Some(Scope::Subgroup) { Scope::Subgroup } else { Scope::Workgroup };
        let operands =
            [self.out.word(execution as u32), self.out.word(scope as u32), self.ordering(true, true, memory)];
        if !is_fence {
            self.out.statement(Op::ControlBarrier, &operands);
        } else if !memory.is_empty() {
            self.out.statement(Op::MemoryBarrier, &operands[1..]);
        }
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, place: Place, args: &[Value], ty: Type) -> Option<Word> {
        // The front end gives OpenCL 1's atomics the work-group's scope, though they are atomic across the device.
        let scope = if matches!(place, Place::Array(Array::Local { .. })) { Scope::Workgroup } else { Scope::Device };
        let scope = self.out.word(scope as u32);
        let order = self.semantics(args[2]) & ORDERS;
        let acquires = op != AtomicOp::Store && !(order - Semantics::RELEASE).is_empty();
        let releases = op != AtomicOp::Load && !(order - Semantics::ACQUIRE).is_empty();
        // Vulkan has no sequential consistency. A full fence before each such operation gives it.
        if order.contains(Semantics::SEQUENTIALLY_CONSISTENT) {
            let full = self.ordering(true, true, SHARED_MEMORY);
            self.out.statement(Op::MemoryBarrier, &[scope, full]);
        }
        let pointer = self.pointer(Access { place, ..Access::plain(Space::Global, ty.bytes()) }, args[0], ty, 1);
        let mut operands = vec![pointer, scope, self.ordering(acquires, releases, SHARED_MEMORY)];
        if op == AtomicOp::CompareExchange {
            operands.push(self.ordering(acquires, false, SHARED_MEMORY));
        }
        operands.extend(args[3..].iter().map(|&arg| self.id(arg)));
        if ty == Type::I64 {
            self.out.require(Capability::Int64Atomics);
        }
        let opcode = match op {
            AtomicOp::Store => {
                self.out.statement(Op::AtomicStore, &operands);
                return None;
            }
            AtomicOp::Load => Op::AtomicLoad,
            AtomicOp::Exchange => Op::AtomicExchange,
            AtomicOp::CompareExchange => Op::AtomicCompareExchange,
            AtomicOp::Update(op) => update_opcode(op),
            AtomicOp::FloatAdd => {
                self.out.extension("SPV_EXT_shader_atomic_float_add");
                self.out.require(Capability::AtomicFloat32AddEXT);
                Op::AtomicFAddEXT
            }
        };
        Some(self.out.scalar_op(opcode, ty, &operands))
    }
}

fn update_opcode(op: IntOp) -> Op {
    match op {
        IntOp::Add => Op::AtomicIAdd,
        IntOp::Sub => Op::AtomicISub,
        IntOp::And => Op::AtomicAnd,
        IntOp::Or => Op::AtomicOr,
        IntOp::Xor => Op::AtomicXor,
        IntOp::UMin => Op::AtomicUMin,
        IntOp::UMax => Op::AtomicUMax,
        IntOp::SMin => Op::AtomicSMin,
        IntOp::SMax => Op::AtomicSMax,
        _ => unreachable!("{op:?} has no atomic form"),
    }
}
