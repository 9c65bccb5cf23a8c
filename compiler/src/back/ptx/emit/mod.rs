//! Writes PTX.
//!
//! Instructions are written last to first, and a pure one only if something has asked for its register. So an
//! instruction can take in those that compute its operands, and what is then left unused vanishes.

/// Appends one instruction.
macro_rules! put {
    ($emitter:expr, $($text:tt)*) => {{
        let instruction = format!($($text)*);
        $emitter.text.extend(["\t", &instruction, ";\n"]);
    }};
}

mod assembly;
mod calls;
mod control;
mod floats;
mod inputs;
mod integers;
mod memory;
mod operands;
mod synchronisation;

use std::collections::BTreeSet;
use std::fmt::Write;

pub use floats::HALF_ARITHMETIC;
use operands::Registers;

use super::PtxTarget;
use super::specialise::{ANY_LOCAL_SIZE, SET_MODE, entry_point};
use super::statements::OPAQUE_ZERO;
use crate::abi::MathMode;
use crate::abi::descriptor::{ArgumentKind, KernelDescriptor, PayloadRoute};
use crate::analysis::Loops;
use crate::back::common::local_block::LocalBlock;
use crate::ir::{Assembly, Callee, Cfg, Dominators, Function, Inst, Op, Slot, Unroll, Value};
use crate::{Error, Result};

/// The name of the one array that holds all local memory.
pub const LOCAL_BLOCK: &str = "local_block";

/// A zero that seems to differ between lanes. The assembler overlooks what a callee stores in its caller's private
/// variables, and takes a load from them for the same in all lanes unless the address is not.
const OWN_ZERO: &str = "%own_zero";

/// What the functions of one module share.
pub struct Context<'a> {
    pub target: &'a PtxTarget,
    pub descriptor: &'a KernelDescriptor,
    pub math: MathMode,
    pub local_block: &'a LocalBlock,
    pub assemblies: &'a [Assembly],
    pub callees: &'a [(Callee, Function)],
}

struct Emitter<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    registers: Registers,
    /// What has been written since the last piece was put aside.
    text: String,
    labels: u32,
    slots: BTreeSet<Slot>,
    modes: BTreeSet<u32>,
    is_kernel: bool,
    makes_calls: bool,
}

pub fn emit(kernel: &Function, context: &Context) -> Result<Vec<u8>> {
    let Context { target: &PtxTarget { architecture, version, .. }, descriptor, .. } = *context;
    let mut text =
        format!(".version {}.{}\n.target sm_{architecture}\n.address_size 64\n\n", version / 10, version % 10);
    _ = writeln!(text, ".extern .shared .align {} .b8 {LOCAL_BLOCK}[];", local_alignment(context));
    for (callee, function) in context.callees {
        _ = writeln!(text, "{};", calls::signature(*callee, function));
    }
    for (callee, function) in context.callees {
        _ = write!(text, "\n// {:?}\n{}\n", function.name, calls::signature(*callee, function));
        text += &Emitter::new(context, function, false).body()?;
    }
    let parameter = match (descriptor.payload_route, descriptor.payload_size) {
        (_, 0) => String::new(),
        (PayloadRoute::Direct, size) => format!(".param .align 8 .b8 payload[{size}]"),
        (PayloadRoute::Buffer, _) => ".param .align 8 .b8 payload[8]".into(),
    };
    let fits = |size: &[u32; 3]| size.iter().map(|&side| u128::from(side)).product::<u128>().wrapping_sub(1) < 1024;
    let bound = match descriptor.attributes.required_work_group_size.filter(fits) {
        Some([x, y, z]) => format!(".maxntid {x}, {y}, {z}"),
        None => ANY_LOCAL_SIZE.into(),
    };
    _ = write!(text, "\n.visible .entry {}({parameter})\n{bound}\n", entry_point(descriptor));
    text += &Emitter::new(context, kernel, true).body()?;
    // The assembler refuses anything but ASCII, even in comments.
    Ok(text.chars().map(|letter| if letter.is_ascii() && letter != '\0' { letter as u8 } else { b'?' }).collect())
}

fn local_alignment(context: &Context) -> u32 {
    let of_arguments = context.descriptor.arguments.iter().filter_map(|argument| match argument.kind {
        ArgumentKind::Local { alignment } => Some(alignment),
        _ => None,
    });
    of_arguments.fold(context.local_block.alignment.max(16), u32::max)
}

impl<'a> Emitter<'a> {
    fn new(context: &'a Context, function: &'a Function, is_kernel: bool) -> Self {
        let (registers, text, slots, modes) = Default::default();
        let makes_calls = function.callees().next().is_some();
        Self { context, function, registers, text, labels: 0, slots, modes, is_kernel, makes_calls }
    }

