//! Evaluates places and expressions for one work-item.

use super::memory::{Access, Address, Byte, Undefined};
use super::{Group, arithmetic};
use crate::ast::*;
use crate::types::{Number, Type};

/// The numbers in some bytes, which must all be defined.
pub fn decode(number: Number, bytes: &[Byte]) -> Result<Vec<i128>, Undefined> {
    let bytes: Option<Vec<u8>> = bytes[..number.lanes * number.lane_bytes].iter().copied().collect();
    Ok(number.decode(&bytes.ok_or(Undefined)?))
}

/// The bytes of a number. The fourth lane of a three-lane vector is undefined.
pub fn encode(number: Number, lanes: &[i128]) -> Vec<Byte> {
    let mut bytes: Vec<_> = number.encode(lanes).into_iter().map(Some).collect();
    bytes.resize(number.size(), None);
    bytes
}

impl Group<'_> {
    pub(super) fn locate(&mut self, place: &Place) -> Result<Address, Undefined> {
        Ok(match &place.path {
            Path::Variable(variable) => self.bindings[self.item][&variable.id],
            Path::Member(of, index) => {
                let Type::Record(record) = &of.ty else { unreachable!("only records have members") };
                self.locate(of)?.plus(record.members[*index].0)
            }
            Path::Element(of, index) => self.locate(of)?.plus(self.scalar(index)? as usize * place.ty.size()),
            Path::Pointee(pointer, index) => {
                self.pointer(pointer)?.plus(self.scalar(index)? as usize * place.ty.size())
            }
        })
    }

    pub(super) fn read(&mut self, at: Address, size: usize) -> Result<&mut [Byte], Undefined> {
        self.memory.touch(self.item, at, size, Access::Read)
    }

    pub(super) fn write(&mut self, at: Address, bytes: &[Byte]) -> Result<(), Undefined> {
        self.memory.touch(self.item, at, bytes.len(), Access::Write).map(|to| to.copy_from_slice(bytes))
    }

    pub(super) fn scalar(&mut self, expression: &Expression) -> Result<i128, Undefined> {
        Ok(self.lanes(expression)?[0])
    }

    pub(super) fn pointer(&mut self, expression: &Expression) -> Result<Address, Undefined> {
        self.scalar(expression).map(Address::from_value)
    }

    /// A value of any type. A copy of a record need not carry its padding.
    pub(super) fn bytes(&mut self, expression: &Expression) -> Result<Vec<Byte>, Undefined> {
        let (Form::Load(place), None) = (&expression.form, expression.ty.as_number()) else {
            return Ok(encode(expression.number(), &self.lanes(expression)?));
        };
        let (at, carried) = (self.locate(place)?, place.ty.value_bytes(|record| &record.members));
        Ok(self.read(at, carried.len())?.iter().zip(carried).map(|(byte, carried)| byte.filter(|_| carried)).collect())
    }

    pub(super) fn lanes(&mut self, expression: &Expression) -> Result<Vec<i128>, Undefined> {
        let number = expression.number();
        Ok(match &expression.form {
            Form::Constant(lanes) => lanes.clone(),
            Form::LocalId => vec![self.item as i128],
            Form::GlobalId => vec![(self.index * self.kernel.group_size + self.item) as i128],
            Form::GroupId => vec![self.index as i128],
            Form::Load(place) => {
                let at = self.locate(place)?;
                decode(number, self.read(at, number.size())?)?
            }
            Form::Unary(operator, value) => {
                self.lanes(value)?.into_iter().map(|lane| arithmetic::unary(*operator, number, lane)).collect()
            }
            Form::Binary(operator, left, right) => {
                let pairs = self.lanes(left)?.into_iter().zip(self.lanes(right)?);
                pairs.map(|(left, right)| arithmetic::binary(*operator, number, left, right)).collect()
            }
            Form::Choose { condition, yes, no } => {
                let chosen = if self.scalar(condition)? != 0 { yes } else { no };
                self.lanes(chosen)?
            }
            Form::Convert { from, saturate } => {
                let convert = if *saturate { Number::saturate } else { Number::wrap };
                self.lanes(from)?.into_iter().map(|lane| convert(number, lane)).collect()
            }
            Form::Reinterpret(from) => decode(number, &self.bytes(from)?)?,
            Form::Swizzle(from, lanes) => {
                let from = self.lanes(from)?;
                lanes.iter().map(|&lane| from[lane]).collect()
            }
            Form::Concatenate(parts) => {
                let lanes = parts.iter().map(|part| self.lanes(part)).collect::<Result<Vec<_>, _>>()?.concat();
                // A lone scalar is repeated.
                lanes.into_iter().cycle().take(number.lanes).collect()
            }
            Form::VectorLoad(from) => {
                let at = self.pointer(from)?;
                decode(number, self.read(at, number.lanes * number.lane_bytes)?)?
            }
            Form::Null => vec![0],
            Form::Address { of, index, .. } => {
                let offset = self.scalar(index)? as usize * expression.pointer().pointee.size();
                vec![self.locate(of)?.plus(offset).to_value()]
            }
            Form::SamePointer(left, right) => vec![(self.pointer(left)? == self.pointer(right)?).into()],
            Form::Distance(left, right) => {
                vec![(self.scalar(left)? - self.scalar(right)?) / left.pointer().pointee.size() as i128]
            }
        })
    }
}
