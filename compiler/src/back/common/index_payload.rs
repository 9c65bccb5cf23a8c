//! Reads a large argument in the payload, where an index that is not constant would make each work-item copy all of it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::descriptor::KernelDescriptor;
use crate::ir::{Base, Builder, Cast, Cfg, Def, Function, IntOp, Op, Slot, Type, Value, Values};
use crate::opt::rewrite_all;

/// A device's driver can keep a copy of up to this size in registers.
const SMALL_BYTES: u64 = 64;

/// Returns whether it changed anything. A clean-up must follow.
pub fn run(function: &mut Function, descriptor: &KernelDescriptor) -> bool {
    let copies = copies(function, descriptor);
    if copies.is_empty() {
        return false;
    }
    rewrite_all(function, |builder, inst| {
        let (Op::Load(access) | Op::Store(access)) = builder.function.insts[inst].op else { return None };
        let (slot, at, terms) = parts_of(builder.function, builder.function.insts[inst].args[0])?;
        let &start = copies.get(&slot)?;
        if let Op::Store(_) = builder.function.insts[inst].op {
            return Some(Values::new());
        }
        let ((ty, count), mut first) = (builder.function.accessed(inst), builder.word(start.wrapping_add(at as u32)));
        for term in terms {
            let term = builder.unsigned(term, Type::I32);
            first = builder.int(IntOp::Add, first, term);
        }
        let part = Type::int(1 << (access.align | ty.bytes() | start).trailing_zeros());
        let parts = (0..count as u32 * ty.bytes()).step_by(part.bytes() as usize).map(|offset| {
            let place = builder.int_with(IntOp::Add, first, offset.into());
            read(builder, place, part, descriptor.payload_size)
        });
        let parts: Values = parts.collect();
        Some(parts.chunks(parts.len() / count).map(|parts| builder.join(parts, ty)).collect())
    });
    true
}

fn slot_of(function: &Function, address: Value) -> Option<Slot> {
    let Def::Address(Base::Slot(slot), _) = function.def(function.address_root(address)) else { return None };
    Some(slot)
}

/// An address within a private variable: that, a constant, and the other terms of the offset.
fn parts_of(function: &Function, mut address: Value) -> Option<(Slot, i64, Values)> {
    let (mut constant, mut terms) = (0_i64, Values::new());
    while let Some((Op::Offset, &[base, bytes])) = function.source(address) {
        match function.bits(bytes) {
            Some(bytes) => constant = constant.wrapping_add(bytes as i64),
            None => terms.push(function.resolve(bytes)),
        }
        address = function.resolve(base);
    }
    let Def::Address(Base::Slot(slot), at) = function.def(address) else { return None };
    Some((slot, constant.wrapping_add(at), terms))
}

/// The private variables that hold nothing but a stretch of the payload, and are only read. Each has that one's start.
fn copies(function: &Function, descriptor: &KernelDescriptor) -> FxHashMap<Slot, u32> {
    let is_large = |slot: &Slot| function.slots[*slot].size > SMALL_BYTES;
    let mut search = Search { function, descriptor, starts: FxHashMap::default(), sources: FxHashMap::default() };
    if !function.slots.keys().any(|slot| is_large(&slot)) {
        return search.starts;
    }
    let mut others = Vec::new();
    for block in Cfg::new(function).order.into_iter().map(|block| &function.blocks[block]) {
        for data in block.insts.iter().map(|&inst| &function.insts[inst]) {
            let is_harmless = match data.op {
                Op::Offset => true,
                Op::Load(access) => !access.volatile,
                Op::Store(access) => !access.volatile && search.note_copy(data.args[0], &data.args[1..]).is_some(),
                _ => false,
            };
            others.extend(data.args[usize::from(is_harmless)..].iter().filter_map(|&arg| slot_of(function, arg)));
        }
        others.extend(block.terminator.operands().filter_map(|value| slot_of(function, value)));
    }
    while let Some(slot) = others.pop() {
        search.starts.remove(&slot);
        others.extend(search.sources.remove(&slot).unwrap_or_default());
    }
    search.starts.retain(|slot, _| is_large(slot));
    search.starts
}

struct Search<'a> {
    function: &'a Function,
    descriptor: &'a KernelDescriptor,
    starts: FxHashMap<Slot, u32>,
    /// Each with the variables that are filled from it, as a call's are from its caller's.
    sources: FxHashMap<Slot, FxHashSet<Slot>>,
}

impl Search<'_> {
    /// `None` unless the store puts into a variable what stands at the same distance from its start in the payload.
    fn note_copy(&mut self, address: Value, words: &[Value]) -> Option<()> {
        let ((slot, at, terms), bytes) = (parts_of(self.function, address)?, self.function.ty(words[0]).bytes());
        for (index, &word) in (0..).zip(words) {
            let start = self.place(word, &terms, slot)?.checked_sub(at.checked_add(index * i64::from(bytes))?)?;
            let start = u32::try_from(start).ok()?;
            (*self.starts.entry(slot).or_insert(start) == start).then_some(())?;
        }
        Some(())
    }

    /// Where in the payload a value comes from, less these terms. It is to be stored in `copy`.
    fn place(&mut self, value: Value, terms: &[Value], copy: Slot) -> Option<i64> {
        let (function, bytes) = (self.function, i64::from(self.function.ty(value).bytes()));
        let Def::Result(inst) = function.def(value) else { return None };
        let data = &function.insts[inst];
        match data.op {
            // A pointer argument must stay known as one.
            Op::Payload(offset) if terms.is_empty() && self.descriptor.is_by_value(offset) => Some(offset.into()),
            Op::Cast(Cast::Bits | Cast::Truncate) => self.place(data.args[0], terms, copy),
            Op::Cast(Cast::High) => Some(self.place(data.args[0], terms, copy)? + bytes),
            Op::Load(_) => {
                let (source, at, _) = parts_of(function, data.args[0]).filter(|(.., own)| own[..] == *terms)?;
                let (start, lane) = (*self.starts.get(&source)?, data.results().position(|result| result == value)?);
                self.sources.entry(source).or_default().insert(copy);
                at.checked_add(i64::from(start) + lane as i64 * bytes)
            }
            _ => None,
        }
    }
}

/// An index may be out of range where its result is not used, so the read is kept within the payload.
fn read(builder: &mut Builder, place: Value, ty: Type, payload_size: u32) -> Value {
    let unit = ty.bytes().max(4);
    let within = builder.int_with(IntOp::UMin, place, (payload_size - unit).into());
    let start = builder.int_with(IntOp::And, within, unit.wrapping_neg().into());
    let word = match builder.function.bits(start) {
        Some(start) => builder.op(Op::Payload(start as u32), &[], Type::int(unit)),
        None => builder.op(Op::PayloadAt, &[start], Type::int(unit)),
    };
    if unit == ty.bytes() {
        return word;
    }
    let byte = builder.int_with(IntOp::And, place, 3);
    let bits = builder.int_with(IntOp::Shl, byte, 3);
    let shifted = builder.int(IntOp::LShr, word, bits);
    builder.unsigned(shifted, ty)
}
