//! Work-group collectives, in two barriers.
//!
//! Each sub-group has a slot in local memory, into which its first lane puts the sub-group's total. Between the
//! barriers the first sub-group alone replaces each total by what that sub-group needs, so all work-items get the same
//! rounding. Outside them a slot belongs to its first lane, so the next collective can reuse the slots at once.

use spirv::{ExecutionMode, MemorySemantics, Scope};

use super::Translator;
use crate::Result;
use crate::front::spirv::reader::invalid;
use crate::ir::{
    Access, Base, Combiner, Edge, Input, IntOp, IntTest, Op, SlotData, Space, Span, Terminator, Type, Value, Values,
};

const SLOT_BYTES: u32 = 8;

impl Translator<'_, '_> {
    /// `value` has 32 or 64 bits.
    pub(super) fn combine_work_group(&mut self, combiner: Combiner, span: Span, value: Value) -> Value {
        let (ty, id, lane) = (self.builder.ty(value), self.sub_group_id(), self.lane());
        let total = self.combine_sub_group(combiner, Span::All, value);
        let leads = self.builder.test_with(IntTest::Equal, lane, 0);
        self.store_slot(leads, id, total);
        self.local_barrier();
        let is_first = self.builder.test_with(IntTest::Equal, id, 0);
        self.when(is_first, |this| this.combine_slots(combiner, span == Span::All, ty));
        self.local_barrier();
        let (outcome, leader) = (self.load_slot(leads, id, total), self.builder.word(0));
        let outcome = self.in_lane(outcome, leader);
        if span == Span::All {
            return outcome;
        }
        let within = self.combine_sub_group(combiner, span, value);
        self.combine_pair(combiner, outcome, within)
    }

    /// `source` is a local id of one to three dimensions.
    pub(super) fn broadcast_to_work_group(&mut self, value: Value, source: &[Value]) -> Result<Value> {
        if !(1..=3).contains(&source.len()) {
            return Err(invalid("the local id of a broadcast does not have one to three dimensions"));
        }
        // SYCL gives one number in any range, meaning the linear id.
        let mut index = self.builder.word(0);
        for (dimension, &id) in source.iter().enumerate().rev() {
            let (size, id) = (self.input(Input::LocalSize(dimension as u8)), self.builder.unsigned(id, Type::I32));
            let rows = self.builder.int(IntOp::Mul, index, size);
            index = self.builder.int(IntOp::Add, rows, id);
        }
        let (own, ty) = (self.input(Input::LocalIndex), self.builder.ty(value));
        let bits = if ty.is_float() { self.builder.as_int(value) } else { value };
        let (is_source, nothing) =
            (self.builder.test(IntTest::Equal, own, index), self.builder.constant(self.builder.ty(bits), 0));
        let (offered, or) = (self.builder.select(is_source, bits, nothing), Combiner::Int(IntOp::Or));
        let bits = self.widened(or, offered, |this, offered| this.combine_work_group(or, Span::All, offered))?;
        Ok(self.builder.bitcast(bits, ty))
    }

    /// Leaves in each slot the total of all slots, or else of those before it.
    fn combine_slots(&mut self, combiner: Combiner, of_all: bool, ty: Type) {
        let nothing = self.identity(combiner, ty);
        let total = self.for_each_slot(nothing, |this, exists, slot, earlier| {
            let value = this.load_slot(exists, slot, nothing);
            if !of_all {
                let within = this.combine_sub_group(combiner, Span::Exclusive, value);
                let before = this.combine_pair(combiner, earlier, within);
                this.store_slot(exists, slot, before);
            }
            let sum = this.combine_sub_group(combiner, Span::All, value);
            this.combine_pair(combiner, earlier, sum)
        });
        if of_all {
            self.for_each_slot(total, |this, exists, slot, total| {
                this.store_slot(exists, slot, total);
                total
            });
        }
    }

    /// Gives the slots to a sub-group's lanes, round by round. `each` gets whether the lane's slot exists, its index,
    /// and the value that the round before returned.
    fn for_each_slot(&mut self, start: Value, each: impl FnOnce(&mut Self, Value, Value, Value) -> Value) -> Value {
        let (count, size, lane) = (self.sub_group_count(), self.max_sub_group_size(), self.lane());
        if self.most_sub_groups() <= self.fewest_lanes() {
            let exists = self.builder.test(IntTest::ULess, lane, count);
            return each(self, exists, lane, start);
        }
        let [round, after] = [(); 2].map(|()| self.builder.function.add_block());
        let [first, carried] = [Type::I32, self.builder.ty(start)].map(|ty| self.builder.function.add_param(round, ty));
        let zero = self.builder.word(0);
        self.builder.jump(round, &[zero, start]);
        self.builder.block = round;
        let slot = self.builder.int(IntOp::Add, first, lane);
        let exists = self.builder.test(IntTest::ULess, slot, count);
        let result = each(self, exists, slot, carried);
        let next = self.builder.int(IntOp::Add, first, size);
        let again = self.builder.test(IntTest::ULess, next, count);
        self.builder.terminate(Terminator::branch(again, Edge::to(round, &[next, result]), Edge::to(after, &[])));
        self.builder.block = after;
        result
    }

    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [(); 2].map(|()| self.builder.function.add_block());
        self.builder.terminate(Terminator::branch(condition, Edge::to(inside, &[]), Edge::to(after, &[])));
        self.builder.block = inside;
        body(self);
        self.builder.jump(after, &[]);
        self.builder.block = after;
    }

    /// Of any kernel of the program, as they share functions.
    fn fewest_lanes(&self) -> u32 {
        let (target, modules) = (self.linker.target, self.linker.symbols.units.iter().map(|unit| &unit.module));
        let required = modules.flat_map(|module| {
            let size = move |function| module.execution_mode(function, ExecutionMode::SubgroupSize)?.word(0).ok();
            module.entry_points.iter().filter_map(move |entry| size(entry.function))
        });
        let offered = target.requirable_sub_group_sizes();
        required.filter(|size| offered.contains(size)).chain(target.sub_group_sizes.iter().copied()).min().unwrap_or(1)
    }

    fn most_sub_groups(&self) -> u32 {
        self.linker.target.max_work_group_size.div_ceil(self.fewest_lanes())
    }

    fn slot_address(&mut self, slot: Value) -> Value {
        let data = SlotData { size: (self.most_sub_groups() * SLOT_BYTES).into(), align: SLOT_BYTES };
        let variable = *self.linker.collective_slots.get_or_insert_with(|| self.linker.locals.push(data));
        let (base, slot) =
            (self.builder.function.address(Base::Local(variable), 0), self.builder.unsigned(slot, Type::I64));
        self.builder.element(base, slot, SLOT_BYTES.into())
    }

    fn store_slot(&mut self, condition: Value, slot: Value, value: Value) {
        let (access, address) = (Access::plain(Space::Local, SLOT_BYTES), self.slot_address(slot));
        self.builder.if_then(condition, |builder| builder.store(access, address, &[value]));
    }

    fn load_slot(&mut self, condition: Value, slot: Value, otherwise: Value) -> Value {
        let (access, address) = (Access::plain(Space::Local, SLOT_BYTES), self.slot_address(slot));
        self.builder.if_else(condition, |builder, loads| {
            if loads {
                builder.load(access, address, builder.ty(otherwise), 1)
            } else {
                Values::from_elem(otherwise, 1)
            }
        })[0]
    }

    fn local_barrier(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let args =
            [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()].map(|word| self.builder.word(word));
        self.builder.effect(Op::Barrier, &args, Type::Bool, 0);
    }
}
