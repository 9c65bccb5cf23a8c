//! Chooses statements, and writes the functions that they call.

use std::mem;
use std::rc::Rc;

use super::{Generator, Scope, pointer_in};
use crate::ast::*;
use crate::types::{LANE_COUNTS, Number, Pointer, Space, Type};

const MAX_NESTING: usize = 4;
const MAX_LOOPS: usize = 3;
const MAX_CALL_DEPTH: usize = 2;
/// Calls are inlined, so this bounds the size of the compiled kernel.
const MAX_CALLS_IN_A_FUNCTION: usize = 3;
/// The order of these does not matter, so a whole group can apply one of them to a counter.
const COMMUTING: [Atomic; 5] = [Atomic::Add, Atomic::Xor, Atomic::Min, Atomic::Or, Atomic::And];

/// What surrounds a statement.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    loops: usize,
    in_switch: bool,
}

impl Generator {
    pub(super) fn statement_of(&mut self, action: Action) -> Statement {
        Statement { id: self.id(), action }
    }

    /// About `size` statements, whose jumps all stay among them.
    pub(super) fn jump_region(&mut self, size: usize) -> Block {
        let mut block = self.block(size, Nesting::default());
        self.scope.placed_labels.clear();
        for label in mem::take(&mut self.scope.awaited_labels) {
            block.push(self.statement_of(Action::Label(label)));
        }
        block
    }

    fn block(&mut self, size: usize, nesting: Nesting) -> Block {
        let (mut block, mut left) = (Block::new(), size.max(1));
        while left > 0 {
            if self.one_in(if self.scope.awaited_labels.is_empty() { 8 } else { 3 }) {
                let label = self.scope.awaited_labels.pop().unwrap_or_else(|| self.id());
                self.scope.placed_labels.push(label);
                block.push(self.statement_of(Action::Label(label)));
            }
            let size = if nesting.depth < MAX_NESTING && self.one_in(3) { self.rng.usize(1..=left) } else { 1 };
            let action = if size > 1 { Some(self.compound(size, nesting)) } else { self.simple(nesting) };
            block.extend(action.map(|action| self.statement_of(action)));
            left -= size;
        }
        block
    }

    fn compound(&mut self, size: usize, outer: Nesting) -> Action {
        let nesting = Nesting { depth: outer.depth + 1, ..outer };
        match self.rng.usize(..5) {
            0 | 1 if outer.loops < MAX_LOOPS => {
                let limit = self.index(5, 2);
                let counter = self.declare_count("i", 0);
                self.scope.roots.push(counter.clone());
                let body = self.block(size, Nesting { loops: outer.loops + 1, ..nesting });
                self.scope.roots.pop();
                Action::Loop { counter, limit, test_last: self.one_in(3), body }
            }
            2 => {
                let selector = self.expression(Number::UINT, 1).with_constant(Binary::Remainder, 6);
                let count = self.rng.usize(2..5);
                let mut values = self.rng.choose_multiple(0..6, count);
                self.rng.shuffle(&mut values);
                let case = |value| {
                    let mut block = self.block(size / count, Nesting { in_switch: true, ..nesting });
                    block.extend((!self.one_in(3)).then(|| self.statement_of(Action::Break)));
                    (value, block)
                };
                Action::Switch(selector, values.into_iter().map(case).collect())
            }
            _ => {
                let (condition, first) = (self.condition(1), self.rng.usize(1..=size));
                let yes = self.block(first, nesting);
                Action::If(condition, yes, if first < size { self.block(size - first, nesting) } else { Block::new() })
            }
        }
    }

