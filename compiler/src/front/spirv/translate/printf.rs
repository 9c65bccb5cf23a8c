//! `printf` appends a record to a buffer, which the host formats. [`PrintfCall`] describes the layout.

use super::Translator;
use crate::Result;
use crate::abi::descriptor::{PrintfArgument, PrintfCall};
use crate::abi::printf::{self, Precision};
use crate::front::spirv::reader::Instruction;
use crate::ir::{Access, AtomicOp, Base, Builder, Def, Implicit, IntOp, IntTest, Place, Space, Type, Value, Values};

const HEADER_BYTES: u64 = 8;
const WORD_BYTES: u32 = 8;
/// A string in memory is cut off here, so that one without an end cannot keep a kernel running.
const LONGEST_COPY: u64 = 32_768;

/// A string that the record must carry, since the host cannot read it later.
struct Text {
    /// Its place in the record.
    lane: usize,
    access: Access,
    address: Value,
    most: Value,
}

impl Text {
    /// The byte at `index` where that is below `end`, and otherwise 0.
    fn byte(&self, builder: &mut Builder, index: Value, end: Value) -> Value {
        let is_inside = builder.test(IntTest::ULess, index, end);
        builder.if_else(is_inside, |builder, is_inside| {
            let address = builder.offset(self.address, index);
            if is_inside {
                builder.load(self.access, address, Type::I8, 1)
            } else {
                Values::from_elem(builder.constant(Type::I8, 0), 1)
            }
        })[0]
    }

    fn length(&self, builder: &mut Builder, is_null: Value) -> Value {
        let zero = builder.constant(Type::I64, 0);
        let most = builder.select(is_null, zero, self.most);
        let after_end = builder.repeat(zero, |builder, index| {
            let byte = self.byte(builder, index, most);
            (builder.offset_by(index, 1), builder.test_with(IntTest::NotEqual, byte, 0))
        });
        builder.int_with(IntOp::Sub, after_end, 1)
    }

    /// Copies `length` bytes, and ends them with a NUL.
    fn copy(&self, builder: &mut Builder, to: Value, length: Value) {
        let ([zero, one], end) = ([0, 1].map(|bits| builder.constant(Type::I64, bits)), builder.offset_by(length, 1));
        builder.count_up(zero, end, one, |builder, index| {
            let (byte, address) = (self.byte(builder, index, length), builder.offset(to, index));
            builder.store(Access::plain(Space::Global, 1), address, &[byte]);
        });
    }
}

