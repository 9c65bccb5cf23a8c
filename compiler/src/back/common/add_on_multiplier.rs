//! Moves additions to the integer multiplier in code that is mostly shifts and bitwise logic, such as a hash function.
//!
//! On some GPUs one unit adds, shifts and does logic, and another multiplies and adds at the same rate. Such code
//! leaves the second idle. `a * one + b` runs there, if the driver cannot see that `one` is 1.

use crate::back::common::opaque_zero;
use crate::ir::{Block, Builder, Cfg, Function, IntOp, Op, Type, Value, Values};

/// A shorter block gains too little for the register that holds the factor.
const MIN_BIT_OPERATIONS: usize = 32;
/// With fewer for each product, float operation or memory access, the adder is not what the block waits for.
const BIT_OPERATIONS_PER_OTHER: usize = 4;
/// A rotation, or logic of three inputs, is one instruction. At this rate the multiplier never gets the longer queue.
const BIT_OPERATIONS_PER_PRODUCT: usize = 3;

pub fn run(function: &mut Function) {
    let blocks = Cfg::new(function).order;
    let mut builder = Builder::new(function, Function::ENTRY);
    for block in blocks {
        let mut spare = spare_products(builder.function, block);
        if spare == 0 {
            continue;
        }
        builder.rewrite_block(block, |builder, inst| {
            let function = &*builder.function;
            let (op, &[left, right]) = (function.insts[inst].op, &function.insts[inst].args[..]) else { return None };
            // Signed sums are often indices, which the driver must be free to rearrange.
            if spare == 0 || op != Op::Int(IntOp::Add) || function.ty(left) != Type::I32 {
                return None;
            }
            if [left, right].iter().any(|&term| function.bits(term).is_some() || is_rotation(function, term)) {
                return None;
            }
            spare -= 1;
            // The running sum is the factor. Two products side by side in one sum would be merged again.
            let is_reversed = is_logic(function, left) && !is_logic(function, right);
            let (sum, term) = if is_reversed { (right, left) } else { (left, right) };
            let zero = opaque_zero(builder);
            let one = builder.int_with(IntOp::Xor, zero, 1);
            let product = builder.int(IntOp::Mul, sum, one);
            Some(Values::from_elem(builder.int(IntOp::Add, product, term), 1))
        });
    }
    function.resolve_aliases();
}

/// How many more products the multiplier has time for while the adder works through the block.
fn spare_products(function: &Function, block: Block) -> usize {
    use IntOp::*;
    let (mut bit_operations, mut products, mut others) = (0, 0, 0);
    for &inst in &function.blocks[block].insts {
        match function.insts[inst].op {
            Op::Int(And | Or | Xor | Shl | LShr | AShr) if function.result_type(inst) != Type::Bool => {
                bit_operations += 1;
            }
            Op::Float { .. } | Op::Math(_) | Op::Load(_) | Op::Store(_) | Op::Atomic(..) => others += 1,
            op if matches!(op.int_op(), Some(Mul | UMulHigh | SMulHigh)) => products += 1,
            _ => {}
        }
    }
    let waits_for_adder = bit_operations >= MIN_BIT_OPERATIONS.max((products + others) * BIT_OPERATIONS_PER_OTHER);
    if waits_for_adder { bit_operations / BIT_OPERATIONS_PER_PRODUCT - products } else { 0 }
}

fn is_logic(function: &Function, value: Value) -> bool {
    matches!(function.source(value), Some((Op::Int(IntOp::And | IntOp::Or | IntOp::Xor), _)))
}

/// A rotation and the addition after it are one instruction already.
fn is_rotation(function: &Function, value: Value) -> bool {
    let is_shift = |&part| matches!(function.source(part), Some((Op::Int(IntOp::Shl | IntOp::LShr), _)));
    matches!(function.source(value), Some((Op::Int(IntOp::Or), parts)) if parts.iter().all(is_shift))
}
