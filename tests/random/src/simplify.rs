//! The steps by which a failing kernel shrinks.

use std::collections::HashSet;
use std::rc::Rc;

use crate::ast::*;
use crate::types::Type;

/// The kernel without `count` statements from `start` on, if it has any there.
pub fn without_statements(kernel: &Kernel, start: usize, count: usize) -> Option<Kernel> {
    let (mut kernel, mut ids) = (kernel.clone(), Vec::new());
    kernel.retain(|statement| {
        ids.push(statement.id);
        true
    });
    let removed: HashSet<_> = ids.into_iter().skip(start).take(count).collect();
    kernel.remove(&removed);
    (!removed.is_empty()).then_some(kernel)
}

/// The kernel with its `nth` possible simplification made, if it has that many.
pub fn with_simpler_expression(kernel: &Kernel, nth: usize) -> Option<Kernel> {
    let (mut kernel, mut search) = (kernel.clone(), Search { to_pass: Some(nth) });
    kernel.retain(|statement| {
        search.action(&mut statement.action);
        true
    });
    search.to_pass.is_none().then_some(kernel)
}

struct Search {
    /// `None` once the simplification is made.
    to_pass: Option<usize>,
}

impl Search {
    fn offer(&mut self, expression: &mut Expression, simpler: Expression) {
        if self.to_pass == Some(0) {
            *expression = simpler;
        }
        self.to_pass = self.to_pass.and_then(|left| left.checked_sub(1));
    }

    fn offer_constant(&mut self, expression: &mut Expression, value: i128) {
        if let Type::Number(number) = expression.ty
            && !matches!(expression.form, Form::Constant(_))
        {
            self.offer(expression, Expression::constant(number, value));
        }
    }

    fn action(&mut self, action: &mut Action) {
        match action {
            Action::Assign(to, value) | Action::AssignLanes(to, _, value) | Action::Fill { to, start: value, .. } => {
                self.place(to);
                self.expression(value);
            }
            Action::VectorStore { to: pointer, value } | Action::Atomic { on: pointer, operand: value, .. } => {
                self.expression(pointer);
                self.expression(value);
            }
            Action::Call { arguments, result, .. } => {
                self.place(result);
                arguments.iter_mut().for_each(|argument| self.expression(argument));
            }
            Action::If(value, ..) | Action::Switch(value, _) => self.expression(value),
            Action::Loop { limit, .. } => self.bounded(limit, 1),
            _ => {}
        }
    }

    fn place(&mut self, place: &mut Place) {
        match &mut place.path {
            Path::Variable(_) => {}
            Path::Member(of, _) => self.place(Rc::make_mut(of)),
            Path::Element(of, index) => {
                self.place(Rc::make_mut(of));
                self.bounded(Rc::make_mut(index), 0);
            }
            Path::Pointee(pointer, index) => {
                self.expression(Rc::make_mut(pointer));
                self.bounded(Rc::make_mut(index), 0);
            }
        }
    }

    /// An index, divisor or count becomes `in_range`, or keeps the operations with constants that bound it.
    fn bounded(&mut self, mut expression: &mut Expression, in_range: i128) {
        self.offer_constant(expression, in_range);
        while matches!(&expression.form, Form::Binary(_, _, right) if matches!(right.form, Form::Constant(_))) {
            let Form::Binary(_, left, _) = &mut expression.form else { return };
            expression = Rc::make_mut(left);
        }
        self.expression(expression);
    }

    fn expression(&mut self, expression: &mut Expression) {
        self.offer_constant(expression, 1);
        let operands = match &expression.form {
            Form::Unary(_, only) => vec![only.clone()],
            Form::Binary(_, first, second) | Form::Choose { yes: first, no: second, .. } => {
                vec![first.clone(), second.clone()]
            }
            _ => Vec::new(),
        };
        operands.into_iter().for_each(|operand| self.offer(expression, Rc::unwrap_or_clone(operand)));
        match &mut expression.form {
            Form::Load(place) => self.place(place),
            Form::Binary(Binary::Divide | Binary::Remainder | Binary::ShiftLeft | Binary::ShiftRight, left, right) => {
                self.expression(Rc::make_mut(left));
                self.bounded(Rc::make_mut(right), 1);
            }
            Form::Binary(_, left, right) | Form::SamePointer(left, right) => {
                [left, right].into_iter().for_each(|operand| self.expression(Rc::make_mut(operand)));
            }
            Form::Choose { condition, yes, no } => {
                [condition, yes, no].into_iter().for_each(|operand| self.expression(Rc::make_mut(operand)));
            }
            Form::Unary(_, from)
            | Form::Convert { from, .. }
            | Form::Reinterpret(from)
            | Form::Swizzle(from, _)
            | Form::VectorLoad(from) => self.expression(Rc::make_mut(from)),
            Form::Concatenate(parts) => parts.iter_mut().for_each(|part| self.expression(part)),
            Form::Address { of, index, .. } => {
                self.place(of);
                self.bounded(Rc::make_mut(index), 0);
            }
            // The two ends of a distance must stay within one place.
            Form::Distance(..) | Form::Constant(_) | Form::LocalId | Form::GlobalId | Form::GroupId | Form::Null => {}
        }
    }
}
