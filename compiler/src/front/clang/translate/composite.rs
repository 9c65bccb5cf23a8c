//! The parts of vectors and aggregates. A vector of one lane is a scalar in SPIR-V.

use spirv::Op;

use super::super::bitcode::{self, Kind, Operation, ValueIndex, entry, malformed};
use super::super::writer::{Type, Value};
use super::Translator;
use crate::Result;

const UNDEFINED_LANE: u32 = u32::MAX;

impl Translator<'_> {
    pub(super) fn vector_operation(&mut self, operation: &Operation) -> Result<Value> {
        let [vector, second] = self.operands(operation)?;
        let (lane, lanes) = (self.out.lane(vector.ty), self.out.lanes(vector.ty));
        let known = |this: &Self, index| this.out.known(index).filter(|&index| index < lanes.into());
        Ok(match operation.kind {
            Kind::ExtractElement => match known(self, second) {
                None if lanes > 1 => self.out.op(Op::VectorExtractDynamic, lane, &[vector.id, second.id]),
                index => self.out.extract(vector, index.unwrap_or(0) as u32),
            },
            Kind::InsertElement if lanes == 1 => second,
            Kind::InsertElement => {
                let index = self.value(operation.operands[2])?;
                match known(self, index) {
                    Some(index) => self.out.op(Op::CompositeInsert, vector.ty, &[second.id, vector.id, index as u32]),
                    None => self.out.op(Op::VectorInsertDynamic, vector.ty, &[vector.id, second.id, index.id]),
                }
            }
            _ => {
                let mask = self.mask(operation.operands[2])?;
                let ty = self.out.vector(lane, mask.len() as u32);
                if lanes > 1 && mask.len() > 1 {
                    return Ok(self.out.op(Op::VectorShuffle, ty, &[&[vector.id, second.id], &mask[..]].concat()));
                }
                let part = |&index: &u32| self.out.extract(if index < lanes { vector } else { second }, index % lanes);
                match mask.iter().map(part).map(|part| part.id).collect::<Vec<_>>()[..] {
                    [id] => Value { id, ty },
                    ref parts => self.out.op(Op::CompositeConstruct, ty, parts),
                }
            }
        })
    }

    fn mask(&mut self, index: ValueIndex) -> Result<Vec<u32>> {
        use bitcode::Value::*;
        let constant = |index| self.module.value(self.body, index);
        let lane = |index| match constant(index) {
            Some(Null(_)) => 0,
            Some(Number(_, words)) => words.first().map_or(0, |&word| word as u32),
            _ => UNDEFINED_LANE,
        };
        let (ty, mut mask) = match constant(index) {
            Some(Null(ty) | Undefined(ty) | Number(ty, _)) => (*ty, Vec::new()),
            Some(Numbers(ty, lanes)) => (*ty, lanes.iter().map(|&lane| lane as u32).collect()),
            Some(Aggregate(ty, lanes)) => (*ty, lanes.iter().copied().map(lane).collect()),
            _ => return Err(malformed("the mask of a shuffle is not a constant")),
        };
        let (everywhere, ty) = (lane(index), self.ty(ty)?);
        mask.resize(self.out.lanes(ty) as usize, everywhere);
        Ok(mask)
    }

    /// clang makes values only of small structs, such as a result with its overflow, and those are regular.
    pub(super) fn aggregate_operation(&mut self, operation: &Operation, path: &[u64]) -> Result<Value> {
        let ([whole], path) = (self.operands(operation)?, path.iter().map(|&index| index as u32).collect::<Vec<_>>());
        if let Some(&part) = operation.operands.get(1) {
            let part = self.plain_value(part)?;
            return Ok(self.out.op(Op::CompositeInsert, whole.ty, &[&[part.id, whole.id], &path[..]].concat()));
        }
        let ty = path.iter().try_fold(whole.ty, |ty, &index| match self.out.kind(ty) {
            Type::Array(element, _) => Ok(*element),
            Type::Struct { members, .. } => entry(members, index as usize).copied(),
            _ => Err(malformed("a part is taken of what has none")),
        })?;
        Ok(self.out.op(Op::CompositeExtract, ty, &[&[whole.id], &path[..]].concat()))
    }

    pub(super) fn struct_of(&mut self, parts: &[Value]) -> Value {
        let (members, ids): (Vec<_>, Vec<_>) = parts.iter().map(|part| (part.ty, part.id)).unzip();
        let ty = self.out.ty(Type::Struct { members, packed: false });
        self.out.op(Op::CompositeConstruct, ty, &ids)
    }
}
