//! Makes a kernel from a seed: here its types, variables and outline.

mod expressions;
mod places;
mod statements;

use std::rc::Rc;

use fastrand::Rng;

use crate::ast::*;
use crate::types::{Number, Pointer, Record, RecordKind, Space, Type};

/// Keeps three local arrays for the largest group within the 32 KiB that every device has.
const MAX_TYPE_SIZE: usize = 128;

struct Generator {
    rng: Rng,
    seed: u64,
    generic_pointers: bool,
    next_id: Id,
    records: Vec<Rc<Record>>,
    functions: Vec<Function>,
    input: Rc<Variable>,
    /// The constant variables, which every function sees.
    constants: Vec<Rc<Variable>>,
    scope: Scope,
}

/// The function that is being written.
#[derive(Default)]
struct Scope {
    variables: Vec<Rc<Variable>>,
    /// Where accesses to numbers and aggregates start.
    roots: Vec<Place>,
    /// Pointers, and arrays of them.
    pointers: Vec<Place>,
    /// Arrays whose elements the whole group updates atomically.
    counters: Vec<Place>,
    fuel: Option<Place>,
    placed_labels: Vec<Id>,
    awaited_labels: Vec<Id>,
    call_depth: usize,
    calls: usize,
}

pub fn kernel(seed: u64, generic_pointers: bool) -> Kernel {
    let ty = Type::from(Number::UINT).array(INPUT_WORDS);
    let input = Rc::new(Variable { id: 0, name: "in".into(), ty, space: Space::Global, align: 4, initial: None });
    let (records, functions, constants, scope) = Default::default();
    let rng = Rng::with_seed(seed);
    Generator { rng, seed, generic_pointers, next_id: 0, records, functions, input, constants, scope }.kernel()
}

