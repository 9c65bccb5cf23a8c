//! LLVM's container format: nested blocks of records, packed into bits.
//!
//! The crates for this format allocate whatever length a damaged record states, which would abort the application.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::malformed;
use crate::Result;

const MAGIC: &[u8] = b"BC\xc0\xde";
const BLOCK_INFO: u64 = 0;
const DEEPEST_BLOCK: u32 = 8;
const SIX_BIT_LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Default)]
pub struct Block<'a> {
    pub id: u64,
    pub blocks: Vec<Block<'a>>,
    /// Each record's place in `fields`, starting with its code, and its blob.
    records: Vec<(Range<usize>, &'a [u8])>,
    fields: Vec<u64>,
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub code: u64,
    pub fields: &'a [u64],
    pub blob: &'a [u8],
}

impl<'a> Block<'a> {
    /// The blocks of a file, as the children of one.
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let bits = Bits::new(bytes.strip_prefix(MAGIC).ok_or_else(|| malformed("it is not bitcode"))?);
        let mut reader = Reader { fields_left: bits.left() * 2, bits, shared: FxHashMap::default() };
        let mut file = Block::default();
        while reader.bits.left() >= 64 && reader.bits.fixed(2)? == 1 {
            file.blocks.push(reader.block(0)?);
        }
        Ok(file)
    }

    pub fn children(&self, id: u64) -> impl Iterator<Item = &Self> {
        self.blocks.iter().filter(move |block| block.id == id)
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.records.iter().map(|(place, blob)| Record {
            code: self.fields[place.start],
            fields: &self.fields[place.start + 1..place.end],
            blob,
        })
    }

    /// The records of all children of one kind.
    pub fn records_in(&self, id: u64) -> impl Iterator<Item = Record<'_>> {
        self.children(id).flat_map(Self::records)
    }
}

impl<'a> Record<'a> {
    pub fn take(&mut self) -> Result<u64> {
        Ok(self.take_slice(1)?[0])
    }

    pub fn take_slice(&mut self, count: u64) -> Result<&'a [u64]> {
        self.fields.split_off(..count as usize).ok_or_else(|| malformed(format!("record {} is short", self.code)))
    }

    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let fields = self.take_slice(N as u64)?;
        Ok(std::array::from_fn(|index| fields[index]))
    }

    /// A field that names an entry of some table.
    pub fn index(&mut self) -> Result<usize> {
        Ok(self.take()? as usize)
    }
}

pub fn text(letters: &[u64]) -> String {
    String::from_utf8_lossy(&letters.iter().map(|&letter| letter as u8).collect::<Vec<_>>()).into_owned()
}

/// A signed number has its sign in its lowest bit.
pub fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}

pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    fn left(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    fn fixed(&mut self, width: u64) -> Result<u64> {
        if width > 32 || width as usize > self.left() {
            return Err(malformed("it is cut short"));
        }
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let field = word >> (self.position % 8) & ((1 << width) - 1);
        self.position += width as usize;
        Ok(field)
    }

    /// A number in chunks, each of which says in its highest bit whether another follows.
    pub fn variable(&mut self, width: u64) -> Result<u64> {
        if width < 2 {
            return self.fixed(width);
        }
        let mut number = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            let (chunk, more) = (self.fixed(width)?, 1 << (width - 1));
            number |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(number);
            }
        }
        Err(malformed("a number has more than 64 bits"))
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.variable(6)? as usize;
        self.align();
        let blob = self.bytes.get(self.position / 8..).and_then(|rest| rest.get(..length));
        let blob = blob.ok_or_else(|| malformed("it is cut short"))?;
        self.position += length * 8;
        self.align();
        Ok(blob)
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    Letter,
    /// A length, and that many fields of the encoding that comes next.
    Array,
    Blob,
}

type Abbreviation = Rc<[Encoding]>;

