//! Splits private variables into pieces and turns those into SSA values.
//!
//! A variable qualifies when its address is only ever loaded from and stored to, at constant offsets. It is cut
//! wherever a scalar access starts or ends, so any mix of types and overlaps works.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{Base, Block, Builder, Cfg, Def, Dominators, Function, Inst, Op, Slot, Type, Value, Values};

/// A part of a variable that no access cuts. Its index among all pieces names it.
#[derive(Clone, Copy)]
struct Piece {
    offset: i64,
    ty: Type,
}

struct Pieces {
    all: Vec<Piece>,
    /// Empty for a variable that stays in memory.
    of_slot: SecondaryMap<Slot, std::ops::Range<usize>>,
}

pub fn run(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    let pieces = Pieces::new(function, &cfg);
    if pieces.all.is_empty() {
        return false;
    }
    let dominators = Dominators::new(&cfg);
    let merges = place_merges(function, &cfg, &dominators, &pieces);
    rename(function, &dominators, &pieces, &merges);
    function.resolve_aliases();
    true
}

/// The variable and offset of a load or store at a constant private address.
fn slot_access(function: &Function, inst: Inst) -> Option<(Slot, i64)> {
    let data = &function.insts[inst];
    match (data.op, function.def(*data.args.first()?)) {
        (Op::Load(_) | Op::Store(_), Def::Address(Base::Slot(slot), offset)) => Some((slot, offset)),
        _ => None,
    }
}

/// An access beyond its variable gets a piece of its own, unless it is to be checked.
fn can_promote(function: &Function, inst: Inst, (slot, offset): (Slot, i64)) -> bool {
    let is_inside = || offset >= 0 && offset as u64 + function.accessed_bytes(inst) <= function.slots[slot].size;
    i32::try_from(offset).is_ok() && (function.insts[inst].site.is_none() || is_inside())
}

impl Pieces {
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut scalars = SecondaryMap::<Slot, Vec<(i64, Type)>>::new();
        let mut escapes = SecondaryMap::<Slot, bool>::new();
        let mut note_escape = |value| {
            if let Def::Address(Base::Slot(slot), _) = function.def(value) {
                escapes[slot] = true;
            }
        };
        for data in cfg.order.iter().map(|&block| &function.blocks[block]) {
            for &inst in &data.insts {
                let access = slot_access(function, inst).filter(|&access| can_promote(function, inst, access));
                if let Some((slot, offset)) = access {
                    let (ty, count) = function.accessed(inst);
                    scalars[slot].extend((0..count as i64).map(|lane| (offset + lane * i64::from(ty.bytes()), ty)));
                }
                function.insts[inst].args[usize::from(access.is_some())..].iter().copied().for_each(&mut note_escape);
            }
            data.terminator.operands().for_each(&mut note_escape);
        }
        let mut pieces = Self { all: Vec::new(), of_slot: SecondaryMap::new() };
        for (slot, scalars) in scalars.iter_mut().filter(|(slot, _)| !escapes[*slot]) {
            let first = pieces.all.len();
            pieces.cut(scalars);
            pieces.of_slot[slot] = first..pieces.all.len();
        }
        pieces
    }

    fn cut(&mut self, scalars: &mut Vec<(i64, Type)>) {
        scalars.sort_unstable();
        scalars.dedup();
        let mut cuts: Vec<i64> =
            scalars.iter().flat_map(|&(start, ty)| [start, start + i64::from(ty.bytes())]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let (mut scalars, mut covered_to) = (scalars.iter().peekable(), i64::MIN);
        for pair in cuts.windows(2) {
            let (mut offset, end, mut exact) = (pair[0], pair[1], None);
            while let Some(&(_, ty)) = scalars.next_if(|scalar| scalar.0 == offset) {
                covered_to = covered_to.max(offset + i64::from(ty.bytes()));
                // Floats sort last, and are the better guess: copies are what move floats as integers.
                exact = Some(ty).filter(|ty| i64::from(ty.bytes()) == end - offset).or(exact);
            }
            while offset < end.min(covered_to) {
                let ty = exact.unwrap_or(Type::int(1 << (end - offset).ilog2()));
                self.all.push(Piece { offset, ty });
                offset += i64::from(ty.bytes());
            }
        }
    }

    /// The pieces that an instruction accesses, if its variable is being promoted.
    fn accessed_by(&self, function: &Function, inst: Inst) -> Option<std::ops::Range<usize>> {
        let (slot, start) = slot_access(function, inst)?;
        let range = Some(self.of_slot[slot].clone()).filter(|range| !range.is_empty())?;
        let (ty, count) = function.accessed(inst);
        let index_of = |offset| range.start + self.all[range.clone()].partition_point(|piece| piece.offset < offset);
        Some(index_of(start)..index_of(start + count as i64 * i64::from(ty.bytes())))
    }
}

