//! Instructions as slices of words, with checked access to their operands.

use spirv::Op;

use crate::{Error, Result};

pub type Id = u32;

pub fn invalid(reason: impl Into<String>) -> Error {
    Error::InvalidIl(reason.into())
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub opcode: u32,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// The instruction that starts at `words[at]`.
    pub fn at(words: &'a [u32], at: usize) -> Result<Self> {
        let head = *words.get(at).ok_or_else(|| invalid("the module ends inside a function"))?;
        let operands = words.get(at + 1..at + (head >> 16) as usize);
        let operands = operands.ok_or_else(|| invalid(format!("the instruction at word {at} has a wrong length")))?;
        Ok(Self { opcode: head & 0xffff, operands })
    }

    pub fn word_count(self) -> usize {
        self.operands.len() + 1
    }

    /// `None` for an opcode newer than our grammar.
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode)
    }

    pub fn is(self, op: Op) -> bool {
        self.opcode == op as u32
    }

    pub fn name(self) -> String {
        self.op().map_or_else(|| format!("opcode {}", self.opcode), |op| format!("Op{op:?}"))
    }

    pub fn malformed(self) -> Error {
        invalid(format!("{} has missing or unsuitable operands", self.name()))
    }

    /// Of a typed or an untyped variable.
    pub fn initialiser(&self) -> Option<u32> {
        self.operands.get(if self.is(Op::Variable) { 3 } else { 4 }).copied()
    }

    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| self.malformed())
    }

    pub fn words_from(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The same instruction without its first operands.
    pub fn skip(self, count: usize) -> Self {
        Self { operands: self.words_from(count), ..self }
    }

    pub fn string(self, index: usize) -> Result<String> {
        let bytes: Vec<u8> = self.words_from(index).iter().flat_map(|word| word.to_le_bytes()).collect();
        let text = std::ffi::CStr::from_bytes_until_nul(&bytes).map_err(|_| self.malformed())?;
        Ok(text.to_string_lossy().into_owned())
    }
}

/// A literal number of one or two words.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |value, &word| value << 32 | u64::from(word))
}
