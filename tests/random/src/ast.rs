//! The syntax tree of a random kernel.

use std::collections::HashSet;
use std::rc::Rc;

use crate::types::{Number, Pointer, Record, Space, Type};

pub const GROUPS: usize = 2;
pub const INPUT_WORDS: usize = 256;
pub const FILL_FACTOR: u32 = 0x9e37_79b1;

/// Variables, labels and statements are numbered across a kernel and its functions.
pub type Id = usize;

pub struct Variable {
    pub id: Id,
    pub name: String,
    pub ty: Type,
    pub space: Space,
    pub align: usize,
    pub initial: Option<Vec<u8>>,
}

/// What C calls an lvalue.
#[derive(Clone)]
pub struct Place {
    pub path: Path,
    pub ty: Type,
    pub space: Space,
    /// What its address is known to be a multiple of.
    pub align: usize,
    pub writable: bool,
}

#[derive(Clone)]
pub enum Path {
    Variable(Rc<Variable>),
    Member(Rc<Place>, usize),
    Element(Rc<Place>, Rc<Expression>),
    /// An element that a pointer reaches.
    Pointee(Rc<Expression>, Rc<Expression>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Not,
    Negate,
    Abs,
    Clz,
    Popcount,
    /// Three halves of the low six bits, worked out in floating point, where it is exact.
    ThroughFloat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    Min,
    Max,
    MulHi,
    AddSat,
    SubSat,
    Hadd,
    Rotate,
    /// Of scalars only, as is the next.
    LogicalAnd,
    LogicalOr,
}

#[derive(Clone)]
pub struct Expression {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Constant(Vec<i128>),
    LocalId,
    GlobalId,
    GroupId,
    Load(Place),
    Unary(Unary, Rc<Expression>),
    Binary(Binary, Rc<Expression>, Rc<Expression>),
    Choose {
        condition: Rc<Expression>,
        yes: Rc<Expression>,
        no: Rc<Expression>,
    },
    Convert {
        from: Rc<Expression>,
        saturate: bool,
    },
    Reinterpret(Rc<Expression>),
    Swizzle(Rc<Expression>, Vec<usize>),
    Concatenate(Vec<Expression>),
    VectorLoad(Rc<Expression>),
    Null,
    /// The address of a place, seen as an array of the pointee type, at an index.
    Address {
        of: Place,
        index: Rc<Expression>,
        through_integer: bool,
    },
    SamePointer(Rc<Expression>, Rc<Expression>),
    Distance(Rc<Expression>, Rc<Expression>),
}

impl Expression {
    pub fn new(ty: impl Into<Type>, form: Form) -> Self {
        Self { ty: ty.into(), form }
    }

    pub fn constant(number: Number, value: i128) -> Self {
        Self::new(number, Form::Constant(vec![value; number.lanes]))
    }

    pub fn number(&self) -> Number {
        self.ty.as_number().expect("operands are numbers or pointers")
    }

    pub fn pointer(&self) -> &Pointer {
        let Type::Pointer(pointer) = &self.ty else { unreachable!("only pointers are followed") };
        pointer
    }

    pub fn binary(self, operator: Binary, right: Self) -> Self {
        Self::new(self.number(), Form::Binary(operator, Rc::new(self), Rc::new(right)))
    }

    pub fn with_constant(self, operator: Binary, value: i128) -> Self {
        let right = Self::constant(self.number(), value);
        self.binary(operator, right)
    }
}

impl Place {
    pub fn of(variable: &Rc<Variable>, writable: bool) -> Self {
        let Variable { space, align, .. } = **variable;
        Self { path: Path::Variable(variable.clone()), ty: variable.ty.clone(), space, align, writable }
    }

    fn part(&self, path: Path, ty: &Type, offset_step: usize) -> Self {
        let align = 1 << (self.align | offset_step).trailing_zeros();
        Self { path, ty: ty.clone(), space: self.space, align, writable: self.writable }
    }

    pub fn member(&self, index: usize) -> Self {
        let Type::Record(record) = &self.ty else { unreachable!("only records have members") };
        let (offset, ty) = &record.members[index];
        self.part(Path::Member(Rc::new(self.clone()), index), ty, *offset)
    }

    pub fn element(&self, index: Expression) -> Self {
        let Type::Array(element, _) = &self.ty else { unreachable!("only arrays have elements") };
        self.part(Path::Element(Rc::new(self.clone()), Rc::new(index)), element, element.size())
    }

    pub fn pointee(pointer: Expression, index: Expression) -> Self {
        let Pointer { space, pointee: ty, .. } = pointer.pointer().clone();
        let path = Path::Pointee(Rc::new(pointer), Rc::new(index));
        Self { path, align: ty.align(), ty, space, writable: space != Space::Constant }
    }

