//! Keeps denormals in atomic additions of floats, which the units beside global memory flush.

use crate::ir::{AtomicOp, Builder, FloatOp, Function, IntOp, IntTest, Op, Place, Space, Type, Value, Values};
use crate::opt::rewrite_all;

/// The bits of 2^-100. Beside a term so large a denormal counts for nothing, and no sum with it is one.
const LEAST_SAFE: u64 = (127 - 100) << 23;

pub fn run(function: &mut Function) {
    let flushes = |function: &Function, inst| {
        matches!(function.insts[inst].op, Op::Atomic(AtomicOp::FloatAdd, Place::Memory(Space::Global | Space::Generic)))
            && function.result_type(inst) == Type::F32
    };
    if !function.placed_insts().any(|inst| flushes(function, inst)) {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let data = Some(builder.function.insts[inst].clone()).filter(|_| flushes(builder.function, inst))?;
        let (at, order, term) = ((data.op.place()?, data.args[0]), [data.args[1], data.args[2]], data.args[3]);
        let bits = builder.as_int(term);
        let magnitude = builder.int_with(IntOp::And, bits, Type::I32.sign_bit() - 1);
        let is_small = builder.test_with(IntTest::ULess, magnitude, LEAST_SAFE);
        Some(builder.if_else(is_small, |builder, is_small| {
            if !is_small {
                return builder.atomic(AtomicOp::FloatAdd, at, order, &[term], Type::F32);
            }
            let is_zero = builder.test_with(IntTest::Equal, magnitude, 0);
            builder.if_else(is_zero, |builder, is_zero| {
                let add = Op::Float { op: FloatOp::Add, exact: true };
                let before = if is_zero {
                    add_zero(builder, at, order, bits)
                } else {
                    builder.atomic_float_update(at, order, add, term)
                };
                Values::from_elem(before, 1)
            })
        }))
    });
}

/// Zeros are common terms, and need no loop: they change nothing but a negative zero.
fn add_zero(builder: &mut Builder, at: (Place, Value), order: [Value; 2], zero: Value) -> Value {
    let negative_zero = builder.constant(Type::I32, Type::I32.sign_bit());
    let before = builder.atomic(AtomicOp::CompareExchange, at, order, &[zero, negative_zero], Type::I32)[0];
    builder.bitcast(before, Type::F32)
}
