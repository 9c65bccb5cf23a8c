//! The interpreter that says what a kernel must compute. It shares nothing with any OpenCL driver.

mod arithmetic;
mod expressions;
mod memory;

use std::collections::{HashMap, HashSet};

use expressions::{decode, encode};
pub use memory::Byte;
use memory::{Access, Address, Memory, Undefined};

use crate::ast::*;
use crate::types::{Number, Record, Space};

/// Removes the statements that are undefined, and gives the final bytes of each global variable, group after group.
pub fn settle(kernel: &mut Kernel) -> Vec<Vec<Byte>> {
    loop {
        let mut undefined = HashSet::new();
        let mut results = vec![Vec::new(); kernel.in_space(Space::Global).count()];
        for index in 0..GROUPS {
            let mut group = Group::new(kernel, index, &mut undefined);
            group.steps(&kernel.steps);
            for (result, variable) in results.iter_mut().zip(kernel.in_space(Space::Global)) {
                result.extend(group.memory.contents(group.bindings[0][&variable.id]));
            }
        }
        if undefined.is_empty() {
            return results;
        }
        kernel.remove(&undefined);
    }
}

/// How a statement ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return,
    Goto(Id),
}

struct Group<'a> {
    kernel: &'a Kernel,
    index: usize,
    memory: Memory,
    /// Where each work-item has each variable.
    bindings: Vec<HashMap<Id, Address>>,
    /// The work-item that is running.
    item: usize,
    undefined: &'a mut HashSet<Id>,
}

fn initial_bytes(variable: &Variable) -> Vec<Byte> {
    let Some(initial) = &variable.initial else { return vec![None; variable.ty.size()] };
    let given = variable.ty.value_bytes(Record::initialised_members);
    initial.iter().zip(given).map(|(&byte, given)| given.then_some(byte)).collect()
}

impl<'a> Group<'a> {
    fn new(kernel: &'a Kernel, index: usize, undefined: &'a mut HashSet<Id>) -> Self {
        let mut memory = Memory::new();
        let input = memory.allocate(kernel.input_bytes.iter().copied().map(Some).collect());
        let mut shared = HashMap::from([(kernel.input.id, input)]);
        for variable in kernel.variables.iter().filter(|variable| variable.space != Space::Private) {
            shared.insert(variable.id, memory.allocate(initial_bytes(variable)));
        }
        let mut group = Self { kernel, index, memory, bindings: vec![shared; kernel.group_size], item: 0, undefined };
        group.for_each_item(|group| {
            group.bind(&kernel.slot, encode(Number::UINT, &[group.item as i128]));
            kernel.in_space(Space::Private).for_each(|variable| group.bind(variable, initial_bytes(variable)));
        });
        group
    }

    fn bind(&mut self, variable: &Variable, bytes: Vec<Byte>) {
        self.bindings[self.item].insert(variable.id, self.memory.allocate(bytes));
    }

    fn for_each_item(&mut self, mut work: impl FnMut(&mut Self)) {
        for item in 0..self.kernel.group_size {
            self.item = item;
            work(self);
        }
    }

