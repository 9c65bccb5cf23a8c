//! A function's blocks, its variables and its control flow.

use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};

use super::super::bitcode::{self, BlockIndex, Instruction, Kind, Location, TypeIndex, Unroll, ValueIndex, malformed};
use super::super::writer::{Id, MOST_OPERANDS, Section, Type, Value, Writer};
use super::flow::Flow;
use super::globals::Definition;
use super::promote::Promotion;
use super::{Lines, Translator, unsupported};
use crate::{Error, Result, limits};

#[derive(Clone, Default)]
struct Block {
    label: Id,
    /// Where the operands of each phi stand: the bitcode's own phis, then those of promoted variables.
    phis: Vec<usize>,
    /// For each edge so far, the label that it comes from and a value for each phi.
    incoming: Vec<(Id, Vec<Id>)>,
    /// For a loop's header, with the block that goes round.
    hint: Option<(Unroll, BlockIndex)>,
}

struct Code<'t, 'm> {
    translator: &'t mut Translator<'m>,
    flow: &'t Flow,
    promotion: &'t Promotion,
    blocks: Vec<Block>,
    /// The value that each of the bitcode's phis takes from a block.
    phi_operands: FxHashMap<(ValueIndex, BlockIndex), ValueIndex>,
    /// What each promoted variable holds, and what the stores in the dominating blocks replaced.
    current: Vec<Option<Value>>,
    replaced: Vec<(usize, Option<Value>)>,
}

impl<'m> Translator<'m> {
    pub(super) fn define_function(&mut self, definition: &Definition<'m>) -> Result<()> {
        let Definition { id, declared, code } = *definition;
        let linkage = if self.is_of_block(declared) { bitcode::Linkage::Internal } else { declared.linkage };
        self.export(id, &declared.name, linkage);
        let start = code.body.instructions.iter().find_map(|instruction| instruction.location.as_ref());
        let (_, parameters) = self.head(Section::Functions, id, code).map_err(|error| Location::of(error, start))?;
        self.body = &code.body;
        self.values.truncate(self.module.values.len());
        self.values.extend(parameters.into_iter().map(Some));
        self.values.resize(self.module.values.len() + code.body.value_count, None);
        let flow = Flow::of(self.body);
        let promotion = Promotion::of(self.module, self.body, &flow);
        Code::new(self, &flow, &promotion).translate()?;
        self.out.end_function();
        self.note_uses(id);
        Ok(())
    }
}

impl<'t, 'm> Code<'t, 'm> {
    fn new(translator: &'t mut Translator<'m>, flow: &'t Flow, promotion: &'t Promotion) -> Self {
        let body = translator.body;
        let (mut blocks, mut phi_operands) = (vec![Block::default(); body.block_count()], FxHashMap::default());
        for &(block, _) in &flow.order {
            blocks[block].label = if block == 0 { translator.out.label() } else { translator.out.id() };
            if let Some(hint) = body.unroll_hint(block)
                && let Some(&header) = body.targets(block).iter().find(|&&target| flow.closes_loop(block, target))
            {
                blocks[header].hint = Some((hint, block));
            }
            for instruction in body.block(block) {
                if let (Kind::Phi(_, sources), Some(phi)) = (&instruction.operation.kind, instruction.result) {
                    let keys = sources.iter().map(|&source| (phi, source));
                    phi_operands.extend(keys.zip(instruction.operation.operands.iter().copied()));
                }
            }
        }
        let current = vec![None; promotion.variables.len()];
        Self { translator, flow, promotion, blocks, phi_operands, current, replaced: Vec::new() }
    }

    fn out(&mut self) -> &mut Writer {
        &mut self.translator.out
    }

    fn translate(mut self) -> Result<()> {
        // How long `replaced` was before each block that dominates the present one.
        let mut lengths = Vec::new();
        for &(block, depth) in &self.flow.order {
            let kept = lengths.get(depth).copied().unwrap_or(self.replaced.len());
            self.replaced.drain(kept..).rev().for_each(|(variable, value)| self.current[variable] = value);
            lengths.truncate(depth);
            lengths.push(kept);
            self.block(block)?;
        }
        for block in &self.blocks {
            for (edge, (from, values)) in block.incoming.iter().enumerate() {
                for (&phi, &value) in block.phis.iter().zip(values) {
                    self.translator.out.set_incoming(phi, edge, value, *from);
                }
            }
        }
        Ok(())
    }

