//! Atomics, barriers and fences: OpenCL's memory model in the terms of PTX's.

use spirv::{MemorySemantics as Semantics, Scope};

use super::Emitter;
use super::memory::{space_of, state_space};
use super::operands::{Operand, list};
use crate::ir::{AtomicOp, Inst, IntOp, ORDERS, Place, Space, Value};

/// The first architecture whose atomics take a scope, and the first whose atomics and fences take an order.
const SCOPES: u32 = 60;
const MEMORY_MODEL: u32 = 70;

/// Who must see an access.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    WorkGroup,
    Device,
    System,
}

impl Reach {
    fn name(self) -> &'static str {
        ["cta", "gpu", "sys"][self as usize]
    }
}

impl Emitter<'_> {
    /// An operand that is not constant counts as the strongest that it could be.
    fn semantics(&self, value: Value) -> Semantics {
        Semantics::from_bits_retain(self.function.bits(value).map_or(u32::MAX, |bits| bits as u32))
    }

    fn scope(&self, value: Value) -> Scope {
        self.function.bits(value).and_then(|bits| Scope::from_u32(bits as u32)).unwrap_or(Scope::CrossDevice)
    }

    fn fence(&mut self, reach: Reach, is_sequential: bool) {
        if self.has(MEMORY_MODEL) {
            put!(self, "fence.{}.{}", if is_sequential { "sc" } else { "acq_rel" }, reach.name());
        } else {
            put!(self, "membar.{}", if reach == Reach::Device { "gl" } else { reach.name() });
        }
    }

    /// `args` are those of a work-group's barrier, or of a fence.
    pub(super) fn barrier(&mut self, args: &[Value]) {
        let (&[.., scope, semantics], is_fence) = (args, args.len() == 2) else { unreachable!("verified") };
        let asked = self.semantics(semantics);
        let reach = match self.scope(scope) {
            _ if !asked.intersects(Semantics::CROSS_WORKGROUP_MEMORY | Semantics::IMAGE_MEMORY) => Reach::WorkGroup,
            Scope::CrossDevice => Reach::System,
            Scope::Invocation | Scope::Subgroup => Reach::WorkGroup,
            // Programs use `mem_fence` to order global memory between work-groups, and other drivers let them.
            Scope::Workgroup if !is_fence => Reach::WorkGroup,
            _ => Reach::Device,
        };
        if is_fence || reach != Reach::WorkGroup {
            self.fence(reach, asked.contains(Semantics::SEQUENTIALLY_CONSISTENT));
        }
        if !is_fence {
            put!(self, "bar.sync 0");
            if reach != Reach::WorkGroup {
                self.fence(reach, false);
            }
        }
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, place: Place, inst: Inst) {
        let (data, space) = (&self.function.insts[inst], space_of(place));
        // OpenCL 1's atomics come with the work-group's scope, though they are atomic across the device.
        let reach = match self.scope(data.args[1]) {
            _ if space == Space::Local => Reach::WorkGroup,
            Scope::CrossDevice => Reach::System,
            _ => Reach::Device,
        };
        let order = self.semantics(data.args[2]) & ORDERS;
        let acquires = op != AtomicOp::Store && !(order - Semantics::RELEASE).is_empty();
        let releases = op != AtomicOp::Load && !(order - Semantics::ACQUIRE).is_empty();
        let (is_sequential, is_old) = (order.contains(Semantics::SEQUENTIALLY_CONSISTENT), !self.has(MEMORY_MODEL));
        if is_sequential || is_old && releases {
            self.fence(reach, true);
        }
        let sharing = match (op, acquires, releases) {
            (AtomicOp::Load | AtomicOp::Store, ..) if is_old => ".volatile".into(),
            _ if !self.has(SCOPES) => String::new(),
            _ if is_old => format!(".{}", reach.name()),
            (_, true, true) => format!(".acq_rel.{}", reach.name()),
            (_, true, false) => format!(".acquire.{}", reach.name()),
            (_, false, true) => format!(".release.{}", reach.name()),
            (_, false, false) => format!(".relaxed.{}", reach.name()),
        };
        self.atomic_access(op, &format!("{sharing}{}", state_space(space)), space, inst);
        if is_old && acquires {
            self.fence(reach, true);
        }
    }

    fn atomic_access(&mut self, op: AtomicOp, qualifiers: &str, space: Space, inst: Inst) {
        let (data, (ty, _)) = (&self.function.insts[inst], self.function.accessed(inst));
        let (address, bits) = (self.address(space, data.args[0]), ty.bits());
        // PTX has the comparator first.
        let mut operands: Vec<Operand> = data.args[3..].iter().rev().map(|&arg| self.in_register(arg)).collect();
        let Some(to) = data.results().next().map(|result| self.home(result)) else {
            return put!(self, "st{qualifiers}.b{bits} {address}, {}", operands[0]);
        };
        let name = match op {
            AtomicOp::Load => return put!(self, "ld{qualifiers}.b{bits} {to}, {address}"),
            AtomicOp::Store | AtomicOp::Exchange => "exch.b",
            AtomicOp::CompareExchange => "cas.b",
            AtomicOp::FloatAdd => "add.f",
            AtomicOp::Update(IntOp::Add) => "add.u",
            AtomicOp::Update(IntOp::Sub) => {
                let negated = self.registers.fresh(ty);
                put!(self, "neg.s{bits} {negated}, {}", operands[0]);
                operands[0] = negated;
                "add.u"
            }
            AtomicOp::Update(IntOp::And) => "and.b",
            AtomicOp::Update(IntOp::Or) => "or.b",
            AtomicOp::Update(IntOp::Xor) => "xor.b",
            AtomicOp::Update(IntOp::UMin) => "min.u",
            AtomicOp::Update(IntOp::UMax) => "max.u",
            AtomicOp::Update(IntOp::SMin) => "min.s",
            AtomicOp::Update(IntOp::SMax) => "max.s",
            AtomicOp::Update(op) => unreachable!("{op:?} has no atomic form"),
        };
        put!(self, "atom{qualifiers}.{name}{bits} {to}, {address}, {}", list(operands));
    }
}
