//! Reading clocks.

use spirv::{Op, Scope};

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::Instruction;
use crate::ir::{self, ClockScope, Type, Values};
use crate::{Error, Result};

impl Translator<'_, '_> {
    pub(super) fn clock(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if op != Op::ReadClockKHR {
            return Ok(None);
        }
        let scope = self.scalar(instruction.word(2)?)?;
        let (scope, owner) = match self.builder.function.bits(scope).and_then(|bits| Scope::from_u32(bits as u32)) {
            Some(Scope::Subgroup) => (ClockScope::SubGroup, "sub-group"),
            Some(Scope::Workgroup) => (ClockScope::WorkGroup, "work-group"),
            Some(Scope::Device) => (ClockScope::Device, "device"),
            _ => return Err(instruction.malformed()),
        };
        if self.linker.target.clock < Some(scope) {
            return Err(Error::Program(format!(
                "the program reads the {owner}'s clock, which this device does not offer"
            )));
        }
        let ticks = self.builder.effect(ir::Op::Clock(scope), &[], Type::I64, 1);
        Ok(Some(if ty.lane()? == Type::I32 { self.builder.repack(&ticks, Type::I32) } else { ticks }))
    }
}