/// For each block, the pieces whose values meet there: the iterated dominance frontier of their stores.
fn place_merges(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    pieces: &Pieces,
) -> SecondaryMap<Block, Vec<usize>> {
    let mut stored_in: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); pieces.all.len()];
    let mut crosses_blocks = vec![false; pieces.all.len()];
    let mut frontier = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &block in &cfg.order {
        for &inst in &function.blocks[block].insts {
            for piece in pieces.accessed_by(function, inst).into_iter().flatten() {
                match function.insts[inst].op {
                    _ if stored_in[piece].last() == Some(&block) => {}
                    Op::Store(_) => stored_in[piece].push(block),
                    _ => crosses_blocks[piece] = true,
                }
            }
        }
        for from in cfg.predecessors(block) {
            let mut runner = Some(from);
            while let Some(above) = runner.filter(|_| runner != dominators.parent(block))
                && frontier[above].last() != Some(&block)
            {
                frontier[above].push(block);
                runner = dominators.parent(above);
            }
        }
    }
    let mut merges = SecondaryMap::<Block, Vec<usize>>::new();
    for (piece, mut pending) in stored_in.into_iter().enumerate().filter(|&(piece, _)| crosses_blocks[piece]) {
        let mut expanded = FxHashSet::default();
        while let Some(block) = pending.pop() {
            for &merge in frontier[block].iter().filter(|&&merge| expanded.insert(merge)) {
                merges[merge].push(piece);
                pending.push(merge);
            }
        }
    }
    merges
}

fn rename(function: &mut Function, dominators: &Dominators, pieces: &Pieces, merges: &SecondaryMap<Block, Vec<usize>>) {
    let mut current: Vec<Value> = pieces.all.iter().map(|piece| function.undef(piece.ty)).collect();
    // The values that were overwritten, and for each open dominator how long that list was before it.
    let mut overwritten: Vec<(usize, Value)> = Vec::new();
    let mut open: Vec<(Block, usize)> = Vec::new();
    let mut builder = Builder::new(function, Function::ENTRY);
    for &block in &dominators.preorder {
        while let Some((_, length)) = open.pop_if(|&mut (above, _)| !dominators.dominates(above, block)) {
            overwritten.drain(length..).rev().for_each(|(piece, value)| current[piece] = value);
        }
        open.push((block, overwritten.len()));
        for &piece in &merges[block] {
            let param = builder.function.add_param(block, pieces.all[piece].ty);
            overwritten.push((piece, std::mem::replace(&mut current[piece], param)));
        }
        builder.rewrite_block(block, |builder, inst| {
            let range = pieces.accessed_by(builder.function, inst)?;
            let (ty, size) = (builder.function.accessed(inst).0, |piece: usize| pieces.all[piece].ty.bytes());
            let stored: Values = builder.function.insts[inst].args[1..].into();
            if stored.is_empty() {
                let parts: Values = current[range].into();
                return Some(builder.repack(&parts, ty));
            }
            let mut position = 0;
            for piece in range {
                let lane = stored[(position / ty.bytes()) as usize];
                let value = builder.extract(lane, position % ty.bytes(), pieces.all[piece].ty);
                overwritten.push((piece, std::mem::replace(&mut current[piece], value)));
                position += size(piece);
            }
            Some(Values::new())
        });
        for edge in &mut builder.function.blocks[block].terminator.edges {
            edge.args.extend(merges[edge.target].iter().map(|&piece| current[piece]));
        }
    }
}
