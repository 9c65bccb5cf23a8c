//! The values that a module defines outside its functions.

use spirv::{Decoration, Op};

use super::{Operand, Translator, unsupported};
use crate::front::spirv::reader::{Id, Instruction, invalid, literal};
use crate::ir::{Def, Type, Values};
use crate::{Result, limits};

impl Translator<'_, '_> {
    pub(super) fn global_operand(&mut self, id: Id) -> Result<Operand> {
        let definition = self.module.definition(id)?;
        let ty = self.ty(definition.word(0)?)?;
        limits::VALUE_SCALARS.check(ty.scalars)?;
        let chosen = || self.source.spec_constants.get(&self.module.decoration(id, Decoration::SpecId)?).copied();
        let lanes = match definition.op() {
            Some(Op::Constant | Op::SpecConstant) if ty.wide_bits.is_some() => {
                definition.words_from(2).chunks(2).map(|word| self.builder.constant(Type::I64, literal(word))).collect()
            }
            Some(Op::Constant | Op::SpecConstant) => {
                let bits = chosen().unwrap_or(literal(definition.words_from(2)));
                Values::from_elem(self.builder.constant(ty.lane()?, bits), 1)
            }
            Some(op @ (Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse)) => {
                let holds = chosen().map_or(matches!(op, Op::ConstantTrue | Op::SpecConstantTrue), |bits| bits != 0);
                Values::from_elem(self.builder.constant(ty.lane()?, holds.into()), 1)
            }
            Some(Op::ConstantNull) => ty.scalar_types().into_iter().map(|ty| self.builder.constant(ty, 0)).collect(),
            Some(Op::ConstantComposite | Op::SpecConstantComposite) if ty.matrix.is_some() => {
                self.spread(&ty, definition)?
            }
            Some(Op::ConstantComposite | Op::SpecConstantComposite) => self.concatenated(definition.words_from(2))?,
            Some(Op::SpecConstantOp) => self.spec_constant_op(definition)?,
            Some(Op::Variable | Op::UntypedVariableKHR) => Values::from_elem(self.global_variable(id)?, 1),
            Some(Op::ConstantSampler) => self.constant_sampler(definition)?,
            Some(Op::ConstantFunctionPointerINTEL) => Values::from_elem(self.function_address(definition.word(2)?), 1),
            Some(Op::Undef) => self.undefined(&ty),
            _ => return Err(unsupported(definition)),
        };
        let operand = self.typed(ty, lanes).ok_or_else(|| definition.malformed())?;
        self.check_growth()?;
        // What needed an instruction belongs to the current block, and a work-item variable is filled there too.
        let is_placeless = |&lane| !matches!(self.builder.function.def(lane), Def::Result(_) | Def::Param(_));
        let is_private = operand.ty.pointer().is_ok_and(|pointer| pointer.space != crate::ir::Space::Global);
        if operand.lanes.iter().all(is_placeless) && !is_private {
            self.operands.insert(id, operand.clone());
        }
        Ok(operand)
    }

    fn spec_constant_op(&mut self, definition: Instruction) -> Result<Values> {
        let operands = [&[definition.word(0)?, definition.word(1)?], definition.words_from(3)].concat();
        let inner = Instruction { opcode: definition.word(2)?, operands: &operands };
        Ok(self.compute(inner.op().ok_or_else(|| unsupported(inner))?, inner)?.lanes)
    }

    /// The bits of a scalar that must be known now.
    pub(super) fn constant_bits(&mut self, id: Id) -> Result<u64> {
        let value = self.scalar(id)?;
        self.builder.function.bits(value).ok_or_else(|| invalid(format!("%{id} is not a constant")))
    }

    /// Writes a constant into the program's data. Tables can be large, so they are not split into values first.
    pub(super) fn initialise(&mut self, offset: u64, id: Id) -> Result<()> {
        let definition = self.module.definition(id)?;
        self.linker.spent += 1;
        self.check_growth()?;
        match definition.op() {
            Some(Op::ConstantNull | Op::Undef) => {}
            Some(Op::ConstantComposite | Op::SpecConstantComposite) => {
                let ty = self.ty(definition.word(0)?)?;
                for (index, &part) in definition.words_from(2).iter().enumerate() {
                    let (_, at) = ty.part(index as u64).ok_or_else(|| definition.malformed())?;
                    self.nested(|this| this.initialise(offset + at, part))?;
                }
            }
            _ => {
                let Operand { ty, lanes } = self.operand(id)?;
                let places = ty.runs().into_iter().flat_map(|run| {
                    (0..run.count as u64).map(move |lane| (run.offset + lane * u64::from(run.ty.bytes()), run.ty))
                });
                for ((at, ty), lane) in places.zip(lanes) {
                    self.linker.data.write(offset + at, ty, self.builder.function.def(lane))?;
                }
            }
        }
        Ok(())
    }
}
