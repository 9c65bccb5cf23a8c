//! From clang's bitcode to Kernel SPIR-V.
//!
//! LLVM's pointers have no pointee, and SPIR-V's have. A pointer keeps the type that made it until an instruction
//! needs another, and is a pointer to bytes wherever it is stored, passed or merged.

mod arithmetic;
mod assembly;
mod calls;
mod composite;
mod constants;
mod flow;
mod function;
mod globals;
mod intrinsics;
mod kernels;
mod memory;
mod promote;
mod types;

use std::rc::Rc;

pub use globals::LLVM_PREFIX;
use rustc_hash::FxHashMap;
use spirv::Op;

use super::bitcode::{Body, Kind, Module, Operation, ValueIndex, malformed};
use super::writer::{Id, Value, Writer};
use crate::{Error, Result, limits};

/// Which instructions are marked with their file and line, where the bitcode has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// The calls that a later stage may have to refuse.
    OfCalls,
    OfAll,
}

struct Translator<'m> {
    module: &'m Module,
    out: Writer,
    lines: Lines,
    types: Vec<Option<Rc<types::Layout>>>,
    variables: Vec<Option<Value>>,
    functions: Vec<globals::Callee>,
    /// The variables and functions that each variable or function names.
    uses: FxHashMap<Id, Vec<Id>>,
    /// The function that is being translated.
    body: &'m Body,
    /// What has been translated of the module's values, and after them of the function's.
    values: Vec<Option<Value>>,
    /// Counts the addresses and expressions that constants have held. What holds one is not kept in `values`.
    expressions: u64,
    depth: u32,
}

pub fn translate(module: &Module, lines: Lines) -> Result<Vec<u32>> {
    let no_body = Body::default();
    let mut translator = Translator {
        module,
        out: Writer::default(),
        lines,
        types: vec![None; module.types.len()],
        variables: vec![None; module.variables.len()],
        functions: Vec::new(),
        uses: FxHashMap::default(),
        body: &no_body,
        values: vec![None; module.values.len()],
        expressions: 0,
        depth: 0,
    };
    let definitions = translator.declare_functions();
    translator.define_variables()?;
    for definition in &definitions {
        translator.define_function(definition)?;
    }
    translator.define_aliases()?;
    translator.define_entry_points()?;
    translator.out.finish()
}

impl Translator<'_> {
    fn value(&mut self, index: ValueIndex) -> Result<Value> {
        if let Some(&Some(value)) = self.values.get(index) {
            return Ok(value);
        }
        let constant = self.module.value(self.body, index);
        let constant = constant.ok_or_else(|| malformed("a value is used where it is not defined"))?;
        let expressions = self.expressions;
        let value = self.nested(|this| this.constant(constant))?;
        if self.expressions == expressions {
            self.values[index] = Some(value);
        }
        Ok(value)
    }

    /// The value with the type that it has in memory and in other functions.
    fn plain_value(&mut self, index: ValueIndex) -> Result<Value> {
        let value = self.value(index)?;
        Ok(self.plain(value))
    }

    fn plain(&mut self, value: Value) -> Value {
        let Some(class) = self.out.class(value.ty) else { return value };
        let ty = self.out.byte_pointer(class);
        self.out.bitcast(value, ty)
    }

    fn operands<const N: usize>(&mut self, operation: &Operation) -> Result<[Value; N]> {
        let mut values = [Value { id: 0, ty: 0 }; N];
        for (position, value) in values.iter_mut().enumerate() {
            *value = self.value(*super::bitcode::entry(&operation.operands, position)?)?;
        }
        Ok(values)
    }

    /// A constant expression, or any instruction but those of variables and control flow.
    fn operation(&mut self, operation: &Operation) -> Result<Value> {
        match operation.kind {
            Kind::Binary { op, no_signed_wrap } => {
                let [left, right] = self.operands(operation)?;
                Ok(self.binary(op, no_signed_wrap, left, right))
            }
            Kind::Negate => self.operands(operation).map(|[value]| self.out.op(Op::FNegate, value.ty, &[value.id])),
            Kind::Freeze => self.operands(operation).map(|[value]| value),
            Kind::Cast(cast, ty) => {
                let ([value], ty) = (self.operands(operation)?, self.ty(ty)?);
                Ok(self.cast(cast, value, ty))
            }
            Kind::Compare(predicate) => self.operands(operation).and_then(|values| self.compare(predicate, values)),
            Kind::Select => {
                let [yes, no, condition] = self.operands(operation)?;
                let no = self.out.bitcast(no, yes.ty);
                Ok(self.out.select(condition, yes, no))
            }
            Kind::ElementPointer { ty, in_bounds } => self.element_pointer(ty, in_bounds, &operation.operands),
            Kind::ExtractElement | Kind::InsertElement | Kind::Shuffle => self.vector_operation(operation),
            Kind::ExtractValue(ref path) | Kind::InsertValue(ref path) => self.aggregate_operation(operation, path),
            Kind::Call(ty, ref attributes) => self.call(ty, attributes, &operation.operands),
            _ => self.memory_operation(operation),
        }
    }

    /// Runs one level deeper in a chain of definitions that the input controls.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = limits::NESTING.check(self.depth).and_then(|()| inner(self));
        self.depth -= 1;
        result
    }

    /// Records what has been named since the last call as the uses of `user`.
    fn note_uses(&mut self, user: Id) {
        let mut used = std::mem::take(&mut self.out.used);
        used.sort_unstable();
        used.dedup();
        self.uses.insert(user, used);
    }
}

fn unsupported(what: impl Into<String>) -> Error {
    Error::Unsupported(what.into())
}
