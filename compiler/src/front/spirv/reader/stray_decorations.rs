//! Mends modules in which llvm-spirv 15 left a conversion's decorations behind.
//!
//! When a phi names a value before its definition, that translator gives the definition a new id, decorates it, and
//! then swaps the id for the one in the phi. It hands ids out in order, so the place of the unused id says whose it was.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op};

use super::{HEADER_WORDS, Id, Instruction, Position, invalid};
use crate::Result;

/// Gives each saturation and rounding mode that decorates no instruction to the conversion that lost it.
pub fn return_to_owners(words: &mut [u32]) -> Result<()> {
    let mut strays: Vec<_> =
        instructions(words).filter_map(|(at, instruction)| Some((at, conversion_target(instruction)?))).collect();
    if strays.is_empty() {
        return Ok(());
    }
    let defined: FxHashSet<Id> = instructions(words).filter_map(|(_, instruction)| result(instruction)).collect();
    strays.retain(|(_, target)| !defined.contains(target));
    let owners = conversions_by_lost_id(words, &defined);
    for (at, target) in strays {
        let undefined = || invalid(format!("%{target} has a saturation or a rounding mode, but no definition"));
        words[at + 1] = *owners.get(&target).ok_or_else(undefined)?;
    }
    Ok(())
}

/// Stops at a broken instruction, which indexing reports.
fn instructions(words: &[u32]) -> impl Iterator<Item = (Position, Instruction<'_>)> {
    let starting = |at| Some((at, Instruction::at(words, at).ok()?));
    std::iter::successors(starting(HEADER_WORDS), move |(at, last)| starting(at + last.word_count()))
}

/// What the instruction decorates, if it changes the result of a conversion.
fn conversion_target(instruction: Instruction) -> Option<Id> {
    let &[target, kind, ..] = instruction.operands else { return None };
    let kinds = [Decoration::SaturatedConversion as u32, Decoration::FPRoundingMode as u32];
    (instruction.is(Op::Decorate) && kinds.contains(&kind)).then_some(target)
}

fn result(instruction: Instruction) -> Option<Id> {
    static PLACES: LazyLock<FxHashMap<u32, usize>> = LazyLock::new(|| {
        let place = |operands: &[LogicalOperand]| operands.iter().position(|each| each.kind == OperandKind::IdResult);
        INSTRUCTION_TABLE.iter().filter_map(|form| Some((form.opcode as u32, place(form.operands)?))).collect()
    });
    instruction.operands.get(*PLACES.get(&instruction.opcode)?).copied()
}

fn conversions_by_lost_id(words: &[u32], defined: &FxHashSet<Id>) -> FxHashMap<Id, Id> {
    let (mut owners, mut named_by_phis, mut newest) = (FxHashMap::default(), FxHashSet::<Id>::default(), 0);
    for (_, instruction) in instructions(words).skip_while(|(_, instruction)| !instruction.is(Op::Function)) {
        let Some(id) = result(instruction) else { continue };
        if named_by_phis.contains(&id) {
            // Types and constants take ids in between.
            let Some(lost) = (newest..=Id::MAX).skip(1).find(|id| !defined.contains(id)) else { break };
            newest = lost;
            if (Op::ConvertFToU as u32..=Op::SatConvertUToS as u32).contains(&instruction.opcode) {
                owners.insert(lost, id);
            }
        } else {
            newest = newest.max(id);
        }
        if instruction.is(Op::Phi) {
            named_by_phis.extend(instruction.words_from(2).iter().step_by(2));
        }
    }
    owners
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Phis name `%5` and `%6`, whose first ids were 11 and 13. The decoration's target is word 6.
    fn module(saturated: Id) -> Vec<u32> {
        let instructions: [(Op, &[u32]); 8] = [
            (Op::Decorate, &[saturated, Decoration::SaturatedConversion as u32]),
            (Op::Constant, &[1, 12, 0]),
            (Op::Function, &[1, 2, 0, 1]),
            (Op::Phi, &[1, 7, 5, 3]),
            (Op::Phi, &[1, 8, 6, 3]),
            (Op::Load, &[1, 10, 4]),
            (Op::UConvert, &[1, 5, 10]),
            (Op::UConvert, &[1, 6, 12]),
        ];
        let words =
            instructions.map(|(op, operands)| [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat());
        [vec![0; HEADER_WORDS], words.concat()].concat()
    }

    #[test]
    fn neighbours_are_told_apart() {
        for (target, owner) in [(11, 5), (13, 6), (6, 6)] {
            let mut words = module(target);
            return_to_owners(&mut words).unwrap();
            assert_eq!(words, module(owner));
        }
    }

    #[test]
    fn a_decoration_that_no_conversion_lost_is_refused() {
        assert!(return_to_owners(&mut module(9)).unwrap_err().to_string().contains("%9 has a saturation"));
    }
}
