//! Chooses expressions whose values are numbers.

use std::rc::Rc;

use super::Generator;
use crate::ast::Binary::*;
use crate::ast::*;
use crate::types::{LANE_COUNTS, Number, Space};

const COMPARISONS: [Binary; 4] = [Less, LessOrEqual, Equal, NotEqual];
const OPERATORS: [Binary; 20] = [
    Add, Add, Add, Subtract, Subtract, Multiply, Xor, Xor, And, Or, Divide, Remainder, ShiftLeft, ShiftRight, Min, Max,
    MulHi, AddSat, SubSat, Hadd,
];

/// The given lanes of a vector; a scalar stands for its only lane.
pub(super) fn swizzle(from: Expression, lanes: Vec<usize>) -> Expression {
    let number = from.number().with_lanes(lanes.len());
    match (from.number().lanes, lanes.len()) {
        (1, 1) => from,
        (1, _) => Expression::new(number, Form::Concatenate(vec![from])),
        _ => Expression::new(number, Form::Swizzle(Rc::new(from), lanes)),
    }
}

impl Generator {
    fn constant(&mut self, number: Number) -> Expression {
        let mut lane = || match self.rng.usize(..8) {
            0 => self.pick(&[number.min(), number.max(), 0, number.wrap(-1)]),
            1 | 2 => number.wrap(self.rng.i128(-4..17)),
            _ => number.wrap(self.rng.i128(..)),
        };
        Expression::new(number, Form::Constant((0..number.lanes).map(|_| lane()).collect()))
    }

    /// Turns a number of any type into one of type `to`.
    pub(super) fn coerce(&mut self, mut value: Expression, to: Number) -> Expression {
        let from = value.number();
        if from != to && from.size() == to.size() && from.lanes != 3 && to.lanes != 3 && self.rng.bool() {
            return Expression::new(to, Form::Reinterpret(Rc::new(value)));
        }
        if from.lanes != to.lanes {
            value = swizzle(value, (0..to.lanes).map(|_| self.rng.usize(..from.lanes)).collect());
        }
        if value.number() == to {
            return value;
        }
        Expression::new(to, Form::Convert { from: Rc::new(value), saturate: self.one_in(16) })
    }

    /// A scalar that is often zero and often not.
    pub(super) fn condition(&mut self, depth: usize) -> Expression {
        let number = self.scalar();
        let (left, right) = (self.expression(number, depth), self.expression(number, depth));
        match self.rng.usize(..8) {
            0 if depth > 0 => {
                let (left, right) = (self.condition(depth - 1), self.condition(depth - 1));
                let right = self.coerce(right, left.number());
                left.binary(self.pick(&[LogicalAnd, LogicalOr]), right)
            }
            1..5 => left.binary(Xor, right).with_constant(And, 1 << self.rng.u32(..7)),
            5 => left.with_constant(And, 3).with_constant(self.pick(&COMPARISONS), 1),
            _ => left.binary(self.pick(&COMPARISONS[..2]), right),
        }
    }

    pub(super) fn choose(&mut self, yes: Expression, no: Expression, depth: usize) -> Expression {
        let condition = Rc::new(self.condition(depth));
        Expression::new(yes.ty.clone(), Form::Choose { condition, yes: Rc::new(yes), no: Rc::new(no) })
    }

    fn operation(&mut self, number: Number, depth: usize) -> Expression {
        let operator = match self.rng.usize(..16) {
            0 => self.pick(&COMPARISONS),
            1 => Rotate,
            _ => self.pick(&OPERATORS),
        };
        let (left, right) = (self.expression(number, depth), self.expression(number, depth));
        let right = match operator {
            Divide | Remainder => right.with_constant(And, self.pick(&[15, number.max() / 2])).with_constant(Add, 1),
            // A narrow scalar is promoted before it is shifted, which changes how the count is masked.
            ShiftLeft | ShiftRight if number.size() < 4 => right.with_constant(And, i128::from(number.bits()) - 1),
            _ => right,
        };
        left.binary(operator, right)
    }

    fn concatenation(&mut self, number: Number, depth: usize) -> Expression {
        let (mut parts, mut left) = (Vec::new(), number.lanes);
        while left > 0 {
            let fitting: Vec<_> =
                LANE_COUNTS.into_iter().filter(|&lanes| lanes <= left.min(number.lanes - 1)).collect();
            let lanes = self.pick(&fitting);
            parts.push(self.expression(number.with_lanes(lanes), depth / 2));
            left -= lanes;
        }
        Expression::new(number, Form::Concatenate(parts))
    }

    /// A comparison of two pointers, or the distance between two into one place.
    fn pointer_relation(&mut self, depth: usize) -> Option<Expression> {
        let stored = self.pointer_variable(depth)?;
        let ty = super::pointer_in(&stored);
        if self.rng.bool() {
            let mut other = self.pointer(&ty, depth)?;
            if self.one_in(3) {
                let null = Expression::new(other.ty.clone(), Form::Null);
                other = self.choose(other, null.clone(), 0);
                return Some(Expression::new(Number::INT, Form::SamePointer(Rc::new(other), Rc::new(null))));
            }
            return Some(Expression::new(Number::INT, Form::SamePointer(Rc::new(stored.load()), Rc::new(other))));
        }
        let within = self.target(&ty, depth)?;
        let (from, to) = (self.address(&ty, within.clone(), 1), self.address(&ty, within, 1));
        Some(Expression::new(Number::INT, Form::Distance(Rc::new(from), Rc::new(to))))
    }

    /// An expression of any type of number that reads something.
    fn reading(&mut self, depth: usize) -> Option<Expression> {
        match self.rng.usize(..16) {
            0 => Some(Expression::new(Number::UINT, self.pick(&[Form::LocalId, Form::GlobalId, Form::GroupId]))),
            1 => {
                let index = self.index(INPUT_WORDS, depth);
                Some(self.input_word(index))
            }
            2 if depth > 0 => self.pointer_relation(depth - 1),
            3 if depth > 1 => {
                let (scalar, lanes) = (self.scalar(), self.pick(&LANE_COUNTS[1..]));
                let spaces = [Space::Private, Space::Local, Space::Global, Space::Constant, Space::Generic];
                let from = self.pointer_to(scalar, lanes, &spaces)?;
                Some(Expression::new(scalar.with_lanes(lanes), Form::VectorLoad(Rc::new(from))))
            }
            _ => self.number_place(depth, false).map(|(place, _)| place.load()),
        }
    }

    pub(super) fn expression(&mut self, number: Number, depth: usize) -> Expression {
        let inner = depth.saturating_sub(1);
        match self.rng.usize(if depth == 0 { 0..7 } else { 0..18 }) {
            0 => self.constant(number),
            1..7 => match self.reading(depth) {
                Some(value) => self.coerce(value, number),
                None => self.constant(number),
            },
            7 => {
                use Unary::*;
                let operator = self.pick(&[Not, Not, Negate, Negate, Abs, Clz, Popcount, ThroughFloat]);
                Expression::new(number, Form::Unary(operator, Rc::new(self.expression(number, inner))))
            }
            8 => {
                let (yes, no) = (self.expression(number, inner), self.expression(number, inner));
                self.choose(yes, no, inner / 2)
            }
            9 | 10 => {
                let from = self.number();
                let value = self.expression(from, inner);
                self.coerce(value, number)
            }
            11 if number.lanes > 1 => self.concatenation(number, inner),
            _ => self.operation(number, inner),
        }
    }
}
