//! Finding the object of a pointer that came from memory or from an integer, by its value.

use std::collections::BTreeSet;

use super::bounds::{Bounds, Scene};
use super::report::Report;
use crate::abi::checks::{IN_TABLE, Object, TABLE_ROW_BYTES};
use crate::abi::descriptor::ArgumentKind;
use crate::ir::{
    Access, Base, Builder, Function, Implicit, IntOp, IntTest, LocalVariable, Op, Slot, Space, Type, Value,
};

/// Each lookup compares the pointer with all variables of its space. Past this many, such pointers are not checked.
const MAX_CANDIDATES: usize = 64;

pub struct Lookup<'a> {
    scene: Scene<'a>,
    slots: BTreeSet<Slot>,
    locals: BTreeSet<LocalVariable>,
}

impl<'a> Lookup<'a> {
    pub fn new(function: &Function, scene: Scene<'a>) -> Self {
        let local = |base| if let Base::Local(variable) = base { Some(variable) } else { None };
        Self { scene, slots: function.used_slots(), locals: function.bases().filter_map(local).collect() }
    }

    /// `spaces` are those that the pointer may be in.
    pub fn bounds(&self, builder: &mut Builder, report: &mut Report, pointer: Value, spaces: &[Space]) -> Bounds {
        let mut found = spaces.contains(&Space::Global).then(|| in_table(builder, pointer));
        for (space, object) in [(Space::Local, Object::SomeLocal), (Space::Private, Object::SomePrivate)] {
            if spaces.contains(&space) {
                let (candidates, object) = (self.candidates(builder, space), report.object(builder, object));
                let (own, is_here) = (among(builder, pointer, &candidates, object), builder.is_in(pointer, space));
                found = Some(found.map_or(own, |other| Bounds::select(builder, is_here, own, other)));
            }
        }
        found.unwrap_or_else(|| Bounds::unchecked(builder))
    }

    /// The start and size of each variable.
    fn candidates(&self, builder: &mut Builder, space: Space) -> Vec<(Value, Value)> {
        let sized: Vec<_> = if space == Space::Private {
            self.slots.iter().map(|&slot| (Base::Slot(slot), builder.function.slots[slot].size)).collect()
        } else {
            self.locals.iter().map(|&local| (Base::Local(local), self.scene.module.locals[local].size)).collect()
        };
        let values = |(base, size)| (builder.function.address(base, 0), builder.constant(Type::I64, size));
        let mut all: Vec<_> = sized.into_iter().map(values).collect();
        for (index, argument) in (0..).zip(&self.scene.descriptor.arguments) {
            if space == Space::Local && matches!(argument.kind, ArgumentKind::Local { .. }) {
                let word = builder.op(Op::Payload(argument.offset), &[], Type::I32);
                let (start, size) = (builder.unsigned(word, Type::I64), Op::Implicit(Implicit::ReadableBytes(index)));
                all.push((builder.int_with(IntOp::Add, start, space.origin()), builder.op(size, &[], Type::I64)));
            }
        }
        all
    }
}

/// A pointer to where one variable ends and the next starts may reach both.
fn among(builder: &mut Builder, pointer: Value, candidates: &[(Value, Value)], object: Value) -> Bounds {
    if candidates.len() > MAX_CANDIDATES {
        return Bounds::unchecked(builder);
    }
    let [mut before, mut after] = [builder.constant(Type::I64, 0); 2];
    for &(start, size) in candidates {
        let offset = builder.int(IntOp::Sub, pointer, start);
        let (is_inside, rest) =
            (builder.test(IntTest::ULessEqual, offset, size), builder.int(IntOp::Sub, size, offset));
        [before, after] = [(before, offset), (after, rest)].map(|(known, here)| {
            let wider = builder.int(IntOp::UMax, known, here);
            builder.select(is_inside, wider, known)
        });
    }
    let size = builder.int(IntOp::Add, before, after);
    Bounds { offset: before, readable: size, writable: size, object }
}

/// Searches the [table](crate::abi::checks::extent_table) of what the runtime has allocated.
fn in_table(builder: &mut Builder, pointer: Value) -> Bounds {
    let table = builder.op(Op::Implicit(Implicit::ExtentTable), &[], Type::I64);
    let read_row = |builder: &mut Builder, row: Value, words: usize| {
        let row = builder.unsigned(row, Type::I64);
        let address = builder.element(table, row, TABLE_ROW_BYTES);
        builder.load(Access { invariant: true, ..Access::plain(Space::Global, 16) }, address, Type::I64, words)
    };
    let [first, root] = [0, 1].map(|node| builder.word(node));
    let rows = read_row(builder, first, 1)[0];
    let rows = builder.unsigned(rows, Type::I32);
    let leaf = builder.repeat(root, |builder, node| {
        let key = read_row(builder, node, 1)[0];
        let goes_right = builder.test(IntTest::ULessEqual, key, pointer);
        let (left, step) = (builder.int(IntOp::Add, node, node), builder.widen_bool(goes_right, Type::I32));
        let child = builder.int(IntOp::Add, left, step);
        (child, builder.test(IntTest::ULess, child, rows))
    });
    let row = builder.int(IntOp::Sub, leaf, rows);
    let entry = read_row(builder, row, 4);
    let (offset, object) =
        (builder.int(IntOp::Sub, pointer, entry[1]), builder.int_with(IntOp::Or, row, IN_TABLE.into()));
    Bounds { offset, readable: entry[2], writable: entry[3], object }
}
