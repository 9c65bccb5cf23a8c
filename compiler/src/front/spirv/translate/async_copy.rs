//! Asynchronous copies. The work-items share the copy and do it at once, so waiting for it is just a barrier.

use spirv::Op;

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::Instruction;
use crate::ir::{Cast, IntOp, Space, Type, Values};
use crate::{Result, ir};

impl Translator<'_, '_> {
    pub(super) fn async_copy(&mut self, op: Op, _: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if op != Op::GroupAsyncCopy {
            return Ok(None);
        }
        let (to, from) = (self.pointer(instruction.word(3)?)?, self.pointer(instruction.word(4)?)?);
        let (count, stride) = (self.size_operand(instruction.word(5)?)?, self.size_operand(instruction.word(6)?)?);
        let element = self.pointee(to.0)?;
        if element.lane()? == Type::Bool {
            return Err(instruction.malformed());
        }
        let lane = element.lane()?.as_int();
        let first = self.builder.op(ir::Op::Input(ir::Input::LocalIndex), &[], Type::I32);
        let step = self.work_group_size();
        let [first, step] = [first, step].map(|value| self.builder.cast(Cast::ZeroExtend, value, Type::I64));
        self.builder.count_up(first, count, step, |builder, index| {
            let [to_address, from_address] = [to, from].map(|(pointer, base)| {
                let index = if pointer.space == Space::Local { index } else { builder.int(IntOp::Mul, index, stride) };
                builder.element(base, index, element.size)
            });
            // A vector of three lanes is copied as one of four.
            let lanes = (element.size / u64::from(lane.bytes())) as usize;
            let values = builder.load(from.0.access(element.align), from_address, lane, lanes);
            builder.store(to.0.access(element.align), to_address, &values);
        });
        // Any event will do, but a null one means none.
        Ok(Some(Values::from_elem(self.builder.constant(Type::I64, 1), 1)))
    }
}
