//! Which lanes of a sub-group reach a block together.
//!
//! From Volta on, lanes that have parted meet again only at an instruction that names them all in its mask. So a
//! block's mask is worked out from the branches that lead to it. A mask may name lanes that have left the kernel.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::Result;
use crate::analysis::Loops;
use crate::back::ptx::statements::Statements;
use crate::back::ptx::target::LANES;
use crate::ir::{
    Block, Builder, Cfg, Dominators, Edge, Exit, Function, Input, Inst, IntOp, IntTest, Op, Purity, Span, SubGroupOp,
    Terminator, Type, Value,
};

pub const BALLOT: (&str, Purity) = ("vote.sync.ballot.b32 $0, $1, $2;", Purity::Fixed);

pub struct Convergence {
    cfg: Cfg,
    /// The blocks from which the kernel ends with no more waiting for other lanes.
    leaving: EntitySet<Block>,
    /// An earlier block all of whose lanes come to this one or leave, and none twice.
    twin: SecondaryMap<Block, Option<Block>>,
    /// The blocks that some lanes may reach while others are elsewhere.
    partial: EntitySet<Block>,
    /// The values that may differ between lanes.
    varying: EntitySet<Value>,
    masks: SecondaryMap<Block, Option<Value>>,
}

impl Convergence {
    pub fn new(function: &mut Function, is_kernel: bool) -> Result<Self> {
        give_headers_two_edges(function);
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(function, &cfg, &dominators)?;
        let leaving = if is_kernel { leaving_blocks(function, &cfg) } else { EntitySet::new() };
        let (twin, partial, varying, masks) = Default::default();
        let mut this = Self { cfg, leaving, twin, partial, varying, masks };
        for &block in &this.cfg.order {
            let is_around = |earlier| loops.innermost(earlier).is_none_or(|inner| loops.contains(inner.header, block));
            let mut above = std::iter::successors(dominators.parent(block), |&below| dominators.parent(below));
            let is_candidate = !this.leaving.contains(block) && loops.headed_by(block).is_none();
            let candidate = is_candidate.then(|| above.find(|&earlier| is_around(earlier))).flatten();
            this.twin[block] = candidate.filter(|&earlier| this.leads_only_to(function, earlier, block));
        }
        if !is_kernel {
            this.partial.insert(Function::ENTRY);
        }
        while this.spread(function) {}
        Ok(this)
    }

    fn leads_only_to(&self, function: &Function, earlier: Block, block: Block) -> bool {
        let (mut between, mut pending) = (FxHashSet::from_iter([block]), vec![block]);
        while let Some(later) = pending.pop() {
            pending.extend(self.cfg.predecessors(later).filter(|&from| from != earlier && between.insert(from)));
        }
        let mut onward = between.iter().filter(|&&from| from != block).chain([&earlier]);
        onward.all(|&from| function.successors(from).all(|to| between.contains(&to) || self.leaving.contains(to)))
    }

    /// Whether all lanes that stay in the kernel take the edge, if one does.
    fn is_whole(&self, function: &Function, (from, index): (Block, usize)) -> bool {
        let Terminator { args, edges, .. } = &function.blocks[from].terminator;
        let is_alone = || (0..edges.len()).all(|other| other == index || self.leaving.contains(edges[other].target));
        !self.partial.contains(from) && (!args.iter().any(|&arg| self.varying.contains(arg)) || is_alone())
    }