    /// Changes a `uint` that the generated statements cannot make undefined, and gives its old value.
    fn update(&mut self, place: &Place, change: impl FnOnce(i128) -> i128) -> i128 {
        let updated = self.scalar(&place.load()).and_then(|old| {
            let at = self.locate(place)?;
            self.write(at, &encode(Number::UINT, &[change(old)])).map(|()| old)
        });
        updated.unwrap_or_else(|Undefined| unreachable!("counters are private and initialised"))
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Each(block) => self.for_each_item(|group| {
                    group.block(block, None);
                }),
                Step::Barrier { shift } => {
                    self.memory.barrier();
                    let (slot, size) = (Place::of(&self.kernel.slot, false), self.kernel.group_size as i128);
                    self.for_each_item(|group| {
                        group.update(&slot, |old| (old + *shift as i128) % size);
                    });
                }
                Step::Repeat { count, steps, .. } => {
                    let count = self.scalar(count).unwrap_or_else(|Undefined| unreachable!("the input is defined"));
                    (0..count).for_each(|_| self.steps(steps));
                }
            }
        }
    }

    /// Runs a block from its start, or from the label `entry`, which is somewhere inside it.
    fn block(&mut self, block: &Block, mut entry: Option<Id>) -> Flow {
        let position = |label| block.iter().position(|statement| statement.action.holds_label(label));
        let mut next = entry.and_then(position).unwrap_or(0);
        while let Some(statement) = block.get(next) {
            let flow = match self.undefined.contains(&statement.id) {
                true => Err(Undefined),
                false => self.action(&statement.action, entry),
            };
            // The run goes on without an undefined statement, so that one pass finds most of them.
            let flow = flow.unwrap_or_else(|Undefined| {
                self.undefined.insert(statement.id);
                Flow::Next
            });
            (next, entry) = match flow {
                Flow::Next => (next + 1, None),
                Flow::Goto(label) => match position(label) {
                    Some(at) => (at, Some(label)),
                    None => return flow,
                },
                _ => return flow,
            };
        }
        Flow::Next
    }

    fn action(&mut self, action: &Action, entry: Option<Id>) -> Result<Flow, Undefined> {
        Ok(match action {
            Action::If(condition, yes, no) => {
                let taken = match entry {
                    Some(label) => holds_label(yes, label),
                    None => self.scalar(condition)? != 0,
                };
                self.block(if taken { yes } else { no }, entry)
            }
            Action::Switch(selector, cases) => self.switch(selector, cases, entry)?,
            Action::Loop { counter, limit, test_last, body } => self.repeat(counter, limit, *test_last, body, entry)?,
            Action::Goto { fuel: Some(fuel), .. } if self.update(fuel, |left| (left - 1).max(0)) == 0 => Flow::Next,
            Action::Goto { label, .. } => Flow::Goto(*label),
            Action::Break => Flow::Break,
            Action::Continue => Flow::Continue,
            Action::Return => Flow::Return,
            _ => self.effect(action).map(|()| Flow::Next)?,
        })
    }

    fn switch(
        &mut self,
        selector: &Expression,
        cases: &[(i128, Block)],
        mut entry: Option<Id>,
    ) -> Result<Flow, Undefined> {
        let value = if entry.is_none() { Some(self.scalar(selector)?) } else { None };
        let starts =
            |(case, block): &(i128, Block)| entry.map_or(value == Some(*case), |label| holds_label(block, label));
        for (_, block) in &cases[cases.iter().position(starts).unwrap_or(cases.len() - 1)..] {
            match self.block(block, entry.take()) {
                Flow::Next => {}
                Flow::Break => break,
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn repeat(
        &mut self,
        counter: &Place,
        limit: &Expression,
        test_last: bool,
        body: &Block,
        mut entry: Option<Id>,
    ) -> Result<Flow, Undefined> {
        if entry.is_none() {
            self.update(counter, |_| 0);
            if !test_last && self.scalar(limit)? == 0 {
                return Ok(Flow::Next);
            }
        }
        loop {
            match self.block(body, entry.take()) {
                Flow::Next | Flow::Continue => {}
                Flow::Break => return Ok(Flow::Next),
                flow => return Ok(flow),
            }
            if self.update(counter, |count| count + 1) + 1 >= self.scalar(limit)? {
                return Ok(Flow::Next);
            }
        }
    }

    /// Carries out an action that only changes memory.
    fn effect(&mut self, action: &Action) -> Result<(), Undefined> {
        let (to, bytes) = match action {
            Action::Assign(to, value) => {
                let at = self.locate(to)?;
                // The two sides of a copy may overlap only exactly.
                if let Form::Load(from) = &value.form
                    && (1..to.ty.size() as u128).contains(&self.locate(from)?.to_value().abs_diff(at.to_value()))
                {
                    return Err(Undefined);
                }
                (at, self.bytes(value)?)
            }
            Action::AssignLanes(to, lanes, value) => {
                let (at, width, given) = (self.locate(to)?, value.number().lane_bytes, self.bytes(value)?);
                // The compiler may rewrite the whole vector, and with it the padding of a three-lane one.
                let mut bytes = self.bytes(&to.load())?;
                for (lane, given) in lanes.iter().zip(given.chunks(width)) {
                    bytes[lane * width..][..width].copy_from_slice(given);
                }
                (at, bytes)
            }
            Action::VectorStore { to, value } => {
                (self.pointer(to)?, value.number().encode(&self.lanes(value)?).into_iter().map(Some).collect())
            }
            Action::Fill { to, unit, start } => {
                let (start, count) = (self.scalar(start)?, to.ty.size() / unit.size());
                let value = |index| Number::UINT.wrap((start + index) * i128::from(FILL_FACTOR)) >> 5;
                (self.locate(to)?, (0..count as i128).flat_map(|index| encode(*unit, &[value(index)])).collect())
            }
            Action::Atomic { operation, on, operand, result } => {
                let (at, operand) = (self.pointer(on)?, self.scalar(operand)?);
                let access = if result.is_some() { Access::Write } else { Access::Update(*operation) };
                let word = self.memory.touch(self.item, at, 4, access)?;
                let old = decode(Number::UINT, word)?[0];
                word.copy_from_slice(&encode(Number::UINT, &[arithmetic::atomic(*operation, old, operand)]));
                let Some(result) = result else { return Ok(()) };
                (self.locate(result)?, encode(result.load().number(), &[old]))
            }
            Action::Call { function, arguments, result } => {
                (self.locate(result)?, self.call(&self.kernel.functions[*function], arguments)?)
            }
            _ => return Ok(()),
        };
        self.write(to, &bytes)
    }

    fn call(&mut self, function: &Function, arguments: &[Expression]) -> Result<Vec<Byte>, Undefined> {
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let bytes = self.bytes(argument)?;
            self.bind(parameter, bytes);
        }
        function.variables.iter().for_each(|variable| self.bind(variable, initial_bytes(variable)));
        self.block(&function.body, None);
        self.bytes(&function.result.load())
    }
}
