//! Inline assembly, whose constraints are those of NVIDIA's compilers.

use spirv::{Decoration, Op};

use super::Translator;
use super::types::{Ty, TypeKind};
use crate::front::spirv::reader::{Id, Instruction};
use crate::ir::{self, Assembly, Cast, IntTest, Purity, Space, Type, Use, Value, Values};
use crate::{Error, Result};

/// The letter of each kind of register. Only halves have registers of 16 bits.
const REGISTERS: [(char, Type); 6] =
    [('h', Type::F16), ('r', Type::I32), ('l', Type::I64), ('f', Type::F32), ('d', Type::F64), ('b', Type::Bool)];

fn refused(reason: String) -> Error {
    Error::Program(format!("inline assembly {reason}"))
}

fn register(constraint: &str) -> Result<Type> {
    let letter = constraint.trim_start_matches(['=', '&', '%']).chars().next();
    let found = REGISTERS.into_iter().find(|row| Some(row.0) == letter);
    found.map(|row| row.1).ok_or_else(|| refused(format!("has the constraint `{constraint}`, which names no register")))
}

impl Translator<'_, '_> {
    pub(super) fn assembly(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        if op != Op::AsmCallINTEL {
            return Ok(None);
        }
        if !self.linker.target.inline_assembly {
            return Err(Error::Unsupported("inline assembly on this device".into()));
        }
        let (id, given) = (instruction.word(2)?, instruction.words_from(3));
        let definition = self.module.definition(id)?;
        let text_words = definition.words_from(4).iter().position(|word| word.to_le_bytes().contains(&0)).unwrap_or(0);
        let (text, constraints) = (definition.string(4)?, definition.string(5 + text_words)?);
        let operands =
            constraints.split(',').filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'));
        let (outputs, inputs): (Vec<_>, Vec<_>) = operands.partition(|constraint| constraint.starts_with('='));
        let registers = outputs.into_iter().map(register).collect::<Result<Vec<_>>>()?;
        if registers.len() as u64 != ty.scalars || inputs.len() != given.len() {
            return Err(refused("has an operand that is not one scalar".into()));
        }
        let taken = inputs.iter().zip(given).map(|(constraint, &id)| self.assembly_operand(constraint, id, &registers));
        let (args, uses): (Values, Vec<Use>) = taken.collect::<Result<_>>()?;
        let statement = Assembly::parse(&text, registers.len(), uses);
        self.linker.assemblies.push(statement.ok_or_else(|| refused("names an operand that it lacks".into()))?);
        let has_effect =
            self.module.is_decorated(id, Decoration::SideEffectsINTEL) || constraints.contains("~{memory}");
        let purity = if has_effect { Purity::Effect } else { Purity::Fixed };
        let op = ir::Op::Assembly(self.linker.assemblies.len() as u32 - 1, purity);
        let inst = self.builder.function.add_mixed_inst(op, args, registers.into_iter());
        self.builder.function.blocks[self.builder.block].insts.push(inst);
        let results = self.builder.function.insts[inst].results().zip(ty.scalar_types());
        Ok(Some(results.map(|(result, ty)| self.with_same_bits(result, ty)).collect()))
    }

    fn assembly_operand(&mut self, constraint: &str, id: Id, outputs: &[Type]) -> Result<(Value, Use)> {
        let operand = self.operand(id)?;
        let &[mut value] = &operand.lanes[..] else {
            return Err(refused("has an operand that is not one scalar".into()));
        };
        let space = if let TypeKind::Pointer(pointer) = operand.ty.kind { pointer.space } else { Space::Global };
        if matches!(space, Space::Local | Space::Private) {
            // The statement wants the address within that space, without our tag.
            value = self.builder.cast(Cast::Truncate, value, Type::I32);
        }
        let tied = constraint.parse().ok().and_then(|output: u32| Some((output, *outputs.get(output as usize)?)));
        let (ty, usage) = match tied {
            Some((output, ty)) => (ty, Use::StartOf(output)),
            None if constraint.starts_with(['n', 'i']) => (self.builder.ty(value), Use::Constant),
            None if space == Space::Generic && constraint.starts_with('l') => (Type::I64, Use::Generic),
            None => (register(constraint)?, Use::Register),
        };
        Ok((self.with_same_bits(value, ty), usage))
    }

    fn with_same_bits(&mut self, value: Value, ty: Type) -> Value {
        let builder = &mut self.builder;
        let bits = match builder.ty(value) {
            from if from == ty => return value,
            Type::Bool => builder.widen_bool(value, Type::I32),
            _ => builder.as_int(value),
        };
        if ty == Type::Bool {
            return builder.test_with(IntTest::NotEqual, bits, 0);
        }
        let resized = builder.unsigned(bits, ty.as_int());
        builder.bitcast(resized, ty)
    }
}