impl Generator {
    fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.rng.u8(..)).collect()
    }

    fn scalar(&mut self) -> Number {
        Number { signed: self.rng.bool(), lane_bytes: self.pick(&[1, 2, 4, 4, 8]), lanes: 1 }
    }

    fn number(&mut self) -> Number {
        let lanes = if self.one_in(3) { self.pick(&[2, 2, 3, 3, 4, 4, 8, 16]) } else { 1 };
        self.scalar().with_lanes(lanes)
    }

    fn data_type(&mut self) -> Type {
        loop {
            let ty = match self.rng.usize(..5) {
                0 => self.data_type().array(self.rng.usize(1..7)),
                1 | 2 if !self.records.is_empty() => Type::Record(self.pick(&self.records.clone())),
                _ => self.number().into(),
            };
            if ty.size() <= MAX_TYPE_SIZE {
                return ty;
            }
        }
    }

    fn add_record(&mut self) {
        let kind = self.pick(&[RecordKind::Struct, RecordKind::Struct, RecordKind::Union, RecordKind::Packed]);
        let members = (0..self.rng.usize(2..5))
            .map(|_| if kind == RecordKind::Packed { self.number().into() } else { self.data_type() })
            .collect();
        let record = Rc::new(Record::new(format!("R{}_{}", self.seed, self.records.len()), kind, members));
        if Type::Record(record.clone()).size() <= MAX_TYPE_SIZE {
            self.records.push(record);
        }
    }

    fn variable(
        &mut self,
        prefix: &str,
        ty: Type,
        space: Space,
        align: usize,
        initial: Option<Vec<u8>>,
    ) -> Rc<Variable> {
        let id = self.id();
        Rc::new(Variable { id, name: format!("{prefix}{id}"), align: align.max(ty.align()), ty, space, initial })
    }

    fn declare(&mut self, prefix: &str, ty: Type, space: Space, align: usize, initial: Option<Vec<u8>>) -> Place {
        let variable = self.variable(prefix, ty, space, align, initial);
        self.scope.variables.push(variable.clone());
        Place::of(&variable, true)
    }

    /// A private `uint` that only its maker changes.
    fn declare_count(&mut self, prefix: &str, start: u32) -> Place {
        let place = self.declare(prefix, Number::UINT.into(), Space::Private, 1, Some(start.to_le_bytes().into()));
        Place { writable: false, ..place }
    }

    /// Gives a place a value that depends on the work-item.
    fn fill(&mut self, place: Place) -> Statement {
        let offset = self.rng.i128(0..INPUT_WORDS as i128 / 2);
        let start = self.input_word(Expression::new(Number::UINT, Form::GlobalId).with_constant(Binary::Add, offset));
        let action = match place.ty {
            Type::Number(number) if !self.one_in(4) => Action::Assign(place, self.coerce(start, number)),
            _ => {
                let unit = Number { lane_bytes: place.ty.align().min(4), ..Number::UINT };
                Action::Fill { to: place, unit, start }
            }
        };
        self.statement_of(action)
    }

    fn input_word(&self, index: Expression) -> Expression {
        Place::of(&self.input, false).element(index).load()
    }

    /// Declares a function's private data and pointers, and gives the statements that set them up.
    fn private_variables(&mut self, data: usize, pointers: usize) -> Block {
        let fuel = self.rng.u32(2..9);
        self.scope.fuel = Some(self.declare_count("fuel", fuel));
        self.scope.roots.extend(self.constants.iter().map(|constant| Place::of(constant, false)));
        let mut block = Block::new();
        for _ in 0..data {
            let ty = self.data_type();
            let (align, initial) = (self.pick(&[1, 1, 8, 16]), self.one_in(3).then(|| self.bytes(ty.size())));
            let needs_value = initial.is_none();
            let place = self.declare("v", ty, Space::Private, align, initial);
            block.extend(needs_value.then(|| self.fill(place.clone())));
            self.scope.roots.push(place);
        }
        for _ in 0..pointers {
            let ty = Type::Pointer(self.pointer_type());
            let ty = if self.one_in(3) { ty.array(self.rng.usize(2..4)) } else { ty };
            let place = self.declare("p", ty, Space::Private, 1, None);
            block.extend(self.point_anew(&place));
            self.scope.pointers.push(place);
        }
        block
    }

    /// Declares an array with an element for each work-item of the group.
    fn shared_array(&mut self, prefix: &str, element: Type, space: Space, group_size: usize) -> Place {
        self.declare(prefix, element.array(group_size), space, 1, None)
    }

    fn steps(&mut self, barriers: usize, depth: usize) -> Vec<Step> {
        let mut steps = vec![Step::Each(self.jump_region(18 / (barriers + 1) / (depth + 1)))];
        for _ in 0..barriers {
            steps.extend(self.barrier());
            if depth < 2 && self.one_in(3) {
                let at_most = self.rng.usize(1..4);
                let word =
                    Expression::new(Number::UINT, Form::GroupId).with_constant(Binary::Add, self.rng.i128(0..99));
                let count = self.input_word(word).with_constant(Binary::Remainder, at_most as i128 + 1);
                steps.push(Step::Repeat { count, at_most, steps: self.steps(1, depth + 1) });
            }
            steps.push(Step::Each(self.jump_region(12 / (barriers + 1) / (depth + 1))));
        }
        steps
    }

    /// A barrier, after which pointers into shared memory must follow their work-item to its new slot.
    fn barrier(&mut self) -> [Step; 2] {
        let mut pointers = self.scope.pointers.clone();
        pointers.retain(|place| !matches!(pointer_in(place).space, Space::Private | Space::Constant));
        let moves = pointers.iter().flat_map(|place| self.point_anew(place)).collect();
        [Step::Barrier { shift: self.rng.usize(..8) }, Step::Each(moves)]
    }

    /// Folds the numbers in a place into `hash`; of a long array, only some.
    fn fold(&mut self, place: &Place, hash: &Place, block: &mut Block) {
        match &place.ty {
            Type::Array(_, count) => {
                for index in self.rng.choose_multiple(0..*count as i128, 2) {
                    self.fold(&place.element(Expression::constant(Number::UINT, index)), hash, block);
                }
            }
            Type::Record(record) => (0..record.members.len()).for_each(|at| self.fold(&place.member(at), hash, block)),
            Type::Number(number) => {
                let mut value = hash.load();
                for lane in self.rng.choose_multiple(0..number.lanes, 2) {
                    let lane = self.coerce(expressions::swizzle(place.load(), vec![lane]), Number::ULONG);
                    value = value.with_constant(Binary::Multiply, 31).binary(Binary::Add, lane);
                }
                block.push(self.statement_of(Action::Assign(hash.clone(), value)));
            }
            Type::Pointer(_) => unreachable!("pointers are no roots"),
        }
    }

    fn kernel(mut self) -> Kernel {
        let group_size = self.pick(&[5, 8, 16, 33, 64]);
        (0..self.rng.usize(1..5)).for_each(|_| self.add_record());
        let table = self.data_type().array(self.rng.usize(1..4));
        let (prefix, contents) = (format!("c{}_", self.seed), self.bytes(table.size()));
        let table = self.variable(&prefix, table, Space::Constant, 1, Some(contents));
        self.constants.push(table);

        let slot = self.variable("slot", Number::UINT.into(), Space::Private, 1, None);
        let own = |array: &Place| array.element(Place::of(&slot, false).load());
        let (mut start, mut results) = (Block::new(), Vec::new());
        for space in [Space::Local, Space::Global] {
            for _ in 0..self.rng.usize(1..3) {
                let element = self.data_type();
                let element = own(&self.shared_array("s", element, space, group_size));
                start.push(self.fill(element.clone()));
                self.scope.roots.push(element);
            }
            let counters = self.shared_array("counters", Number::UINT.into(), space, group_size);
            start.push(self.fill(own(&counters)));
            results.push(own(&counters));
            self.scope.counters.push(counters);
        }
        let (data, pointers) = (self.rng.usize(3..7), self.rng.usize(1..5));
        start.extend(self.private_variables(data, pointers));
        results.extend(self.scope.roots.iter().filter(|root| root.writable && root.space != Space::Global).cloned());

        let barriers = self.pick(&[0, 0, 1, 2, 3]);
        let mut steps = vec![Step::Each(start), Step::Barrier { shift: 0 }];
        steps.extend(self.steps(barriers, 0));

        let hash = self.declare("hash", Number::ULONG.into(), Space::Private, 1, Some(vec![0; 8]));
        let hashes = self.shared_array("hashes", Number::ULONG.into(), Space::Global, group_size);
        let mut end = Block::new();
        results.iter().for_each(|place| self.fold(place, &hash, &mut end));
        end.push(self.statement_of(Action::Assign(own(&hashes), hash.load())));
        steps.extend([Step::Barrier { shift: 1 }, Step::Each(end)]);

        let input_bytes = self.bytes(4 * INPUT_WORDS);
        let Self { records, functions, input, constants, scope, .. } = self;
        let variables = [constants, scope.variables].concat();
        let name = format!("seed{}", self.seed);
        Kernel { name, group_size, records, functions, input, input_bytes, variables, slot, steps }
    }
}

/// The type of a pointer variable, or of the elements of an array of pointers.
fn pointer_in(place: &Place) -> Rc<Pointer> {
    match &place.ty {
        Type::Pointer(pointer) => pointer.clone(),
        _ => pointer_in(&place.element(Expression::constant(Number::UINT, 0))),
    }
}