impl Translator<'_, '_> {
    /// Returns 0, or -1 if the buffer is full.
    pub(super) fn printf(&mut self, operands: Instruction) -> Result<Value> {
        let index = self.builder.constant(Type::I64, self.linker.printf_calls.len() as u64);
        let mut record = Values::from_slice(&[index, self.pointer(operands.word(0)?)?.1]);
        let (mut call, mut texts) = (PrintfCall::default(), Vec::new());
        let strings = printf::strings(&self.constant_string(record[1])?);
        for (index, &id) in operands.words_from(1).iter().enumerate() {
            let mut operand = self.operand(id)?;
            if let (Ok(pointer), Ok(found)) =
                (operand.ty.pointer(), strings.binary_search_by_key(&index, |string| string.0))
                && self.constant_offset(operand.lanes[0]).is_none()
            {
                let most = self.most_bytes(strings[found].1, record[record.len() - 1]);
                texts.push(Text { lane: record.len(), access: pointer.access(1), address: operand.lanes[0], most });
            }
            // A `long long` is printed as the 64 bits that its format asks for.
            operand.lanes.truncate(if operand.ty.wide_bits.is_some() { 1 } else { usize::MAX });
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
        Ok(self.append_record(record, &texts))
    }

    /// Where an address is in the program's constants.
    fn constant_offset(&self, address: Value) -> Option<i64> {
        let Def::Address(Base::Data, offset) = self.builder.function.def(address) else { return None };
        self.linker.data.is_read_only(offset).then_some(offset)
    }

    /// Empty unless it is known now.
    fn constant_string(&mut self, address: Value) -> Result<Vec<u8>> {
        self.linker.initialise_variables()?;
        let bytes = self.constant_offset(address).into_iter().flat_map(|start| start..);
        let letter = |offset| match self.linker.data.read(offset, Type::I8)? {
            Def::Const(letter @ 1..) => Some(letter as u8),
            _ => None,
        };
        Ok(bytes.map_while(letter).collect())
    }

    fn most_bytes(&mut self, precision: Precision, last_argument: Value) -> Value {
        let given = match precision {
            Precision::Whole => self.builder.constant(Type::I64, u64::MAX),
            Precision::Bytes(bytes) => self.builder.constant(Type::I64, bytes as u64),
            // A negative precision counts as none, and is a large number here.
            Precision::Argument => last_argument,
        };
        self.builder.int_with(IntOp::UMin, given, LONGEST_COPY)
    }

    fn append_record(&mut self, mut record: Values, texts: &[Text]) -> Value {
        let buffer = self.implicit(Implicit::PrintfBuffer);
        let builder = &mut self.builder;
        let mut text_bytes = builder.constant(Type::I64, 0);
        // Where each string goes, and its length.
        let mut place = |text: &Text| {
            let is_null = builder.test_with(IntTest::Equal, text.address, 0);
            let (start, length) = (text_bytes, text.length(builder, is_null));
            let marked = builder.int_with(IntOp::Add, start, printf::COPIED);
            record[text.lane] = builder.select(is_null, text.address, marked);
            let (end, word) = (builder.offset(start, length), u64::from(WORD_BYTES));
            let end = builder.offset_by(end, word);
            text_bytes = builder.int_with(IntOp::And, end, !(word - 1));
            (start, length)
        };
        let places: Vec<_> = texts.iter().map(&mut place).collect();
        let text_words = builder.int_with(IntOp::Shl, text_bytes, (printf::INDEX_BITS - WORD_BYTES.ilog2()).into());
        record[0] = builder.int(IntOp::Or, record[0], text_words);
        let fixed_bytes = record.len() as u64 * u64::from(WORD_BYTES);
        let size = builder.offset_by(text_bytes, fixed_bytes);
        let size = builder.unsigned(size, Type::I32);
        let room_address = builder.offset_by(buffer, 4);
        let room = builder.load(Access::plain(Space::Global, 4), room_address, Type::I32, 1)[0];
        // One addition, as work-items that retried an exchange would take quadratic time, and over the bus. Once the
        // buffer is full they add nothing, so that the count does not wrap.
        let (count, order, nothing) = ((Place::Memory(Space::Global), buffer), builder.relaxed(), builder.word(0));
        let used = builder.atomic(AtomicOp::Load, count, order, &[], Type::I32)[0];
        let has_room = builder.test(IntTest::ULess, used, room);
        let wanted = builder.select(has_room, size, nothing);
        let start = builder.atomic(AtomicOp::Update(IntOp::Add), count, order, &[wanted], Type::I32)[0];
        let start = builder.int(IntOp::UMin, start, room);
        let left = builder.int(IntOp::Sub, room, start);
        let fits = builder.test(IntTest::ULessEqual, size, left);
        let (records, offset) = (builder.offset_by(buffer, HEADER_BYTES), builder.unsigned(start, Type::I64));
        let address = builder.offset(records, offset);
        let gap = builder.select(fits, nothing, left);
        let leaves_gap = builder.test_with(IntTest::NotEqual, gap, 0);
        builder.if_then(leaves_gap, |builder| {
            let no_call = builder.constant(Type::I64, u64::MAX);
            builder.store(Access::plain(Space::Global, WORD_BYTES), address, &[no_call]);
        });
        builder.if_then(fits, |builder| {
            builder.store(Access::plain(Space::Global, WORD_BYTES), address, &record);
            let address = builder.offset_by(address, fixed_bytes);
            for (text, &(start, length)) in texts.iter().zip(&places) {
                let to = builder.offset(address, start);
                text.copy(builder, to, length);
            }
        });
        let [done, failed] = [0, u32::MAX].map(|status| builder.word(status));
        builder.select(fits, done, failed)
    }
}