    pub fn load(&self) -> Expression {
        Expression::new(self.ty.clone(), Form::Load(self.clone()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    Add,
    Xor,
    Or,
    And,
    Min,
    Max,
    Exchange,
}

#[derive(Clone)]
pub struct Statement {
    pub id: Id,
    pub action: Action,
}

#[derive(Clone)]
pub enum Action {
    Assign(Place, Expression),
    AssignLanes(Place, Vec<usize>, Expression),
    VectorStore {
        to: Expression,
        value: Expression,
    },
    /// Sets every byte of a place, in units of a scalar: unit `at` becomes `(start + at) * FILL_FACTOR >> 5`.
    Fill {
        to: Place,
        unit: Number,
        start: Expression,
    },
    Atomic {
        operation: Atomic,
        on: Expression,
        operand: Expression,
        result: Option<Place>,
    },
    Call {
        function: usize,
        arguments: Vec<Expression>,
        result: Place,
    },
    If(Expression, Block, Block),
    /// The last case is the default. Cases fall through unless they break.
    Switch(Expression, Vec<(i128, Block)>),
    /// Counts up from zero. With `test_last` it is a `do` loop, and runs at least once.
    Loop {
        counter: Place,
        limit: Expression,
        test_last: bool,
        body: Block,
    },
    Label(Id),
    /// A jump backwards is taken only while its function has fuel, and uses some up.
    Goto {
        label: Id,
        fuel: Option<Place>,
    },
    Break,
    Continue,
    Return,
}

pub type Block = Vec<Statement>;

/// What all work-items of a group do together.
#[derive(Clone)]
pub enum Step {
    Each(Block),
    /// After the barrier, each work-item takes over the shared memory of the one that is `shift` further on.
    Barrier {
        shift: usize,
    },
    /// Has a count that is the same for the whole group. One that is at most 1 is printed as an `if`.
    Repeat {
        count: Expression,
        at_most: usize,
        steps: Vec<Step>,
    },
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Rc<Variable>>,
    pub variables: Vec<Rc<Variable>>,
    pub result: Place,
    pub body: Block,
    pub noinline: bool,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub group_size: usize,
    pub records: Vec<Rc<Record>>,
    pub functions: Vec<Function>,
    pub input: Rc<Variable>,
    pub input_bytes: Vec<u8>,
    /// Each group has its own copy of the global ones. The first local one is an argument of the kernel.
    pub variables: Vec<Rc<Variable>>,
    /// Which element of the shared arrays is the work-item's own.
    pub slot: Rc<Variable>,
    pub steps: Vec<Step>,
}

impl Action {
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, yes, no) => vec![yes, no],
            Self::Switch(_, cases) => cases.iter().map(|(_, block)| block).collect(),
            Self::Loop { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }

    fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, yes, no) => vec![yes, no],
            Self::Switch(_, cases) => cases.iter_mut().map(|(_, block)| block).collect(),
            Self::Loop { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn holds_label(&self, label: Id) -> bool {
        matches!(self, Self::Label(id) if *id == label) || self.blocks().iter().any(|block| holds_label(block, label))
    }
}

pub fn holds_label(block: &Block, label: Id) -> bool {
    block.iter().any(|statement| statement.action.holds_label(label))
}

fn retain_in_block(block: &mut Block, keep: &mut dyn FnMut(&mut Statement) -> bool) {
    block.retain_mut(&mut *keep);
    block.iter_mut().flat_map(|each| each.action.blocks_mut()).for_each(|inner| retain_in_block(inner, keep));
}

fn retain_in_steps(steps: &mut [Step], keep: &mut dyn FnMut(&mut Statement) -> bool) {
    for step in steps {
        match step {
            Step::Each(block) => retain_in_block(block, keep),
            Step::Repeat { steps, .. } => retain_in_steps(steps, keep),
            Step::Barrier { .. } => {}
        }
    }
}

impl Kernel {
    /// Shows `keep` every statement, each before those inside it.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Statement) -> bool) {
        retain_in_steps(&mut self.steps, &mut keep);
        self.functions.iter_mut().for_each(|function| retain_in_block(&mut function.body, &mut keep));
    }

    /// Removes statements, and the jumps whose labels are gone.
    pub fn remove(&mut self, ids: &HashSet<Id>) {
        let mut labels = HashSet::new();
        self.retain(|statement| {
            let kept = !ids.contains(&statement.id);
            if let (Action::Label(label), true) = (&statement.action, kept) {
                labels.insert(*label);
            }
            kept
        });
        self.retain(|statement| !matches!(statement.action, Action::Goto { label, .. } if !labels.contains(&label)));
    }

    pub fn in_space(&self, space: Space) -> impl Iterator<Item = &Rc<Variable>> {
        self.variables.iter().filter(move |variable| variable.space == space)
    }
}
