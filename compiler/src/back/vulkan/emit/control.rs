//! Statements, as SPIR-V's structured constructs.
//!
//! Structuring lengthens paths, so a definition may no longer dominate its uses. Whatever a construct binds and is
//! needed after it therefore leaves through a phi, which is zero, or another name's value, on the paths that will
//! not use it.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op, SelectionControl, Word};

use super::Emitter;
use super::lifetimes::{Lifetimes, Name};
use crate::back::vulkan::structurise::{Condition, Statement};
use crate::ir::{Block, Exit, Function, Type, Unroll, Value};

/// A way into a merge block: the block that it comes from, and what was bound on it within the construct.
struct Path {
    from: Word,
    bound: BTreeMap<Name, Option<Word>>,
}

/// The most instructions of an arm that a driver may run where the arm is not taken. Rare cases of the built-in
/// functions, such as large angles, are longer.
const MAX_FLATTENED: usize = 32;

/// What is left of a number of instructions after those of the statements, if they fit.
fn left_after(function: &Function, statements: &[Statement], budget: usize) -> Option<usize> {
    statements.iter().try_fold(budget, |left, statement| match statement {
        Statement::Block(block) => left.checked_sub(function.blocks[*block].insts.len()),
        Statement::If { arms, .. } => {
            left_after(function, &arms[1], left_after(function, &arms[0], left.checked_sub(1)?)?)
        }
        Statement::Switch { .. } | Statement::Loop { .. } => None,
        Statement::Take(..) | Statement::Break => Some(left),
    })
}

/// A name is sparse at a merge if fewer than one path in this many binds it.
const SPARSE: usize = 8;

/// A phi for sparse names of which no path binds two. With one each, a switch would grow with the square of its cases.
struct SharedPhi {
    ty: Type,
    names: Vec<Name>,
    /// By the index of the path.
    ids: FxHashMap<usize, Word>,
}

impl SharedPhi {
    fn add(all: &mut Vec<Self>, name: Name, ty: Type, ids: FxHashMap<usize, Word>) {
        match all.iter_mut().find(|phi| phi.ty == ty && ids.keys().all(|path| !phi.ids.contains_key(path))) {
            _ if ids.is_empty() => {}
            Some(phi) => {
                phi.names.push(name);
                phi.ids.extend(ids);
            }
            None => all.push(Self { ty, names: vec![name], ids }),
        }
    }
}

struct OpenLoop {
    merge: Word,
    /// The length of the undo list at the loop's start.
    mark: usize,
    breaks: Vec<Path>,
}

/// The id of each name on the current path.
pub struct Bindings {
    ids: FxHashMap<Name, Word>,
    undo: Vec<(Name, Option<Word>)>,
    lifetimes: Lifetimes,
    loops: Vec<OpenLoop>,
}

impl Bindings {
    pub fn new(lifetimes: Lifetimes) -> Self {
        Self { ids: FxHashMap::default(), undo: Vec::new(), lifetimes, loops: Vec::new() }
    }

    pub fn get(&self, name: Name) -> Option<Word> {
        self.ids.get(&name).copied()
    }

    pub fn set(&mut self, name: Name, id: Option<Word>) {
        let before = self.put(name, id);
        self.undo.push((name, before));
    }

    fn put(&mut self, name: Name, id: Option<Word>) -> Option<Word> {
        match id {
            Some(id) => self.ids.insert(name, id),
            None => self.ids.remove(&name),
        }
    }

    fn path(&self, from: Word, mark: usize) -> Path {
        let names = self.undo[mark..].iter().map(|&(name, _)| name).filter(|&name| self.lifetimes.is_needed(name));
        Path { from, bound: names.map(|name| (name, self.get(name))).collect() }
    }

    fn roll_back(&mut self, mark: usize) {
        for (name, before) in self.undo.split_off(mark).into_iter().rev() {
            self.put(name, before);
        }
    }
}

