//! What a work-item is given: its ids, the payload and the modes of images.

use super::Emitter;
use super::operands::{Operand, register_type};
use crate::back::ptx::target::LANES;
use crate::ir::{ClockScope, Input, Type, Value};

impl Emitter<'_> {
    fn special(&mut self, name: &str, axis: u8) -> Operand {
        let register = self.registers.fresh(Type::I32);
        put!(self, "mov.u32 {register}, %{name}.{}", ["x", "y", "z"][usize::from(axis)]);
        register
    }

    fn local_size(&mut self, axis: u8) -> Operand {
        match self.context.descriptor.fixed_local_size() {
            Some(size) => Operand::Constant(Type::I32, size[usize::from(axis)].into()),
            None => self.special("ntid", axis),
        }
    }

    fn local_id(&mut self, axis: u8) -> Operand {
        match self.context.descriptor.fixed_local_size() {
            Some(size) if size[usize::from(axis)] == 1 => Operand::Constant(Type::I32, 0),
            _ => self.special("tid", axis),
        }
    }

    /// A multiprocessor counts its cycles, and the device nanoseconds.
    pub(super) fn clock(&mut self, scope: ClockScope, result: Value) {
        let to = self.home(result);
        put!(self, "mov.u64 {to}, %{}", if scope == ClockScope::Device { "globaltimer" } else { "clock64" });
    }

    pub(super) fn input(&mut self, input: Input, result: Value) {
        let to = self.home(result);
        let value = match input {
            Input::LocalId(axis) => self.local_id(axis),
            Input::LocalSize(axis) => self.local_size(axis),
            Input::GroupId(axis) => self.special("ctaid", axis),
            Input::SubGroupSize => Operand::Constant(Type::I32, LANES.into()),
            Input::Tiled => Operand::Constant(Type::I32, 0),
            Input::SubGroupLane => return put!(self, "mov.u32 {to}, %laneid"),
            Input::GlobalId(axis) => {
                let (group, size, within) = (self.special("ctaid", axis), self.local_size(axis), self.local_id(axis));
                return put!(self, "mad.lo.s32 {to}, {group}, {size}, {within}");
            }
            Input::LocalIndex => {
                let ([x, y, z], [width, height]) =
                    ([0, 1, 2].map(|axis| self.local_id(axis)), [0, 1].map(|axis| self.local_size(axis)));
                put!(self, "mad.lo.s32 {to}, {z}, {height}, {y}");
                return put!(self, "mad.lo.s32 {to}, {to}, {width}, {x}");
            }
        };
        self.copy(to, value, Type::I32);
    }

    pub(super) fn payload(&mut self, offset: u32, result: Value) {
        let (to, ty) = (self.home(result), register_type(self.function.ty(result)));
        put!(self, "ld.param.{ty} {to}, [payload+{offset}]");
    }

    pub(super) fn payload_at(&mut self, offset: Value, result: Value) {
        let (to, ty, offset) = (self.home(result), register_type(self.function.ty(result)), self.operand(offset));
        let place = self.registers.fresh(Type::I32);
        put!(self, "mov.u32 {place}, payload");
        put!(self, "add.u32 {place}, {place}, {offset}");
        put!(self, "ld.param.{ty} {to}, [{place}]");
    }

    pub(super) fn mode(&mut self, argument: u32, result: Value) {
        let to = self.home(result);
        self.modes.insert(argument);
        put!(self, "mov.b32 {to}, %mode{argument}");
    }
}
