//! Finds out which buffers a kernel may write, so that the runtime orders only the commands that conflict, and
//! marks the loads of memory that nothing writes.

use rustc_hash::FxHashSet;

use crate::abi::descriptor::{ArgumentKind, KernelDescriptor};
use crate::analysis::{Aliases, Object, global_accesses};
use crate::ir::{Access, AtomicOp, Base, DataImage, Def, Function, MatrixOp, Op, Type};

/// `restricted` holds the payload offsets of the arguments that alias no other.
pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor, restricted: &[u32], data: &DataImage) {
    let aliases = Aliases::new(function, &descriptor.pointer_arguments(), restricted);
    let (origins, accesses) = (&aliases.origins, global_accesses(function).collect::<Vec<_>>());
    let mut written = FxHashSet::default();
    for data_of in accesses.iter().map(|&inst| &function.insts[inst]) {
        let (address, class) = (data_of.args[0], origins.class_of(function, data_of.args[0]));
        let is_constant = matches!(data_of.op, Op::Load(access) if access.invariant)
            || matches!(function.def(function.address_root(address)), Def::Address(Base::Data, at) if data.is_read_only(at));
        descriptor.indirect_access |=
            origins.is_indirect(function, address) || (class == origins.class(Object::Implicit) && !is_constant);
        if !matches!(data_of.op, Op::Load(_) | Op::Atomic(AtomicOp::Load, _) | Op::Matrix(MatrixOp::Load(_))) {
            written.insert(class);
            if let Some((Op::Payload(offset), _)) = function.source(function.address_root(address)) {
                descriptor.stored_to.insert(offset);
            }
        }
    }
    for data in function.placed_insts().map(|inst| &function.insts[inst]).filter(|data| data.op.is_opaque()) {
        if data.op.is_call() || data.args.iter().any(|&arg| function.ty(arg) == Type::I64) {
            descriptor.indirect_access = true;
            written.extend(data.op.has_effect().then_some(Object::Escaped));
        }
    }
    let is_written = |offset| written.contains(&origins.class(Object::Argument(offset)));
    for argument in &mut descriptor.arguments {
        if let ArgumentKind::Global { written } = &mut argument.kind {
            *written = is_written(argument.offset);
        }
    }
    // What is written through `restrict` is reached through nothing else. Others may write only what a kernel waits for.
    let is_plain = |op: Op| !op.has_effect() || matches!(op, Op::Store(_) | Op::Barrier);
    let writes_are_closed = function.placed_insts().all(|inst| is_plain(function.insts[inst].op))
        && accesses
            .iter()
            .map(|&inst| &function.insts[inst])
            .all(|data| !data.op.has_effect() || aliases.closed_class(function, data.args[0]).is_some());
    for inst in accesses {
        let address = function.insts[inst].args[0];
        let is_read_only = match function.source(function.address_root(address)) {
            Some((Op::Payload(offset), _)) => {
                (writes_are_closed || restricted.contains(&offset)) && !is_written(offset)
            }
            _ => aliases.closed_class(function, address).is_some_and(|class| !written.contains(&class)),
        };
        if let (Op::Load(access), true) = (function.insts[inst].op, is_read_only) {
            function.insts[inst].op = Op::Load(Access { invariant: !access.volatile, ..access });
        }
    }
}
