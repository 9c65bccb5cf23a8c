//! The dominator tree, by the iterative algorithm of Cooper, Harvey and Kennedy.

use cranelift_entity::SecondaryMap;

use super::{Block, Cfg, Function};

pub struct Dominators {
    /// Each block comes before those that it dominates, and after its predecessors by forward edges.
    pub preorder: Vec<Block>,
    parent: SecondaryMap<Block, Option<Block>>,
    /// The part of `preorder` that each block dominates.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parent = immediate_dominators(cfg);
        let mut size = SecondaryMap::<Block, u32>::with_default(1);
        for &block in cfg.order.iter().rev() {
            if let Some(parent) = parent[block] {
                size[parent] += size[block];
            }
        }
        let mut span = SecondaryMap::new();
        let mut next_free = SecondaryMap::<Block, u32>::new();
        let mut preorder = cfg.order.clone();
        for &block in &cfg.order {
            let start = parent[block].map_or(0, |parent| {
                next_free[parent] += size[block];
                next_free[parent] - size[block]
            });
            span[block] = (start, start + size[block]);
            next_free[block] = start + 1;
            preorder[start as usize] = block;
        }
        Self { preorder, parent, span }
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// The block's index in `preorder`.
    pub fn place(&self, block: Block) -> u32 {
        self.span[block].0
    }

    /// A block dominates itself. One that the tree does not know has no part in the relation.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (outer, inner) = (self.span[above], self.span[below]);
        inner.1 > 0 && outer.0 <= inner.0 && inner.1 <= outer.1
    }
}

fn immediate_dominators(cfg: &Cfg) -> SecondaryMap<Block, Option<Block>> {
    let mut parent: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order[1..] {
            let common = |mut left: Block, mut right: Block| {
                while left != right {
                    let later = if cfg.position(left) > cfg.position(right) { &mut left } else { &mut right };
                    *later = parent[*later].unwrap_or(Function::ENTRY);
                }
                left
            };
            // Latest first: the walks up the tree then add up to one, however many edges meet here.
            let predecessors = cfg.incoming[block].iter().rev().map(|&(from, _)| from);
            let found = predecessors.filter(|&from| from == Function::ENTRY || parent[from].is_some()).reduce(common);
            changed |= std::mem::replace(&mut parent[block], found) != found;
        }
    }
    parent
}