    /// The result and the type of each phi that starts the block.
    fn own_phis(&self, block: BlockIndex) -> impl Iterator<Item = (ValueIndex, TypeIndex)> + use<'m> {
        self.translator.body.block(block).iter().map_while(|instruction| match instruction.operation.kind {
            Kind::Phi(ty, _) => Some((instruction.result?, ty)),
            _ => None,
        })
    }

    fn block(&mut self, block: BlockIndex) -> Result<()> {
        let Block { label, hint, .. } = self.blocks[block];
        if block != 0 {
            self.out().start_block(label);
        }
        for (result, ty) in self.own_phis(block) {
            self.translator.values[result] = Some(self.phi(block, ty)?);
        }
        let instructions = &self.translator.body.block(block)[self.blocks[block].phis.len()..];
        for &variable in &self.promotion.merges[block] {
            let phi = self.phi(block, self.promotion.variables[variable].0)?;
            self.assign(variable, phi);
        }
        if let Some((hint, latch)) = hint {
            self.hint_loop(hint, block, latch);
        }
        for (index, instruction) in instructions.iter().enumerate() {
            // A variable has no location, so the next instruction's must do.
            let location = || instructions[index..].iter().find_map(|instruction| instruction.location.as_ref());
            self.instruction(block, instruction).map_err(|error| Location::of(error, location()))?;
        }
        Ok(())
    }

    fn phi(&mut self, block: BlockIndex, ty: TypeIndex) -> Result<Value> {
        let (ty, edges) = (self.translator.ty(ty)?, self.flow.predecessors[block].len());
        let (phi, position) = self.out().phi(ty, edges);
        self.blocks[block].phis.push(position);
        self.out().check_size().map(|()| phi)
    }

    /// A kernel's control flow need not be structured, so the merge block is there only to make the hint well formed.
    fn hint_loop(&mut self, hint: Unroll, header: BlockIndex, latch: BlockIndex) {
        let [merge, rest] = [self.out().id(), self.out().id()];
        let (control, count) = match hint {
            Unroll::Fully => (LoopControl::UNROLL, None),
            Unroll::Never | Unroll::By(0 | 1) => (LoopControl::DONT_UNROLL, None),
            Unroll::By(count) => (LoopControl::PARTIAL_COUNT, Some(count)),
        };
        let (latch, out) = (if latch == header { rest } else { self.blocks[latch].label }, self.out());
        out.require_version(if count.is_some() { 4 } else { 0 });
        out.write(Section::Code, Op::LoopMerge, &[&[merge, latch, control.bits()], count.as_slice()]);
        out.statement(Op::Branch, &[rest]);
        out.start_block(merge);
        out.statement(Op::Unreachable, &[]);
        out.start_block(rest);
    }

    fn instruction(&mut self, block: BlockIndex, instruction: &'m Instruction) -> Result<()> {
        let operation = &instruction.operation;
        let promoted = |address: Option<&ValueIndex>| self.promotion.numbers.get(address?).copied();
        let result = match (&operation.kind, promoted(operation.operands.first())) {
            (Kind::Alloca { .. }, _) if promoted(instruction.result.as_ref()).is_some() => return Ok(()),
            (&Kind::Alloca { ty, alignment }, _) => self.variable(ty, alignment, operation.operands[0])?,
            (Kind::Load(..), Some(variable)) => self.held_by(variable)?,
            (Kind::Store(_), Some(variable)) => return self.store(variable, operation.operands[1]),
            (kind, _) if kind.targets().is_some() => return self.terminator(block, operation),
            _ => {
                self.mark_line(instruction);
                self.translator.operation(operation)?
            }
        };
        if let Some(index) = instruction.result {
            self.translator.values[index] = Some(result);
        }
        self.out().check_size()
    }

    fn mark_line(&mut self, instruction: &'m Instruction) {
        let is_wanted = self.translator.lines == Lines::OfAll || self.translator.may_be_refused(&instruction.operation);
        let location = instruction.location.as_ref().filter(|_| is_wanted);
        let line = location.map(|Location { file, line, column }| [self.out().string(file), *line, *column]);
        self.out().mark_line(line);
    }

    fn variable(&mut self, ty: TypeIndex, alignment: u32, count: ValueIndex) -> Result<Value> {
        let (layout, count) = (self.translator.layout(ty)?, self.translator.value(count)?);
        let count = self.out().known(count).ok_or_else(|| unsupported("an array of variable length"))?;
        limits::TYPE_BYTES.check(layout.size.saturating_mul(count))?;
        let ty = if count > 1 { self.out().ty(Type::Array(layout.id, count)) } else { layout.id };
        Ok(self.out().variable(ty, alignment))
    }

    fn held_by(&mut self, variable: usize) -> Result<Value> {
        match self.current[variable] {
            Some(value) => Ok(value),
            None => self.translator.ty(self.promotion.variables[variable].0).map(|ty| self.out().undefined(ty)),
        }
    }

    fn assign(&mut self, variable: usize, value: Value) {
        self.replaced.push((variable, self.current[variable].replace(value)));
    }

    fn store(&mut self, variable: usize, value: ValueIndex) -> Result<()> {
        let ((ty, alignment), mut value) = (self.promotion.variables[variable], self.translator.value(value)?);
        let (ty, class) = (self.translator.ty(ty)?, self.out().class(value.ty));
        if value.ty != ty && (class.is_none() || class != self.out().class(ty)) {
            // A value of another type may cover only a part of the variable.
            let (old, access) = (self.held_by(variable)?, Writer::access(alignment, false));
            let memory = self.out().variable(ty, alignment);
            for value in [old, value] {
                let value = self.translator.plain(value);
                self.out().store(memory, value, access);
            }
            value = self.out().load(memory, ty, access);
        }
        self.assign(variable, value);
        Ok(())
    }

    fn terminator(&mut self, block: BlockIndex, operation: &bitcode::Operation) -> Result<()> {
        let operand = operation.operands.first().map(|&operand| self.translator.plain_value(operand)).transpose()?;
        let targets = operation.kind.targets().unwrap_or_default();
        let mut labels: Vec<_> = targets.iter().map(|&target| self.blocks[target].label).collect();
        let (op, mut operands) = match (&operation.kind, operand) {
            (Kind::Return, Some(value)) => (Op::ReturnValue, vec![value.id]),
            (Kind::Return, None) => (Op::Return, vec![]),
            (Kind::Branch(_), Some(condition)) if labels[0] != labels[1] => (Op::BranchConditional, vec![condition.id]),
            (Kind::Branch(_), _) => {
                labels.truncate(1);
                (Op::Branch, vec![])
            }
            (Kind::Switch(_), Some(selector)) => {
                (Op::Switch, self.switch(selector, &operation.operands[1..], &std::mem::take(&mut labels))?)
            }
            _ => (Op::Unreachable, vec![]),
        };
        for &target in targets {
            self.edge(block, target)?;
        }
        operands.extend(labels);
        self.out().statement(op, &operands);
        Ok(())
    }

    /// The operands of a switch. One on integers wider than SPIR-V's literals is made on the number of the case.
    fn switch(&mut self, mut selector: Value, cases: &[ValueIndex], labels: &[Id]) -> Result<Vec<u32>> {
        let cases = cases.iter().map(|&case| self.translator.value(case)).collect::<Result<Vec<_>>>()?;
        let out = self.out();
        let mut numbers: Vec<_> = cases.iter().filter_map(|&case| out.known(case)).collect();
        if !(2..=64).contains(&out.bits(selector.ty)) {
            let (given, none) = (selector, out.word(0));
            numbers = (1..=cases.len() as u64).collect();
            selector = cases.iter().zip(&numbers).fold(none, |otherwise, (&case, &number)| {
                let equal = if out.is_bool(given.ty) { Op::LogicalEqual } else { Op::IEqual };
                let (chosen, number) = (out.test(equal, given, case), out.word(number as u32));
                out.select(chosen, number, otherwise)
            });
        }
        let (words, mut operands) = (out.bits(selector.ty).div_ceil(32) as usize, vec![selector.id, labels[0]]);
        let most = (MOST_OPERANDS - operands.len()) / (words + 1);
        if numbers.len() > most {
            return Err(Error::Limit(format!("it has more than {most} cases in one switch")));
        }
        for (number, &label) in numbers.into_iter().zip(&labels[1..]) {
            operands.extend([number as u32, (number >> 32) as u32].into_iter().take(words).chain([label]));
        }
        Ok(operands)
    }

    fn edge(&mut self, from: BlockIndex, to: BlockIndex) -> Result<()> {
        let label = self.out().label();
        if self.blocks[to].incoming.last().is_some_and(|(last, _)| *last == label) {
            return Ok(());
        }
        let mut values = Vec::new();
        for (phi, _) in self.own_phis(to) {
            let operand = self.phi_operands.get(&(phi, from)).ok_or_else(|| malformed("a phi lacks an operand"))?;
            values.push(self.translator.plain_value(*operand)?.id);
        }
        for &variable in &self.promotion.merges[to] {
            let value = self.held_by(variable)?;
            values.push(self.translator.plain(value).id);
        }
        self.blocks[to].incoming.push((label, values));
        Ok(())
    }
}