    /// Marks what may differ between lanes, and returns whether it found more.
    fn spread(&mut self, function: &Function) -> bool {
        let mut changed = false;
        for position in 0..self.cfg.order.len() {
            let block = self.cfg.order[position];
            let by_one_edge = self.cfg.incoming[block].iter().all(|&edge| self.is_whole(function, edge));
            if !by_one_edge && self.twin[block].is_none_or(|twin| self.partial.contains(twin)) {
                changed |= self.partial.insert(block);
            }
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                let is_varying = |(_, edge): (Block, &Edge)| self.varying.contains(edge.args[index]);
                if block == Function::ENTRY || !by_one_edge || self.cfg.edges_into(function, block).any(is_varying) {
                    changed |= self.varying.insert(param);
                }
            }
            for &inst in &function.blocks[block].insts {
                if !self.is_uniform(function, inst, block) {
                    function.insts[inst].results().for_each(|result| changed |= self.varying.insert(result));
                }
            }
        }
        changed
    }

    fn is_uniform(&self, function: &Function, inst: Inst, block: Block) -> bool {
        let (op, args) = (function.insts[inst].op, &function.insts[inst].args[..]);
        let all_uniform = |args: &[Value]| !args.iter().any(|&arg| self.varying.contains(arg));
        match op {
            Op::Input(input) => matches!(input, Input::GroupId(_) | Input::LocalSize(_) | Input::SubGroupSize),
            Op::Int(IntOp::LShr) if matches!(function.source(args[0]), Some((Op::Input(Input::LocalIndex), _))) => {
                function.bits(args[1]).is_some_and(|count| count >= LANES.ilog2().into())
            }
            Op::SubGroup(_) if self.partial.contains(block) => false,
            Op::SubGroup(SubGroupOp::Ballot | SubGroupOp::Combine(_, Span::All)) => true,
            Op::Load(access) => access.invariant && all_uniform(args),
            _ => op.is_pure() && all_uniform(args),
        }
    }

    /// The lanes that are in the block together, as a word.
    pub fn mask(&mut self, builder: &mut Builder, statements: &mut Statements, block: Block) -> Value {
        let incoming = self.cfg.incoming[block].clone();
        let mask = match (self.masks[block], self.twin[block], &incoming[..]) {
            (Some(mask), ..) => mask,
            _ if !self.partial.contains(block) => builder.word(u32::MAX),
            (_, Some(twin), _) => self.mask(builder, statements, twin),
            (_, _, &[edge]) => self.mask_of_edge(builder, statements, edge),
            _ if self.cfg.is_retreated_to(block) => {
                let param = *self.masks[block].insert(builder.function.add_param(block, Type::I32));
                for (from, index) in incoming {
                    let mask = self.mask_of_edge(builder, statements, (from, index));
                    builder.function.blocks[from].terminator.edges[index].args.push(mask);
                }
                param
            }
            // No branch says who is to come here, so those that the GPU has brought together count.
            _ => {
                builder.block = block;
                let mask = statements.word(builder, ("activemask.b32 $0;", Purity::Fixed), &[]);
                builder.function.blocks[block].insts.rotate_right(1);
                mask
            }
        };
        *self.masks[block].get_or_insert(mask)
    }

    fn mask_of_edge(&mut self, builder: &mut Builder, statements: &mut Statements, edge: (Block, usize)) -> Value {
        let ((from, index), arriving) = (edge, self.mask(builder, statements, edge.0));
        let Terminator { exit, args, .. } = builder.function.blocks[from].terminator.clone();
        builder.block = from;
        let taken = match exit {
            Exit::Branch if index == 0 => args[0],
            Exit::Branch => builder.not(args[0]),
            Exit::Switch(cases) => {
                // The default is taken where no other edge is.
                let mut any = builder.constant(Type::Bool, 0);
                for (bits, _) in cases.into_iter().filter(|case| if index == 0 { case.1 != 0 } else { case.1 == index })
                {
                    let matches = builder.test_with(IntTest::Equal, args[0], bits);
                    any = builder.int(IntOp::Or, any, matches);
                }
                if index == 0 { builder.not(any) } else { any }
            }
            _ => return arriving,
        };
        statements.word(builder, BALLOT, &[taken, arriving])
    }
}

fn leaving_blocks(function: &Function, cfg: &Cfg) -> EntitySet<Block> {
    let may_wait = |&inst: &Inst| {
        let op = function.insts[inst].op;
        matches!(op, Op::SubGroup(_) | Op::Barrier | Op::Call(_) | Op::Assembly(_, Purity::Fixed | Purity::Effect))
    };
    let mut pending: Vec<Block> = cfg.order.clone();
    pending.retain(|&block| function.blocks[block].insts.iter().any(may_wait));
    let mut staying = EntitySet::new();
    while let Some(block) = pending.pop() {
        if staying.insert(block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    let mut leaving = EntitySet::new();
    cfg.order.iter().filter(|&&block| !staying.contains(block)).for_each(|&block| _ = leaving.insert(block));
    leaving
}

/// Lanes then meet before a loop, and before each new round of it.
fn give_headers_two_edges(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &header in cfg.order.iter().filter(|&&block| cfg.is_retreated_to(block)) {
        let (back, entering): (Vec<_>, Vec<_>) =
            cfg.incoming[header].iter().copied().partition(|&(from, _)| cfg.retreats(from, header));
        for edges in [back, entering].into_iter().filter(|edges| edges.len() > 1) {
            let (meeting, params) = (function.add_block(), function.blocks[header].params.clone());
            let args: Vec<Value> =
                params.iter().map(|&param| function.add_param(meeting, function.ty(param))).collect();
            function.blocks[meeting].terminator = Terminator::jump(Edge::to(header, &args));
            edges.into_iter().for_each(|(from, index)| function.blocks[from].terminator.edges[index].target = meeting);
        }
    }
}
