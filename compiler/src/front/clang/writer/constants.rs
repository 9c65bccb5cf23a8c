//! Constants, each of which is written once.

use smallvec::SmallVec;
use spirv::Op;

use super::{Id, Section, Type, Value, Writer};

impl Writer {
    /// Any instruction that defines a constant.
    pub fn define(&mut self, op: Op, ty: Id, operands: &[u32]) -> Value {
        let key: SmallVec<_> = [op as u32, ty].into_iter().chain(operands.iter().copied()).collect();
        if let Some(&id) = self.constants.get(&key) {
            return Value { id, ty };
        }
        let id = self.id();
        self.write(Section::Globals, op, &[&[ty, id], operands]);
        self.constants.insert(key, id);
        Value { id, ty }
    }

    /// A scalar of these bits, the lowest first and sign-extended; or a vector with it in each lane.
    pub fn number(&mut self, ty: Id, words: &[u64]) -> Value {
        let bits = self.bits(ty);
        let fill = words.last().map_or(0, |&last| (last as i64 >> 63) as u64);
        let word = |index: u32| {
            let word = (words.get(index as usize / 2).unwrap_or(&fill) >> (index % 2 * 32)) as u32;
            word & u32::MAX >> ((index + 1) * 32).saturating_sub(bits)
        };
        let literal: SmallVec<[u32; 2]> = (0..bits.div_ceil(32)).map(word).collect();
        let value = match *self.kind(ty) {
            Type::Vector(lane, lanes) => {
                let lane = self.number(lane, words);
                return self.define(Op::ConstantComposite, ty, &vec![lane.id; lanes as usize]);
            }
            Type::Bool => self.define(if literal[0] == 1 { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[]),
            _ => self.define(Op::Constant, ty, &literal),
        };
        if bits <= 64 {
            self.known.insert(value.id, literal.iter().rev().fold(0, |all, &word| all << 32 | u64::from(word)));
        }
        value
    }

    pub fn constant(&mut self, ty: Id, bits: i64) -> Value {
        self.number(ty, &[bits as u64])
    }

    /// A 32-bit integer.
    pub fn word(&mut self, bits: u32) -> Value {
        let ty = self.int(32);
        self.number(ty, &[bits.into()])
    }

    /// A 64-bit integer.
    pub fn size(&mut self, bits: u64) -> Value {
        let ty = self.int(64);
        self.number(ty, &[bits])
    }

    pub fn null(&mut self, ty: Id) -> Value {
        match self.kind(ty) {
            Type::Bool | Type::Int(_) | Type::Float(_) => self.constant(ty, 0),
            _ => self.define(Op::ConstantNull, ty, &[]),
        }
    }

    pub fn undefined(&mut self, ty: Id) -> Value {
        self.define(Op::Undef, ty, &[])
    }

    /// Stands for a result that nothing reads.
    pub fn undefined_or_void(&mut self, ty: Id) -> Value {
        if *self.kind(ty) == Type::Void { Value { id: 0, ty } } else { self.undefined(ty) }
    }

    /// The bits of a scalar constant, zero-extended.
    pub fn known(&self, value: Value) -> Option<u64> {
        self.known.get(&value.id).copied()
    }

    pub fn is_null(&self, value: Value) -> bool {
        self.constants.get(&[Op::ConstantNull as u32, value.ty][..]) == Some(&value.id)
    }
}
