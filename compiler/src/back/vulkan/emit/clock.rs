//! Reading clocks.

use spirv::{Capability, Op, Scope, Word};

use super::Emitter;
use crate::ir::{ClockScope, Type};

impl Emitter<'_> {
    /// Vulkan has none for a work-group, so that reads the device's.
    pub(super) fn clock(&mut self, scope: ClockScope) -> Word {
        self.out.require(Capability::ShaderClockKHR);
        self.out.extension("SPV_KHR_shader_clock");
        let scope = self.out.word(if scope == ClockScope::SubGroup { Scope::Subgroup } else { Scope::Device } as u32);
        self.out.scalar_op(Op::ReadClockKHR, Type::I64, &[scope])
    }
}
