//! Calls of every kind.

use spirv::{Capability, Op};

use super::super::bitcode::{self, Attributes, Kind, Operation, TypeIndex, ValueIndex};
use super::super::built_ins::{BlockCall, readable_name, without_reason};
use super::super::writer::{Id, Type, Value};
use super::globals::{Callee, LLVM_PREFIX};
use super::{Lines, Translator, intrinsics};
use crate::{Error, Result};

impl Translator<'_> {
    pub(super) fn call(&mut self, ty: TypeIndex, attributes: &Attributes, operands: &[ValueIndex]) -> Result<Value> {
        let (callee, args, result) = (operands[0], &operands[1..], self.ty(self.module.signature(ty)?.0)?);
        let index = match self.resolve(callee) {
            Some(&bitcode::Value::Function(index)) => index,
            Some(bitcode::Value::Assembly { text, constraints, has_side_effects }) => {
                let args = args.iter().map(|&arg| self.plain_value(arg)).collect::<Result<Vec<_>>>()?;
                return Ok(self.assembly(text, constraints, *has_side_effects, result, &args));
            }
            _ => {
                let (types, pointer) = (self.signature(ty, attributes)?, self.value(callee)?);
                let ty = self.out.ty(Type::Function(types.clone()));
                let pointer = self.out.pointing_to(pointer, ty);
                self.out.require(Capability::FunctionPointersINTEL);
                return self.call_with(Op::FunctionPointerCallINTEL, pointer.id, &types, args);
            }
        };
        let function = &self.module.functions[index];
        match self.functions[index].clone() {
            Callee::BuiltIn(built_in) => {
                let args = self.values_of(args)?;
                let value = built_in.call(&mut self.out, result, &args)?;
                Ok(if readable_name(&function.name) == "enqueue_marker" { self.enqueue_status(value) } else { value })
            }
            Callee::OnBlock(call) => self.call_on_block(call, result, args),
            Callee::Intrinsic => match &function.name[LLVM_PREFIX.len()..] {
                name if intrinsics::is_only_a_note(name) => Ok(self.out.undefined_or_void(result)),
                name => self.values_of(args).and_then(|args| self.intrinsic(name, attributes, result, &args)),
            },
            Callee::Function(_) | Callee::Import => {
                let types = self.signature(function.ty, &function.attributes)?;
                if types.len() != args.len() + 1 || types[0] != result {
                    let name = readable_name(&function.name);
                    return Err(Error::Unsupported(format!("a call of `{name}` that does not match its parameters")));
                }
                let id = self.function_id(index)?;
                self.call_with(Op::FunctionCall, id, &types, args)
            }
        }
    }

    fn call_on_block(&mut self, call: BlockCall, result: Id, args: &[ValueIndex]) -> Result<Value> {
        let unknown = || Error::Unsupported("a block that is not known where it is enqueued".into());
        let Some((before, [kernel, after @ ..])) = args.split_at_checked(call.kernel) else { return Err(unknown()) };
        let Some(&bitcode::Value::Function(kernel)) = self.resolve(*kernel) else { return Err(unknown()) };
        let (kernel, before, after) = (self.function_id(kernel)?, self.values_of(before)?, self.values_of(after)?);
        let Some(&Type::Pointer(_, literal)) = after.first().map(|literal| self.out.kind(literal.ty)) else {
            return Err(unknown());
        };
        let is_literal = matches!(self.out.kind(literal), Type::Struct { .. });
        let layout =
            self.types.iter().flatten().find(|layout| is_literal && layout.id == literal).ok_or_else(unknown)?;
        let value = call.write(&mut self.out, result, &before, (kernel, layout.size), &after)?;
        Ok(if call.op == Op::EnqueueKernel { self.enqueue_status(value) } else { value })
    }

    fn enqueue_status(&mut self, status: Value) -> Value {
        if self.lines == Lines::OfAll { status } else { without_reason(&mut self.out, status) }
    }

    fn values_of(&mut self, indices: &[ValueIndex]) -> Result<Vec<Value>> {
        indices.iter().map(|&index| self.value(index)).collect()
    }

    fn call_with(&mut self, op: Op, callee: Id, types: &[Id], args: &[ValueIndex]) -> Result<Value> {
        let mut operands = vec![callee];
        for (&arg, &ty) in args.iter().zip(&types[1..]) {
            let arg = self.value(arg)?;
            operands.push(self.out.bitcast(arg, ty).id);
        }
        Ok(self.out.op(op, types[0], &operands))
    }

    /// Whether this is a call that only the linker or the device can judge.
    pub(super) fn may_be_refused(&self, operation: &Operation) -> bool {
        let Kind::Call(..) = operation.kind else { return false };
        match self.resolve(operation.operands[0]) {
            Some(&bitcode::Value::Function(index)) => {
                matches!(self.functions[index], Callee::Function(_) | Callee::Import)
            }
            _ => true,
        }
    }
}
