//! Passes the implicit arguments that a function reads down to it as parameters, since only a kernel sees the payload.

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::ir::{Callee, Function, Implicit, Op, Type, Value, Values};
use crate::opt::rewrite_all;

type Needs = SecondaryMap<Callee, BTreeSet<Implicit>>;

/// `callees` is all that the kernels reach, best with each after those that it calls.
pub fn run(functions: &mut PrimaryMap<Callee, Function>, callees: &[Callee], kernels: &mut [&mut Function]) {
    let (mut needs, mut changed) = (Needs::new(), true);
    while std::mem::take(&mut changed) {
        for &callee in callees {
            let function = &functions[callee];
            let of_inst = |inst| match function.insts[inst].op {
                Op::Implicit(value) => BTreeSet::from([value]),
                Op::Call(inner) => needs[inner].clone(),
                _ => BTreeSet::new(),
            };
            let needed: BTreeSet<Implicit> = function.placed_insts().flat_map(of_inst).collect();
            changed |= needed != needs[callee];
            needs[callee] = needed;
        }
    }
    for &callee in callees {
        let function = &mut functions[callee];
        let params =
            needs[callee].iter().map(|&value| (value, function.add_param(Function::ENTRY, Type::I64))).collect();
        pass_on(function, &params, &needs);
    }
    for kernel in kernels.iter_mut().filter(|kernel| kernel.callees().next().is_some()) {
        pass_on(kernel, &FxHashMap::default(), &needs);
    }
}

fn pass_on(function: &mut Function, params: &FxHashMap<Implicit, Value>, needs: &Needs) {
    rewrite_all(function, |builder, inst| match builder.function.insts[inst].op {
        Op::Implicit(value) => Some(Values::from_elem(*params.get(&value)?, 1)),
        Op::Call(callee) => {
            for &value in &needs[callee] {
                let arg =
                    params.get(&value).copied().unwrap_or_else(|| builder.op(Op::Implicit(value), &[], Type::I64));
                builder.function.insts[inst].args.push(arg);
            }
            None
        }
        _ => None,
    });
}