impl Emitter<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                &Statement::Block(block) => self.block(block),
                &Statement::Take(block, edge) => self.take(block, edge),
                Statement::If { condition, arms } => self.selection(*condition, arms),
                Statement::Switch { block, arms } => self.switch(*block, arms),
                Statement::Loop { header, unroll, body } => self.repetition(*header, *unroll, body),
                Statement::Break => {
                    let merge = self.note_break();
                    self.out.end_block(Op::Branch, &[merge]);
                }
            }
        }
    }

    fn block(&mut self, block: Block) {
        self.matrices.clear();
        for &param in &self.function.blocks[block].params {
            let id = self.id_or_zero(Name::Argument(param));
            self.bindings.set(Name::Argument(param), None);
            self.bindings.set(Name::Value(param), Some(id));
        }
        self.function.blocks[block].insts.iter().for_each(|&inst| self.instruction(inst));
    }

    fn take(&mut self, block: Block, edge: Option<usize>) {
        let terminator = &self.function.blocks[block].terminator;
        for (index, &result) in terminator.args.iter().enumerate().filter(|_| edge.is_none()) {
            let id = self.id(result);
            self.bindings.set(Name::Result(index), Some(id));
        }
        let edge = edge.map(|index| &terminator.edges[index]);
        let target = edge.map_or(Function::ENTRY, |edge| edge.target);
        for (&param, &arg) in self.function.blocks[target].params.iter().zip(edge.iter().flat_map(|edge| &edge.args)) {
            let id = self.id(arg);
            self.bindings.set(Name::Argument(param), Some(id));
        }
        let label = self.structure.labelled.contains(target).then(|| self.out.word(target.index() as u32));
        self.bindings.set(Name::Label, label);
    }

    /// Notes that the current block leaves the innermost loop, and returns that loop's merge block.
    fn note_break(&mut self) -> Word {
        let open = self.bindings.loops.last().expect("a break is in a loop");
        let (merge, path) = (open.merge, self.bindings.path(self.out.block.expect("a block is open"), open.mark));
        self.bindings.loops.last_mut().into_iter().zip([path]).for_each(|(open, path)| open.breaks.push(path));
        merge
    }

    fn selection(&mut self, condition: Condition, arms: &[Vec<Statement>; 2]) {
        let condition = match condition {
            Condition::Value(value) => self.id(value),
            Condition::BoundFor(target) => {
                let labels = [self.id_or_zero(Name::Label), self.out.word(target.index() as u32)];
                self.out.scalar_op(Op::IEqual, Type::Bool, &labels)
            }
        };
        let only_breaks =
            |arm: usize| matches!(arms[arm][..], [Statement::Break] | [Statement::Take(..), Statement::Break]);
        if let Some(arm) = (0..2).find(|&arm| only_breaks(arm) && arms[1 - arm].is_empty()) {
            return self.conditional_break(condition, arm, &arms[arm]);
        }
        let [yes, no, merge] = [(); 3].map(|()| self.out.fresh_id());
        let is_costly = arms.iter().any(|arm| left_after(self.function, arm, MAX_FLATTENED).is_none());
        let control = if is_costly { SelectionControl::DONT_FLATTEN } else { SelectionControl::NONE };
        self.out.statement(Op::SelectionMerge, &[merge, control.bits()]);
        self.out.end_block(Op::BranchConditional, &[condition, yes, no]);
        self.arms(&[yes, no], arms, merge);
    }

    /// Drivers recognise a loop's exit test best as one branch to its merge block.
    fn conditional_break(&mut self, condition: Word, leaving: usize, arm: &[Statement]) {
        let mark = self.bindings.undo.len();
        self.statements(&arm[..arm.len() - 1]);
        let next = self.out.fresh_id();
        let mut targets = [next; 2];
        targets[leaving] = self.note_break();
        self.out.end_block(Op::BranchConditional, &[condition, targets[0], targets[1]]);
        self.bindings.roll_back(mark);
        self.bindings.lifetimes.end_construct();
        self.out.begin_block(next);
    }

    fn switch(&mut self, block: Block, arms: &[Vec<Statement>]) {
        let terminator = &self.function.blocks[block].terminator;
        let Exit::Switch(cases) = &terminator.exit else { unreachable!("a switch statement stands for a switch") };
        let labels: Vec<Word> = arms.iter().map(|_| self.out.fresh_id()).collect();
        let mut words = vec![self.id(terminator.args[0]), labels[0]];
        for &(value, edge) in cases.iter().filter(|case| case.1 != 0) {
            words.push(value as Word);
            words.extend((self.function.ty(terminator.args[0]) == Type::I64).then_some((value >> 32) as Word));
            words.push(labels[edge]);
        }
        let merge = self.out.fresh_id();
        self.out.statement(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.out.end_block(Op::Switch, &words);
        self.arms(&labels, arms, merge);
    }

    fn arms(&mut self, labels: &[Word], arms: &[Vec<Statement>], merge: Word) {
        let mark = self.bindings.undo.len();
        let mut paths = Vec::new();
        for (&label, arm) in labels.iter().zip(arms) {
            self.out.begin_block(label);
            self.statements(arm);
            if self.out.block.is_some() {
                paths.push(self.bindings.path(self.out.end_block(Op::Branch, &[merge]), mark));
            }
            self.bindings.roll_back(mark);
        }
        self.merge(merge, &paths);
    }

    fn repetition(&mut self, header: Block, unroll: Option<Unroll>, body: &[Statement]) {
        let [top, first, again, merge] = [(); 4].map(|()| self.out.fresh_id());
        let params: &[Value] = &self.function.blocks[header].params;
        let before = self.out.end_block(Op::Branch, &[top]);
        let mark = self.bindings.undo.len();
        self.out.begin_block(top);
        let first_phi = self.out.code.len();
        for &param in params {
            let start = self.id_or_zero(Name::Argument(param));
            let phi = self.out.scalar_op(Op::Phi, self.function.ty(param), &[start, before]);
            self.bindings.set(Name::Argument(param), Some(phi));
        }
        let control = match unroll {
            None => vec![LoopControl::NONE.bits()],
            Some(Unroll::Fully) => vec![LoopControl::UNROLL.bits()],
            Some(Unroll::Never) => vec![LoopControl::DONT_UNROLL.bits()],
            Some(Unroll::By(count)) => vec![LoopControl::PARTIAL_COUNT.bits(), count],
        };
        self.out.statement(Op::LoopMerge, &[&[merge, again], &control[..]].concat());
        self.out.end_block(Op::Branch, &[first]);

        self.out.begin_block(first);
        self.bindings.loops.push(OpenLoop { merge, mark, breaks: Vec::new() });
        self.statements(body);
        for (index, &param) in params.iter().enumerate() {
            let next = self.id_or_zero(Name::Argument(param));
            self.out.extend(first_phi + index, &[next, again]);
        }
        self.out.end_block(Op::Branch, &[again]);
        self.out.begin_block(again);
        self.out.end_block(Op::Branch, &[top]);

        self.bindings.roll_back(mark);
        let breaks = self.bindings.loops.pop().map(|open| open.breaks).unwrap_or_default();
        self.merge(merge, &breaks);
    }

    fn merge(&mut self, merge: Word, paths: &[Path]) {
        self.bindings.lifetimes.end_construct();
        self.out.begin_block(merge);
        if paths.is_empty() {
            self.out.end_block(Op::Unreachable, &[]);
            return;
        }
        let mut bindings = BTreeMap::<Name, Vec<(usize, Option<Word>)>>::new();
        for (index, path) in paths.iter().enumerate() {
            let needed = path.bound.iter().filter(|(name, _)| self.bindings.lifetimes.is_needed(**name));
            needed.for_each(|(&name, &id)| bindings.entry(name).or_default().push((index, id)));
        }
        let mut shared = Vec::<SharedPhi>::new();
        for (name, bound) in bindings {
            let (ty, before) = (self.type_of(name), self.bindings.get(name));
            if before.is_none() && bound.len() * SPARSE < paths.len() {
                SharedPhi::add(
                    &mut shared,
                    name,
                    ty,
                    bound.into_iter().filter_map(|(path, id)| Some((path, id?))).collect(),
                );
                continue;
            }
            let mut ids = vec![before; paths.len()];
            bound.into_iter().for_each(|(path, id)| ids[path] = id);
            let merged = self.phi(ty, &ids, paths);
            self.bindings.set(name, merged);
        }
        for SharedPhi { ty, names, ids } in shared {
            let merged = self.phi(ty, &Vec::from_iter((0..paths.len()).map(|path| ids.get(&path).copied())), paths);
            names.into_iter().for_each(|name| self.bindings.set(name, merged));
        }
    }

    fn phi(&mut self, ty: Type, ids: &[Option<Word>], paths: &[Path]) -> Option<Word> {
        if ids.iter().all(|&id| id == ids[0]) {
            return ids[0];
        }
        let incoming =
            ids.iter().zip(paths).flat_map(|(id, path)| [id.unwrap_or_else(|| self.out.constant(ty, 0)), path.from]);
        let incoming: Vec<Word> = incoming.collect();
        Some(self.out.scalar_op(Op::Phi, ty, &incoming))
    }

    fn type_of(&self, name: Name) -> Type {
        match name {
            Name::Value(value) | Name::Argument(value) => self.function.ty(value),
            Name::Result(index) => self.function.returns[index],
            Name::Label => Type::I32,
        }
    }

    pub(super) fn id_or_zero(&mut self, name: Name) -> Word {
        self.bindings.get(name).unwrap_or_else(|| self.out.constant(self.type_of(name), 0))
    }
}
