//! Calls. A function takes one block of arguments and gives one block of results, which the assembler keeps in
//! registers as far as they go.

use super::Emitter;
use super::operands::register_type;
use crate::ir::{Callee, Function, Inst, Type, Value};

/// A boolean travels as a word.
fn carrier(ty: Type) -> Type {
    if ty.is_float() { ty } else { ty.max(Type::I32) }
}

/// The offset of each scalar in a block, and then the block's size.
fn offsets(types: impl IntoIterator<Item = Type>) -> Vec<u32> {
    let (mut offsets, mut end) = (Vec::new(), 0_u32);
    for bytes in types.into_iter().map(|ty| carrier(ty).bytes().max(4)) {
        offsets.push(end.next_multiple_of(bytes));
        end = end.next_multiple_of(bytes) + bytes;
    }
    offsets.push(end.next_multiple_of(8));
    offsets
}

fn declaration(name: &str, types: impl IntoIterator<Item = Type>) -> Option<String> {
    offsets(types).pop().filter(|&size| size > 0).map(|size| format!(".param .align 8 .b8 {name}[{size}]"))
}

pub fn signature(callee: Callee, function: &Function) -> String {
    let results = declaration("results", function.returns.iter().copied()).map(|results| format!("({results}) "));
    let params = function.blocks[Function::ENTRY].params.iter().map(|&param| function.ty(param));
    format!(".func {}{callee}({})", results.unwrap_or_default(), declaration("arguments", params).unwrap_or_default())
}

impl Emitter<'_> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn write_block(&mut self, name: &str, values: &[Value]) {
        for (&value, offset) in values.iter().zip(offsets(self.types(values))) {
            let (ty, mut register) = (self.function.ty(value), self.in_register(value));
            if ty == Type::Bool {
                let condition = std::mem::replace(&mut register, self.registers.fresh(Type::I32));
                put!(self, "selp.b32 {register}, 1, 0, {condition}");
            }
            put!(self, "st.param.{} [{name}+{offset}], {register}", register_type(carrier(ty)));
        }
    }

    fn read_block(&mut self, name: &str, values: &[Value]) {
        for (&value, offset) in values.iter().zip(offsets(self.types(values))) {
            let (ty, to) = (self.function.ty(value), self.home(value));
            let register = if ty == Type::Bool { self.registers.fresh(Type::I32) } else { to };
            put!(self, "ld.param.{} {register}, [{name}+{offset}]", register_type(carrier(ty)));
            if ty == Type::Bool {
                put!(self, "setp.ne.u32 {to}, {register}, 0");
            }
        }
    }

    pub(super) fn receive_arguments(&mut self) {
        if !self.is_kernel {
            self.read_block("arguments", &self.function.blocks[Function::ENTRY].params);
        }
    }

    pub(super) fn give_back(&mut self, values: &[Value]) {
        self.write_block("results", values);
        put!(self, "ret");
    }

    pub(super) fn call(&mut self, callee: Callee, inst: Inst) {
        let data = &self.function.insts[inst];
        let results: Vec<Value> = data.results().collect();
        self.text += "\t{\n";
        let (given, got) = (declaration("given", self.types(&data.args)), declaration("got", self.types(&results)));
        given.iter().chain(&got).for_each(|block| put!(self, "{block}"));
        self.write_block("given", &data.args);
        put!(self, "call {}{callee}{}", got.map_or("", |_| "(got), "), given.map_or("", |_| ", (given)"));
        self.read_block("got", &results);
        self.text += "\t}\n";
    }
}
