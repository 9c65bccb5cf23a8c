//! Program binaries. docs/binary-format.md describes the format.

mod container;
mod lowered;
mod portable;

use std::sync::Arc;

use container::Sections;
pub use container::seal;

use crate::back::{Executable, Target};
use crate::program::{BinaryType, Compiled};

/// Identifies a compiler together with a target.
pub type Fingerprint = [u8; blake3::OUT_LEN];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid program binary: {0}")]
pub struct InvalidBinary(String);

/// A binary as it is, whatever it was built for.
pub struct Inspection {
    pub format_version: u32,
    pub fingerprint: Fingerprint,
    /// What it was built for. Absent when another version of the compiler wrote it, and so then is the executable.
    pub target: Option<Target>,
    pub program: Compiled,
}

pub fn fingerprint(target: &Target) -> Fingerprint {
    blake3::Hasher::new().update(env!("COMPILER_SOURCE_HASH").as_bytes()).update(&to_json(target)).finalize().into()
}

/// `target` is the one that the program was built for.
pub fn write(program: &Compiled, target: &Target) -> Vec<u8> {
    let mut sections = Vec::new();
    portable::write(program, &mut sections);
    sections.push((lowered::TARGET.into(), to_json(target)));
    if let Some(executable) = &program.executable {
        lowered::write(executable, &mut sections);
    }
    container::write(program.binary_type, &fingerprint(target), sections)
}

/// The program has its executable only if this compiler built it for this target. Otherwise building makes it anew.
pub fn read(bytes: &[u8], target: &Target) -> Result<Compiled, InvalidBinary> {
    let sections = Sections::read(bytes)?;
    read_program(&sections, sections.fingerprint == fingerprint(target))
}

pub fn inspect(bytes: &[u8]) -> Result<Inspection, InvalidBinary> {
    let sections = Sections::read(bytes)?;
    let target = sections.json(lowered::TARGET).ok().filter(|target| fingerprint(target) == sections.fingerprint);
    let program = read_program(&sections, target.is_some())?;
    Ok(Inspection { format_version: sections.format_version, fingerprint: sections.fingerprint, target, program })
}

fn read_program(sections: &Sections, fingerprint_matches: bool) -> Result<Compiled, InvalidBinary> {
    let mut program = portable::read(sections)?;
    if fingerprint_matches && program.binary_type == BinaryType::Executable {
        program.executable = lowered::read(sections)?.map(Arc::<Executable>::new);
    }
    Ok(program)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("our types have only keys that JSON can hold")
}

/// A module as it is stored in a file.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[cfg(test)]
mod tests;
