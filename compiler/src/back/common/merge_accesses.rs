//! Makes one wide access of neighbouring ones whose alignment is known: in local variables, and through the arguments that a
//! kernel is tailored to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::address::{Stem, stem_of};
use super::local_block::Locals;
use super::zeros::Zeros;
use crate::abi::facts::ALIGNMENT;
use crate::ir::{Access, Block, Builder, Cfg, Function, Inst, Op, Place, Space, Values};

/// An access, at a distance from the others of its group.
#[derive(Clone, Copy)]
struct Member {
    inst: Inst,
    /// Within its block.
    position: usize,
    at: i64,
    bytes: i64,
    access: Access,
}

/// `aligned` holds the payload offsets of such arguments, and `locals` the program's local variables.
pub fn run(function: &mut Function, space: Space, aligned: &[u32], locals: &Locals) {
    if !raise_alignments(function, space, aligned, locals) {
        return;
    }
    for block in Cfg::new(function).order {
        let runs: Vec<Vec<Member>> =
            groups(function, block, Place::Memory(space)).into_iter().flat_map(|group| runs(function, group)).collect();
        if !runs.is_empty() {
            merge(function, block, &runs);
        }
    }
    function.resolve_aliases();
}

/// Gives each access the alignment that its address is known to have, which in a packed struct is more than its type's.
/// Returns whether there may be any.
pub fn raise_alignments(function: &mut Function, space: Space, aligned: &[u32], locals: &Locals) -> bool {
    let place = Place::Memory(space);
    if space == Space::Global && aligned.is_empty()
        || !function.placed_insts().any(|inst| function.insts[inst].op.place() == Some(place))
    {
        return false;
    }
    let cfg = Cfg::new(function);
    let zeros = Zeros::of(function, &cfg, aligned, locals);
    for &block in &cfg.order {
        for inst in function.blocks[block].insts.clone() {
            let known = function.insts[inst].args.first().map_or(0, |&address| zeros.get(function, address));
            if let Op::Load(access) | Op::Store(access) = &mut function.insts[inst].op
                && access.place == place
            {
                access.align = access.align.max(1 << known);
            }
        }
    }
    true
}

/// The sets of a block's loads, or of its stores, that lie constants apart and can be made at one time.
fn groups(function: &Function, block: Block, place: Place) -> Vec<Vec<Member>> {
    let mut groups = FxHashMap::<(Stem, bool, usize), Vec<Member>>::default();
    let (mut last_effect, mut row_of_stores) = (0, None::<(Stem, usize)>);
    for (position, &inst) in (1..).zip(&function.blocks[block].insts) {
        let (op, is_store) = (function.insts[inst].op, matches!(function.insts[inst].op, Op::Store(_)));
        let access = match op {
            Op::Load(access) | Op::Store(access) if !access.volatile && access.place == place => access,
            _ if op.is_pure() => continue,
            Op::Load(access) | Op::Store(access)
                if !access.volatile && access.place != Place::Memory(Space::Generic) =>
            {
                continue;
            }
            _ => {
                (last_effect, row_of_stores) = (position, None);
                continue;
            }
        };
        let ((stem, constant), (ty, count)) =
            (stem_of(function, function.insts[inst].args[0]), function.accessed(inst));
        let since = if is_store {
            last_effect = position;
            row_of_stores.take_if(|(of_row, _)| *of_row != stem);
            row_of_stores.get_or_insert((stem.clone(), position)).1
        } else if access.invariant {
            usize::MAX
        } else {
            row_of_stores = None;
            last_effect
        };
        let member = Member { inst, position, at: constant, bytes: i64::from(ty.bytes()) * count as i64, access };
        groups.entry((stem, is_store, since)).or_default().push(member);
    }
    groups.into_values().collect()
}

/// The rows within a group that fill one aligned access.
fn runs(function: &Function, mut group: Vec<Member>) -> Vec<Vec<Member>> {
    group.sort_by_key(|member| member.at);
    let gap = |two: &[Member]| two[1].at.wrapping_sub(two[0].at).wrapping_sub(two[0].bytes);
    if group.windows(2).any(|two| gap(two) < 0) {
        return Vec::new();
    }
    let lane = |member: &Member| function.accessed(member.inst).0.bytes();
    let (mut runs, mut rest) = (Vec::new(), &group[..]);
    while let Some(first) = rest.first() {
        let adjoining = 1 + rest
            .windows(2)
            .take(ALIGNMENT as usize)
            .take_while(|two| gap(two) == 0 && lane(&two[1]) == lane(first))
            .count();
        let fills = |&count: &usize| {
            let bytes = rest[..count].iter().map(|member| member.bytes as u64).sum::<u64>();
            bytes.is_power_of_two() && bytes <= ALIGNMENT.min(first.access.align.into())
        };
        let count = (2..=adjoining).rfind(fills).unwrap_or(1);
        runs.extend((count > 1).then(|| rest[..count].to_vec()));
        rest = &rest[count..];
    }
    runs
}

/// Loads are made at the first one's place, and stores at the last one's.
fn merge(function: &mut Function, block: Block, runs: &[Vec<Member>]) {
    let is_store = |function: &Function, member: &Member| matches!(function.insts[member.inst].op, Op::Store(_));
    let hosts: FxHashMap<Inst, (i64, &[Member])> = (runs.iter())
        .filter_map(|run| {
            let ends = [run.iter().min_by_key(|it| it.position)?, run.iter().max_by_key(|it| it.position)?];
            let host = ends[usize::from(is_store(function, &run[0]))];
            Some((host.inst, (host.at, &run[..])))
        })
        .collect();
    let guests: FxHashSet<Inst> =
        runs.iter().flatten().map(|it| it.inst).filter(|inst| !hosts.contains_key(inst)).collect();
    function.blocks[block].insts.retain(|inst| !guests.contains(inst));
    Builder::new(function, block).rewrite_block(block, |builder, inst| {
        let (at, run) = *hosts.get(&inst)?;
        let (ty, access) = (builder.function.accessed(inst).0, run[0].access);
        let start = builder.offset_by(builder.function.insts[inst].args[0], run[0].at.wrapping_sub(at) as u64);
        if is_store(builder.function, &run[0]) {
            let stored: Values = run.iter().flat_map(|it| builder.function.insts[it.inst].args[1..].to_vec()).collect();
            let lanes: Values =
                stored.into_iter().map(|lane| builder.bitcast(builder.function.resolve(lane), ty)).collect();
            builder.store(access, start, &lanes);
            return Some(Values::new());
        }
        let results: Values = run.iter().flat_map(|member| builder.function.insts[member.inst].results()).collect();
        for (&result, lane) in results.iter().zip(builder.load(access, start, ty, results.len())) {
            let lane = builder.bitcast(lane, builder.ty(result));
            builder.function.replace(result, lane);
        }
        Some(Values::new())
    });
}
