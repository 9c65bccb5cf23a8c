//! Programs written for NVIDIA's GPUs let the lanes of a warp talk through local memory with no barrier. From Volta on, that
//! fails after a compare-and-swap loop: the assembler lets lanes that are done run ahead, in case the others wait for them.
//! Where no loop can be such a wait, the lanes are made to meet again.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use spirv::{MemorySemantics, Scope};

use super::lower_sub_groups::is_between_lanes;
use super::retries;
use crate::Result;
use crate::analysis::{Loops, derived_from};
use crate::ir::{Block, Cfg, Dominators, Function, Inst, Op, Place, Purity, Space, Type};
use crate::opt::rewrite_all;

/// The first architecture whose lanes can run apart.
pub const INDEPENDENT_LANES: u32 = 70;

/// What may have happened since the last barrier of the work-group.
#[derive(Clone, Copy, Default, PartialEq)]
struct Since {
    retried: bool,
    read: bool,
    written: bool,
}

impl Since {
    fn or(self, other: Self) -> Self {
        let (retried, read, written) =
            (self.retried || other.retried, self.read || other.read, self.written || other.written);
        Since { retried, read, written }
    }

    fn after(self, function: &Function, inst: Inst, swaps: &FxHashSet<Inst>) -> Self {
        let data = &function.insts[inst];
        let is_local = data.op.place() == Some(Place::Memory(Space::Local));
        match data.op {
            Op::Barrier if !is_between_lanes(function, inst) => Since::default(),
            Op::Load(_) if is_local => Since { read: true, ..self },
            Op::Store(_) if is_local => Since { written: true, ..self },
            _ => Since { retried: self.retried || swaps.contains(&inst), ..self },
        }
    }
}

pub fn run(function: &mut Function) -> Result<()> {
    let (headers, swaps): (FxHashSet<Block>, FxHashSet<Inst>) =
        retries::find(function)?.into_iter().map(|retry| (retry.header, retry.swap)).unzip();
    if swaps.is_empty() || may_wait(function, &headers)? {
        return Ok(());
    }
    let exposed = exposed_accesses(function, &swaps);
    if exposed.is_empty() {
        return Ok(());
    }
    rewrite_all(function, |builder, inst| {
        if exposed.contains(&inst) {
            let (scope, none) = (builder.word(Scope::Subgroup as u32), builder.word(MemorySemantics::RELAXED.bits()));
            builder.effect(Op::Barrier, &[scope, scope, none], Type::Bool, 0);
        }
        None
    });
    Ok(())
}

/// Whether a loop with none of these headers decides anything by what another lane may write.
fn may_wait(function: &Function, retrying: &FxHashSet<Block>) -> Result<bool> {
    let insts = || function.placed_insts().map(|inst| &function.insts[inst]);
    if insts().any(|data| data.op.is_call() || matches!(data.op, Op::Assembly(_, Purity::Effect))) {
        return Ok(true);
    }
    let watches = |op| matches!(op, Op::Atomic(..)) || matches!(op, Op::Load(access) if access.volatile);
    let seen = derived_from(function, insts().filter(|data| watches(data.op)).flat_map(|data| data.results()));
    let decides = |&inst: &Inst| {
        let data = &function.insts[inst];
        matches!(data.op, Op::IntTest(_) | Op::FloatTest(_)) && data.args.iter().any(|arg| seen.contains(arg))
    };
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg))?;
    let is_suspect = |block: &&Block| loops.innermost(**block).is_some_and(|inner| !retrying.contains(&inner.header));
    Ok(cfg
        .order
        .iter()
        .filter(is_suspect)
        .map(|&block| &function.blocks[block])
        .any(|block| block.insts.iter().any(decides) || block.terminator.args.iter().any(|arg| seen.contains(arg))))
}

/// The local reads after a write, and writes after a read, that lanes may reach apart.
fn exposed_accesses(function: &Function, swaps: &FxHashSet<Inst>) -> FxHashSet<Inst> {
    let cfg = Cfg::new(function);
    let at_start = |at_end: &SecondaryMap<Block, Since>, block| {
        cfg.predecessors(block).fold(Since::default(), |since, from| since.or(at_end[from]))
    };
    let (mut at_end, mut changed) = (SecondaryMap::<Block, Since>::new(), true);
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let insts = function.blocks[block].insts.iter();
            let since = insts.fold(at_start(&at_end, block), |since, &inst| since.after(function, inst, swaps));
            changed |= std::mem::replace(&mut at_end[block], since) != since;
        }
    }
    // A meeting settles what came before it, but only up to where other lanes join.
    let (mut unsettled, mut exposed) = (SecondaryMap::<Block, Since>::new(), FxHashSet::default());
    for &block in &cfg.order {
        let mut since =
            if let [(only, _)] = cfg.incoming[block][..] { unsettled[only] } else { at_start(&at_end, block) };
        for &inst in &function.blocks[block].insts {
            let own = Since::default().after(function, inst, swaps);
            if since.retried && (own.read && since.written || own.written && since.read) {
                exposed.insert(inst);
                since = Since { read: false, written: false, ..since };
            }
            since = since.after(function, inst, swaps);
        }
        unsettled[block] = since;
    }
    exposed
}
