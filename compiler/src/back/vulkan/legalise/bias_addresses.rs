//! Turns pointers into device addresses, where the two lie a fixed distance apart.
//!
//! Only an access adds the bias, so every pointer that a kernel holds, compares or stores is spelled as the host's.

use crate::ir::{Builder, Cast, Function, IntOp, Op, Place, Space, Type, Value};
use crate::opt::rewrite_all;

/// Bounds the work on long chains of additions.
const MAX_DEPTH: u32 = 8;

/// `bias` is added to the upper half of each address.
pub fn run(function: &mut Function, bias: u32) {
    rewrite_all(function, |builder, inst| {
        if builder.function.insts[inst].op.place() == Some(Place::Memory(Space::Global)) {
            builder.function.insts[inst].args[0] = biased(builder, builder.function.insts[inst].args[0], bias, 0);
        }
        None
    });
}

/// The bias goes on the first term of a sum. That is mostly an argument, so it is added once for all work-items.
fn biased(builder: &mut Builder, address: Value, bias: u32, depth: u32) -> Value {
    let address = builder.function.resolve(address);
    if let Some((op, &[base, offset])) = builder.function.source(address)
        && let Some(op @ (IntOp::Add | IntOp::Sub)) = op.int_op()
        && depth < MAX_DEPTH
    {
        let (base, offset) = (biased(builder, base, bias, depth + 1), builder.function.resolve(offset));
        return builder.int(op, base, offset);
    }
    // Drivers move the constant of a 64-bit addition to the outside of a sum, where each work-item would add it.
    let [low, high] = [Cast::Truncate, Cast::High].map(|cast| builder.cast(cast, address, Type::I32));
    let high = builder.int_with(IntOp::Add, high, bias.into());
    builder.op(Op::Concat, &[low, high], Type::I64)
}
