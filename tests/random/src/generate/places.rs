//! Chooses places, and pointers to them.

use std::rc::Rc;

use super::{Generator, pointer_in};
use crate::ast::*;
use crate::types::{Number, Pointer, Space, Type};

/// How often a random place is drawn in search of one that fits.
const ATTEMPTS: usize = 24;

impl Generator {
    /// A `uint` below `count`.
    pub(super) fn index(&mut self, count: usize, depth: usize) -> Expression {
        if depth == 0 || count == 1 || self.one_in(3) {
            Expression::constant(Number::UINT, self.rng.i128(0..count as i128))
        } else {
            self.expression(Number::UINT, depth - 1).with_constant(Binary::Remainder, count as i128)
        }
    }

    fn stored_pointer(&mut self, place: &Place, depth: usize) -> Place {
        match place.ty {
            Type::Array(_, count) => place.element(self.index(count, depth)),
            _ => place.clone(),
        }
    }

    pub(super) fn pointer_variable(&mut self, depth: usize) -> Option<Place> {
        let place = self.rng.choice(&self.scope.pointers)?.clone();
        Some(self.stored_pointer(&place, depth))
    }

    fn root(&mut self, depth: usize) -> Place {
        let pointer = match self.rng.usize(..8) {
            0..3 => self.pointer_variable(depth).map(|place| place.load()),
            3 if depth > 0 => {
                let ty = self.pointer_type();
                self.pointer(&ty, depth - 1)
            }
            _ => None,
        };
        match pointer {
            Some(pointer) => {
                let index = self.index(pointer.pointer().span, depth);
                Place::pointee(pointer, index)
            }
            None => self.rng.choice(&self.scope.roots).expect("every function has data").clone(),
        }
    }

    /// Goes from a root towards its numbers, and stops at the first place that is `wanted`.
    pub(super) fn place(&mut self, depth: usize, mut wanted: impl FnMut(&Place) -> bool) -> Option<Place> {
        for _ in 0..ATTEMPTS {
            let mut place = self.root(depth);
            loop {
                if wanted(&place) {
                    return Some(place);
                }
                place = match &place.ty {
                    Type::Array(_, count) => place.element(self.index(*count, depth)),
                    Type::Record(record) => place.member(self.rng.usize(..record.members.len())),
                    Type::Number(_) | Type::Pointer(_) => break,
                };
            }
        }
        None
    }

    pub(super) fn number_place(&mut self, depth: usize, written: bool) -> Option<(Place, Number)> {
        let place = self.place(depth, |place| matches!(place.ty, Type::Number(_)) && (place.writable || !written))?;
        place.ty.as_number().map(|number| (place, number))
    }

    /// A pointer type for which some place can serve.
    pub(super) fn pointer_type(&mut self) -> Rc<Pointer> {
        let mut target = self.rng.choice(&self.scope.roots).expect("every function has data").clone();
        if let Type::Array(element, _) = &target.ty
            && matches!(**element, Type::Record(_))
        {
            target = target.element(Expression::constant(Number::UINT, 0));
        }
        let generic = self.generic_pointers && target.space != Space::Constant && self.rng.bool();
        let space = if generic { Space::Generic } else { target.space };
        let (pointee, span) = if matches!(target.ty, Type::Record(_)) && self.rng.bool() {
            (target.ty, 1)
        } else {
            let number = std::iter::repeat_with(|| self.number()).find(|number| number.size() <= target.align);
            let number = number.filter(|number| number.size() <= target.ty.size()).unwrap_or(Number::UCHAR);
            (number.into(), self.rng.usize(1..=(target.ty.size() / number.size()).min(4)))
        };
        Rc::new(Pointer { space, pointee, span })
    }

    /// A place that a pointer of this type can point into. Records are reached only as what they are.
    pub(super) fn target(&mut self, ty: &Pointer, depth: usize) -> Option<Place> {
        let mut rng = self.rng.fork();
        self.place(depth, |place| {
            let reachable = match place.space {
                Space::Constant => ty.space == Space::Constant,
                space => place.writable && (ty.space == space || ty.space == Space::Generic),
            };
            let fits = match ty.pointee {
                Type::Record(_) => place.ty == ty.pointee,
                _ => place.ty.size() >= ty.span * ty.pointee.size() && rng.usize(..4) > 0,
            };
            reachable && fits && place.align >= ty.pointee.align()
        })
    }

    pub(super) fn address(&mut self, ty: &Rc<Pointer>, of: Place, depth: usize) -> Expression {
        let index = Rc::new(self.index(of.ty.size() / ty.pointee.size() + 1 - ty.span, depth));
        Expression::new(Type::Pointer(ty.clone()), Form::Address { of, index, through_integer: self.one_in(6) })
    }

    pub(super) fn pointer(&mut self, ty: &Rc<Pointer>, depth: usize) -> Option<Expression> {
        if depth > 0 && self.one_in(3) {
            let (yes, no) = (self.pointer(ty, depth - 1)?, self.pointer(ty, depth - 1)?);
            return Some(self.choose(yes, no, depth - 1));
        }
        let stored: Vec<_> = self.scope.pointers.iter().filter(|place| pointer_in(place) == *ty).cloned().collect();
        if !stored.is_empty() && self.one_in(5) {
            let place = self.pick(&stored);
            return Some(self.stored_pointer(&place, depth).load());
        }
        let of = self.target(ty, depth)?;
        Some(self.address(ty, of, depth))
    }

    /// A pointer to `span` numbers, in one of `spaces` or, where those allow it, generic.
    pub(super) fn pointer_to(&mut self, number: Number, span: usize, spaces: &[Space]) -> Option<Expression> {
        let space = Some(self.pick(spaces)).filter(|&space| space != Space::Generic || self.generic_pointers)?;
        self.pointer(&Rc::new(Pointer { space, pointee: number.into(), span }), 1)
    }

    /// Sets a pointer, or each of an array of them, without following any pointer.
    pub(super) fn point_anew(&mut self, variable: &Place) -> Block {
        let places = match variable.ty {
            Type::Array(_, count) => {
                (0..count as i128).map(|index| variable.element(Expression::constant(Number::UINT, index))).collect()
            }
            _ => vec![variable.clone()],
        };
        let pointers = std::mem::take(&mut self.scope.pointers);
        let mut block = Block::new();
        for place in places {
            if let Some(value) = self.pointer(&pointer_in(variable), 1) {
                block.push(self.statement_of(Action::Assign(place, value)));
            }
        }
        self.scope.pointers = pointers;
        block
    }
}
