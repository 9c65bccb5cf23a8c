//! The functions that the work-items of a sub-group or a work-group call together.

mod arithmetic;
mod ballot;
mod ids;
mod shuffle;
mod work_group;

use spirv::{Op, Scope};

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::Instruction;
use crate::ir::{Combiner, Input, IntOp, IntTest, Span, Type, Value, Values};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    Work,
    Sub,
}

impl Translator<'_, '_> {
    pub(super) fn group(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if let Some(combiner) = arithmetic::combiner(op) {
            return self.group_arithmetic(combiner, instruction).map(Some);
        }
        Ok(Some(match op {
            Op::GroupAll | Op::GroupAny | Op::GroupNonUniformAll | Op::GroupNonUniformAny => {
                let is_all = matches!(op, Op::GroupAll | Op::GroupNonUniformAll);
                let (group, condition) = (self.group_of(instruction)?, self.scalar(instruction.word(3)?)?);
                let combiner = Combiner::Int(if is_all { IntOp::And } else { IntOp::Or });
                let holds = match group {
                    Group::Work => self.widened(combiner, condition, |this, condition| {
                        this.combine_work_group(combiner, Span::All, condition)
                    })?,
                    Group::Sub if is_all => self.holds_in_all_lanes(condition),
                    Group::Sub => self.holds_in_any_lane(condition),
                };
                Values::from_elem(holds, 1)
            }
            Op::GroupBroadcast if self.group_of(instruction)? == Group::Work => {
                let source = self.lanes(instruction.word(4)?)?;
                self.map(instruction.skip(1), |this, [value]| this.broadcast_to_work_group(value, &source))?
            }
            _ => match self.shuffle_instruction(op, ty, instruction)? {
                Some(lanes) => lanes,
                None => return self.ballot_instruction(op, ty, instruction),
            },
        }))
    }

    /// The execution scope, which follows the result's type and id.
    fn group_of(&mut self, instruction: Instruction) -> Result<Group> {
        match Scope::from_u32(self.constant_bits(instruction.word(2)?)? as u32) {
            Some(Scope::Workgroup) => Ok(Group::Work),
            Some(Scope::Subgroup) => self.require_sub_groups().map(|()| Group::Sub),
            _ => Err(instruction.malformed()),
        }
    }

    /// For the instructions that only sub-groups have. Gives the operands after the execution scope.
    fn sub_group_operands<'i>(&mut self, instruction: Instruction<'i>) -> Result<Instruction<'i>> {
        match self.group_of(instruction)? {
            Group::Sub => Ok(instruction.skip(3)),
            Group::Work => Err(Error::Unsupported(format!("{} across a work-group", instruction.name()))),
        }
    }

    fn has_sub_groups(&self) -> bool {
        !self.linker.target.sub_group_sizes.is_empty()
    }

    pub(in crate::front::spirv::translate) fn require_sub_groups(&self) -> Result<()> {
        if !self.has_sub_groups() {
            return Err(Error::Program("the program uses sub-groups, which this device does not offer".into()));
        }
        Ok(())
    }

    /// The most lanes that any kernel's sub-groups have.
    fn most_lanes(&self) -> u32 {
        self.linker.target.sub_group_sizes.iter().copied().max().unwrap_or(1)
    }

    /// Lets the first work-item of the group of this scope run `body`, and gives the others its results.
    pub(super) fn once_for_group(
        &mut self,
        scope: u32,
        types: &[Type],
        body: impl FnOnce(&mut Self) -> Result<Values>,
    ) -> Result<Values> {
        let is_whole = self.constant_bits(scope)? == Scope::Workgroup as u64;
        let (index, first) = (if is_whole { self.input(Input::LocalIndex) } else { self.lane() }, self.builder.word(0));
        let leads = self.builder.test(IntTest::Equal, index, first);
        let nothing = types.iter().map(|&ty| self.builder.constant(ty, 0)).collect();
        let share = |this: &mut Self, value| match is_whole {
            true => this.broadcast_to_work_group(value, &[first]),
            false => Ok(this.in_lane(value, first)),
        };
        self.only_if(leads, nothing, body)?.into_iter().map(|value| share(self, value)).collect()
    }

    /// An integer operand as an `I32`.
    pub(super) fn word_operand(&mut self, operands: Instruction, position: usize) -> Result<Value> {
        let value = self.scalar(operands.word(position)?)?;
        Ok(self.builder.unsigned(value, Type::I32))
    }
}
