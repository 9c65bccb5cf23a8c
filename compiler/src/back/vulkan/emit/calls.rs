//! Functions and their calls. Several results travel in a struct.

use rspirv::dr::Instruction;
use spirv::{Op, Word};

use super::Emitter;
use super::lifetimes::Name;
use crate::ir::{Callee, Function, Type, Value};

impl Emitter<'_> {
    /// Writes the current function.
    pub(super) fn define(&mut self, id: Word) {
        let (function, mut params) = (self.function, Vec::new());
        for &param in &function.blocks[Function::ENTRY].params {
            let (ty, id) = (self.out.ty(function.ty(param)), self.out.fresh_id());
            params.push(Instruction::new(Op::FunctionParameter, Some(ty), Some(id), Vec::new()));
            self.bindings.set(Name::Argument(param), Some(id));
        }
        let entry = self.out.fresh_id();
        self.out.begin_block(entry);
        self.statements(&self.structure.body);
        let returned = self.returned_type(&function.returns);
        if self.out.block.is_some() {
            let results: Vec<Word> =
                (0..function.returns.len()).map(|index| self.id_or_zero(Name::Result(index))).collect();
            let value =
                if results.len() > 1 { vec![self.out.op(Op::CompositeConstruct, returned, &results)] } else { results };
            self.out.end_block(if value.is_empty() { Op::Return } else { Op::ReturnValue }, &value);
        }
        self.out.end_function(id, returned, params);
    }

    pub(super) fn call(&mut self, callee: Callee, args: &[Value], results: &[Type]) -> Vec<Word> {
        let words: Vec<Word> =
            [self.callees[&callee]].into_iter().chain(args.iter().map(|&arg| self.id(arg))).collect();
        let ty = self.returned_type(results);
        let returned = self.out.op(Op::FunctionCall, ty, &words);
        if let [_] = results {
            return vec![returned];
        }
        (0..)
            .zip(results)
            .map(|(index, &ty)| self.out.scalar_op(Op::CompositeExtract, ty, &[returned, index]))
            .collect()
    }

    fn returned_type(&mut self, results: &[Type]) -> Word {
        match Vec::from_iter(results.iter().map(|&ty| self.out.ty(ty)))[..] {
            [] => self.out.declare(Op::TypeVoid, None, &[]),
            [only] => only,
            ref members => self.out.declare(Op::TypeStruct, None, members),
        }
    }
}
