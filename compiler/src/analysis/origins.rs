//! Which objects each value may point into.
//!
//! Addresses are followed through every computation, so casts to integers and back lose nothing. Objects whose
//! addresses meet in one value form a class. An address that is stored joins the class of [`Object::Escaped`], which
//! is where any address that was loaded may point. A call stores its arguments and loads its results, in this sense.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Base, Cfg, Def, Function, Op, Slot, Space, Value};

/// The space of each of a kernel's pointer arguments, by its offset in the payload.
pub type PointerArguments = FxHashMap<u32, Space>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    Escaped,
    Slot(Slot),
    /// The buffer whose address stands at this offset of the payload.
    Argument(u32),
    /// The program's data, or a buffer that the runtime supplies.
    Implicit,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Origin {
    /// Any member of the class.
    object: Option<Object>,
    /// A set of the flags below.
    kinds: u8,
}

const GLOBAL: u8 = 1;
const LOCAL: u8 = 2;
const PRIVATE: u8 = 4;
const LOADED: u8 = 8;
/// A scalar or struct argument, which may hold a shared address.
const FROM_HOST: u8 = 16;

pub struct Origins {
    of_value: SecondaryMap<Value, Origin>,
    /// A union-find forest.
    parent: FxHashMap<Object, Object>,
    escaped_kinds: u8,
}

impl Origins {
    pub fn new(function: &Function, arguments: &PointerArguments) -> Self {
        let cfg = Cfg::new(function);
        let mut origins = Self { of_value: SecondaryMap::new(), parent: FxHashMap::default(), escaped_kinds: 0 };
        if function.is_callee || function.placed_insts().any(|inst| function.insts[inst].op.is_call()) {
            origins.escaped_kinds = GLOBAL | LOCAL | PRIVATE;
        }
        let loaded = Origin { object: None, kinds: LOADED };
        function.blocks[Function::ENTRY].params.iter().for_each(|&param| origins.of_value[param] = loaded);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for &inst in &function.blocks[block].insts {
                    let data = &function.insts[inst];
                    let origin = match data.op {
                        Op::Payload(offset) => of_payload(offset, arguments),
                        Op::PayloadAt => Origin { object: None, kinds: FROM_HOST },
                        Op::Implicit(value) if value.is_address() => {
                            Origin { object: Some(Object::Implicit), kinds: GLOBAL }
                        }
                        Op::IntTest(_) | Op::FloatTest(_) => Origin::default(),
                        // A plain number cast to a pointer names no object, but what is added to it may.
                        Op::Offset if origins.of(function, data.args[0]).kinds != 0 => {
                            origins.of(function, data.args[0])
                        }
                        op if op.place().is_some() || op.is_opaque() => {
                            let stored = &data.args[usize::from(op.place().is_some())..];
                            stored.iter().for_each(|&stored| origins.escape(origins.of(function, stored)));
                            loaded
                        }
                        _ => data
                            .args
                            .iter()
                            .fold(Origin::default(), |origin, &arg| origins.meet(origin, origins.of(function, arg))),
                    };
                    data.results().for_each(|result| origins.of_value[result] = origin);
                }
                for edge in &function.blocks[block].terminator.edges {
                    for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                        let before = origins.of_value[param];
                        origins.of_value[param] = origins.meet(before, origins.of(function, arg));
                        changed |= origins.of_value[param] != before && cfg.retreats(block, edge.target);
                    }
                }
            }
        }
        origins
    }

    /// The spaces that a generic address may be in, global last.
    pub fn spaces(&self, function: &Function, address: Value) -> Vec<Space> {
        let mut kinds = self.of(function, address).kinds;
        if kinds & LOADED != 0 {
            kinds |= self.escaped_kinds;
        }
        if kinds & (LOADED | FROM_HOST) != 0 || kinds == 0 {
            kinds |= GLOBAL;
        }
        let flags = [(LOCAL, Space::Local), (PRIVATE, Space::Private), (GLOBAL, Space::Global)];
        flags.into_iter().filter(|(flag, _)| kinds & flag != 0).map(|(_, space)| space).collect()
    }

    /// Notes that memory is accessed at this address. Do so for all accesses before asking for any class.
    pub fn note_access(&mut self, function: &Function, address: Value) {
        let origin = self.of(function, address);
        if let (Some(object), true) = (origin.object, origin.kinds & LOADED != 0) {
            self.unite(object, Object::Escaped);
        }
    }

    /// The class of the objects that an address may point into.
    pub fn class_of(&self, function: &Function, address: Value) -> Object {
        self.class(self.of(function, address).object.unwrap_or(Object::Escaped))
    }

    /// Whether the value is made of constants and ids alone.
    pub fn is_plain_number(&self, function: &Function, value: Value) -> bool {
        self.of(function, value).kinds == 0
    }

    /// Whether the address may come from memory or from a scalar argument.
    pub fn is_indirect(&self, function: &Function, address: Value) -> bool {
        let origin = self.of(function, address);
        origin.kinds & (LOADED | FROM_HOST) != 0 || origin.object.is_none()
    }

    /// The least member of an object's class.
    pub fn class(&self, mut object: Object) -> Object {
        while let Some(&parent) = self.parent.get(&object) {
            object = parent;
        }
        object
    }

    fn of(&self, function: &Function, value: Value) -> Origin {
        match function.def(value) {
            Def::Address(Base::Slot(slot), _) => Origin { object: Some(Object::Slot(slot)), kinds: PRIVATE },
            Def::Address(Base::Local(_), _) => Origin { object: None, kinds: LOCAL },
            Def::Address(Base::Data, _) => Origin { object: Some(Object::Implicit), kinds: GLOBAL },
            _ => self.of_value[value],
        }
    }

    fn meet(&mut self, left: Origin, right: Origin) -> Origin {
        if let (Some(first), Some(second)) = (left.object, right.object) {
            self.unite(first, second);
        }
        Origin { object: left.object.or(right.object), kinds: left.kinds | right.kinds }
    }

    fn escape(&mut self, origin: Origin) {
        self.escaped_kinds |= origin.kinds;
        if let Some(object) = origin.object {
            self.unite(object, Object::Escaped);
        }
    }

    fn unite(&mut self, first: Object, second: Object) {
        let classes = [self.class(first), self.class(second)];
        let least = classes[0].min(classes[1]);
        for object in [first, second].into_iter().chain(classes).filter(|&object| object != least) {
            self.parent.insert(object, least);
        }
    }
}

fn of_payload(offset: u32, arguments: &PointerArguments) -> Origin {
    match arguments.get(&offset) {
        Some(Space::Local) => Origin { object: None, kinds: LOCAL },
        Some(_) => Origin { object: Some(Object::Argument(offset)), kinds: GLOBAL },
        None => Origin { object: None, kinds: FROM_HOST },
    }
}