    fn simple(&mut self, nesting: Nesting) -> Option<Action> {
        match self.rng.usize(..24) {
            0..5 => Some(self.jump(nesting)),
            5 | 6 => {
                let to = self.pointer_variable(1)?;
                Some(Action::Assign(to.clone(), self.pointer(&pointer_in(&to), 2)?))
            }
            7 | 8 => {
                let to = self.place(1, |place| place.writable && matches!(place.ty, Type::Record(_)))?;
                Some(Action::Assign(to.clone(), self.value(&to.ty)?))
            }
            9 => {
                let (scalar, lanes) = (self.scalar(), self.pick(&LANE_COUNTS[1..]));
                let to =
                    self.pointer_to(scalar, lanes, &[Space::Private, Space::Local, Space::Global, Space::Generic])?;
                Some(Action::VectorStore { to, value: self.expression(scalar.with_lanes(lanes), 2) })
            }
            10 | 11 => self.atomic(),
            12..15 if self.scope.call_depth < MAX_CALL_DEPTH && self.scope.calls < MAX_CALLS_IN_A_FUNCTION => {
                self.call()
            }
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) -> Option<Action> {
        let (to, number) = self.number_place(2, true)?;
        if number.lanes > 1 && self.one_in(3) {
            let count = self.rng.usize(1..=number.lanes.min(4));
            let mut lanes = self.rng.choose_multiple(0..number.lanes, count);
            self.rng.shuffle(&mut lanes);
            return Some(Action::AssignLanes(to, lanes, self.expression(number.with_lanes(count), 2)));
        }
        let value = self.expression(number, 2);
        // Mixing in the old value keeps a wrong one from being overwritten unseen.
        let value =
            if self.one_in(4) { value } else { to.load().binary(self.pick(&[Binary::Add, Binary::Xor]), value) };
        Some(Action::Assign(to, value))
    }

    fn jump(&mut self, nesting: Nesting) -> Action {
        let action = match self.rng.usize(..8) {
            0 | 1 if nesting.loops > 0 || nesting.in_switch => Action::Break,
            2 if nesting.loops > 0 => Action::Continue,
            3 if self.scope.call_depth > 0 => Action::Return,
            4..7 if !self.scope.placed_labels.is_empty() => {
                Action::Goto { label: self.pick(&self.scope.placed_labels.clone()), fuel: self.scope.fuel.clone() }
            }
            _ => {
                let label = self.id();
                self.scope.awaited_labels.push(label);
                Action::Goto { label, fuel: None }
            }
        };
        Action::If(self.condition(1), vec![self.statement_of(action)], Block::new())
    }

    fn atomic(&mut self) -> Option<Action> {
        let operand = self.expression(Number::UINT, 1);
        if !self.scope.counters.is_empty() && self.rng.bool() {
            let (counters, which) = (self.pick(&self.scope.counters.clone()), self.rng.usize(..COMMUTING.len()));
            let ty = Rc::new(Pointer { space: counters.space, pointee: Number::UINT.into(), span: 1 });
            let on = self.address(&ty, counters.element(Expression::constant(Number::UINT, which as i128)), 0);
            return Some(Action::Atomic { operation: COMMUTING[which], on, operand, result: None });
        }
        let on = self.pointer_to(Number::UINT, 1, &[Space::Local, Space::Global])?;
        let operation = self.pick(&[Atomic::Add, Atomic::Xor, Atomic::Max, Atomic::Exchange]);
        let result = self.result_place(|ty| matches!(ty, Type::Number(Number { lanes: 1, .. })))?;
        Some(Action::Atomic { operation, on, operand, result: Some(result) })
    }

    /// A place whose address no side effect can change, as C does not say whether it is found before or after those.
    fn result_place(&mut self, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        let pointers = mem::take(&mut self.scope.pointers);
        let place = self.place(0, |place| place.writable && place.space == Space::Private && wanted(&place.ty));
        self.scope.pointers = pointers;
        place
    }

    /// A value of any type that can be assigned or passed.
    fn value(&mut self, ty: &Type) -> Option<Expression> {
        match ty {
            Type::Number(number) => Some(self.expression(*number, 1)),
            Type::Pointer(pointer) => self.pointer(pointer, 1),
            _ => self.place(1, |place| place.ty == *ty).map(|place| place.load()),
        }
    }

    fn call(&mut self) -> Option<Action> {
        // Only the kernel calls a function again, which keeps the calls shallow.
        let known = self.rng.choice(0..self.functions.len()).filter(|_| self.scope.call_depth == 0 && self.rng.bool());
        let (result, types) = match known.map(|function| self.functions[function].clone()) {
            Some(function) => {
                let types = function.parameters.iter().map(|parameter| parameter.ty.clone()).collect();
                (self.result_place(|ty| *ty == function.result.ty)?, types)
            }
            None => {
                let types: Vec<_> = (0..self.rng.usize(1..5)).map(|_| self.parameter_type()).collect();
                (self.result_place(|ty| !matches!(ty, Type::Array(..)))?, types)
            }
        };
        let arguments = types.iter().map(|ty| self.value(ty)).collect::<Option<_>>()?;
        let function = known.unwrap_or_else(|| self.add_function(result.ty.clone(), types));
        self.scope.calls += 1;
        Some(Action::Call { function, arguments, result })
    }

    fn parameter_type(&mut self) -> Type {
        match self.rng.usize(..5) {
            0..3 => Type::Pointer(self.pointer_type()),
            3 => {
                self.place(0, |place| !matches!(place.ty, Type::Array(..))).map_or(Number::INT.into(), |place| place.ty)
            }
            _ => self.number().into(),
        }
    }

    fn add_function(&mut self, result_type: Type, parameter_types: Vec<Type>) -> usize {
        let inner = Scope { call_depth: self.scope.call_depth + 1, ..Scope::default() };
        let caller = mem::replace(&mut self.scope, inner);
        for ty in parameter_types {
            let place = self.declare("a", ty, Space::Private, 1, None);
            let is_pointer = matches!(place.ty, Type::Pointer(_));
            if is_pointer { &mut self.scope.pointers } else { &mut self.scope.roots }.push(place);
        }
        let parameters = mem::take(&mut self.scope.variables);
        let result = self.declare("result", result_type, Space::Private, 1, None);
        let mut body = vec![self.fill(result.clone())];
        self.scope.roots.extend([result.clone(), result.clone()]);
        let (data, pointers, size) = (self.rng.usize(..3), self.rng.usize(..2), self.rng.usize(2..7));
        body.extend(self.private_variables(data, pointers));
        body.extend(self.jump_region(size));
        let variables = mem::replace(&mut self.scope, caller).variables;
        let (name, noinline) = (format!("f{}_{}", self.seed, self.functions.len()), self.one_in(3));
        self.functions.push(Function { name, parameters, variables, result, body, noinline });
        self.functions.len() - 1
    }
}
