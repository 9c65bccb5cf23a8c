//! The instructions of OpenCL.std.

use spirv::{Op, OpenclStd100Op as Std};

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{IntOp, IntTest, Type, Values};
use crate::{Error, Result};

const SET_NAME: &str = "OpenCL.std";
const DEBUG_SETS: [&str; 4] = ["NonSemantic.", "OpenCL.DebugInfo.", "DebugInfo", "SPIRV.debug"];

impl Translator<'_, '_> {
    fn set_name(&self, set: Id) -> Result<String> {
        self.module.definition(set)?.string(1)
    }

    pub(super) fn is_non_semantic(&self, set: Id) -> Result<bool> {
        let name = self.set_name(set)?;
        Ok(DEBUG_SETS.iter().any(|prefix| name.starts_with(prefix)))
    }

    pub(super) fn extended(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if op != Op::ExtInst {
            return Ok(None);
        }
        let (set, number) = (self.set_name(instruction.word(2)?)?, instruction.word(3)?);
        let op = Std::from_u32(number).filter(|_| set == SET_NAME);
        let op = op.ok_or_else(|| Error::Unsupported(format!("instruction {number} of the set {set}")))?;
        // `map` skips two operands, where there are four here.
        let (mapped, operands) = (instruction.skip(2), instruction.skip(4));
        let lanes = match op {
            Std::mad if self.library_function("mad", ty.lane()?.name()).is_none() => {
                self.map(mapped, |this, args| Ok(this.mad(args)))
            }
            Std::select => self.map(mapped, |this, [no, yes, test]| {
                let test_op = if ty.scalars > 1 { IntTest::SLess } else { IntTest::NotEqual };
                let chosen = this.builder.test_with(test_op, test, 0);
                Ok(this.builder.select(chosen, yes, no))
            }),
            Std::bitselect => self.map(mapped, |this, args| {
                let [clear, set, mask] = args.map(|arg| this.builder.as_int(arg));
                let bits = this.builder.blend(mask, set, clear);
                Ok(this.builder.bitcast(bits, ty.lane()?))
            }),
            Std::shuffle | Std::shuffle2 => self.shuffle(ty.lane()?, operands),
            Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn => self.vector_load(op, ty, operands),
            Std::vstoren
            | Std::vstore_half
            | Std::vstore_half_r
            | Std::vstore_halfn
            | Std::vstore_halfn_r
            | Std::vstorea_halfn
            | Std::vstorea_halfn_r => self.vector_store(op, operands).map(|()| Values::new()),
            Std::prefetch => Ok(Values::new()),
            Std::printf => self.printf(operands).map(|status| Values::from_elem(status, 1)),
            Std::frexp | Std::remquo | Std::lgamma_r => self.with_second_result(op, ty, Type::I32, operands),
            Std::modf | Std::fract | Std::sincos => self.with_second_result(op, ty, ty.lane()?, operands),
            Std::cross
            | Std::length
            | Std::distance
            | Std::normalize
            | Std::fast_length
            | Std::fast_distance
            | Std::fast_normalize => {
                let args = operands.operands.iter().map(|&id| self.lanes(id)).collect::<Result<Vec<_>>>()?;
                self.geometric_built_in(&format!("{op:?}"), &args, &ty.scalar_types())
            }
            _ => {
                let name = format!("{op:?}");
                self.lane_by_lane(operands.operands, |this, args| this.built_in(&name, args, ty.lane()?))
            }
        };
        lanes.map(Some)
    }

    fn shuffle(&mut self, lane: Type, operands: Instruction) -> Result<Values> {
        let (&mask, vectors) = operands.operands.split_last().ok_or_else(|| operands.malformed())?;
        let (choices, undefined) = (self.concatenated(vectors)?, self.builder.function.undef(lane));
        self.lane_by_lane(&[mask], |this, index| {
            let index = this.builder.unsigned(index[0], Type::I32);
            let index = this.builder.int_with(IntOp::And, index, choices.len().next_power_of_two() as u64 - 1);
            Ok(this.builder.choose(index, &choices, undefined))
        })
    }

    /// A function that stores a second result through its last operand, which may point anywhere.
    fn with_second_result(&mut self, op: Std, ty: &Ty, second: Type, operands: Instruction) -> Result<Values> {
        let (&pointer, inputs) = operands.operands.split_last().ok_or_else(|| operands.malformed())?;
        let (name, mut seconds) = (format!("{op:?}"), Values::new());
        let firsts = self.lane_by_lane(inputs, |this, args| {
            let results = this.built_in_results(&name, args, ty.lane()?, Some(second))?;
            seconds.push(results[1]);
            Ok(results[0])
        })?;
        let (pointer, address) = self.pointer(pointer)?;
        self.builder.store(
            pointer.access(second.bytes() * seconds.len().next_power_of_two() as u32),
            address,
            &seconds,
        );
        Ok(firsts)
    }
}
