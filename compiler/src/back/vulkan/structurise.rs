//! Turns a reducible graph into nested statements, without copying any block.
//!
//! An arm of a branch holds the blocks that only it reaches. Edges that leave the arm stay *pending* until the
//! statement ends. Where several targets are pending at once, a label records which one each work-item is bound
//! for, and the targets are run in topological order, each behind a test of the label. So every block runs once for
//! all the work-items that reach it, which is what barriers and sub-group operations need.

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;

use crate::Result;
use crate::analysis::Loops;
use crate::ir::{Block, Cfg, Dominators, Exit, Function, Unroll, Value};

/// Arms nested deeper than this hold no blocks; those follow behind tests of the label instead. Some drivers
/// miscompile or crash at 80 levels, and each loop takes up to two more.
const MAX_DEPTH: u32 = 12;

pub enum Statement {
    /// The block's instructions.
    Block(Block),
    /// Passes the arguments of a block's edge, given by its index, and sets the label. `None` leaves the function.
    Take(Block, Option<usize>),
    If {
        condition: Condition,
        arms: [Vec<Statement>; 2],
    },
    /// The block's switch, with an arm for each edge.
    Switch {
        block: Block,
        arms: Vec<Vec<Statement>>,
    },
    /// Runs the body again when it ends.
    Loop {
        header: Block,
        unroll: Option<Unroll>,
        body: Vec<Statement>,
    },
    Break,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Value(Value),
    /// Whether the label names this block.
    BoundFor(Block),
}

pub struct Structure {
    pub body: Vec<Statement>,
    /// The targets that the label must tell apart. The entry block stands for the end of the function.
    pub labelled: EntitySet<Block>,
}

/// The number of edges taken to each target, in topological order.
type Pending = BTreeMap<(u32, Block), usize>;

/// The innermost loop, and the edges that leave it.
#[derive(Default)]
struct Scope {
    header: Option<Block>,
    exits: Pending,
}

struct Structuriser<'f> {
    function: &'f Function,
    cfg: Cfg,
    loops: Loops,
    labelled: EntitySet<Block>,
}

pub fn structurise(function: &Function) -> Result<Structure> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg))?;
    let mut structuriser = Structuriser { function, cfg, loops, labelled: EntitySet::new() };
    let (mut body, mut scope) = (Vec::new(), Scope::default());
    let pending = structuriser.block(Function::ENTRY, &mut body, &mut scope, 0);
    structuriser.drain(pending, &mut body, &mut scope, 0, usize::MAX);
    Ok(Structure { body, labelled: structuriser.labelled })
}

fn merge(into: &mut Pending, mut more: Pending) {
    if more.len() > into.len() {
        std::mem::swap(into, &mut more);
    }
    more.into_iter().for_each(|(target, edges)| *into.entry(target).or_default() += edges);
}

/// How many blocks an arm at this depth may hold.
fn allowance(depth: u32) -> usize {
    if depth < MAX_DEPTH { usize::MAX } else { 0 }
}

