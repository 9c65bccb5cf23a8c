//! `printf` appends a record to a buffer, which the host formats. [`PrintfCall`] describes the layout.

use super::Translator;
use crate::Result;
use crate::abi::descriptor::{PrintfArgument, PrintfCall};
use crate::front::spirv::reader::Instruction;
use crate::ir::{Access, Implicit, IntOp, IntTest, Place, Space, Type, Value, Values};

const HEADER_BYTES: u64 = 8;
const WORD_BYTES: u32 = 8;

impl Translator<'_, '_> {
    /// Returns 0, or -1 if the buffer is full.
    pub(super) fn printf(&mut self, operands: Instruction) -> Result<Value> {
        let index = self.builder.constant(Type::I64, self.linker.printf_calls.len() as u64);
        let mut record = Values::from_slice(&[index, self.pointer(operands.word(0)?)?.1]);
        let mut call = PrintfCall::default();
        for &id in operands.words_from(1) {
            let operand = self.operand(id)?;
            let lane = operand.ty.lane()?;
            let (lane_bytes, lanes) = (lane.bytes() as u8, operand.lanes.len() as u8);
            call.arguments.push(PrintfArgument { is_float: lane.is_float(), lane_bytes, lanes });
            for value in operand.lanes {
                let bits = if lane == Type::Bool {
                    self.builder.widen_bool(value, Type::I8)
                } else {
                    self.builder.as_int(value)
                };
                record.push(self.builder.unsigned(bits, Type::I64));
            }
        }
        self.linker.printf_calls.push(call);
        Ok(self.append_record(&record))
    }

    fn append_record(&mut self, record: &[Value]) -> Value {
        let buffer = self.implicit(Implicit::PrintfBuffer);
        let builder = &mut self.builder;
        let size = record.len() as u64 * u64::from(WORD_BYTES);
        let room_address = builder.offset_by(buffer, 4);
        let room = builder.load(Access::plain(Space::Global, 4), room_address, Type::I32, 1)[0];
        // The count moves only by records that fit, so a full buffer has no gaps and the count never wraps.
        let order = builder.relaxed();
        let start = builder.atomic_update((Place::Memory(Space::Global), buffer), order, Type::I32, |builder, used| {
            let end = builder.int_with(IntOp::Add, used, size);
            let fits = builder.test(IntTest::ULessEqual, end, room);
            builder.select(fits, end, used)
        });
        let end = builder.int_with(IntOp::Add, start, size);
        let fits = builder.test(IntTest::ULessEqual, end, room);
        builder.if_then(fits, |builder| {
            let (records, start) = (builder.offset_by(buffer, HEADER_BYTES), builder.unsigned(start, Type::I64));
            let address = builder.offset(records, start);
            builder.store(Access::plain(Space::Global, WORD_BYTES), address, record);
        });
        let [done, failed] = [0, u32::MAX].map(|status| builder.word(status));
        builder.select(fits, done, failed)
    }
}
