//! Device-side enqueue: ranges, blocks and events. The library adds each command to its queue for the host to launch.

use spirv::Op;

use super::Translator;
use super::types::{Ty, TypeKind};
use crate::abi::enqueue::{LOCAL_ALIGNMENT, MARKER, WORD_BYTES};
use crate::front::spirv::reader::{Id, Instruction};
use crate::front::spirv::symbols::Symbol;
use crate::ir::{Access, Implicit, IntOp, IntTest, Space, Type, Value, Values};
use crate::{Result, limits};

const OUT_OF_RESOURCES: i32 = -5;
const INVALID_ARG_SIZE: i32 = -51;
const INVALID_EVENT_WAIT_LIST: i32 = -57;
const INVALID_NDRANGE: i32 = -160;

/// An `ndrange_t` has its dimensions, and then three offsets, three global sizes and three local sizes.
const RANGE_SCALARS: usize = 10;
const WORD: u32 = WORD_BYTES as u32;

/// A function that kernels enqueue, or ask about.
#[derive(Clone)]
pub struct Block {
    pub function: Symbol,
    pub literal_bytes: u32,
}

/// What kernels and markers have in common.
struct Order {
    queue: Value,
    block: u32,
    /// The address of a private range.
    range: Value,
    /// The number of events to wait for, their address, and where its own goes.
    events: [Value; 3],
    argument_words: u64,
    /// An error that is known already, or 0.
    refusal: Value,
}

impl Translator<'_, '_> {
    pub(super) fn enqueue(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let operands = instruction.skip(2);
        let value = match op {
            Op::BuildNDRange => return self.build_range(operands).map(Some),
            Op::GetDefaultQueue => return Ok(Some(Values::from_elem(self.implicit(Implicit::DefaultQueue), 1))),
            Op::CreateUserEvent => {
                let events = self.implicit(Implicit::DeviceEvents);
                return self.call_library("event_create", &[events], &[Type::I64]).map(Some);
            }
            Op::IsValidEvent => {
                let args = [self.implicit(Implicit::DeviceEvents), self.scalar(operands.word(0)?)?];
                let holds = self.call_library("event_is_valid", &args, &[Type::I32])?[0];
                return Ok(Some(Values::from_elem(self.builder.test_with(IntTest::NotEqual, holds, 0), 1)));
            }
            Op::EnqueueKernel => self.enqueue_kernel(operands)?,
            Op::EnqueueMarker => self.enqueue_marker(operands)?,
            Op::GetKernelWorkGroupSize => self.largest_group(operands)?,
            Op::GetKernelPreferredWorkGroupSizeMultiple | Op::GetKernelNDrangeMaxSubGroupSize => {
                self.max_sub_group_size()
            }
            Op::GetKernelMaxNumSubgroups => self.largest_group(operands).map(|items| self.sub_groups_for(items))?,
            Op::GetKernelNDrangeSubGroupCount => {
                let range = self.private_range(operands.word(0)?, operands)?;
                let items = self.call_library("range_group_size", &[range], &[Type::I32])?[0];
                let items = self.builder.int_with(IntOp::UMax, items, 1);
                self.sub_groups_for(items)
            }
            Op::GetKernelLocalSizeForSubgroupCount => {
                let (count, largest) = (self.word_operand(operands, 0)?, self.largest_group(operands.skip(1))?);
                let (lanes, builder) = (self.max_sub_group_size(), &mut self.builder);
                let (items, most) = (builder.int(IntOp::Mul, count, lanes), builder.int(IntOp::UDiv, largest, lanes));
                let (fits, none) = (builder.test(IntTest::ULessEqual, count, most), builder.word(0));
                builder.select(fits, items, none)
            }
            _ => return Ok(None),
        };
        Ok(Some(Values::from_elem(self.builder.unsigned(value, ty.lane()?), 1)))
    }

    pub(super) fn change_event(&mut self, op: Op, instruction: Instruction) -> Result<()> {
        let mut args = vec![self.implicit(Implicit::DeviceEvents), self.scalar(instruction.word(0)?)?];
        let (name, more) = match op {
            Op::RetainEvent => ("event_retain", None),
            Op::ReleaseEvent => ("event_release", None),
            Op::SetUserEventStatus => ("event_set_status", Some(self.word_operand(instruction, 1)?)),
            _ => ("event_capture", Some(self.scalar(instruction.word(2)?)?)),
        };
        args.extend(more);
        self.call_library(name, &args, &[]).map(drop)
    }

