//! Makes every call direct. An indirect one goes to a dispatcher for its signature, which switches among the functions
//! of that signature whose address is taken. So no back end needs addresses of code, and these calls can be inlined.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::ir::{Builder, Callee, Edge, Exit, Function, Op, Terminator, Type, Values, function_address};

/// The types of a call's operands, the address first, and of its results.
type Signature = (Vec<Type>, Vec<Type>);

pub fn run(functions: &mut PrimaryMap<Callee, Function>, addressed: &BTreeSet<Callee>, kernels: &mut [&mut Function]) {
    let (first, mut signatures, mut numbers) = (functions.len(), Vec::new(), BTreeMap::<Signature, usize>::new());
    for function in functions.values_mut().chain(kernels.iter_mut().map(|kernel| &mut **kernel)) {
        let indirect = function.placed_insts().filter(|&inst| function.insts[inst].op == Op::CallIndirect);
        for inst in Vec::from_iter(indirect) {
            let data = &function.insts[inst];
            let signature = (function.types(data.args.iter().copied()), function.types(data.results()));
            let number = *numbers.entry(signature).or_insert_with_key(|signature| {
                signatures.push(signature.clone());
                signatures.len() - 1
            });
            function.insts[inst].op = Op::Call(Callee::new(first + number));
        }
    }
    for (operands, results) in signatures {
        let fits = |&&callee: &&Callee| {
            functions[callee].param_types() == operands[1..] && functions[callee].returns == results
        };
        let candidates: Vec<Callee> = addressed.iter().filter(fits).copied().collect();
        functions.push(dispatcher(&operands, &results, &candidates));
    }
}

fn dispatcher(operands: &[Type], results: &[Type], candidates: &[Callee]) -> Function {
    let (mut function, params) = Function::callee("a call through a pointer", operands, results);
    let (unreachable, mut cases) = (function.add_block(), Vec::new());
    let mut switch =
        Terminator { args: Values::from_slice(&params[..1]), ..Terminator::jump(Edge::to(unreachable, &[])) };
    for &callee in candidates {
        let block = function.add_block();
        cases.push((function_address(callee), switch.edges.len()));
        switch.edges.push(Edge::to(block, &[]));
        let mut builder = Builder::new(&mut function, block);
        let returned = builder.call(Op::Call(callee), &params[1..], results);
        builder.terminate(Terminator::returning(returned));
    }
    function.blocks[Function::ENTRY].terminator = Terminator { exit: Exit::Switch(cases), ..switch };
    function
}
