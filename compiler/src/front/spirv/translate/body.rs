//! A function's parameters, blocks and control flow.

use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionControl, FunctionParameterAttribute, LoopControl, Op};

use super::{Operand, Translator};
use crate::front::spirv::reader::{Id, Instruction, invalid, literal};
use crate::ir::{Access, Block, Edge, Exit, Function, Inlining, Space, Terminator, Unroll, Value, Values};
use crate::{Result, limits};

/// A block of the module, and the one that stands for it once an edge has reached it.
struct SourceBlock<'m> {
    phis: Vec<Phi>,
    instructions: Vec<Instruction<'m>>,
    translated: Option<Block>,
}

struct Phi {
    type_id: Id,
    id: Id,
    /// The value, by the label of the block that it comes from.
    incoming: FxHashMap<Id, Id>,
}

/// Blocks are translated as edges reach them. That visits dominators first, and leaves out code behind constant
/// conditions.
#[derive(Default)]
struct Blocks<'m> {
    by_label: FxHashMap<Id, SourceBlock<'m>>,
    reached: Vec<(Id, Block)>,
}

impl<'a> Translator<'a, '_> {
    pub(super) fn function_body(&mut self, function: Id) -> Result<()> {
        let definition = self.module.definition(function)?;
        let control = FunctionControl::from_bits_retain(definition.word(2)?);
        let hints = [(FunctionControl::INLINE, Inlining::Always), (FunctionControl::DONT_INLINE, Inlining::Never)];
        self.builder.function.inlining = hints.into_iter().find(|hint| control.contains(hint.0)).map(|hint| hint.1);
        let returned = self.ty(definition.word(0)?)?;
        limits::VALUE_SCALARS.check(returned.scalars)?;
        self.builder.function.returns = returned.scalar_types().to_vec();
        let mut blocks = Blocks::default();
        let (mut first, mut current) = (None, None);
        for instruction in self.module.function(function)?.skip(1) {
            let block = current.and_then(|label| blocks.by_label.get_mut(&label));
            match (instruction.op(), block) {
                (Some(Op::FunctionParameter), None) => self.parameter(instruction)?,
                (Some(Op::Label), _) => {
                    let label = instruction.word(0)?;
                    blocks.by_label.insert(label, SourceBlock { phis: vec![], instructions: vec![], translated: None });
                    (first, current) = (first.or(Some(label)), Some(label));
                }
                (Some(Op::Phi), Some(block)) => {
                    let incoming = instruction.words_from(2).chunks_exact(2).map(|pair| (pair[1], pair[0])).collect();
                    block.phis.push(Phi { type_id: instruction.word(0)?, id: instruction.word(1)?, incoming });
                }
                (_, Some(block)) => block.instructions.push(instruction),
                (_, None) => {}
            }
        }
        let first = first.ok_or_else(|| invalid(format!("the function %{function} has no body")))?;
        let edge = self.edge(&mut blocks, 0, first)?;
        self.builder.terminate(Terminator::jump(edge));
        while let Some((label, block)) = blocks.reached.pop() {
            self.builder.block = block;
            self.block(&mut blocks, label)?;
        }
        Ok(())
    }

    /// What `body` gives where the condition holds, and elsewhere `otherwise`.
    pub(super) fn only_if(
        &mut self,
        condition: Value,
        otherwise: Values,
        body: impl FnOnce(&mut Self) -> Result<Values>,
    ) -> Result<Values> {
        let [inside, after] = [(); 2].map(|()| self.builder.function.add_block());
        self.builder.terminate(Terminator::branch(condition, Edge::to(inside, &[]), Edge::to(after, &otherwise)));
        self.builder.block = inside;
        let values = body(self)?;
        self.builder.jump(after, &values);
        self.builder.block = after;
        let function = &mut *self.builder.function;
        Ok(values.iter().map(|&value| function.add_param(after, function.ty(value))).collect())
    }

    fn parameter(&mut self, instruction: Instruction) -> Result<()> {
        let (ty, id) = (self.ty(instruction.word(0)?)?, instruction.word(1)?);
        let mut lanes = self.add_params(Function::ENTRY, instruction.word(0)?)?;
        if self.has_attribute(id, FunctionParameterAttribute::ByVal) {
            let pointer = ty.pointer()?;
            let pointee = self.pointee(pointer)?;
            let align = self.alignment_of(id, &pointee)?;
            let copy = self.builder.function.add_slot(pointee.size, align);
            let size = self.builder.constant(crate::ir::Type::I64, pointee.size);
            self.copy_bytes((Access::plain(Space::Private, align), copy), (pointer.access(align), lanes[0]), size);
            lanes[0] = copy;
        }
        self.operands.insert(id, Operand { ty, lanes });
        self.check_growth()
    }

    pub(super) fn has_attribute(&self, parameter: Id, wanted: FunctionParameterAttribute) -> bool {
        let mut attributes = self.module.decorations(parameter, Decoration::FuncParamAttr as u32);
        attributes.any(|attribute| attribute.operands == [wanted as u32])
    }

    fn add_params(&mut self, block: Block, type_id: Id) -> Result<Values> {
        let ty = self.ty(type_id)?;
        limits::VALUE_SCALARS.check(ty.scalars)?;
        self.check_growth()?;
        Ok(ty.scalar_types().into_iter().map(|ty| self.builder.function.add_param(block, ty)).collect())
    }

    fn block(&mut self, blocks: &mut Blocks<'a>, label: Id) -> Result<()> {
        let start = self.builder.block;
        let instructions = blocks.by_label.get_mut(&label).map(|block| std::mem::take(&mut block.instructions));
        self.line = None;
        self.note_site();
        for instruction in instructions.unwrap_or_default() {
            let terminator = match instruction.op() {
                Some(op @ (Op::Line | Op::NoLine)) => {
                    self.line = (op == Op::Line).then_some(instruction);
                    self.note_site();
                    continue;
                }
                Some(Op::SelectionMerge) => continue,
                Some(op @ (Op::LoopMerge | Op::LoopControlINTEL)) => {
                    let control = instruction.words_from(if op == Op::LoopMerge { 2 } else { 0 });
                    self.builder.function.blocks[start].unroll = unroll_hint(control);
                    continue;
                }
                Some(Op::Branch) => Terminator::jump(self.edge(blocks, label, instruction.word(0)?)?),
                Some(Op::BranchConditional | Op::Switch) => self.choice(blocks, label, instruction)?,
                Some(Op::Return) => Terminator::returning(Values::new()),
                Some(Op::ReturnValue) => Terminator::returning(self.lanes(instruction.word(0)?)?),
                Some(Op::Unreachable) => Terminator::default(),
                _ => {
                    self.instruction(instruction).map_err(|error| self.module.locate(error, self.line))?;
                    continue;
                }
            };
            self.builder.terminate(terminator);
            return self.check_growth();
        }
        Err(invalid(format!("the block %{label} does not end in a branch or a return")))
    }

    fn choice(&mut self, blocks: &mut Blocks<'a>, from: Id, instruction: Instruction) -> Result<Terminator> {
        let operand = self.scalar(instruction.word(0)?)?;
        let ty = self.builder.ty(operand);
        let mut labels = vec![instruction.word(1)?];
        let exit = if instruction.is(Op::Switch) {
            let mut edge_of = FxHashMap::from_iter([(labels[0], 0)]);
            let mut cases = std::collections::BTreeMap::new();
            for case in instruction.words_from(2).chunks_exact(ty.bytes().div_ceil(4) as usize + 1) {
                let (number, label) = (&case[..case.len() - 1], case[case.len() - 1]);
                let edge = *edge_of.entry(label).or_insert_with(|| {
                    labels.push(label);
                    labels.len() - 1
                });
                cases.entry(literal(number) & ty.mask()).or_insert(edge);
            }
            Exit::Switch(cases.into_iter().collect())
        } else {
            labels.push(instruction.word(2)?);
            Exit::Branch
        };
        let mut terminator = Terminator { exit, args: Values::from_elem(operand, 1), ..Terminator::default() };
        if let Some(bits) = self.builder.function.bits(operand) {
            return Ok(Terminator::jump(self.edge(blocks, from, labels[terminator.edge_for(bits)])?));
        }
        terminator.edges = labels.into_iter().map(|label| self.edge(blocks, from, label)).collect::<Result<_>>()?;
        Ok(terminator)
    }

    fn edge(&mut self, blocks: &mut Blocks<'a>, from: Id, to: Id) -> Result<Edge> {
        let source = blocks.by_label.get_mut(&to).ok_or_else(|| invalid(format!("%{to} is not a block")))?;
        let mut args = Values::new();
        for phi in &source.phis {
            let value = phi.incoming.get(&from);
            args.extend(self.lanes(*value.ok_or_else(|| invalid(format!("%{} has no value from %{from}", phi.id)))?)?);
            limits::VALUE_SCALARS.check(args.len())?;
        }
        self.linker.spent += args.len();
        if let Some(target) = source.translated {
            return Ok(Edge { target, args });
        }
        let target = *source.translated.insert(self.builder.function.add_block());
        for phi in &source.phis {
            let operand = Operand { lanes: self.add_params(target, phi.type_id)?, ty: self.ty(phi.type_id)? };
            self.operands.insert(phi.id, operand);
        }
        blocks.reached.push((to, target));
        Ok(Edge { target, args })
    }
}

/// `control` is a loop control mask, followed by the literals of its bits in their order.
fn unroll_hint(control: &[u32]) -> Option<Unroll> {
    let mask = LoopControl::from_bits_retain(*control.first()?);
    let with_literals = LoopControl::DEPENDENCY_LENGTH
        | LoopControl::MIN_ITERATIONS
        | LoopControl::MAX_ITERATIONS
        | LoopControl::ITERATION_MULTIPLE
        | LoopControl::PEEL_COUNT;
    if mask.contains(LoopControl::DONT_UNROLL) {
        Some(Unroll::Never)
    } else if mask.contains(LoopControl::PARTIAL_COUNT) {
        let count = *control.get(1 + (mask & with_literals).bits().count_ones() as usize)?;
        Some(if count > 1 { Unroll::By(count) } else { Unroll::Never })
    } else {
        mask.contains(LoopControl::UNROLL).then_some(Unroll::Fully)
    }
}
