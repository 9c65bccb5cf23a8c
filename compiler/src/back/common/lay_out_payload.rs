//! Appends the implicit arguments that are still read to the payload, and chooses how that reaches the kernel.

use std::collections::BTreeSet;

use crate::abi::descriptor::{ImplicitArgument, KernelDescriptor, PayloadRoute};
use crate::ir::{Access, Function, Op, Space, Type, Values};
use crate::opt::rewrite_all;

const IMPLICIT_BYTES: u32 = 8;

/// Gives the implicit arguments that the function reads their places, unless they have them.
pub fn append_implicits(function: &Function, descriptor: &mut KernelDescriptor) {
    let implicit = |inst| if let Op::Implicit(value) = function.insts[inst].op { Some(value) } else { None };
    let mut values: BTreeSet<_> = function.placed_insts().filter_map(implicit).collect();
    descriptor.implicit_arguments.iter().for_each(|placed| _ = values.remove(&placed.value));
    for value in values {
        let offset = descriptor.payload_size.next_multiple_of(IMPLICIT_BYTES);
        descriptor.implicit_arguments.push(ImplicitArgument { value, offset });
        descriptor.payload_size = offset + IMPLICIT_BYTES;
    }
}

/// `direct_bytes` is the most that the device passes to a kernel directly.
pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor, direct_bytes: u32) {
    append_implicits(function, descriptor);
    if descriptor.payload_size > direct_bytes {
        descriptor.payload_route = PayloadRoute::Buffer;
    }
    read(function, descriptor);
}

/// Makes the function read a payload that is laid out already.
pub fn read(function: &mut Function, descriptor: &KernelDescriptor) {
    rewrite_all(function, |builder, inst| {
        let ty = builder.function.result_type(inst);
        let is_direct = descriptor.payload_route == PayloadRoute::Direct;
        let offset = match builder.function.insts[inst].op {
            Op::Implicit(value) => {
                let offset = descriptor.implicit_arguments.iter().find(|implicit| implicit.value == value)?.offset;
                if is_direct {
                    return Some(Values::from_elem(builder.op(Op::Payload(offset), &[], ty), 1));
                }
                builder.word(offset)
            }
            Op::Payload(offset) if !is_direct => builder.word(offset),
            Op::PayloadAt if !is_direct => builder.function.insts[inst].args[0],
            _ => return None,
        };
        let (payload, offset) = (builder.op(Op::Payload(0), &[], Type::I64), builder.unsigned(offset, Type::I64));
        let address = builder.offset(payload, offset);
        Some(builder.load(Access { invariant: true, ..Access::plain(Space::Global, ty.bytes()) }, address, ty, 1))
    });
}
