//! From Kernel SPIR-V to the IR. Only the functions that a kernel may reach are translated.

mod arithmetic;
mod assembly;
mod assertion;
mod async_copy;
mod atomic;
mod body;
mod clock;
mod composite;
mod constants;
mod convert;
mod dot_product;
mod enqueue;
mod extended;
mod group;
mod image;
mod kernel;
mod library;
mod linker;
mod matrix;
mod memory;
mod odd_integers;
mod pipe;
mod printf;
mod source_map;
mod types;
mod variables;
mod vector_memory;
mod wide_integers;
mod work_item;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::Op;

pub use kernel::{Daring, TranslatedKernel};
use linker::Linker;
pub use linker::{Linked, link};
use odd_integers::HighBits;
use types::Ty;

use crate::front::spirv::reader::{Id, Instruction, Module, invalid};
use crate::front::spirv::symbols::Source;
use crate::ir::{Builder, Function, Type, Value, Values};
use crate::{Error, Result, limits};

/// A SPIR-V value: its scalars, in the order of their addresses.
#[derive(Clone)]
struct Operand {
    ty: Rc<Ty>,
    lanes: Values,
}

/// Translates instructions of one module into one function.
struct Translator<'a, 'p> {
    linker: &'a mut Linker<'p>,
    source: &'a Source,
    module: &'a Module,
    builder: Builder<'a>,
    operands: FxHashMap<Id, Operand>,
    /// The `OpLine` in force.
    line: Option<Instruction<'a>>,
    /// For the instruction that is being translated.
    high_bits: HighBits,
    /// What each loaded work-item vector gives for a dimension that it lacks.
    beyond_last_dimension: FxHashMap<Id, u64>,
}

/// Translates the instructions of one family, and returns `None` for all others. It gets the result's type, and
/// the instruction.
type Family<'a, 'p> = fn(&mut Translator<'a, 'p>, Op, &Ty, Instruction) -> Result<Option<Values>>;

impl<'a, 'p> Translator<'a, 'p> {
    fn new(linker: &'a mut Linker<'p>, source: &'a Source, function: &'a mut Function) -> Self {
        Self {
            linker,
            source,
            module: &source.module,
            builder: Builder::new(function, Function::ENTRY),
            operands: FxHashMap::default(),
            line: None,
            high_bits: HighBits::Zero,
            beyond_last_dimension: FxHashMap::default(),
        }
    }

