//! The ELF file around a program: named sections, and the note that identifies and protects them.

use std::collections::BTreeMap;
use std::ops::Range;

use object::build::elf::{Builder, SectionData};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};
use serde::de::DeserializeOwned;

use super::{Fingerprint, InvalidBinary};
use crate::program::BinaryType;

/// Raised only when the portable part changes in a way that an earlier driver would misread.
const FORMAT_VERSION: u32 = 1;

const NOTE_SECTION: &str = ".note.pyroclast";

/// The note up to its contents: the lengths of the owner's name and of the contents, the type, and the padded name.
const NOTE_HEAD: &[u8] = b"\x0a\0\0\0\x44\0\0\0PYROPyroclast\0\0\0";

pub type NewSection = (String, Vec<u8>);

pub fn write(binary_type: BinaryType, fingerprint: &Fingerprint, sections: Vec<NewSection>) -> Vec<u8> {
    let mut builder = Builder::new(Endianness::Little, true);
    builder.header.e_machine = elf::EM_NONE;
    builder.header.e_type = if binary_type == BinaryType::Executable { elf::ET_EXEC } else { elf::ET_REL };
    let mut add = |name: &str, kind, data| {
        let section = builder.sections.add();
        section.name = name.as_bytes().to_vec().into();
        section.sh_type = kind;
        section.sh_addralign = 4;
        section.data = data;
    };
    let note = [NOTE_HEAD, &FORMAT_VERSION.to_le_bytes(), fingerprint, &[0; blake3::OUT_LEN]].concat();
    add(NOTE_SECTION, elf::SHT_NOTE, SectionData::Note(note.into()));
    for (name, bytes) in sections {
        add(&name, elf::SHT_PROGBITS, SectionData::Data(bytes.into()));
    }
    add(".shstrtab", elf::SHT_STRTAB, SectionData::SectionString);
    let mut bytes = Vec::new();
    builder.write(&mut bytes).expect("sections without segments or symbols can always be laid out");
    seal(&mut bytes).expect("the note was just written");
    bytes
}

/// Sets the checksum to that of the file as it now is.
pub fn seal(bytes: &mut [u8]) -> Result<(), InvalidBinary> {
    let field = Sections::parse(bytes)?.checksum_field;
    let checksum = checksum(bytes, &field);
    bytes[field].copy_from_slice(checksum.as_bytes());
    Ok(())
}

fn checksum(bytes: &[u8], field: &Range<usize>) -> blake3::Hash {
    blake3::Hasher::new().update(&bytes[..field.start]).update(&bytes[field.end..]).finalize()
}

pub struct Sections<'a> {
    pub format_version: u32,
    pub fingerprint: Fingerprint,
    checksum_field: Range<usize>,
    by_name: BTreeMap<&'a [u8], &'a [u8]>,
}

impl<'a> Sections<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, InvalidBinary> {
        let sections = Self::parse(bytes)?;
        if checksum(bytes, &sections.checksum_field) != bytes[sections.checksum_field.clone()] {
            return Err(InvalidBinary("its checksum is wrong, so it was damaged after it was written".into()));
        }
        if sections.format_version > FORMAT_VERSION {
            let version = sections.format_version;
            return Err(InvalidBinary(format!("its format, version {version}, needs a newer Pyroclast")));
        }
        Ok(sections)
    }

    fn parse(bytes: &'a [u8]) -> Result<Self, InvalidBinary> {
        let damaged = |error| InvalidBinary(format!("it is not a whole ELF file ({error})"));
        let foreign = || InvalidBinary("it lacks Pyroclast's note, so it is damaged or another driver's".into());
        let endian = Endianness::Little;
        let header = elf::FileHeader64::<Endianness>::parse(bytes).map_err(damaged)?;
        let table = header.sections(endian, bytes).map_err(damaged)?;
        let mut by_name = BTreeMap::new();
        let mut total_bytes = 0;
        for section in table.iter() {
            let data = section.data(endian, bytes).map_err(damaged)?;
            let name = table.section_name(endian, section).map_err(damaged)?;
            // Sections that share their bytes would let a small file ask for any amount of memory.
            total_bytes += data.len();
            if total_bytes > bytes.len() {
                return Err(InvalidBinary("its sections overlap".into()));
            }
            by_name.insert(name, data);
        }

        let (_, section) = table.section_by_name(endian, NOTE_SECTION.as_bytes()).ok_or_else(foreign)?;
        let note = section.data(endian, bytes).map_err(damaged)?;
        let (version, rest) = note.strip_prefix(NOTE_HEAD).and_then(<[u8]>::split_first_chunk).ok_or_else(foreign)?;
        let (fingerprint, _) =
            rest.split_first_chunk().filter(|(_, sum)| sum.len() == blake3::OUT_LEN).ok_or_else(foreign)?;
        let end = section.sh_offset(endian) as usize + note.len();
        Ok(Self {
            format_version: u32::from_le_bytes(*version),
            fingerprint: *fingerprint,
            checksum_field: end - blake3::OUT_LEN..end,
            by_name,
        })
    }

    pub fn bytes(&self, name: &str) -> Result<&'a [u8], InvalidBinary> {
        self.by_name.get(name.as_bytes()).copied().ok_or_else(|| InvalidBinary(format!("section {name} is missing")))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, InvalidBinary> {
        serde_json::from_slice(self.bytes(name)?).map_err(|error| InvalidBinary(format!("section {name}: {error}")))
    }

    pub fn spirv(&self, name: &str) -> Result<Vec<u32>, InvalidBinary> {
        match self.bytes(name)?.as_chunks() {
            (words @ [magic, _, _, _, _, ..], []) if *magic == spirv::MAGIC_NUMBER.to_le_bytes() => {
                Ok(words.iter().copied().map(u32::from_le_bytes).collect())
            }
            _ => Err(InvalidBinary(format!("section {name} is not SPIR-V"))),
        }
    }
}
