//! Atomics, barriers and fences.

use spirv::{MemorySemantics, Op, Scope};

use super::Translator;
use super::types::Ty;
use crate::Result;
use crate::front::spirv::reader::Instruction;
use crate::ir::{self, AtomicOp, FloatOp, IntOp, IntTest, Place, Type, Value, Values};

/// Where an atomic acts, and its scope and semantics.
type Site = ((Place, Value), [Value; 2]);

impl Translator<'_, '_> {
    /// `operands` starts with the pointer.
    fn site(&mut self, operands: Instruction) -> Result<Site> {
        let (pointer, address) = self.pointer(operands.word(0)?)?;
        let order = [self.scalar(operands.word(1)?)?, self.scalar(operands.word(2)?)?];
        Ok(((Place::Memory(pointer.space), address), order))
    }

    pub(super) fn atomic(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let (atomic_op, operand_positions): (_, &[usize]) = match op {
            Op::AtomicLoad => (AtomicOp::Load, &[]),
            Op::AtomicExchange => (AtomicOp::Exchange, &[5]),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (AtomicOp::CompareExchange, &[6, 7]),
            Op::AtomicIAdd => (AtomicOp::Update(IntOp::Add), &[5]),
            Op::AtomicISub => (AtomicOp::Update(IntOp::Sub), &[5]),
            Op::AtomicSMin => (AtomicOp::Update(IntOp::SMin), &[5]),
            Op::AtomicSMax => (AtomicOp::Update(IntOp::SMax), &[5]),
            Op::AtomicUMin => (AtomicOp::Update(IntOp::UMin), &[5]),
            Op::AtomicUMax => (AtomicOp::Update(IntOp::UMax), &[5]),
            Op::AtomicAnd => (AtomicOp::Update(IntOp::And), &[5]),
            Op::AtomicOr => (AtomicOp::Update(IntOp::Or), &[5]),
            Op::AtomicXor => (AtomicOp::Update(IntOp::Xor), &[5]),
            Op::AtomicIIncrement | Op::AtomicIDecrement => {
                let (at, order) = self.site(instruction.skip(2))?;
                let step = self.builder.constant(ty.lane()?, if op == Op::AtomicIIncrement { 1 } else { u64::MAX });
                return Ok(Some(self.builder.atomic(AtomicOp::Update(IntOp::Add), at, order, &[step], ty.lane()?)));
            }
            Op::AtomicFlagTestAndSet => {
                let ((at, order), set) = (self.site(instruction.skip(2))?, self.builder.word(1));
                let before = self.builder.atomic(AtomicOp::Exchange, at, order, &[set], Type::I32)[0];
                return Ok(Some(Values::from_elem(self.builder.test_with(IntTest::NotEqual, before, 0), 1)));
            }
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                return Ok(Some(Values::from_elem(self.float_atomic(op, instruction)?, 1)));
            }
            _ => return Ok(None),
        };
        let (at, order) = self.site(instruction.skip(2))?;
        let mut operands = Values::new();
        for &position in operand_positions {
            let operand = self.scalar(instruction.word(position)?)?;
            operands.push(self.builder.as_int(operand));
        }
        let before = self.builder.atomic(atomic_op, at, order, &operands, ty.lane()?.as_int())[0];
        Ok(Some(Values::from_elem(self.builder.bitcast(before, ty.lane()?), 1)))
    }

    fn float_atomic(&mut self, op: Op, instruction: Instruction) -> Result<Value> {
        let ((at, order), operand) = (self.site(instruction.skip(2))?, self.scalar(instruction.word(5)?)?);
        let ty = self.builder.ty(operand);
        let combine = match op {
            Op::AtomicFAddEXT if ty == Type::F32 || ty == Type::F64 && self.linker.target.double_atomic_add => {
                return Ok(self.builder.atomic(AtomicOp::FloatAdd, at, order, &[operand], ty)[0]);
            }
            Op::AtomicFAddEXT => ir::Op::Float { op: FloatOp::Add, exact: true },
            Op::AtomicFMinEXT => ir::Op::Math(ir::MathOp::Min),
            _ => ir::Op::Math(ir::MathOp::Max),
        };
        Ok(self.builder.atomic_float_update(at, order, combine, operand))
    }

    pub(super) fn atomic_store(&mut self, op: Op, instruction: Instruction) -> Result<()> {
        let (at, order) = self.site(instruction)?;
        let value = if op == Op::AtomicStore { self.scalar(instruction.word(3)?)? } else { self.builder.word(0) };
        let value = self.builder.as_int(value);
        self.builder.atomic(AtomicOp::Store, at, order, &[value], self.builder.ty(value));
        Ok(())
    }

    pub(super) fn barrier(&mut self, op: Op, instruction: Instruction) -> Result<()> {
        let args = self.concatenated(instruction.operands)?;
        let op = if op == Op::ControlBarrier { ir::Op::Barrier } else { ir::Op::Fence };
        self.builder.effect(op, &args, Type::Bool, 0);
        Ok(())
    }

    /// A barrier that orders local and global memory.
    pub(super) fn work_group_barrier(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::WORKGROUP_MEMORY
            | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let args =
            [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()].map(|word| self.builder.word(word));
        self.builder.effect(ir::Op::Barrier, &args, Type::Bool, 0);
    }
}