    /// Any instruction but those of control flow.
    fn instruction(&mut self, instruction: Instruction) -> Result<()> {
        let op = instruction.op().ok_or_else(|| unsupported(instruction))?;
        match op {
            Op::Nop | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR | Op::UntypedPrefetchKHR => {}
            Op::ExtInst if self.is_non_semantic(instruction.word(2)?)? => {}
            Op::SubgroupImageBlockWriteINTEL => self.write_image_block(instruction)?,
            Op::ImageWrite => self.write_image(instruction)?,
            Op::CooperativeMatrixStoreKHR => self.store_matrix(instruction)?,
            Op::Store => self.store(instruction)?,
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(op, instruction)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, instruction)?,
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(op, instruction)?,
            Op::SubgroupBlockWriteINTEL => self.block_write(instruction)?,
            Op::CommitReadPipe | Op::CommitWritePipe | Op::GroupCommitReadPipe | Op::GroupCommitWritePipe => {
                self.commit_packets(op, instruction)?;
            }
            Op::RetainEvent | Op::ReleaseEvent | Op::SetUserEventStatus | Op::CaptureEventProfilingInfo => {
                self.change_event(op, instruction)?;
            }
            Op::GroupWaitEvents => self.work_group_barrier(),
            _ => {
                let operand = self.compute(op, instruction)?;
                self.operands.insert(instruction.word(1)?, operand);
            }
        }
        if self.builder.saw_wrong_types {
            return Err(instruction.malformed());
        }
        self.check_growth()
    }

    /// An instruction that has a result.
    fn compute(&mut self, op: Op, instruction: Instruction) -> Result<Operand> {
        let families: [Family; _] = [
            Self::wide_integer,
            Self::matrix,
            Self::memory,
            Self::arithmetic,
            Self::composite,
            Self::conversion,
            Self::function_call,
            Self::extended,
            Self::atomic,
            Self::async_copy,
            Self::clock,
            Self::group,
            Self::dot_product,
            Self::image,
            Self::assembly,
            Self::pipe,
            Self::enqueue,
        ];
        let type_id =
            instruction.word(0).ok().filter(|&id| self.is_type(id)).ok_or_else(|| unsupported(instruction))?;
        let ty = self.ty(type_id)?;
        limits::VALUE_SCALARS.check(ty.scalars)?;
        let outer = std::mem::replace(&mut self.high_bits, HighBits::of(op, instruction));
        for family in families {
            if let Some(lanes) = family(self, op, &ty, instruction)? {
                self.high_bits = outer;
                return self.typed(ty, lanes).ok_or_else(|| instruction.malformed());
            }
        }
        Err(unsupported(instruction))
    }

    /// The operand, if the lanes are those of the type.
    fn typed(&mut self, ty: Rc<Ty>, lanes: Values) -> Option<Operand> {
        self.linker.spent += lanes.len();
        let fits = ty.scalars == lanes.len() as u64
            && ty.scalar_types().into_iter().eq(lanes.iter().map(|&lane| self.builder.ty(lane)));
        fits.then(|| Operand { lanes: self.cut_odd(&ty, lanes), ty })
    }

    fn check_growth(&self) -> Result<()> {
        limits::FUNCTION_VALUES.check(self.builder.function.size())?;
        limits::PROGRAM_VALUES.check(self.linker.spent)
    }

    fn operand(&mut self, id: Id) -> Result<Operand> {
        let operand = match self.operands.get(&id) {
            Some(operand) => operand.clone(),
            None => self.nested(|this| this.global_operand(id))?,
        };
        self.extend_odd(operand)
    }

    fn lanes(&mut self, id: Id) -> Result<Values> {
        Ok(self.operand(id)?.lanes)
    }

    fn scalar(&mut self, id: Id) -> Result<Value> {
        match self.lanes(id)?[..] {
            [only] => Ok(only),
            _ => Err(invalid(format!("%{id} is not a scalar"))),
        }
    }

    /// An integer operand as an `I64`, zero-extended.
    fn size_operand(&mut self, id: Id) -> Result<Value> {
        let value = self.scalar(id)?;
        Ok(self.builder.unsigned(value, Type::I64))
    }

    /// Applies `each` to the first lanes of the operands, then to the second, and so on. A scalar serves all lanes.
    fn lane_by_lane(
        &mut self,
        ids: &[Id],
        mut each: impl FnMut(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Values> {
        let operands = ids.iter().map(|&id| self.lanes(id)).collect::<Result<Vec<_>>>()?;
        let count = operands.iter().map(|lanes| lanes.len()).max().unwrap_or(0);
        if operands.iter().any(|lanes| lanes.len() != count && lanes.len() != 1) {
            return Err(invalid("the operands of an instruction differ in length"));
        }
        (0..count)
            .map(|lane| each(self, &operands.iter().map(|lanes| lanes[lane % lanes.len()]).collect::<Values>()))
            .collect()
    }

    /// [`Self::lane_by_lane`] over the `N` operands after the result's type and id.
    fn map<const N: usize>(
        &mut self,
        instruction: Instruction,
        mut each: impl FnMut(&mut Self, [Value; N]) -> Result<Value>,
    ) -> Result<Values> {
        let ids = instruction.operands.get(2..2 + N).ok_or_else(|| instruction.malformed())?;
        self.lane_by_lane(ids, |this, args| each(this, std::array::from_fn(|index| args[index])))
    }

    /// Runs one level deeper in a chain of definitions that the input controls.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.linker.depth += 1;
        let result = limits::NESTING.check(self.linker.depth).and_then(|()| inner(self));
        self.linker.depth -= 1;
        result
    }
}

fn unsupported(instruction: Instruction) -> Error {
    Error::Unsupported(format!("the SPIR-V instruction {}", instruction.name()))
}