impl Structuriser<'_> {
    fn is_outside(&self, scope: &Scope, target: Block) -> bool {
        scope.header.is_some_and(|header| !self.loops.contains(header, target))
    }

    /// Whether all the forward edges to a target are among those pending.
    fn is_ready(&self, scope: &Scope, target: Block, edges: usize) -> bool {
        let forward = || self.cfg.predecessors(target).filter(|&from| !self.cfg.retreats(from, target)).count();
        let all_arrived =
            edges == self.cfg.incoming[target].len() || (self.loops.headed_by(target).is_some() && edges == forward());
        all_arrived && target != Function::ENTRY && Some(target) != scope.header
    }

    /// Appends up to `allowed` targets as they become ready, and returns what is still pending.
    fn drain(
        &mut self,
        mut pending: Pending,
        out: &mut Vec<Statement>,
        scope: &mut Scope,
        depth: u32,
        mut allowed: usize,
    ) -> Pending {
        // Once all that were pending have their label, the targets that have come since.
        let mut unlabelled: Option<Vec<(u32, Block)>> = None;
        while allowed > 0
            && let Some((&key, &edges)) = pending.iter().find(|&(key, &edges)| self.is_ready(scope, key.1, edges))
        {
            allowed -= 1;
            pending.remove(&key);
            if pending.is_empty() {
                (pending, unlabelled) = (self.target(key.1, out, scope, depth), None);
                continue;
            }
            let fresh = unlabelled.unwrap_or_else(|| pending.keys().copied().collect());
            self.label(fresh.into_iter().chain([key]).map(|key| key.1));
            let mut arms = [Vec::new(), Vec::new()];
            let after =
                self.drain(Pending::from([(key, edges)]), &mut arms[0], scope, depth + 1, allowance(depth).max(1));
            unlabelled = Some(after.keys().copied().collect());
            if pending.len() == 1 {
                (pending, unlabelled) = (self.drain(pending, &mut arms[1], scope, depth + 1, allowance(depth)), None);
            }
            merge(&mut pending, after);
            out.push(Statement::If { condition: Condition::BoundFor(key.1), arms });
        }
        pending
    }

    fn label(&mut self, targets: impl Iterator<Item = Block>) {
        targets.for_each(|target| _ = self.labelled.insert(target));
    }

    /// Appends a block, or the whole loop that it heads.
    fn target(&mut self, block: Block, out: &mut Vec<Statement>, scope: &mut Scope, depth: u32) -> Pending {
        let Some(unroll) = self.loops.headed_by(block).map(|found| found.unroll) else {
            return self.block(block, out, scope, depth);
        };
        let (mut body, mut inner) = (Vec::new(), Scope { header: Some(block), exits: Pending::new() });
        let pending = self.block(block, &mut body, &mut inner, depth + 1);
        self.drain(pending, &mut body, &mut inner, depth + 1, usize::MAX);
        out.push(Statement::Loop { header: block, unroll, body });

        // An edge may leave several loops at once.
        let (beyond, within): (Pending, Pending) =
            inner.exits.into_iter().partition(|(key, _)| self.is_outside(scope, key.1));
        if within.is_empty() && !beyond.is_empty() {
            out.push(Statement::Break);
        } else if !beyond.is_empty() {
            self.label(beyond.keys().chain(within.keys()).map(|key| key.1));
            let leave = |key: &(u32, Block)| Statement::If {
                condition: Condition::BoundFor(key.1),
                arms: [vec![Statement::Break], Vec::new()],
            };
            out.extend(beyond.keys().map(leave));
        }
        merge(&mut scope.exits, beyond);
        within
    }

    fn block(&mut self, block: Block, out: &mut Vec<Statement>, scope: &mut Scope, depth: u32) -> Pending {
        out.push(Statement::Block(block));
        let terminator = &self.function.blocks[block].terminator;
        let leaves: Vec<bool> = terminator.edges.iter().map(|edge| self.is_outside(scope, edge.target)).collect();
        let mut arms: Vec<Vec<Statement>> = leaves.iter().map(|_| Vec::new()).collect();
        let mut pending = Pending::new();
        // What follows a conditional break needs no arm of its own.
        let goes_on = (terminator.exit != Exit::Jump && leaves.len() == 2 && leaves[0] != leaves[1])
            .then(|| usize::from(leaves[0]));
        match terminator.exit {
            Exit::Return | Exit::Unreachable => {
                out.push(Statement::Take(block, None));
                return Pending::from([((u32::MAX, Function::ENTRY), 1)]);
            }
            Exit::Jump => return self.take(block, 0, out, scope),
            Exit::Branch | Exit::Switch(_) => {}
        }
        for (index, arm) in arms.iter_mut().enumerate().filter(|&(index, _)| Some(index) != goes_on) {
            let taken = self.take(block, index, arm, scope);
            let after = self.drain(taken, arm, scope, depth + 1, allowance(depth));
            merge(&mut pending, after);
        }
        out.push(match terminator.exit {
            Exit::Branch => {
                let arms = [0, 1].map(|index| std::mem::take(&mut arms[index]));
                Statement::If { condition: Condition::Value(terminator.args[0]), arms }
            }
            _ => Statement::Switch { block, arms },
        });
        goes_on.map_or(pending, |index| self.take(block, index, out, scope))
    }

    fn take(&mut self, block: Block, index: usize, out: &mut Vec<Statement>, scope: &mut Scope) -> Pending {
        let target = self.function.blocks[block].terminator.edges[index].target;
        let taken = Pending::from([((self.cfg.position(target), target), 1)]);
        out.push(Statement::Take(block, Some(index)));
        if !self.is_outside(scope, target) {
            return taken;
        }
        out.push(Statement::Break);
        merge(&mut scope.exits, taken);
        Pending::new()
    }
}