    fn build_range(&mut self, operands: Instruction) -> Result<Values> {
        let dimensions = self.lanes(operands.word(0)?)?.len();
        let (mut range, zero) =
            (Values::from_elem(self.builder.word(dimensions as u32), 1), self.builder.constant(Type::I64, 0));
        for position in [2, 0, 1] {
            let sizes = self.lanes(operands.word(position)?)?;
            range.extend(
                (0..3).map(|axis| sizes.get(axis).map_or(zero, |&size| self.builder.unsigned(size, Type::I64))),
            );
        }
        Ok(range)
    }

    /// The address of a private copy of a range, which modules give by value or by address.
    fn private_range(&mut self, id: Id, instruction: Instruction) -> Result<Value> {
        let operand = self.operand(id)?;
        let mut range = operand.lanes;
        if let TypeKind::Pointer(pointer) = operand.ty.kind {
            let (access, sizes) = (pointer.access(WORD), self.builder.offset_by(range[0], WORD_BYTES));
            range = self.builder.load(access, range[0], Type::I32, 1);
            range.extend(self.builder.load(access, sizes, Type::I64, RANGE_SCALARS - 1));
        }
        if range.len() != RANGE_SCALARS {
            return Err(instruction.malformed());
        }
        Ok(self.store_range(&range))
    }

    fn store_range(&mut self, range: &[Value]) -> Value {
        let (access, builder) = (Access::plain(Space::Private, WORD), &mut self.builder);
        let address = builder.function.add_slot(RANGE_SCALARS as u64 * WORD_BYTES, WORD);
        let sizes = builder.offset_by(address, WORD_BYTES);
        builder.store(access, address, &range[..1]);
        builder.store(access, sizes, &range[1..]);
        address
    }

    /// The number of a block. `operands` starts with its function, its literal and that one's size.
    fn block_number(&mut self, operands: Instruction) -> Result<u32> {
        let function = self.linker.symbols.function(self.source.role, operands.word(0)?)?;
        let literal_bytes = self.constant_bits(operands.word(2)?)?;
        limits::PAYLOAD_BYTES.check(literal_bytes)?;
        let (blocks, key) = (&mut self.linker.blocks, (function.key(), literal_bytes));
        Ok(*self.linker.block_numbers.entry(key).or_insert_with(|| {
            blocks.push(Block { function, literal_bytes: literal_bytes as u32 });
            blocks.len() as u32 - 1
        }))
    }

    fn largest_group(&mut self, operands: Instruction) -> Result<Value> {
        let items = self.block_number(operands).map(|block| self.implicit(Implicit::BlockGroupSize(block)))?;
        Ok(self.builder.unsigned(items, Type::I32))
    }

    /// Gives the index of the word where the arguments go, or an error.
    fn add_to_queue(&mut self, order: Order) -> Result<Value> {
        let Order { queue, block, range, events: [count, waits, returned], argument_words, refusal } = order;
        let (table, launch) = (self.implicit(Implicit::DeviceEvents), self.implicit(Implicit::Launch));
        let parent = self.builder.unsigned(launch, Type::I32);
        let [block, words] = [block, argument_words as u32].map(|word| self.builder.word(word));
        let args = [queue, table, parent, block, range, count, waits, returned, words, refusal];
        Ok(self.call_library("queue_add", &args, &[Type::I32])?[0])
    }

    fn event_operands(&mut self, operands: Instruction) -> Result<[Value; 3]> {
        Ok([self.word_operand(operands, 0)?, self.scalar(operands.word(1)?)?, self.scalar(operands.word(2)?)?])
    }

    fn error_if(&mut self, condition: Value, error: i32, otherwise: Value) -> Value {
        let error = self.builder.word(error as u32);
        self.builder.select(condition, error, otherwise)
    }

    fn enqueue_marker(&mut self, operands: Instruction) -> Result<Value> {
        let (queue, events) = (self.scalar(operands.word(0)?)?, self.event_operands(operands.skip(1))?);
        let mut range = [self.builder.constant(Type::I64, 0); RANGE_SCALARS];
        range[0] = self.builder.word(0);
        let waits_for_nothing = self.builder.test_with(IntTest::Equal, events[0], 0);
        let refusal = self.error_if(waits_for_nothing, INVALID_EVENT_WAIT_LIST, range[0]);
        let range = self.store_range(&range);
        let outcome = self.add_to_queue(Order { queue, block: MARKER, range, events, argument_words: 0, refusal })?;
        Ok(self.builder.int_with(IntOp::SMin, outcome, 0))
    }

