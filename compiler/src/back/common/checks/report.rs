//! A work-item keeps its first faulty access in registers, and reports it when it returns.

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::abi::checks::{Action, Checks, Fault, Object, Point};
use crate::ir::{
    Access, AtomicOp, Builder, Edge, Exit, Function, Implicit, Input, IntOp, IntTest, Op, Place, Site, SourceMap,
    Space, Terminator, Type, Value, Values,
};

pub struct Report<'a> {
    pub map: &'a SourceMap,
    pub checks: Checks,
    points: FxHashMap<(Option<Site>, Action), u32>,
    objects: FxHashMap<Object, u32>,
    /// A private variable with the point, the object and the offset of a [`Fault`].
    first_fault: Value,
}

/// Which of the kernel's records a fault goes to.
#[derive(Clone, Copy)]
pub enum Record {
    Access,
    Barrier,
}

fn private() -> Access {
    Access::plain(Space::Private, 8)
}

impl<'a> Report<'a> {
    pub fn new(function: &mut Function, map: &'a SourceMap) -> Self {
        let (checks, points, objects) = Default::default();
        Self { map, checks, points, objects, first_fault: function.add_slot(16, 8) }
    }

    /// The copies of an access share a number. Each copy of a barrier is a barrier of its own.
    pub fn point(&mut self, site: PackedOption<Site>, action: Action) -> u32 {
        if let Some(&number) = self.points.get(&(site.expand(), action)).filter(|_| action != Action::Barrier) {
            return number;
        }
        let location = site.map(|site| self.map.sites[site].clone()).unwrap_or_default();
        self.checks.points.push(Point { location, action });
        self.points.insert((site.expand(), action), self.checks.points.len() as u32);
        self.checks.points.len() as u32
    }

    pub fn object(&mut self, builder: &mut Builder, object: Object) -> Value {
        let objects = &mut self.checks.objects;
        builder.word(*self.objects.entry(object).or_insert_with_key(|object| {
            objects.push(object.clone());
            objects.len() as u32 - 1
        }))
    }

    pub fn has_faulted(&self, builder: &mut Builder) -> Value {
        let point = builder.load(private(), self.first_fault, Type::I32, 1)[0];
        builder.test_with(IntTest::NotEqual, point, 0)
    }

    /// The point and the object, and the offset.
    fn load(&self, builder: &mut Builder) -> [Value; 3] {
        let (words, address) =
            (builder.load(private(), self.first_fault, Type::I32, 2), builder.offset_by(self.first_fault, 8));
        [words[0], words[1], builder.load(private(), address, Type::I64, 1)[0]]
    }

    fn store(&self, builder: &mut Builder, [point, object, offset]: [Value; 3]) {
        builder.store(private(), self.first_fault, &[point, object]);
        let address = builder.offset_by(self.first_fault, 8);
        builder.store(private(), address, &[offset]);
    }

    /// Later faults mostly follow from the first, so that one stays.
    pub fn note(&self, builder: &mut Builder, fault: [Value; 3]) {
        let (is_later, first) = (self.has_faulted(builder), self.load(builder));
        let kept = std::array::from_fn(|part| builder.select(is_later, first[part], fault[part]));
        self.store(builder, kept);
    }

    /// Makes the kernel start with no fault, and report any that it has when it returns.
    pub fn complete(&self, function: &mut Function) {
        let body = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
        let builder = &mut Builder::new(function, Function::ENTRY);
        let none = [Type::I32, Type::I32, Type::I64].map(|ty| builder.constant(ty, 0));
        self.store(builder, none);
        builder.function.blocks[Function::ENTRY].insts.extend(body);
        if self.checks.points.is_empty() {
            return;
        }
        builder.block = builder.function.add_block();
        for data in builder.function.blocks.values_mut().filter(|data| data.terminator.exit == Exit::Return) {
            data.terminator = Terminator::jump(Edge::to(builder.block, &[]));
        }
        let (has_faulted, fault) = (self.has_faulted(builder), self.load(builder));
        builder.if_then(has_faulted, |builder| send(builder, Record::Access, fault));
        builder.terminate(Terminator::returning(Values::new()));
    }
}

/// Fills a [`Fault`], unless another work-item has.
pub fn send(builder: &mut Builder, record: Record, [point, object, offset]: [Value; 3]) {
    let records = builder.op(Op::Implicit(Implicit::FaultRecords), &[], Type::I64);
    let record = builder.offset_by(records, record as u64 * size_of::<Fault>() as u64);
    let (flag, order, set) = ((Place::Memory(Space::Global), record), builder.relaxed(), builder.word(1));
    // The record lies in the host's memory, where millions of exchanges would take seconds.
    let seen = builder.atomic(AtomicOp::Load, flag, order, &[], Type::I32)[0];
    let may_be_first = builder.test_with(IntTest::Equal, seen, 0);
    builder.if_then(may_be_first, |builder| {
        let before = builder.atomic(AtomicOp::Exchange, flag, order, &[set], Type::I32)[0];
        let is_first = builder.test_with(IntTest::Equal, before, 0);
        builder.if_then(is_first, |builder| {
            let input = |builder: &mut Builder, input| {
                let word = builder.op(Op::Input(input), &[], Type::I32);
                builder.unsigned(word, Type::I64)
            };
            let mut words = Values::from_slice(&[builder.op(Op::Concat, &[point, object], Type::I64), offset]);
            for axis in 0..3 {
                let first = builder.op(Op::Implicit(Implicit::FirstGlobalId(axis)), &[], Type::I64);
                let within = input(builder, Input::GlobalId(axis));
                words.push(builder.int(IntOp::Add, first, within));
            }
            words.extend((0..3).map(|axis| input(builder, Input::LocalId(axis))));
            let address = builder.offset_by(record, 8);
            builder.store(Access::plain(Space::Global, 8), address, &words);
        });
    });
}
