//! The memory of one work-group: bytes that know whether they are defined, and who has touched them.

use crate::ast::Atomic;

/// The program did something that OpenCL C leaves undefined.
pub struct Undefined;

pub type Byte = Option<u8>;

/// An object's number and an offset in it. Object 0 is empty, and stands for null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub object: usize,
    pub offset: usize,
}

impl Address {
    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn to_value(self) -> i128 {
        (self.object << 32 | self.offset) as i128
    }

    pub fn from_value(value: i128) -> Self {
        Self { object: (value >> 32) as usize, offset: value as u32 as usize }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// An atomic update whose result is not used, so that others of its kind may come in any order.
    Update(Atomic),
}

/// How a byte has been used since the last barrier.
#[derive(Clone, Copy)]
enum Use {
    None,
    Exclusive { item: usize, access: Access },
    Shared(Access),
}

impl Use {
    fn and(self, by: usize, next: Access) -> Result<Self, Undefined> {
        match self {
            Self::None => Ok(Self::Exclusive { item: by, access: next }),
            Self::Exclusive { item, access } if item == by => {
                Ok(Self::Exclusive { item, access: if access == next { access } else { Access::Write } })
            }
            Self::Exclusive { access, .. } | Self::Shared(access) if access == next && next != Access::Write => {
                Ok(Self::Shared(access))
            }
            _ => Err(Undefined),
        }
    }
}

#[derive(Default)]
struct Object {
    bytes: Vec<Byte>,
    uses: Vec<Use>,
}

pub struct Memory {
    objects: Vec<Object>,
}

impl Memory {
    pub fn new() -> Self {
        Self { objects: vec![Object::default()] }
    }

    pub fn allocate(&mut self, bytes: Vec<Byte>) -> Address {
        self.objects.push(Object { uses: vec![Use::None; bytes.len()], bytes });
        Address { object: self.objects.len() - 1, offset: 0 }
    }

    pub fn barrier(&mut self) {
        self.objects.iter_mut().for_each(|object| object.uses.fill(Use::None));
    }

    /// Gives bytes to a work-item, unless that leaves the object or races with another work-item.
    pub fn touch(&mut self, item: usize, at: Address, size: usize, access: Access) -> Result<&mut [Byte], Undefined> {
        let (object, range) = (&mut self.objects[at.object], at.offset..at.offset + size);
        let uses = object.uses.get_mut(range.clone()).ok_or(Undefined)?;
        let after = uses.iter().map(|earlier| earlier.and(item, access)).collect::<Result<Vec<_>, _>>()?;
        uses.copy_from_slice(&after);
        Ok(&mut object.bytes[range])
    }

    pub fn contents(&self, of: Address) -> &[Byte] {
        &self.objects[of.object].bytes
    }
}
