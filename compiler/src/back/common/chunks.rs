//! Cuts loads and stores into those that a device has.

use smallvec::SmallVec;

use crate::ir::{Access, Builder, Inst, Type, Value, Values};

/// A part of an access that one instruction can make.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub offset: u32,
    pub element: Type,
    pub lanes: u8,
}

impl Chunk {
    pub fn bytes(self) -> u32 {
        self.element.bytes() * u32::from(self.lanes)
    }
}

/// Cuts an access into the widest naturally aligned parts. Narrow lanes travel together in words.
fn chunks(ty: Type, count: usize, align: u32) -> SmallVec<[Chunk; 4]> {
    const WIDEST: u32 = 16;
    let (mut chunks, mut offset, total) = (SmallVec::new(), 0, ty.bytes() * count as u32);
    while offset < total {
        let size = align.min(WIDEST).min(1 << (total - offset).ilog2());
        let element = if ty.bytes() >= 4 && size >= ty.bytes() { ty } else { Type::int(size.min(4)) };
        chunks.push(Chunk { offset, element, lanes: (size / element.bytes()) as u8 });
        offset += size;
    }
    chunks
}

/// Makes a load or store chunk by chunk. `locate` gives each chunk's access and its address or index.
pub fn in_chunks(
    builder: &mut Builder,
    inst: Inst,
    align: u32,
    locate: impl Fn(&mut Builder, Chunk) -> (Access, Value),
) -> Values {
    let (ty, count) = builder.function.accessed(inst);
    let stored: Values = builder.function.insts[inst].args[1..].into();
    let mut loaded = Values::new();
    for chunk in chunks(ty, count, align) {
        let (access, address) = locate(builder, chunk);
        if stored.is_empty() {
            loaded.extend(builder.load(access, address, chunk.element, chunk.lanes.into()));
            continue;
        }
        let first = (chunk.offset / ty.bytes()) as usize;
        let lanes = builder.repack(&stored[first..first + chunk.bytes().div_ceil(ty.bytes()) as usize], chunk.element);
        let skipped = (chunk.offset % ty.bytes() / chunk.element.bytes()) as usize;
        builder.store(access, address, &lanes[skipped..skipped + usize::from(chunk.lanes)]);
    }
    builder.repack(&loaded, ty)
}
