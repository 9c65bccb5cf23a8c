//! Turns accesses to bytes into accesses to the elements of Vulkan arrays and buffers.

use crate::back::common::address::Index;
use crate::ir::{Access, Array, AtomicOp, Builder, Inst, IntOp, Op, Place, Type, Value, Values};

/// The element type of a single array that serves all of these accesses, each a type and an alignment.
pub fn element_for(accesses: &[(Type, u32)], least_bytes: u32) -> Type {
    let units = accesses.iter().map(|&(ty, align)| ty.bytes().min(align));
    let (least, most) = (units.clone().min().unwrap_or(4), units.max().unwrap_or(4));
    let width = if least >= 4 { least } else { most.min(4) }.max(least_bytes);
    match accesses.first() {
        Some(&(ty, _)) if width >= 4 && ty.bytes() == width && accesses.iter().all(|other| other.0 == ty) => ty,
        _ => Type::int(width),
    }
}

/// Memory that can only be accessed in elements of one type.
pub struct Elements {
    pub place: Place,
    pub element: Type,
    /// The array's offset within its address space.
    pub start: u32,
}

impl Elements {
    /// Makes any load, store or atomic.
    pub fn access(&self, builder: &mut Builder, inst: Inst) -> Values {
        let (data, (ty, count)) = (builder.function.insts[inst].clone(), builder.function.accessed(inst));
        let (address, width) = (data.args[0], self.element.bytes());
        let (Op::Load(access) | Op::Store(access)) = data.op else { return self.atomic(builder, inst) };
        let unit = access.align.min(width).min(1 << (ty.bytes() * count as u32).trailing_zeros());
        let unit_type = if unit == width { self.element } else { Type::int(unit) };
        let access = Access { place: self.place, align: width, ..access };
        let stored = builder.repack(&data.args[1..], unit_type);
        let mut loaded = Values::new();
        for part in 0..ty.bytes() * count as u32 / unit {
            let address = builder.offset_by(address, (part * unit).into());
            let at = self.locate(builder, address);
            match stored.get(part as usize) {
                None if unit == width => loaded.extend(builder.load(access, at, unit_type, 1)),
                None => {
                    let whole = builder.load(access, at, self.element, 1)[0];
                    loaded.push(Field::at(builder, address, unit_type, self.element).read(builder, whole));
                }
                Some(&value) if unit == width => builder.store(access, at, &[value]),
                Some(&value) => self.store_field(builder, (access, at), address, value),
            }
        }
        builder.repack(&loaded, ty)
    }

    /// The index or address of the element that holds a byte.
    fn locate(&self, builder: &mut Builder, address: Value) -> Value {
        match self.place {
            Place::Array(_) => Index::new(builder, address, self.start, self.element.bytes()).plus(builder, 0),
            Place::Memory(_) => builder.int_with(IntOp::And, address, !u64::from(self.element.bytes() - 1)),
        }
    }

    fn store_field(&self, builder: &mut Builder, (access, at): (Access, Value), address: Value, value: Value) {
        let field = Field::at(builder, address, builder.ty(value), self.element);
        let (others, placed) = (builder.not(field.mask), field.place(builder, value));
        if let Place::Array(Array::Private { .. }) = self.place {
            let whole = builder.load(access, at, self.element, 1)[0];
            let merged = field.write(builder, whole, value);
            return builder.store(access, at, &[merged]);
        }
        // Other work-items may be writing the rest of the element.
        for (op, operand) in [(IntOp::And, others), (IntOp::Or, placed)] {
            let order = builder.relaxed();
            builder.atomic(AtomicOp::Update(op), (self.place, at), order, &[operand], self.element);
        }
    }

    fn atomic(&self, builder: &mut Builder, inst: Inst) -> Values {
        let (data, (ty, _)) = (builder.function.insts[inst].clone(), builder.function.accessed(inst));
        let Op::Atomic(op, _) = data.op else { unreachable!("every other access is a load or a store") };
        let (at, order) = ((self.place, self.locate(builder, data.args[0])), [data.args[1], data.args[2]]);
        if ty == self.element {
            return builder.atomic(op, at, order, &data.args[3..], ty);
        }
        let field = Field::at(builder, data.args[0], ty.as_int(), self.element);
        let whole = match op {
            AtomicOp::Load => builder.atomic(op, at, order, &[], self.element)[0],
            _ => builder.atomic_update(at, order, self.element, |builder, whole| {
                let before = field.read(builder, whole);
                let before = builder.bitcast(before, ty);
                let after = builder.updated(op, before, &data.args[3..]);
                let after = builder.as_int(after);
                field.write(builder, whole, after)
            }),
        };
        let before = field.read(builder, whole);
        Values::from_elem(builder.bitcast(before, ty), data.results().len())
    }
}

/// An integer within an element at least as wide.
struct Field {
    ty: Type,
    shift: Value,
    mask: Value,
}

impl Field {
    fn at(builder: &mut Builder, address: Value, ty: Type, element: Type) -> Self {
        let low = builder.unsigned(address, Type::I32);
        let byte = builder.int_with(IntOp::And, low, u64::from(element.bytes() - ty.bytes()));
        let shift = builder.int_with(IntOp::Shl, byte, 3);
        let (shift, ones) = (builder.unsigned(shift, element), builder.constant(element, ty.mask()));
        Self { ty, shift, mask: builder.int(IntOp::Shl, ones, shift) }
    }

    fn read(&self, builder: &mut Builder, whole: Value) -> Value {
        let shifted = builder.int(IntOp::LShr, whole, self.shift);
        builder.unsigned(shifted, self.ty)
    }

    fn place(&self, builder: &mut Builder, value: Value) -> Value {
        let wide = builder.unsigned(value, builder.ty(self.mask));
        builder.int(IntOp::Shl, wide, self.shift)
    }

    fn write(&self, builder: &mut Builder, whole: Value, value: Value) -> Value {
        let (others, placed) = (builder.not(self.mask), self.place(builder, value));
        let kept = builder.int(IntOp::And, whole, others);
        builder.int(IntOp::Or, kept, placed)
    }
}
