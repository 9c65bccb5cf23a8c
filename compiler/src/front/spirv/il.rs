//! What an application can learn of a Kernel SPIR-V module before it is built.

use std::collections::BTreeMap;

use spirv::{Decoration, Op};

use crate::front::spirv::reader::{Module, invalid};
use crate::{Result, limits};

/// The words of a module stored in either byte order, once its framing has been checked.
pub fn decode(bytes: &[u8]) -> Result<Vec<u32>> {
    let words = words_of(bytes)?;
    Module::new(words.clone())?;
    Ok(words)
}

pub(crate) fn words_of(bytes: &[u8]) -> Result<Vec<u32>> {
    limits::MODULE_BYTES.check(bytes.len())?;
    let (words, []) = bytes.as_chunks::<4>() else {
        return Err(invalid("its length is not a multiple of 4 bytes"));
    };
    let is_big_endian = words.first() == Some(&spirv::MAGIC_NUMBER.to_be_bytes());
    Ok(words.iter().copied().map(if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes }).collect())
}

/// The size in bytes of each specialisation constant, by its id.
pub fn spec_constant_sizes(words: &[u32]) -> Result<BTreeMap<u32, usize>> {
    let module = Module::new(words.to_vec())?;
    let mut sizes = BTreeMap::new();
    for id in module.decorated_ids() {
        if let (Some(spec_id), Ok(constant)) = (module.decoration(id, Decoration::SpecId), module.definition(id)) {
            let ty = module.definition(constant.word(0)?)?;
            sizes.insert(spec_id, if ty.is(Op::TypeBool) { 1 } else { ty.word(1)? as usize / 8 });
        }
    }
    Ok(sizes)
}
