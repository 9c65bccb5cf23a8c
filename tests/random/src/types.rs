//! The types of OpenCL C, and their layout.

use std::fmt;
use std::rc::Rc;

pub const LANE_COUNTS: [usize; 6] = [1, 2, 3, 4, 8, 16];

/// An integer, or a vector of integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub signed: bool,
    pub lane_bytes: usize,
    pub lanes: usize,
}

impl Number {
    pub const UCHAR: Self = Self { signed: false, lane_bytes: 1, lanes: 1 };
    pub const INT: Self = Self { signed: true, lane_bytes: 4, lanes: 1 };
    pub const UINT: Self = Self::INT.unsigned();
    pub const ULONG: Self = Self { lane_bytes: 8, ..Self::UCHAR };

    pub const fn unsigned(self) -> Self {
        Self { signed: false, ..self }
    }

    pub fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn bits(self) -> u32 {
        8 * self.lane_bytes as u32
    }

    pub fn size(self) -> usize {
        self.lane_bytes * self.lanes.next_power_of_two()
    }

    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits()) - 1
    }

    /// The value of this type that has the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        (value.wrapping_sub(self.min()) & ((1 << self.bits()) - 1)) + self.min()
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(self.min(), self.max())
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<i128> {
        let lane = |bytes: &[u8]| self.wrap(bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | i128::from(byte)));
        bytes.chunks(self.lane_bytes).take(self.lanes).map(lane).collect()
    }

    pub fn encode(self, lanes: &[i128]) -> Vec<u8> {
        lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(self.lane_bytes)).collect()
    }

    /// What follows a scalar's name in the name of this type.
    pub fn suffix(self) -> String {
        if self.lanes == 1 { String::new() } else { self.lanes.to_string() }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = ["char", "short", "int", "long"][self.lane_bytes.ilog2() as usize];
        write!(f, "{}{name}{}", if self.signed { "" } else { "u" }, self.suffix())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Number(Number),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
    Pointer(Rc<Pointer>),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Pointer {
    pub space: Space,
    pub pointee: Type,
    /// How many elements may be reached through it.
    pub span: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    Struct,
    Packed,
    Union,
}

#[derive(PartialEq, Eq)]
pub struct Record {
    pub name: String,
    pub kind: RecordKind,
    /// Each member's offset and type.
    pub members: Vec<(usize, Type)>,
    size: usize,
    align: usize,
}

impl Record {
    pub fn new(name: String, kind: RecordKind, types: Vec<Type>) -> Self {
        let (mut members, mut end, mut align) = (Vec::new(), 0_usize, 1);
        for ty in types {
            let member_align = if kind == RecordKind::Packed { 1 } else { ty.align() };
            let offset = if kind == RecordKind::Union { 0 } else { end.next_multiple_of(member_align) };
            (end, align) = (end.max(offset + ty.size()), align.max(member_align));
            members.push((offset, ty));
        }
        Self { name, kind, members, size: end.next_multiple_of(align), align }
    }

    /// The members that a braced initialiser sets.
    pub fn initialised_members(&self) -> &[(usize, Type)] {
        if self.kind == RecordKind::Union { &self.members[..1] } else { &self.members }
    }
}

impl From<Number> for Type {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl Type {
    pub fn array(self, count: usize) -> Self {
        Self::Array(Rc::new(self), count)
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Number(number) => number.size(),
            Self::Array(element, count) => element.size() * count,
            Self::Record(record) => record.size,
            Self::Pointer(_) => 8,
        }
    }

    pub fn align(&self) -> usize {
        match self {
            Self::Array(element, _) => element.align(),
            Self::Record(record) => record.align,
            Self::Number(_) | Self::Pointer(_) => self.size(),
        }
    }

    /// The number that a value of this type is held as; aggregates have none.
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Pointer(_) => Some(Number::ULONG),
            Self::Array(..) | Self::Record(_) => None,
        }
    }

    /// Says of each byte whether it is more than padding, in the members that `members` gives for each record.
    pub fn value_bytes(&self, members: fn(&Record) -> &[(usize, Type)]) -> Vec<bool> {
        match self {
            Self::Number(number) => (0..self.size()).map(|at| at < number.lanes * number.lane_bytes).collect(),
            Self::Pointer(_) => vec![true; self.size()],
            Self::Array(element, count) => element.value_bytes(members).repeat(*count),
            Self::Record(record) => {
                let mut used = vec![false; record.size];
                for (offset, ty) in members(record) {
                    used[*offset..].iter_mut().zip(ty.value_bytes(members)).for_each(|(used, here)| *used |= here);
                }
                used
            }
        }
    }
}