    /// The flags do not matter: every child waits for the whole of its parent.
    fn enqueue_kernel(&mut self, operands: Instruction) -> Result<Value> {
        let (queue, range) = (self.scalar(operands.word(0)?)?, self.private_range(operands.word(2)?, operands)?);
        let (events, of_block) = (self.event_operands(operands.skip(3))?, operands.skip(6));
        let (block, (pointer, literal)) = (self.block_number(of_block)?, self.pointer(of_block.word(1)?)?);
        let Block { function, literal_bytes } = self.linker.blocks[block as usize].clone();
        let sizes = of_block.words_from(4).iter().map(|&id| self.local_size(id)).collect::<Result<Values>>()?;
        let parameters = function.source.module.function(function.id)?.filter(|inner| inner.is(Op::FunctionParameter));
        if parameters.count() != sizes.len() + 1 {
            return Err(operands.malformed());
        }

        let refusal = self.check_local_sizes(block, &sizes);
        let args =
            [range, self.largest_group(of_block)?, self.builder.word(function.source.uniform_work_groups.into())];
        let is_valid = self.call_library("range_is_valid", &args, &[Type::I32])?[0];
        let is_invalid = self.builder.test_with(IntTest::Equal, is_valid, 0);
        let refusal = self.error_if(is_invalid, INVALID_NDRANGE, refusal);

        let literal_words = u64::from(literal_bytes).div_ceil(WORD_BYTES);
        let argument_words = literal_words + sizes.len() as u64;
        let outcome = self.add_to_queue(Order { queue, block, range, events, argument_words, refusal })?;
        let (success, size) = (self.builder.word(0), self.builder.constant(Type::I64, literal_bytes.into()));
        let is_added = self.builder.test(IntTest::SLessEqual, success, outcome);
        let alignment = 1 << (self.constant_bits(of_block.word(3)?)? | WORD_BYTES).trailing_zeros();
        let status = self.only_if(is_added, Values::from_elem(outcome, 1), |this| {
            let (access, start) = (
                Access::plain(Space::Global, WORD),
                this.call_library("queue_word", &[queue, outcome], &[Type::I64])?[0],
            );
            // A device queue is in none of the tables by which kernels check their accesses.
            let site = this.builder.site.take();
            this.copy_bytes((access, start), (pointer.access(alignment), literal), size);
            if !sizes.is_empty() {
                let after = this.builder.offset_by(start, literal_words * WORD_BYTES);
                this.builder.store(access, after, &sizes);
            }
            this.builder.site = site.into();
            Ok(Values::from_elem(success, 1))
        });
        Ok(status?[0])
    }

    /// llvm-spirv gives the address of each size, where the specification has the size itself.
    fn local_size(&mut self, id: Id) -> Result<Value> {
        let Ok((pointer, address)) = self.pointer(id) else { return self.size_operand(id) };
        Ok(self.builder.load(pointer.access(WORD), address, Type::I64, 1)[0])
    }

    fn check_local_sizes(&mut self, block: u32, sizes: &[Value]) -> Value {
        let (mut refusal, mut total) = (self.builder.word(0), self.builder.constant(Type::I64, 0));
        if sizes.is_empty() {
            return refusal;
        }
        for &size in sizes {
            let is_empty = self.builder.test_with(IntTest::Equal, size, 0);
            refusal = self.error_if(is_empty, INVALID_ARG_SIZE, refusal);
            let (builder, padding) = (&mut self.builder, u64::from(LOCAL_ALIGNMENT) - 1);
            let padded = builder.int_with(IntOp::Add, total, padding);
            let start = builder.int_with(IntOp::And, padded, !padding);
            let bounded = builder.int_with(IntOp::UMin, size, u32::MAX.into());
            total = builder.int(IntOp::Add, start, bounded);
        }
        let room = self.implicit(Implicit::BlockLocalBytes(block));
        let is_too_much = self.builder.test(IntTest::ULess, room, total);
        self.error_if(is_too_much, OUT_OF_RESOURCES, refusal)
    }
}
