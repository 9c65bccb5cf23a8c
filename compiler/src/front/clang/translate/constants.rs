//! Constants. An expression is a constant in an initialiser or an aggregate, and instructions anywhere else.

use spirv::Op;

use super::super::bitcode::{self, TypeIndex, entry, malformed};
use super::super::writer::{Type, Value};
use super::types::{LONGEST_ARRAY, MOST_MEMBERS};
use super::{Translator, unsupported};
use crate::{Result, limits};

impl Translator<'_> {
    pub(super) fn constant(&mut self, constant: &bitcode::Value) -> Result<Value> {
        use bitcode::Value::*;
        self.expressions += u64::from(matches!(constant, Variable(_) | Function(_) | Expression(_)));
        limits::PROGRAM_VALUES.check(self.expressions)?;
        match *constant {
            Variable(index) => self.variable(index),
            Function(index) => self.function_pointer(index),
            Alias(target) => self.value(target),
            Null(ty) => self.ty(ty).map(|ty| self.out.null(ty)),
            Undefined(ty) => self.ty(ty).map(|ty| self.out.undefined(ty)),
            Number(ty, ref words) => self.ty(ty).map(|ty| self.out.number(ty, words)),
            Numbers(ty, ref numbers) => {
                let (bitcode::Type::Array(element, _) | bitcode::Type::Vector(element, _)) = *self.module.ty(ty)?
                else {
                    return Err(malformed("a list of numbers is not an array or a vector"));
                };
                let element = self.ty(element)?;
                let parts = numbers.iter().map(|&bits| self.out.number(element, &[bits])).collect();
                self.aggregate(Op::ConstantComposite, ty, parts)
            }
            Aggregate(ty, ref parts) => {
                let expressions = self.expressions;
                let parts = self.as_constant(|this| parts.iter().map(|&part| this.plain_value(part)).collect())?;
                let op =
                    if self.expressions == expressions { Op::ConstantComposite } else { Op::SpecConstantComposite };
                self.aggregate(op, ty, parts)
            }
            Expression(ref operation) => self.operation(operation),
            Assembly { .. } => Err(malformed("assembly is used as a value")),
            Other(ref what) => Err(unsupported(what)),
        }
    }

    pub(super) fn as_constant<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.out.is_constant, true);
        let result = inner(self);
        self.out.is_constant = outer;
        result
    }

    fn aggregate(&mut self, op: Op, ty: TypeIndex, mut parts: Vec<Value>) -> Result<Value> {
        let layout = self.layout(ty)?;
        match *self.module.ty(ty)? {
            bitcode::Type::Vector(_, 1) => return entry(&parts, 0).copied(),
            _ if !layout.is_irregular => {}
            bitcode::Type::Struct { packed, .. } => {
                let mut members = parts.into_iter();
                parts = Vec::new();
                for &bytes in &layout.padding {
                    parts.extend(self.padding(bytes).map(|ty| self.out.null(ty)).into_iter().chain(members.next()));
                }
                if packed {
                    let piece = |parts: &[Value]| {
                        let members = parts.iter().map(|part| part.ty).collect();
                        self.composite(op, Type::Struct { members, packed }, parts)
                    };
                    parts = parts.chunks(MOST_MEMBERS).map(piece).collect();
                }
            }
            _ => {
                let mut array = |parts: &[Value]| {
                    Some(self.composite(op, Type::Array(parts.first()?.ty, parts.len() as u64), parts))
                };
                let pieces = parts.chunks_exact(LONGEST_ARRAY as usize);
                let (rest, pieces) = (array(pieces.remainder()), pieces.filter_map(&mut array).collect::<Vec<_>>());
                parts = array(&pieces).into_iter().chain(rest).collect();
            }
        }
        Ok(self.composite(op, self.out.kind(layout.id).clone(), &parts))
    }

    fn composite(&mut self, op: Op, ty: Type, parts: &[Value]) -> Value {
        let ty = self.out.ty(ty);
        self.out.define(op, ty, &parts.iter().map(|part| part.id).collect::<Vec<_>>())
    }
}
