//! The code of a function.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::metadata::Metadata;
use super::stream::{Block, Record, signed};
use super::{
    Access, BlockIndex, KernelNotes, Kind, Location, Module, Operation, Ordering, Type, TypeIndex, Unroll, Update,
    Value, ValueIndex, alignment, constants, entry, malformed,
};
use crate::{Error, Result};

const ATTACHMENT_BLOCK: u64 = 16;
const CALL_HAS_MATH_FLAGS: u64 = 1 << 17;

/// Its values are numbered on from the module's: the parameters, the constants, then the results of instructions.
#[derive(Default)]
pub struct Body {
    pub(super) constants: Vec<Value>,
    pub(super) first_constant: ValueIndex,
    pub instructions: Vec<Instruction>,
    /// Each is a run of instructions, the last of which is its terminator.
    blocks: Vec<Range<usize>>,
    /// How many values it adds to the module's.
    pub value_count: usize,
    /// By the index of the branch that goes round the loop.
    unroll_hints: FxHashMap<usize, Unroll>,
    pub notes: KernelNotes,
}

pub struct Instruction {
    pub operation: Operation,
    pub result: Option<ValueIndex>,
    pub location: Option<Location>,
}

impl Body {
    pub(super) fn read<'a>(
        block: &'a Block,
        module: &Module,
        ty: TypeIndex,
        metadata: &mut Metadata<'a>,
    ) -> Result<Self> {
        let mut body = Self { first_constant: module.values.len() + module.signature(ty)?.1.len(), ..Self::default() };
        constants::read(block, &module.types, &mut body.constants)?;
        metadata.enter(block)?;
        let (mut next, mut location) = (body.first_constant + body.constants.len(), None);
        for record in block.records() {
            match (record.code, record.fields) {
                // The number of blocks, operand bundles, users of labels, and debug records.
                (1 | 55 | 60..=66, _) => continue,
                (35, &[line, column, scope, ..]) => location = metadata.location(scope, line, column),
                (33, _) => {}
                _ => {
                    let decoded = Decoder { record, module, next, operands: SmallVec::new() }.decode();
                    // Its own location would follow, so the last one must do.
                    body.add(decoded.map_err(|error| Location::of(error, location.as_ref()))?, &mut next);
                    continue;
                }
            }
            if let Some(last) = body.instructions.last_mut() {
                last.location.clone_from(&location);
            }
        }
        body.value_count = next - module.values.len();
        let targets = (0..body.blocks.len()).flat_map(|block| body.targets(block));
        if targets.max().map_or(0, |&last| last) >= body.blocks.len() {
            return Err(malformed("a function lacks a block"));
        }
        for record in block.records_in(ATTACHMENT_BLOCK) {
            if record.fields.len() % 2 == 0 {
                body.notes = metadata.kernel_notes(record.fields, module, &body);
            } else if let Some(hint) = metadata.unroll_hint(&record.fields[1..], module, &body) {
                body.unroll_hints.insert(record.fields[0] as usize, hint);
            }
        }
        Ok(body)
    }

    fn add(&mut self, (operation, has_result): (Operation, bool), next: &mut ValueIndex) {
        if operation.kind.targets().is_some() {
            self.blocks.push(self.blocks.last().map_or(0, |last| last.end)..self.instructions.len() + 1);
        }
        self.instructions.push(Instruction { operation, result: has_result.then_some(*next), location: None });
        *next += usize::from(has_result);
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn block(&self, block: BlockIndex) -> &[Instruction] {
        &self.instructions[self.blocks[block].clone()]
    }

    pub fn targets(&self, block: BlockIndex) -> &[BlockIndex] {
        self.instructions[self.blocks[block].end - 1].operation.kind.targets().unwrap_or_default()
    }

    /// The hint of the loop that this block's branch goes round.
    pub fn unroll_hint(&self, block: BlockIndex) -> Option<Unroll> {
        self.unroll_hints.get(&(self.blocks[block].end - 1)).copied()
    }
}

/// Decodes one instruction.
struct Decoder<'a> {
    record: Record<'a>,
    module: &'a Module,
    /// The index of its result, from which its operands are counted back.
    next: ValueIndex,
    operands: SmallVec<[ValueIndex; 3]>,
}

