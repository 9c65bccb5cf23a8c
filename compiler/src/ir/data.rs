//! The program's data while it is being laid out.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Base, Def, Type};
use crate::{Error, Result, limits};

const POINTER_BYTES: u64 = 8;

/// The program-scope variables and constants, which share one buffer on each device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramData {
    /// The start of the initial contents; zeros follow, up to `size`.
    #[serde(skip)]
    pub bytes: Vec<u8>,
    pub size: u64,
    pub alignment: u64,
    /// The offsets of 64-bit words to which the buffer's device address is added.
    pub relocations: Vec<u64>,
    /// The variables in the global address space.
    pub variables: Vec<ProgramVariable>,
}

impl ProgramData {
    /// At most `limit` bytes of the string that starts out at this offset.
    pub fn string_at(&self, offset: u64, limit: usize) -> Option<&[u8]> {
        let rest = (offset < self.size).then(|| self.bytes.get(offset as usize..).unwrap_or_default())?;
        rest[..rest.len().min(limit)].split(|&byte| byte == 0).next()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramVariable {
    /// The name by which the host may ask for it.
    pub name: Option<String>,
    pub offset: u64,
    pub size: u64,
}

#[derive(Default)]
pub struct DataImage {
    pub variables: Vec<ProgramVariable>,
    /// Only as far as anything was written.
    bytes: Vec<u8>,
    size: u64,
    alignment: u64,
    relocations: BTreeSet<u64>,
    /// In order.
    read_only: Vec<Range<u64>>,
}

impl DataImage {
    /// The offset of a new, zeroed variable.
    pub fn allocate(&mut self, size: u64, align: u32, read_only: bool) -> Result<u64> {
        let offset = self.size.next_multiple_of(align.into());
        // Even an empty variable has an address of its own.
        self.size = offset + size.max(1);
        limits::DATA_BYTES.check(self.size)?;
        self.alignment = self.alignment.max(align.into());
        if read_only {
            self.read_only.push(offset..offset + size);
        }
        Ok(offset)
    }

    pub fn write(&mut self, offset: u64, ty: Type, value: Def) -> Result<()> {
        let bits = match value {
            Def::Const(0) | Def::Undef => return Ok(()),
            Def::Const(bits) => bits,
            Def::Address(Base::Data, target) => {
                self.relocations.insert(offset);
                target as u64
            }
            _ => return Err(Error::InvalidIl("the initialiser of a variable is not constant".into())),
        };
        let range = offset as usize..offset as usize + ty.bytes() as usize;
        if range.end as u64 > self.size {
            return Err(Error::InvalidIl("an initialiser is larger than its variable".into()));
        }
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.bytes[range].copy_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
        Ok(())
    }

    /// What a load gives, if that is known now.
    pub fn read(&self, offset: i64, ty: Type) -> Option<Def> {
        let start = u64::try_from(offset).ok()?;
        let end = start + u64::from(ty.bytes());
        let holder = self.read_only.get(self.read_only.partition_point(|range| range.end < end))?;
        if holder.start > start {
            return None;
        }
        let byte = |at: u64| u64::from(self.bytes.get(at as usize).copied().unwrap_or(0));
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        match self.relocations.range(start.saturating_sub(POINTER_BYTES - 1)..end).next() {
            None => Some(Def::Const(bits)),
            Some(&at) => (at == start && ty == Type::I64).then_some(Def::Address(Base::Data, bits as i64)),
        }
    }

    pub fn is_read_only(&self, offset: i64) -> bool {
        let holder = self.read_only.get(self.read_only.partition_point(|range| range.end <= offset as u64));
        holder.is_some_and(|range| range.start <= offset as u64)
    }

    pub fn finish(self) -> ProgramData {
        ProgramData {
            bytes: self.bytes,
            // Narrow accesses may be done on the whole word around them.
            size: self.size.next_multiple_of(4),
            alignment: self.alignment.max(1),
            relocations: self.relocations.into_iter().collect(),
            variables: self.variables,
        }
    }
}
