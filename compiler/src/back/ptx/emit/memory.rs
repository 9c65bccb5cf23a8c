//! Loads, stores and their addresses.

use super::Emitter;
use super::operands::{Operand, list, register_type};
use crate::ir::{Access, Cast, Inst, IntOp, Place, Space, Type, Value};

pub fn space_of(place: Place) -> Space {
    match place {
        Place::Memory(space) => space,
        Place::Array(_) => unreachable!("this back end makes no arrays"),
    }
}

/// As an instruction names it.
pub fn state_space(space: Space) -> &'static str {
    match space {
        Space::Global => ".global",
        Space::Local => ".shared",
        Space::Private => ".local",
        Space::Generic => "",
    }
}

/// The type under which scalars move, and their registers.
fn moved(ty: Type, lanes: Vec<Operand>) -> (String, String) {
    let name = match ty {
        Type::I8 => "u8",
        Type::I16 => "u16",
        _ => register_type(ty),
    };
    match lanes.len() {
        1 => (name.into(), list(lanes)),
        count => (format!("v{count}.{name}"), format!("{{{}}}", list(lanes))),
    }
}

impl Emitter<'_> {
    pub(super) fn load(&mut self, access: Access, inst: Inst) {
        let (data, space) = (&self.function.insts[inst], space_of(access.place));
        let address = self.address(space, data.args[0]);
        let (ty, lanes) = moved(self.function.result_type(inst), data.results().map(|lane| self.home(lane)).collect());
        let cache = if access.invariant && !access.volatile && space == Space::Global { ".nc" } else { "" };
        put!(self, "ld{}{}{cache}.{ty} {lanes}, {address}", volatility(access), state_space(space));
    }

    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        let space = space_of(access.place);
        let address = self.address(space, args[0]);
        let (ty, lanes) =
            moved(self.function.ty(args[1]), args[1..].iter().map(|&lane| self.in_register(lane)).collect());
        put!(self, "st{}{}.{ty} {address}, {lanes}", volatility(access), state_space(space));
    }

    pub(super) fn address(&mut self, space: Space, address: Value) -> String {
        let word = self.operand_of(Cast::ZeroExtend, address).filter(|&word| self.function.ty(word) == Type::I32);
        let (base, offset) = match (space, word) {
            (Space::Generic, _) => (self.generic_address(address), 0),
            (Space::Global, _) => self.base_and_offset(address),
            (_, Some(word)) => self.base_and_offset(word),
            (_, None) => (self.low_word_in_register(address), 0),
        };
        format!("[{base}+{offset}]")
    }

    fn low_word_in_register(&mut self, address: Value) -> Operand {
        let word = self.low_word(address);
        self.as_register(word)
    }

    fn base_and_offset(&mut self, address: Value) -> (Operand, i32) {
        let split = self.operands_of(IntOp::Add, address).and_then(|[base, offset]| {
            Some((base, self.function.ty(offset).sign_extend(self.function.bits(offset)?).try_into().ok()?))
        });
        let (base, offset) = split.unwrap_or((address, 0));
        (self.in_register(base), offset)
    }

    /// The GPU's own generic address for a pointer that may carry a tag.
    pub(super) fn generic_address(&mut self, pointer: Value) -> Operand {
        let ([low, high], pointer) = (self.halves(pointer), self.operand(pointer));
        let [generic, within, inside] = [Type::I64, Type::I64, Type::Bool].map(|ty| self.registers.fresh(ty));
        self.copy(generic, pointer, Type::I64);
        put!(self, "cvt.u64.u32 {within}, {low}");
        put!(self, "shr.u32 {high}, {high}, {}", Space::TAG_SHIFT - 32);
        for space in [Space::Local, Space::Private] {
            put!(self, "setp.eq.u32 {inside}, {high}, {}", space.tag());
            put!(self, "@{inside} cvta{}.u64 {generic}, {within}", state_space(space));
        }
        generic
    }
}

/// Nothing else sees private memory, and PTX has no volatile access to it.
fn volatility(access: Access) -> &'static str {
    if access.volatile && access.place != Place::Memory(Space::Private) { ".volatile" } else { "" }
}