struct Reader<'a> {
    bits: Bits<'a>,
    /// The abbreviations with which each kind of block starts.
    shared: FxHashMap<u64, Vec<Abbreviation>>,
    /// A literal field takes no bits, so the length of the input alone does not bound the work.
    fields_left: usize,
}

impl<'a> Reader<'a> {
    fn block(&mut self, depth: u32) -> Result<Block<'a>> {
        let (id, width) = (self.bits.variable(8)?, self.bits.variable(4)?);
        self.bits.align();
        self.bits.fixed(32)?;
        let mut block = Block { id, ..Block::default() };
        let mut abbreviations = self.shared.get(&id).cloned().unwrap_or_default();
        self.spend(abbreviations.len())?;
        loop {
            let start = block.fields.len();
            let blob = match self.bits.fixed(width)? {
                0 => {
                    self.bits.align();
                    return Ok(block);
                }
                1 if depth == DEEPEST_BLOCK => return Err(malformed("its blocks are nested too deeply")),
                1 => {
                    block.blocks.push(self.block(depth + 1)?);
                    continue;
                }
                2 => {
                    let abbreviation = self.abbreviation()?;
                    // In the block of shared abbreviations, the last record has said whose they are.
                    match block.fields.last().filter(|_| id == BLOCK_INFO) {
                        Some(&owner) => self.shared.entry(owner).or_default().push(abbreviation),
                        None => abbreviations.push(abbreviation),
                    }
                    continue;
                }
                3 => {
                    self.record(&[Encoding::Variable(6), Encoding::Array, Encoding::Variable(6)], &mut block.fields)?
                }
                number => {
                    let abbreviation = abbreviations.get(number as usize - 4);
                    self.record(
                        abbreviation.ok_or_else(|| malformed("an abbreviation is missing"))?,
                        &mut block.fields,
                    )?
                }
            };
            if block.fields.len() == start {
                return Err(malformed("a record has no code"));
            }
            block.records.push((start..block.fields.len(), blob));
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.bits.variable(5)?;
        let mut encodings = Vec::new();
        for _ in 0..count {
            encodings.push(match if self.bits.fixed(1)? == 1 { None } else { Some(self.bits.fixed(3)?) } {
                None => Encoding::Literal(self.bits.variable(8)?),
                Some(1) => Encoding::Fixed(self.bits.variable(5)?),
                Some(2) => Encoding::Variable(self.bits.variable(5)?),
                Some(3) => Encoding::Array,
                Some(4) => Encoding::Letter,
                Some(5) => Encoding::Blob,
                Some(_) => return Err(malformed("an abbreviation has an unknown encoding")),
            });
        }
        Ok(encodings.into())
    }

    /// Appends the fields, and returns the blob.
    fn record(&mut self, mut encodings: &[Encoding], fields: &mut Vec<u64>) -> Result<&'a [u8]> {
        self.spend(encodings.len())?;
        loop {
            match *encodings {
                [] => return Ok(&[]),
                [Encoding::Blob] => return self.bits.blob(),
                [Encoding::Array, element] => {
                    let length = self.bits.variable(6)? as usize;
                    self.spend(length)?;
                    for _ in 0..length {
                        fields.push(self.field(element)?);
                    }
                    return Ok(&[]);
                }
                [first, ..] => fields.push(self.field(first)?),
            }
            encodings = &encodings[1..];
        }
    }

    fn field(&mut self, encoding: Encoding) -> Result<u64> {
        match encoding {
            Encoding::Literal(field) => Ok(field),
            Encoding::Fixed(width) => self.bits.fixed(width),
            Encoding::Variable(width) => self.bits.variable(width),
            Encoding::Letter => Ok(SIX_BIT_LETTERS[self.bits.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => Err(malformed("an array is not at the end of its record")),
        }
    }

    fn spend(&mut self, fields: usize) -> Result<()> {
        self.fields_left = self.fields_left.checked_sub(fields).ok_or_else(|| malformed("a record is too long"))?;
        Ok(())
    }
}
