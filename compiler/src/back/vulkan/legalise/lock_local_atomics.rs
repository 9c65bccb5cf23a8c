//! 64-bit atomics on local memory, for devices that have them only on buffers. They take turns with one lock.

use spirv::{MemorySemantics as Semantics, Scope};

use crate::abi::descriptor::KernelDescriptor;
use crate::back::common::opaque_zero;
use crate::ir::{Access, AtomicOp, Builder, Function, Inst, IntOp, IntTest, Op, Place, Space, Type, Value, Values};
use crate::opt::rewrite_all;

const LOCAL: Place = Place::Memory(Space::Local);

/// The lock goes after the kernel's own variables, which have been placed.
pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor) {
    if !function.placed_insts().any(|inst| needs_lock(function, inst)) {
        return;
    }
    let offset = descriptor.local_memory_size.next_multiple_of(4);
    descriptor.local_memory_size = offset + 4;
    let lock = function.constant(Type::I64, Space::Local.origin() + u64::from(offset));
    rewrite_all(function, |builder, inst| needs_lock(builder.function, inst).then(|| under_lock(builder, inst, lock)));

    let body = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    let builder = &mut Builder::new(function, Function::ENTRY);
    let (free, [scope, semantics]) = (builder.word(0), in_group(builder, Semantics::ACQUIRE_RELEASE));
    let relaxed = builder.relaxed();
    builder.atomic(AtomicOp::Store, (LOCAL, lock), relaxed, &[free], Type::I32);
    builder.effect(Op::Barrier, &[scope, scope, semantics], Type::Bool, 0);
    function.blocks[Function::ENTRY].insts.extend(body);
}

fn needs_lock(function: &Function, inst: Inst) -> bool {
    matches!(function.insts[inst].op, Op::Atomic(_, LOCAL)) && function.accessed(inst).0.bytes() == 8
}

fn in_group(builder: &mut Builder, order: Semantics) -> [Value; 2] {
    [builder.word(Scope::Workgroup as u32), builder.word((order | Semantics::WORKGROUP_MEMORY).bits())]
}

fn under_lock(builder: &mut Builder, inst: Inst, lock: Value) -> Values {
    let (data, (ty, _)) = (builder.function.insts[inst].clone(), builder.function.accessed(inst));
    let Op::Atomic(op, _) = data.op else { unreachable!("only atomics need the lock") };
    let (access, address) = (Access { volatile: true, ..Access::plain(Space::Local, 8) }, data.args[0]);
    let nothing = builder.constant(ty, 0);
    let before = builder.repeat(nothing, |builder, _| {
        let ([free, held], acquire) = ([0, 1].map(|state| builder.word(state)), in_group(builder, Semantics::ACQUIRE));
        let state = builder.atomic(AtomicOp::Exchange, (LOCAL, lock), acquire, &[held], Type::I32)[0];
        let is_ours = builder.test(IntTest::Equal, state, free);
        let before = builder.if_else(is_ours, |builder, is_ours| {
            if !is_ours {
                return Values::from_elem(nothing, 1);
            }
            let before = builder.load(access, address, ty, 1);
            let after = builder.updated(op, before[0], &data.args[3..]);
            builder.store(access, address, &[after]);
            let release = in_group(builder, Semantics::RELEASE);
            builder.atomic(AtomicOp::Store, (LOCAL, lock), release, &[free], Type::I32);
            before
        });
        // If a compiler saw that both tests are one, it could move the release past the loop, where the holder would
        // wait for the lanes that wait for it.
        let zero = opaque_zero(builder);
        let hidden = builder.int(IntOp::Add, state, zero);
        (before[0], builder.test(IntTest::NotEqual, hidden, free))
    });
    Values::from_elem(before, data.results().len())
}
