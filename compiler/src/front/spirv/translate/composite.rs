//! Building and taking apart vectors, arrays and structs, which only rearranges scalars.

use std::ops::Range;

use spirv::Op;

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{IntTest, Type, Value, Values};
use crate::{Result, limits};

impl Translator<'_, '_> {
    pub(super) fn composite(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        Ok(Some(match op {
            Op::Undef => self.undefined(ty),
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => {
                self.lanes(instruction.word(2)?)?
            }
            Op::CompositeConstruct => self.concatenated(instruction.words_from(2))?,
            Op::CompositeExtract => {
                let whole = self.operand(instruction.word(2)?)?;
                match part_of(&whole.ty, instruction.words_from(3)) {
                    Some(range) => whole.lanes[range].into(),
                    None => Values::from_elem(self.missing_lane(instruction.word(2)?, ty.lane()?), 1),
                }
            }
            Op::CompositeInsert => {
                let (part, mut whole) = (self.lanes(instruction.word(2)?)?, self.operand(instruction.word(3)?)?);
                let range = part_of(&whole.ty, instruction.words_from(4)).filter(|range| range.len() == part.len());
                whole.lanes[range.ok_or_else(|| instruction.malformed())?].copy_from_slice(&part);
                whole.lanes
            }
            Op::VectorShuffle => {
                let choices = self.concatenated(&[instruction.word(2)?, instruction.word(3)?])?;
                let undefined = self.builder.function.undef(ty.lane()?);
                let chosen = |&index: &u32| choices.get(index as usize).copied().unwrap_or(undefined);
                instruction.words_from(4).iter().map(chosen).collect()
            }
            Op::VectorExtractDynamic => {
                let (lanes, index) = (self.lanes(instruction.word(2)?)?, self.scalar(instruction.word(3)?)?);
                let beyond = self.missing_lane(instruction.word(2)?, ty.lane()?);
                Values::from_elem(self.builder.choose(index, &lanes, beyond), 1)
            }
            Op::VectorInsertDynamic => {
                let mut lanes = self.lanes(instruction.word(2)?)?;
                let (new, index) = (self.scalar(instruction.word(3)?)?, self.scalar(instruction.word(4)?)?);
                for (position, lane) in lanes.iter_mut().enumerate() {
                    let chosen = self.builder.test_with(IntTest::Equal, index, position as u64);
                    *lane = self.builder.select(chosen, new, *lane);
                }
                lanes
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn undefined(&mut self, ty: &Ty) -> Values {
        ty.scalar_types().into_iter().map(|ty| self.builder.function.undef(ty)).collect()
    }

    pub(super) fn concatenated(&mut self, parts: &[Id]) -> Result<Values> {
        let mut lanes = Values::new();
        for &part in parts {
            lanes.extend(self.lanes(part)?);
            limits::VALUE_SCALARS.check(lanes.len())?;
        }
        Ok(lanes)
    }

    /// The front end turns `get_local_size(5)` into an extraction past the vector's end.
    fn missing_lane(&mut self, vector: Id, ty: Type) -> Value {
        match self.beyond_last_dimension.get(&vector) {
            Some(&bits) => self.builder.constant(ty, bits),
            None => self.builder.function.undef(ty),
        }
    }
}

/// The scalars of the part that a path of indices names.
fn part_of(ty: &Ty, path: &[u32]) -> Option<Range<usize>> {
    let (mut start, mut part) = (0, None);
    for &index in path {
        let outer = part.as_deref().unwrap_or(ty);
        let (inner, _) = outer.part(index.into())?;
        start += outer.scalars_before(index.into()) as usize;
        part = Some(inner);
    }
    Some(start..start + part.as_deref().unwrap_or(ty).scalars as usize)
}
