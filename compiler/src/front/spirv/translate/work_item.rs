//! The work-item functions, from the device's inputs and the implicit arguments.

use spirv::BuiltIn;

use super::Translator;
use super::types::Ty;
use crate::front::spirv::reader::invalid;
use crate::ir::{Cast, Implicit, Input, IntOp, Op, Type, Value, Values};
use crate::{Error, Result};

/// What a work-item function returns for a dimension past the third.
pub fn beyond_last_dimension(built_in: u32) -> u64 {
    use BuiltIn::*;
    matches!(BuiltIn::from_u32(built_in), Some(GlobalSize | WorkgroupSize | EnqueuedWorkgroupSize | NumWorkgroups))
        .into()
}

impl Translator<'_, '_> {
    pub(super) fn work_item_variable(&mut self, number: u32, ty: &Ty) -> Result<Values> {
        let built_in = BuiltIn::from_u32(number);
        let built_in = built_in.ok_or_else(|| Error::Unsupported(format!("built-in variable {number}")))?;
        let lane = ty.lane()?;
        let of_sub_groups = self.sub_group_variable(built_in)?;
        if !lane.is_int() || of_sub_groups.as_ref().map_or(ty.scalars > 3, |words| words.len() as u64 != ty.scalars) {
            return Err(invalid(format!("the built-in variable {built_in:?} has the wrong type")));
        }
        if let Some(words) = of_sub_groups {
            return Ok(words.into_iter().map(|word| self.builder.unsigned(word, lane)).collect());
        }
        let value = |dimension| {
            let value = self.work_item_value(built_in, dimension)?;
            Ok(self.builder.unsigned(value, lane))
        };
        (0..ty.scalars as u8).map(value).collect()
    }

    fn work_item_value(&mut self, built_in: BuiltIn, dimension: u8) -> Result<Value> {
        Ok(match built_in {
            BuiltIn::WorkDim => self.implicit(Implicit::WorkDimension),
            BuiltIn::GlobalSize => self.implicit(Implicit::GlobalSize(dimension)),
            BuiltIn::GlobalOffset => self.implicit(Implicit::GlobalOffset(dimension)),
            BuiltIn::NumWorkgroups => self.implicit(Implicit::GroupCount(dimension)),
            BuiltIn::EnqueuedWorkgroupSize => self.implicit(Implicit::EnqueuedLocalSize(dimension)),
            BuiltIn::WorkgroupSize => self.input(Input::LocalSize(dimension)),
            BuiltIn::LocalInvocationId => self.input(Input::LocalId(dimension)),
            BuiltIn::LocalInvocationIndex => self.input(Input::LocalIndex),
            BuiltIn::GlobalInvocationId => {
                self.across_dispatches(Implicit::FirstGlobalId(dimension), Input::GlobalId(dimension))
            }
            BuiltIn::WorkgroupId => self.across_dispatches(Implicit::FirstGroup(dimension), Input::GroupId(dimension)),
            BuiltIn::GlobalLinearId => {
                let mut linear = self.builder.constant(Type::I64, 0);
                for dimension in (0..3).rev() {
                    let id = self.work_item_value(BuiltIn::GlobalInvocationId, dimension)?;
                    let (offset, size) = (
                        self.implicit(Implicit::GlobalOffset(dimension)),
                        self.implicit(Implicit::GlobalSize(dimension)),
                    );
                    let (rows, column) =
                        (self.builder.int(IntOp::Mul, linear, size), self.builder.int(IntOp::Sub, id, offset));
                    linear = self.builder.int(IntOp::Add, rows, column);
                }
                linear
            }
            _ => return Err(Error::Unsupported(format!("the built-in variable {built_in:?}"))),
        })
    }

    pub(super) fn implicit(&mut self, value: Implicit) -> Value {
        self.builder.op(Op::Implicit(value), &[], Type::I64)
    }

    pub(super) fn input(&mut self, input: Input) -> Value {
        self.builder.op(Op::Input(input), &[], Type::I32)
    }

    fn across_dispatches(&mut self, first: Implicit, within: Input) -> Value {
        let (first, within) = (self.implicit(first), self.input(within));
        let within = self.builder.cast(Cast::ZeroExtend, within, Type::I64);
        self.builder.int(IntOp::Add, first, within)
    }

    /// The number of work-items in this work-group, as an `I32`.
    pub(super) fn work_group_size(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|dimension| self.input(Input::LocalSize(dimension)));
        let plane = self.builder.int(IntOp::Mul, x, y);
        self.builder.int(IntOp::Mul, plane, z)
    }
}
