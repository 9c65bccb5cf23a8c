//! Spells a global address as a constant distance from that of an earlier access, where there is one. The two then share
//! their arithmetic, and the distance goes into the instruction.

use rustc_hash::FxHashMap;

use super::address::{Stem, stem_of};
use crate::ir::{Block, Builder, Cfg, Dominators, Function, Place, Space, Value};

pub fn run(function: &mut Function) {
    let dominators = Dominators::new(&Cfg::new(function));
    // Only an address that was used is known not to have overflowed on the way.
    let mut anchors = FxHashMap::<Stem, (Value, i64, Block)>::default();
    let mut builder = Builder::across_blocks(function, &dominators);
    for &block in &dominators.preorder {
        builder.rewrite_block(block, |builder, inst| {
            let data = &builder.function.insts[inst];
            let address = *data.args.first().filter(|_| data.op.place() == Some(Place::Memory(Space::Global)))?;
            let (stem, constant) = stem_of(builder.function, address);
            match anchors.get(&stem) {
                Some(&(anchor, at, home)) if dominators.dominates(home, block) => {
                    let near = builder.offset_by(anchor, constant.wrapping_sub(at) as u64);
                    builder.function.insts[inst].args[0] = near;
                }
                _ => _ = anchors.insert(stem, (address, constant, block)),
            }
            None
        });
    }
    function.resolve_aliases();
}
