//! Registers, and values as operands. Bytes and shorts stand zero-extended in registers of 32 bits.

use std::fmt;

use cranelift_entity::SecondaryMap;

use super::{Emitter, LOCAL_BLOCK, OWN_ZERO};
use crate::ir::{Base, Def, Space, Type, Value};

/// The type and the prefix of each class of registers. Inline assembly is written to keep clear of these names.
const CLASSES: [(&str, &str); 4] = [("pred", "%p"), ("b16", "%rs"), ("b32", "%r"), ("b64", "%rd")];

fn class(ty: Type) -> usize {
    match ty {
        Type::Bool => 0,
        Type::F16 => 1,
        Type::I8 | Type::I16 | Type::I32 | Type::F32 => 2,
        Type::I64 | Type::F64 => 3,
    }
}

/// The type under which a register moves as a whole.
pub fn register_type(ty: Type) -> &'static str {
    match ty {
        Type::F32 | Type::F64 => ty.name(),
        _ => CLASSES[class(ty)].0,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Type, u32),
    Constant(Type, u64),
}

impl fmt::Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Register(ty, number) => write!(out, "{}{number}", CLASSES[class(ty)].1),
            Self::Constant(Type::F32, bits) => write!(out, "0f{bits:08X}"),
            Self::Constant(Type::F64, bits) => write!(out, "0d{bits:016X}"),
            Self::Constant(Type::I64, bits @ 0x8000_0000_0000_0000) => write!(out, "{bits:#x}"),
            Self::Constant(ty @ (Type::I32 | Type::I64), bits) => write!(out, "{}", ty.sign_extend(bits)),
            Self::Constant(_, bits) => write!(out, "{bits}"),
        }
    }
}

/// Operands with commas between them.
pub fn list(operands: impl IntoIterator<Item = Operand>) -> String {
    operands.into_iter().map(|operand| operand.to_string()).collect::<Vec<_>>().join(", ")
}

#[derive(Default)]
pub struct Registers {
    counts: [u32; CLASSES.len()],
    of_value: SecondaryMap<Value, Option<Operand>>,
    /// Where the edges into a block leave the next value of its parameter.
    incoming: SecondaryMap<Value, Option<Operand>>,
}

impl Registers {
    pub fn fresh(&mut self, ty: Type) -> Operand {
        self.counts[class(ty)] += 1;
        Operand::Register(ty, self.counts[class(ty)] - 1)
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.of_value[value].is_some()
    }

    pub fn incoming(&mut self, param: Value, ty: Type) -> Operand {
        let register = self.incoming[param].unwrap_or_else(|| self.fresh(ty));
        *self.incoming[param].insert(register)
    }

    pub fn declarations(&self) -> String {
        let used = CLASSES.iter().zip(self.counts).filter(|&(_, count)| count > 0);
        used.map(|((ty, prefix), count)| format!("\t.reg .{ty} {prefix}<{count}>;\n")).collect()
    }
}

impl Emitter<'_> {
    /// The register of a result or a parameter.
    pub(super) fn home(&mut self, value: Value) -> Operand {
        let register = self.registers.of_value[value].unwrap_or_else(|| self.registers.fresh(self.function.ty(value)));
        *self.registers.of_value[value].insert(register)
    }

    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let ty = self.function.ty(value);
        let bits = match self.function.def(value) {
            Def::Const(bits) => bits,
            // The assembler spreads an undefined operand to results that OpenCL defines.
            Def::Undef => 0,
            Def::Address(base, offset) => return self.tagged_address(base, offset),
            _ => return self.home(value),
        };
        let constant = Operand::Constant(ty, bits);
        // No other instruction takes constants of these types.
        if matches!(ty, Type::Bool | Type::F16) { self.copy_of(constant, ty) } else { constant }
    }

    pub(super) fn operands<const N: usize>(&mut self, values: &[Value]) -> [Operand; N] {
        std::array::from_fn(|index| self.operand(values[index]))
    }

    pub(super) fn in_register(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        self.as_register(operand)
    }

    pub(super) fn as_register(&mut self, operand: Operand) -> Operand {
        match operand {
            constant @ Operand::Constant(ty, _) => self.copy_of(constant, ty),
            register => register,
        }
    }

    fn copy_of(&mut self, operand: Operand, ty: Type) -> Operand {
        let copy = self.registers.fresh(ty);
        self.copy(copy, operand, ty);
        copy
    }

    pub(super) fn copy(&mut self, to: Operand, from: Operand, ty: Type) {
        put!(self, "mov.{} {to}, {from}", register_type(ty));
    }

    /// The low and the high word of an `I64`.
    pub(super) fn halves(&mut self, whole: Value) -> [Operand; 2] {
        let (whole, [low, high]) = (self.in_register(whole), [Type::I32; 2].map(|ty| self.registers.fresh(ty)));
        put!(self, "mov.b64 {{{low}, {high}}}, {whole}");
        [low, high]
    }

    /// Where a variable stands in its own space, as a word.
    pub(super) fn variable_address(&mut self, base: Base, offset: i64) -> Operand {
        let (symbol, start) = match base {
            Base::Slot(slot) => {
                self.slots.insert(slot);
                (slot.to_string(), 0)
            }
            Base::Local(variable) => (LOCAL_BLOCK.into(), self.context.local_block.offsets[&variable]),
            Base::Data => unreachable!("the program's data is located before emission"),
        };
        let address = self.registers.fresh(Type::I32);
        put!(self, "mov.u32 {address}, {symbol}");
        if matches!(base, Base::Slot(_)) && self.makes_calls {
            put!(self, "add.s32 {address}, {address}, {OWN_ZERO}");
        }
        let offset = offset.wrapping_add_unsigned(start) as i32;
        if offset != 0 {
            put!(self, "add.s32 {address}, {address}, {offset}");
        }
        address
    }

    fn tagged_address(&mut self, base: Base, offset: i64) -> Operand {
        let space = if matches!(base, Base::Slot(_)) { Space::Private } else { Space::Local };
        let (start, address) = (self.variable_address(base, 0), self.registers.fresh(Type::I64));
        put!(self, "cvt.u64.u32 {address}, {start}");
        put!(self, "add.s64 {address}, {address}, {:#x}", space.origin().wrapping_add_signed(offset));
        address
    }
}
