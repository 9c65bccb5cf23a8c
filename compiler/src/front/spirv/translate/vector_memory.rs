//! `vload` and `vstore`, and their forms that convert from and to half.

use spirv::{FPRoundingMode, OpenclStd100Op as Std};

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{Access, Type, Value, Values};
use crate::{Error, Result};

impl Translator<'_, '_> {
    /// `operands` starts with the offset and the pointer.
    pub(super) fn vector_load(&mut self, op: Std, ty: &Ty, operands: Instruction) -> Result<Values> {
        let (lane, count) = (ty.lane()?, ty.scalars as usize);
        let stored = if op == Std::vloadn { lane } else { Type::I16 };
        let is_aligned = op == Std::vloada_halfn;
        let (access, address) = self.vector_address(operands.word(0)?, operands.word(1)?, stored, count, is_aligned)?;
        let lanes = self.builder.load(access, address, stored, count);
        if op == Std::vloadn {
            return Ok(lanes);
        }
        let widen = |half| {
            let single = self.call_by_name("pyro_load_half", &[half], Type::F32)?;
            self.convert_to_float(single, false, lane, None)
        };
        lanes.into_iter().map(widen).collect()
    }

    /// `operands` are the data, the offset, the pointer and perhaps the rounding mode.
    pub(super) fn vector_store(&mut self, op: Std, operands: Instruction) -> Result<()> {
        let data = self.operand(operands.word(0)?)?;
        let (mut lane, mut lanes) = (data.ty.lane()?, data.lanes);
        if op != Std::vstoren {
            let mode = self.builder.word(operands.word(3).unwrap_or(FPRoundingMode::RTE as u32));
            let narrow = format!("pyro_store_half_{}", lane.name());
            lanes = lanes
                .into_iter()
                .map(|wide| self.call_by_name(&narrow, &[wide, mode], Type::I16))
                .collect::<Result<_>>()?;
            lane = Type::I16;
        }
        let is_aligned = matches!(op, Std::vstorea_halfn | Std::vstorea_halfn_r);
        let (access, address) =
            self.vector_address(operands.word(1)?, operands.word(2)?, lane, lanes.len(), is_aligned)?;
        self.builder.store(access, address, &lanes);
        Ok(())
    }

    fn vector_address(
        &mut self,
        offset: Id,
        pointer: Id,
        lane: Type,
        count: usize,
        is_aligned: bool,
    ) -> Result<(Access, Value)> {
        let stride = lane.bytes() * if is_aligned { count.next_power_of_two() } else { count } as u32;
        let ((pointer, base), index) = (self.pointer(pointer)?, self.size_operand(offset)?);
        let access = pointer.access(if is_aligned { stride } else { lane.bytes() });
        Ok((access, self.builder.element(base, index, stride.into())))
    }

    fn call_by_name(&mut self, name: &str, args: &[Value], ty: Type) -> Result<Value> {
        let function = self
            .linker
            .symbols
            .in_built_ins(name)
            .ok_or_else(|| Error::Unsupported(format!("the built-in `{name}`")))?;
        self.call_for(&function, args, ty)
    }
}
