//! Natural loops and their nesting.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Cfg, Dominators, Function, Unroll};
use crate::{Result, limits};

pub struct Loop {
    pub header: Block,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
    /// The header of the loop around this one.
    pub parent: Option<Block>,
    pub unroll: Option<Unroll>,
    /// The blocks that go back to the header.
    latches: Vec<Block>,
}

impl Loop {
    /// Whether there is no way round the loop that misses the block.
    pub fn always_passes(&self, block: Block, dominators: &Dominators) -> bool {
        self.latches.iter().all(|&latch| dominators.dominates(block, latch))
    }
}

pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: Vec<Loop>,
    innermost: SecondaryMap<Block, Option<usize>>,
}

impl Loops {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Result<Self> {
        let mut loops = Self { all: Vec::new(), innermost: SecondaryMap::new() };
        for &header in cfg.order.iter().rev() {
            let mut pending: Vec<Block> =
                cfg.predecessors(header).filter(|&from| dominators.dominates(header, from)).collect();
            if pending.is_empty() {
                continue;
            }
            let index = loops.all.len();
            loops.all.push(Loop { header, blocks: Vec::new(), parent: None, unroll: None, latches: pending.clone() });
            loops.innermost[header] = Some(index);
            while let Some(block) = pending.pop() {
                match loops.around(block).last().map(|outermost| outermost.header) {
                    None => {
                        loops.innermost[block] = Some(index);
                        pending.extend(cfg.predecessors(block));
                    }
                    Some(inner) if inner != header => {
                        let inner_index = loops.innermost[inner].expect("a header is in its loop");
                        loops.all[inner_index].parent = Some(header);
                        pending.extend(cfg.predecessors(inner));
                    }
                    Some(_) => {}
                }
            }
        }
        for &block in &cfg.order {
            limits::LOOP_NESTING.check(loops.around(block).count())?;
            let mut next = loops.innermost[block];
            if let Some(index) = next {
                loops.all[index].unroll = loops.all[index].unroll.or(function.blocks[block].unroll);
            }
            while let Some(index) = next {
                loops.all[index].blocks.push(block);
                next = loops.all[index].parent.and_then(|parent| loops.innermost[parent]);
            }
        }
        Ok(loops)
    }

    pub fn innermost(&self, block: Block) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.all[index])
    }

    /// The loops that hold the block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.innermost(block), |inner| self.innermost(inner.parent?))
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.around(block).any(|around| around.header == header)
    }

    pub fn headed_by(&self, block: Block) -> Option<&Loop> {
        self.innermost(block).filter(|found| found.header == block)
    }
}
