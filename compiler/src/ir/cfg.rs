//! The reachable blocks, their order and their predecessors.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Edge, Function};

pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<Block>,
    /// One entry for each edge: where it leaves, and its index there.
    pub incoming: SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>,
    position: SecondaryMap<Block, Option<u32>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut seen = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
        let mut order = Vec::new();
        let mut stack = vec![(Function::ENTRY, function.successors(Function::ENTRY))];
        seen[Function::ENTRY] = true;
        while let Some((block, successors)) = stack.last_mut() {
            // Last edge first, so that the order follows the source's.
            match successors.next_back() {
                Some(next) if seen[next] => {}
                Some(next) => {
                    seen[next] = true;
                    stack.push((next, function.successors(next)));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut cfg = Self { order, incoming: SecondaryMap::new(), position: SecondaryMap::new() };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.position[block] = Some(position as u32);
            for (index, target) in function.successors(block).enumerate() {
                cfg.incoming[target].push((block, index));
            }
        }
        cfg
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block].is_some()
    }

    /// The block's index in `order`.
    pub fn position(&self, block: Block) -> u32 {
        self.position[block].unwrap_or(u32::MAX)
    }

    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.incoming[block].iter().map(|&(from, _)| from)
    }

    pub fn edges_into<'a>(&'a self, function: &'a Function, block: Block) -> impl Iterator<Item = (Block, &'a Edge)> {
        self.incoming[block].iter().map(|&(from, index)| (from, &function.blocks[from].terminator.edges[index]))
    }

    /// Whether an edge closes a cycle.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }

    pub fn is_retreated_to(&self, block: Block) -> bool {
        self.predecessors(block).any(|from| self.retreats(from, block))
    }
}