    fn has(&self, architecture: u32) -> bool {
        self.context.target.architecture >= architecture
    }

    fn body(mut self) -> Result<String> {
        let cfg = Cfg::new(self.function);
        let loops = Loops::new(self.function, &cfg, &Dominators::new(&cfg))?;
        let stays_rolled = |block| loops.headed_by(block).is_some_and(|found| found.unroll == Some(Unroll::Never));
        let mut pieces = Vec::new();
        for (position, &block) in cfg.order.iter().enumerate().rev() {
            let next = cfg.order.get(position + 1).copied();
            match self.test_to_repeat(block, &loops).filter(|&header| !stays_rolled(header)) {
                Some(header) => self.repeat_test(block, header, next)?,
                None => self.terminator(block, next),
            }
            pieces.push(std::mem::take(&mut self.text));
            for &inst in self.function.blocks[block].insts.iter().rev() {
                let data = &self.function.insts[inst];
                if !data.op.is_pure() || data.results().any(|result| self.registers.is_used(result)) {
                    self.instruction(inst)?;
                    pieces.push(std::mem::take(&mut self.text));
                }
            }
            self.start_of(block, stays_rolled(block));
            pieces.push(std::mem::take(&mut self.text));
        }
        self.declarations();
        Ok(["{\n".into(), self.text].into_iter().chain(pieces.into_iter().rev()).chain(["}\n".into()]).collect())
    }

    fn declarations(&mut self) {
        self.text += &self.registers.declarations();
        if self.makes_calls && !self.slots.is_empty() {
            put!(self, ".reg .b32 {OWN_ZERO}, %own_lane");
            put!(self, "mov.u32 %own_lane, %laneid");
            _ = writeln!(self.text, "\t{}", OPAQUE_ZERO.replace("$0", OWN_ZERO));
            put!(self, "and.b32 {OWN_ZERO}, {OWN_ZERO}, %own_lane");
        }
        for slot in std::mem::take(&mut self.slots) {
            let data = self.function.slots[slot];
            // With more alignment than it needs, the assembler can join neighbouring accesses.
            let align = data.align.max(1 << data.size.trailing_zeros().min(4));
            put!(self, ".local .align {align} .b8 {slot}[{}]", data.size.max(1));
        }
        for argument in std::mem::take(&mut self.modes) {
            put!(self, ".reg .b32 %mode{argument}");
            _ = writeln!(self.text, "{SET_MODE}{argument}, 0;");
        }
    }

    fn instruction(&mut self, inst: Inst) -> Result<()> {
        let data = &self.function.insts[inst];
        match data.op {
            Op::Load(access) => self.load(access, inst),
            Op::Store(access) => self.store(access, &data.args),
            Op::Atomic(op, place) => self.atomic(op, place, inst),
            Op::Barrier | Op::Fence => self.barrier(&data.args),
            Op::Clock(scope) => data.results().for_each(|result| self.clock(scope, result)),
            Op::Call(callee) => self.call(callee, inst),
            Op::Assembly(index, _) => self.assembly(&self.context.assemblies[index as usize], inst)?,
            op => {
                let result = data.results().next().filter(|_| op.is_pure());
                result.and_then(|result| self.computation(op, &data.args, result)).ok_or_else(|| {
                    Error::Internal(format!("{op:?} of {:?} has no form in PTX", self.function.result_type(inst)))
                })?;
            }
        }
        Ok(())
    }

    fn computation(&mut self, op: Op, args: &[Value], result: Value) -> Option<()> {
        match op {
            Op::Input(input) => self.input(input, result),
            Op::Payload(offset) => self.payload(offset, result),
            Op::PayloadAt => self.payload_at(args[0], result),
            Op::Mode(argument) => self.mode(argument, result),
            Op::Int(_) | Op::NoWrap(_) | Op::Offset => self.integer(op.int_op()?, [args[0], args[1]], result)?,
            Op::IntTest(test) => self.integer_test(test, args, result)?,
            Op::BitCount | Op::BitReverse | Op::PackedDot { .. } | Op::Concat => self.bit_operation(op, args, result),
            Op::Select => self.select(args, result),
            Op::Cast(cast) => self.cast(cast, args[0], result),
            Op::Float { op, exact } => self.float(op, exact, args, result),
            Op::FloatTest(test) => self.float_test(test, args, result),
            Op::Math(op) => self.math(op, args, result),
            _ => return None,
        }
        Some(())
    }
}
