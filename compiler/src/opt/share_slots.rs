//! Lets private variables whose lives do not overlap share memory. It runs once the variables that can be promoted are
//! gone, since one that escapes would keep all that share with it in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::{Loops, Object, Origins, PointerArguments};
use crate::ir::{Base, Block, Cfg, Dominators, Function, Op, Place, Slot, Space};

/// A device's compiler may still find registers for a smaller variable, if it stands alone.
const MIN_BYTES: u64 = 128;

type Lives = Vec<(Range<u32>, Slot)>;

pub fn run(function: &mut Function) -> Result<()> {
    if candidates(function).len() < 2 {
        return Ok(());
    }
    // The calls that variables came with tell their lives even within a loop, and where their addresses escape.
    let frames = candidates(function).into_iter().filter_map(|slot| Some((function.frames[slot].clone()?, slot)));
    let lives = frames.collect();
    share(function, lives);
    let lives = spans_of_accesses(function)?;
    share(function, lives);
    Ok(())
}

fn candidates(function: &Function) -> Vec<Slot> {
    let is_large = |&slot: &Slot| function.slots[slot].size >= MIN_BYTES;
    if function.slots.keys().any(|slot| is_large(&slot)) {
        function.used_slots().into_iter().filter(is_large).collect()
    } else {
        Vec::new()
    }
}

/// From each variable's first access to its last, by the instructions' places in reverse postorder. An access in a loop
/// counts for the whole of the outermost loop.
fn spans_of_accesses(function: &Function) -> Result<Lives> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg))?;
    let mut origins = Origins::new(function, &PointerArguments::default());
    let (mut places, mut accesses, mut next) = (SecondaryMap::<Block, Range<u32>>::new(), Vec::new(), 0);
    for &block in &cfg.order {
        let insts = &function.blocks[block].insts;
        places[block] = next..next + insts.len() as u32;
        for (place, data) in (next..).zip(insts.iter().map(|&inst| &function.insts[inst])) {
            // Some modules reach private variables through global pointers.
            if data.op.place().is_some_and(|place| place != Place::Memory(Space::Local)) {
                origins.note_access(function, data.args[0]);
                accesses.push((block, place, data.args[0]));
            } else if let Op::IntTest(_) = data.op {
                // Two variables that are compared must differ.
                accesses.extend(data.args.iter().map(|&operand| (block, place, operand)));
            }
        }
        next = places[block].end;
    }
    let mut spans = FxHashMap::<Object, Range<u32>>::default();
    for (block, place, address) in accesses {
        let outermost = loops.around(block).last().and_then(|found| Some((found.header, *found.blocks.last()?)));
        let own = outermost.map_or(place..place + 1, |(first, last)| places[first].start..places[last].end);
        let span = spans.entry(origins.class_of(function, address)).or_insert(own.clone());
        *span = span.start.min(own.start)..span.end.max(own.end);
    }
    spans.remove(&Object::Escaped);
    let life = |slot| Some((spans.get(&origins.class(Object::Slot(slot)))?.clone(), slot));
    Ok(candidates(function).into_iter().filter_map(life).collect())
}

/// Only variables of one alignment and about one size share, as those are likely to be accessed alike.
fn share(function: &mut Function, mut lives: Lives) {
    lives.sort_by_key(|(life, slot)| (life.start, *slot));
    let mut taken_until = FxHashMap::<_, BinaryHeap<Reverse<(u32, Slot)>>>::default();
    let mut homes = FxHashMap::default();
    for (life, slot) in lives {
        let data = function.slots[slot];
        let alike = taken_until.entry((data.size.next_power_of_two(), data.align)).or_default();
        let is_free = alike.peek().is_some_and(|&Reverse((end, _))| end <= life.start);
        let home = is_free.then(|| alike.pop()).flatten().map_or(slot, |Reverse((_, home))| home);
        alike.push(Reverse((life.end, home)));
        if home != slot {
            function.slots[home].size = function.slots[home].size.max(data.size);
            function.frames[home] = None;
            homes.insert(slot, home);
        }
    }
    function.replace_addresses(|function, base, offset| {
        let Base::Slot(slot) = base else { return None };
        Some(function.address(Base::Slot(*homes.get(&slot)?), offset as i64))
    });
    function.resolve_aliases();
}