impl Decoder<'_> {
    /// Also says whether it has a result.
    fn decode(mut self) -> Result<(Operation, bool)> {
        let kind = self.kind()?;
        let has_result = match kind {
            Kind::Call(ty, _) => *self.module.ty(self.module.signature(ty)?.0)? != Type::Void,
            Kind::Store(_) | Kind::Fence(_) => false,
            _ => kind.targets().is_none(),
        };
        Ok((Operation { kind, operands: self.operands }, has_result))
    }

    /// Takes an operand for each letter of `forms`. After a `t`, a type follows if the value is not defined yet.
    fn take(&mut self, forms: &str) -> Result<()> {
        for form in forms.bytes() {
            let value = (self.next as u32).wrapping_sub(self.record.take()? as u32) as usize;
            if form == b't' && value >= self.next {
                self.record.take()?;
            }
            self.operands.push(value);
        }
        Ok(())
    }

    fn take_rest(&mut self) -> Result<()> {
        while !self.record.fields.is_empty() {
            self.take("t")?;
        }
        Ok(())
    }

    fn kind(&mut self) -> Result<Kind> {
        let code = self.record.code;
        self.take(match code {
            3 | 20 | 26 | 41 | 56 | 58 => "t",
            2 | 28 => "tv",
            6 | 27 | 44 | 45 | 59 => "tt",
            7 | 29 => "tvt",
            8 => "tvv",
            46 => "ttv",
            _ => "",
        })?;
        let record = &mut self.record;
        Ok(match code {
            2 => Kind::binary(record.take()?, record.fields.first())?,
            3 => record.take_array().and_then(|[ty, op]| Kind::cast(op, ty as usize))?,
            6 => Kind::ExtractElement,
            7 => Kind::InsertElement,
            8 => Kind::Shuffle,
            10 => self.take_rest().map(|()| Kind::Return)?,
            11 => self.branch()?,
            12 => self.switch()?,
            15 => Kind::Unreachable,
            16 => self.phi()?,
            19 => {
                let [ty, _, count, flags] = record.take_array()?;
                self.operands.push(count as usize);
                Kind::Alloca { ty: ty as usize, alignment: alignment(flags & 31) }
            }
            20 | 41 => Kind::Load(record.index()?, self.access(code == 41)?),
            26 => Kind::ExtractValue(record.fields.into()),
            27 => Kind::InsertValue(record.fields.into()),
            28 => Kind::Compare(record.take()?),
            29 => Kind::Select,
            34 => self.call()?,
            36 => Kind::Fence(Ordering::of(record.take()?)?),
            43 => {
                let [flags, ty] = record.take_array()?;
                self.take_rest().map(|()| Kind::ElementPointer { ty: ty as usize, in_bounds: flags & 1 != 0 })?
            }
            44 | 45 => Kind::Store(self.access(code == 45)?),
            46 => {
                let [_, success, _, failure] = record.take_array()?;
                Kind::CompareExchange(Ordering::of(success)?, Ordering::of(failure)?)
            }
            56 => Kind::Negate,
            58 => Kind::Freeze,
            59 => {
                let [op, _, ordering] = record.take_array()?;
                let update = Update::of(op).ok_or_else(|| unsupported(&format!("LLVM's atomic operation {op}")))?;
                Kind::Update(update, Ordering::of(ordering)?)
            }
            23 => return Err(unsupported("`va_arg`")),
            31 => return Err(unsupported("a computed `goto`")),
            57 => return Err(unsupported("`asm goto`")),
            _ => return Err(unsupported(&format!("LLVM's instruction number {code}"))),
        })
    }

    fn access(&mut self, is_atomic: bool) -> Result<Access> {
        let [align, volatile] = self.record.take_array()?;
        let ordering = Ordering::of(if is_atomic { self.record.take()? } else { 0 })?;
        Ok(Access { alignment: alignment(align), volatile: volatile != 0, ordering })
    }

    fn branch(&mut self) -> Result<Kind> {
        let mut targets = SmallVec::from_elem(self.record.index()?, 1);
        if !self.record.fields.is_empty() {
            targets.push(self.record.index()?);
            self.take("v")?;
        }
        Ok(Kind::Branch(targets))
    }

    fn switch(&mut self) -> Result<Kind> {
        self.record.take()?;
        self.take("v")?;
        let mut targets = vec![self.record.index()?];
        for &[case, target] in self.record.fields.as_chunks().0 {
            self.operands.push(case as usize);
            targets.push(target as usize);
        }
        Ok(Kind::Switch(targets))
    }

    fn phi(&mut self) -> Result<Kind> {
        let (ty, mut blocks) = (self.record.index()?, Vec::new());
        for &[distance, block] in self.record.fields.as_chunks().0 {
            self.operands.push((self.next as i64).wrapping_sub(signed(distance)) as usize);
            blocks.push(block as usize);
        }
        Ok(Kind::Phi(ty, blocks))
    }

    fn call(&mut self) -> Result<Kind> {
        let [attributes, flags] = self.record.take_array()?;
        self.record.take_slice((flags & CALL_HAS_MATH_FLAGS != 0).into())?;
        let ty = self.record.index()?;
        self.take("t")?;
        for _ in self.module.signature(ty)?.1 {
            self.take("v")?;
        }
        self.take_rest()?;
        Ok(Kind::Call(ty, entry(&self.module.attribute_lists, attributes as usize)?.clone()))
    }
}

fn unsupported(what: &str) -> Error {
    Error::Unsupported(what.into())
}
