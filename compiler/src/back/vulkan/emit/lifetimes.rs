//! How far through the statements each name is still needed. That decides which get a phi where paths meet.

use rustc_hash::FxHashMap;

use crate::back::vulkan::structurise::{Condition, Statement, Structure};
use crate::ir::{Function, Value};

/// Something that has a SPIR-V id on each path.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Name {
    Value(Value),
    /// What an edge passes for a parameter, until the parameter's block starts.
    Argument(Value),
    Label,
    /// What a return gives, until the function ends.
    Result(usize),
}

/// Time is the number of constructs (ifs, switches and loops) that have ended so far.
#[derive(Default)]
pub struct Lifetimes {
    last_use: FxHashMap<Name, u32>,
    now: u32,
}

impl Lifetimes {
    pub fn of(function: &Function, structure: &Structure) -> Self {
        let mut lifetimes = Self::default();
        lifetimes.visit(function, &structure.body);
        lifetimes.note((0..function.returns.len()).map(Name::Result));
        Self { now: 0, ..lifetimes }
    }

    /// Call this at the end of each construct, in the order of the statements.
    pub fn end_construct(&mut self) {
        self.now += 1;
    }

    pub fn is_needed(&self, name: Name) -> bool {
        self.last_use.get(&name).is_some_and(|&last| last >= self.now)
    }

    fn note(&mut self, names: impl IntoIterator<Item = Name>) {
        self.last_use.extend(names.into_iter().map(|name| (name, self.now)));
    }

    fn visit(&mut self, function: &Function, statements: &[Statement]) {
        for statement in statements {
            match statement {
                &Statement::Block(block) => {
                    let data = &function.blocks[block];
                    self.note(data.params.iter().copied().map(Name::Argument));
                    self.note(data.insts.iter().flat_map(|&inst| &function.insts[inst].args).copied().map(Name::Value));
                    self.note(data.terminator.args.iter().copied().map(Name::Value));
                }
                &Statement::Take(block, Some(edge)) => {
                    self.note(function.blocks[block].terminator.edges[edge].args.iter().copied().map(Name::Value));
                }
                Statement::Take(_, None) | Statement::Break => {}
                Statement::If { condition, arms } => {
                    self.note(matches!(condition, Condition::BoundFor(_)).then_some(Name::Label));
                    arms.iter().for_each(|arm| self.visit(function, arm));
                    self.end_construct();
                }
                Statement::Switch { arms, .. } => {
                    arms.iter().for_each(|arm| self.visit(function, arm));
                    self.end_construct();
                }
                Statement::Loop { header, body, .. } => {
                    self.visit(function, body);
                    self.note(function.blocks[*header].params.iter().copied().map(Name::Argument));
                    self.end_construct();
                }
            }
        }
    }
}
