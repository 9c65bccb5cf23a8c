//! Inline assembly: the program's, and that in which the passes spell what only this back end has.

use super::Emitter;
use super::operands::Operand;
use crate::ir::{Assembly, Inst, Piece, Use};
use crate::{Error, Result};

impl Emitter<'_> {
    pub(super) fn assembly(&mut self, assembly: &Assembly, inst: Inst) -> Result<()> {
        let data = &self.function.insts[inst];
        let mut operands: Vec<Operand> = data.results().map(|result| self.home(result)).collect();
        for (&arg, usage) in data.args.iter().zip(&assembly.uses) {
            let operand = match *usage {
                Use::Register => self.in_register(arg),
                Use::Generic => self.generic_address(arg),
                Use::Constant if self.function.bits(arg).is_some() => self.operand(arg),
                Use::Constant => {
                    let name = &self.context.descriptor.name;
                    return Err(Error::Program(format!(
                        "inline assembly in `{name}` needs a constant where it has none"
                    )));
                }
                Use::StartOf(result) => {
                    let (to, from) = (operands[result as usize], self.operand(arg));
                    self.copy(to, from, self.function.ty(arg));
                    to
                }
            };
            operands.push(operand);
        }
        self.labels += 1;
        self.text.push('\t');
        for piece in &assembly.pieces {
            match piece {
                Piece::Text(text) => self.text += text,
                Piece::Operand(number) => self.text += &operands[*number as usize].to_string(),
                Piece::Unique => self.text += &self.labels.to_string(),
            }
        }
        self.text.push('\n');
        Ok(())
    }
}
