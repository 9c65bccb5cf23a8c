//! Pipes. The library keeps their counts, and packets are copied here, where their size is a constant.

use spirv::Op;

use super::Translator;
use super::types::Ty;
use crate::Result;
use crate::abi::pipe::HEADER_BYTES;
use crate::front::spirv::reader::Instruction;
use crate::ir::{Access, IntTest, Space, Type, Value, Values};

/// A pipe as one instruction uses it.
#[derive(Clone, Copy)]
struct End {
    pipe: Value,
    writes: bool,
    packet_bytes: Value,
    alignment: u32,
}

impl Translator<'_, '_> {
    pub(super) fn pipe(&mut self, op: Op, _: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let operands = instruction.skip(2);
        Ok(Some(match op {
            Op::ReadPipe | Op::WritePipe => {
                let (end, [first, one]) = (self.end(op, operands)?, [0, 1].map(|word| self.builder.word(word)));
                let reservation = self.reserve(end, one)?[0];
                let status = self.move_packet(end, reservation, first, operands.word(1)?)?;
                self.commit(end, reservation)?;
                status
            }
            Op::ReservedReadPipe | Op::ReservedWritePipe => {
                let (end, reservation) = (self.end(op, operands)?, self.scalar(operands.word(1)?)?);
                let index = self.word_operand(operands, 2)?;
                self.move_packet(end, reservation, index, operands.word(3)?)?
            }
            Op::ReserveReadPipePackets | Op::ReserveWritePipePackets => {
                let (end, count) = (self.end(op, operands)?, self.word_operand(operands, 1)?);
                self.reserve(end, count)?
            }
            Op::GroupReserveReadPipePackets | Op::GroupReserveWritePipePackets => {
                let (end, count) = (self.end(op, operands.skip(1))?, self.word_operand(operands, 2)?);
                self.once_for_group(operands.word(0)?, &[Type::I64], |this| this.reserve(end, count))?
            }
            Op::IsValidReserveId => {
                let reservation = self.scalar(operands.word(0)?)?;
                let holds = self.call_library("pipe_is_reserved", &[reservation], &[Type::I32])?[0];
                Values::from_elem(self.builder.test_with(IntTest::NotEqual, holds, 0), 1)
            }
            Op::GetNumPipePackets | Op::GetMaxPipePackets => {
                let name = if op == Op::GetNumPipePackets { "pipe_packets" } else { "pipe_capacity" };
                let pipe = self.scalar(operands.word(0)?)?;
                self.call_library(name, &[pipe], &[Type::I32])?
            }
            _ => return Ok(None),
        }))
    }

    /// Only a later kernel sees the packets, so a group need not wait for its members.
    pub(super) fn commit_packets(&mut self, op: Op, instruction: Instruction) -> Result<()> {
        let is_of_group = matches!(op, Op::GroupCommitReadPipe | Op::GroupCommitWritePipe);
        let operands = instruction.skip(is_of_group.into());
        let (end, reservation) = (self.end(op, operands)?, self.scalar(operands.word(1)?)?);
        match is_of_group {
            true => self.once_for_group(instruction.word(0)?, &[], |this| this.commit(end, reservation)),
            false => self.commit(end, reservation),
        }
        .map(drop)
    }

    /// `operands` starts with the pipe, and ends with a packet's size and alignment.
    fn end(&mut self, op: Op, operands: Instruction) -> Result<End> {
        use Op::*;
        let writes = matches!(
            op,
            WritePipe
                | ReservedWritePipe
                | ReserveWritePipePackets
                | GroupReserveWritePipePackets
                | CommitWritePipe
                | GroupCommitWritePipe
        );
        let last = operands.operands.len().max(3) - 1;
        let (packet_bytes, alignment) = (self.word_operand(operands, last - 1)?, self.word_operand(operands, last)?);
        let known = |value| self.builder.function.bits(value).unwrap_or(1);
        let alignment = 1 << (known(alignment) | known(packet_bytes) | HEADER_BYTES).trailing_zeros();
        Ok(End { pipe: self.scalar(operands.word(0)?)?, writes, packet_bytes, alignment })
    }

    fn reserve(&mut self, end: End, count: Value) -> Result<Values> {
        let side = self.builder.word(end.writes.into());
        self.call_library("pipe_reserve", &[end.pipe, side, count, end.packet_bytes], &[Type::I64])
    }

    fn commit(&mut self, end: End, reservation: Value) -> Result<Values> {
        let side = self.builder.word(end.writes.into());
        self.call_library("pipe_commit", &[end.pipe, side, reservation], &[])
    }

    /// Gives 0, or -1 if the reservation does not hold that packet.
    fn move_packet(&mut self, end: End, reservation: Value, index: Value, pointer: u32) -> Result<Values> {
        let (pointer, address) = self.pointer(pointer)?;
        let offset =
            self.call_library("pipe_packet", &[end.pipe, reservation, index, end.packet_bytes], &[Type::I64])?[0];
        let builder = &mut self.builder;
        let packet = (Access::plain(Space::Global, end.alignment), builder.offset(end.pipe, offset));
        let (own, size) = ((pointer.access(end.alignment), address), builder.unsigned(end.packet_bytes, Type::I64));
        let (to, from) = if end.writes { (packet, own) } else { (own, packet) };
        let exists = builder.test_with(IntTest::NotEqual, offset, 0);
        let [success, failure] = [0, u32::MAX].map(|status| Values::from_elem(builder.word(status), 1));
        self.only_if(exists, failure, |this| {
            this.copy_bytes(to, from, size);
            Ok(success)
        })
    }
}
