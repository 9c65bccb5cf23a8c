//! What each address may reach: the object that it was derived from, and no neighbour of that.

use super::report::Report;
use crate::abi::Machine;
use crate::abi::checks::Object;
use crate::abi::descriptor::{ArgumentKind, KernelDescriptor};
use crate::ir::{Base, Builder, Cast, Def, Function, Implicit, IntOp, Module, Op, SourceMap, Space, Type, Value};

/// All that is known of the kernel besides its code.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub module: &'a Module,
    pub map: &'a SourceMap,
    pub descriptor: &'a KernelDescriptor,
    pub machine: &'a Machine,
}

/// The values that go with an address wherever that goes.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// From the start of the object.
    pub offset: Value,
    pub readable: Value,
    pub writable: Value,
    pub object: Value,
}

impl Bounds {
    pub const TYPES: [Type; 4] = [Type::I64, Type::I64, Type::I64, Type::I32];
    /// The size of memory that is not checked, because it is the driver's own.
    pub const ENDLESS: u64 = u64::MAX;

    pub fn of([offset, readable, writable, object]: [Value; 4]) -> Self {
        Self { offset, readable, writable, object }
    }

    pub fn parts(self) -> [Value; 4] {
        [self.offset, self.readable, self.writable, self.object]
    }

    pub fn select(builder: &mut Builder, condition: Value, yes: Self, no: Self) -> Self {
        Self::of(std::array::from_fn(|part| builder.select(condition, yes.parts()[part], no.parts()[part])))
    }

    pub fn unchecked(builder: &mut Builder) -> Self {
        let [offset, size] = [1 << 62, Self::ENDLESS].map(|bits| builder.constant(Type::I64, bits));
        Self::of([offset, size, size, builder.word(0)])
    }
}

impl Scene<'_> {
    /// The index and kind of the argument whose bytes the value is.
    fn argument(self, function: &Function, value: Value) -> Option<(u32, ArgumentKind)> {
        let (Op::Payload(at), _) = function.source(value)? else { return None };
        let holds = |start: u32, size: u32| (start..start + size).contains(&at);
        let index = self.descriptor.arguments.iter().position(|argument| holds(argument.offset, argument.size))?;
        Some((index as u32, self.descriptor.arguments[index].kind))
    }

    /// The index of the local argument that the address is made of, and its offset in that.
    fn local_argument(self, function: &Function, address: Value) -> Option<(u32, u64)> {
        let (Op::Int(IntOp::Add), &[widened, origin]) = function.source(address)? else { return None };
        let (Op::Cast(Cast::ZeroExtend), &[word]) = function.source(widened)? else { return None };
        let (index, ArgumentKind::Local { .. }) = self.argument(function, word)? else { return None };
        Some((index, function.bits(origin)?.wrapping_sub(Space::Local.origin())))
    }

    /// The bounds of an address whose definition names its object.
    pub fn evident_bounds(self, builder: &mut Builder, report: &mut Report, address: Value) -> Option<Bounds> {
        let function = &*builder.function;
        let (offset, size, is_writable, object) = match function.def(address) {
            Def::Const(0) | Def::Undef => (0, 0, false, Object::Nothing),
            Def::Address(Base::Slot(slot), at) => {
                let size = function.slots[slot].size;
                (at, size, true, Object::Private { size })
            }
            Def::Address(Base::Local(variable), at) => {
                let (name, size) = (self.map.local_names.get(&variable), self.module.locals[variable].size);
                (at, size, true, Object::Local { name: name.cloned().unwrap_or_default(), size })
            }
            Def::Address(Base::Data, at) => {
                let (variables, from) = (&self.map.variables, |start: u64| at.wrapping_sub(start as i64));
                let after = variables.partition_point(|variable| from(variable.offset) >= 0);
                let around = variables.iter().skip(after.saturating_sub(1)).take(2);
                let distance = |offset: i64, size: u64| offset.saturating_neg().max(offset.saturating_sub(size as i64));
                let Some(nearest) = around.min_by_key(|variable| distance(from(variable.offset), variable.size)) else {
                    return Some(Bounds::unchecked(builder));
                };
                (from(nearest.offset), nearest.size, !nearest.is_read_only, Object::Data(nearest.clone()))
            }
            _ => return self.bounds_from_host(builder, report, address),
        };
        let [offset, readable, writable] =
            [offset as u64, size, if is_writable { size } else { 0 }].map(|bits| builder.constant(Type::I64, bits));
        Some(Bounds { offset, readable, writable, object: report.object(builder, object) })
    }

    fn bounds_from_host(self, builder: &mut Builder, report: &mut Report, address: Value) -> Option<Bounds> {
        let implicit = |builder: &mut Builder, value| builder.op(Op::Implicit(value), &[], Type::I64);
        let (index, offset) = match (self.argument(builder.function, address), builder.function.source(address)) {
            (Some((index, ArgumentKind::Global { .. } | ArgumentKind::Constant)), _) => {
                (index, implicit(builder, Implicit::ArgumentOffset(index)))
            }
            (Some((_, ArgumentKind::Value)), _) => return None,
            (Some(_), _) => return Some(Bounds::unchecked(builder)),
            (_, Some((Op::Implicit(value), _))) if value.is_address() => return Some(Bounds::unchecked(builder)),
            _ => {
                let (index, offset) = self.local_argument(builder.function, address)?;
                (index, builder.constant(Type::I64, offset))
            }
        };
        let [readable, writable] =
            [Implicit::ReadableBytes(index), Implicit::WritableBytes(index)].map(|value| implicit(builder, value));
        Some(Bounds { offset, readable, writable, object: report.object(builder, Object::Argument(index)) })
    }
}
