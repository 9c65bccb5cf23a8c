//! Makes addresses in the program's data relative to the implicit argument that locates it. Loads no longer fold then.

use crate::ir::{Base, Builder, Function, Implicit, Op, Type};

pub fn run(function: &mut Function) {
    let body = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    function.replace_addresses(|function, base, offset| {
        let mut builder = (base == Base::Data).then(|| Builder::new(function, Function::ENTRY))?;
        let start = builder.op(Op::Implicit(Implicit::ProgramData), &[], Type::I64);
        Some(builder.offset_by(start, offset))
    });
    function.blocks[Function::ENTRY].insts.extend(body);
    function.resolve_aliases();
}
