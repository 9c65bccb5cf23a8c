//! Replaces a load by what an earlier load or store of the same address had, if nothing can have changed it since.
//! Drivers rarely dare to, because addresses reach them as integers.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Cfg, Dominators, Function, Op, Place, Space, Type, Value, Values};

/// For each of the three spaces, a number that changes whenever its memory may.
type Versions = [u32; 3];

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let mut known: FxHashMap<(Value, Type, usize, u32), (Values, Block)> = FxHashMap::default();
    let mut at_end = SecondaryMap::<Block, Versions>::new();
    let mut fresh = 1..;
    let mut next_version = || fresh.next().unwrap_or(0);
    let mut builder = Builder::across_blocks(function, &dominators);
    for &block in &dominators.preorder {
        let mut versions = match cfg.incoming[block][..] {
            [(only, _)] => at_end[only],
            _ => [(); 3].map(|()| next_version()),
        };
        builder.rewrite_block(block, |builder, inst| {
            let data = &builder.function.insts[inst];
            let (access, space) = match data.op {
                Op::Load(access) | Op::Store(access)
                    if !access.volatile && access.place != Place::Memory(Space::Generic) =>
                {
                    (access, space_index(access.place))
                }
                op if op.has_effect() => {
                    versions = versions.map(|_| next_version());
                    return None;
                }
                _ => return None,
            };
            let (ty, count) = builder.function.accessed(inst);
            if let Op::Store(_) = data.op {
                versions[space] = next_version();
                known.insert((data.args[0], ty, count, versions[space]), (data.args[1..].into(), block));
                return None;
            }
            let key = (data.args[0], ty, count, if access.invariant { 0 } else { versions[space] });
            match known.get(&key) {
                Some((values, home)) if dominators.dominates(*home, block) => Some(values.clone()),
                _ => known.insert(key, (data.results().collect(), block)).and(None),
            }
        });
        at_end[block] = versions;
    }
    function.resolve_aliases();
}

fn space_index(place: Place) -> usize {
    match place {
        Place::Memory(Space::Local) => 1,
        Place::Memory(Space::Private) => 2,
        _ => 0,
    }
}
