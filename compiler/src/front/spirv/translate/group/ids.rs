//! Where a work-item stands among the sub-groups. Without them, each work-item counts as one of its own.

use spirv::BuiltIn;

use super::Translator;
use crate::Result;
use crate::ir::{Implicit, Input, IntOp, IntTest, Type, Value, Values};

impl Translator<'_, '_> {
    /// `None` for the variables that are not about sub-groups.
    pub(in crate::front::spirv::translate) fn sub_group_variable(
        &mut self,
        built_in: BuiltIn,
    ) -> Result<Option<Values>> {
        let value = match built_in {
            BuiltIn::SubgroupMaxSize => self.max_sub_group_size(),
            BuiltIn::SubgroupSize => self.sub_group_size(),
            BuiltIn::SubgroupLocalInvocationId => self.lane(),
            BuiltIn::SubgroupId => self.sub_group_id(),
            BuiltIn::NumSubgroups => self.sub_group_count(),
            BuiltIn::NumEnqueuedSubgroups => {
                let [x, y, z] = [0, 1, 2].map(|dimension| self.implicit(Implicit::EnqueuedLocalSize(dimension)));
                let plane = self.builder.int(IntOp::Mul, x, y);
                let items = self.builder.int(IntOp::Mul, plane, z);
                let items = self.builder.unsigned(items, Type::I32);
                self.sub_groups_for(items)
            }
            _ => return self.lane_mask(built_in).map(|mask| self.require_sub_groups().map(|()| mask)).transpose(),
        };
        self.require_sub_groups()?;
        Ok(Some(Values::from_elem(value, 1)))
    }

    pub(in crate::front::spirv::translate) fn max_sub_group_size(&mut self) -> Value {
        if self.has_sub_groups() { self.input(Input::SubGroupSize) } else { self.builder.word(1) }
    }

    pub(in crate::front::spirv::translate) fn lane(&mut self) -> Value {
        if self.has_sub_groups() { self.input(Input::SubGroupLane) } else { self.builder.word(0) }
    }

    pub(super) fn sub_group_id(&mut self) -> Value {
        let (index, size) = (self.input(Input::LocalIndex), self.max_sub_group_size());
        self.builder.int(IntOp::UDiv, index, size)
    }

    pub(super) fn sub_group_count(&mut self) -> Value {
        let items = self.work_group_size();
        self.sub_groups_for(items)
    }

    pub(in crate::front::spirv::translate) fn sub_groups_for(&mut self, items: Value) -> Value {
        let (last, size) = (self.builder.int_with(IntOp::Sub, items, 1), self.max_sub_group_size());
        let last = self.builder.int(IntOp::UDiv, last, size);
        self.builder.int_with(IntOp::Add, last, 1)
    }

    /// Less than the maximum only in a work-group's last sub-group. The selection lets the driver see a constant
    /// where there is no such remainder.
    fn sub_group_size(&mut self) -> Value {
        let (items, id, size) = (self.work_group_size(), self.sub_group_id(), self.max_sub_group_size());
        let builder = &mut self.builder;
        let (before, remainder) = (builder.int(IntOp::Mul, id, size), builder.int(IntOp::URem, items, size));
        let left = builder.int(IntOp::Sub, items, before);
        let (own, all_full) = (builder.int(IntOp::UMin, left, size), builder.test_with(IntTest::Equal, remainder, 0));
        builder.select(all_full, size, own)
    }
}
