//! The shape of a function's control flow. Blocks that cannot be reached have no part in it.

use smallvec::SmallVec;

use super::super::bitcode::{BlockIndex, Body};

type Blocks = SmallVec<[BlockIndex; 2]>;

pub struct Flow {
    /// Each block before those that it dominates, with its depth in the tree of dominators.
    pub order: Vec<(BlockIndex, usize)>,
    /// Each once.
    pub predecessors: Vec<Blocks>,
    /// Where the dominance of each block ends.
    pub frontiers: Vec<Blocks>,
    /// When a depth-first search leaves each block. Only an edge that closes a loop leads to a later time.
    finished: Vec<usize>,
}

impl Flow {
    pub fn of(body: &Body) -> Self {
        let count = body.block_count();
        let (postorder, mut finished) = (postorder(body), vec![0; count]);
        let mut predecessors = vec![Blocks::new(); count];
        for (time, &block) in postorder.iter().enumerate() {
            finished[block] = time;
            for &target in body.targets(block) {
                if predecessors[target].last() != Some(&block) {
                    predecessors[target].push(block);
                }
            }
        }
        let mut flow = Self { order: Vec::new(), predecessors, frontiers: vec![Blocks::new(); count], finished };
        let (parents, mut children) = (flow.dominators(&postorder), vec![Blocks::new(); count]);
        for &block in postorder.iter().filter(|&&block| block != 0) {
            children[parents[block]].push(block);
            for mut runner in flow.predecessors[block].iter().copied() {
                while runner != parents[block] && flow.frontiers[runner].last() != Some(&block) {
                    flow.frontiers[runner].push(block);
                    runner = parents[runner];
                }
            }
        }
        let mut pending = vec![(0, 0)];
        while let Some((block, depth)) = pending.pop() {
            flow.order.push((block, depth));
            pending.extend(children[block].iter().map(|&child| (child, depth + 1)));
        }
        flow
    }

    pub fn closes_loop(&self, from: BlockIndex, to: BlockIndex) -> bool {
        self.finished[to] >= self.finished[from]
    }

    /// Each block's immediate dominator, by the method of Cooper, Harvey and Kennedy.
    fn dominators(&self, postorder: &[BlockIndex]) -> Vec<BlockIndex> {
        const UNKNOWN: BlockIndex = BlockIndex::MAX;
        let (mut parents, mut changed) = (vec![UNKNOWN; self.finished.len()], true);
        parents[0] = 0;
        while std::mem::take(&mut changed) {
            for &block in postorder.iter().rev().skip(1) {
                let known = self.predecessors[block].iter().copied().filter(|&from| parents[from] != UNKNOWN);
                let common = known.reduce(|mut left, mut right| {
                    while left != right {
                        let lower = if self.finished[left] < self.finished[right] { &mut left } else { &mut right };
                        *lower = parents[*lower];
                    }
                    left
                });
                let common = common.unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut parents[block], common) != common;
            }
        }
        parents
    }
}

fn postorder(body: &Body) -> Vec<BlockIndex> {
    let (mut order, mut seen) = (Vec::new(), vec![false; body.block_count()]);
    let mut path = vec![(0, body.targets(0).iter())];
    seen[0] = true;
    while let Some((block, targets)) = path.last_mut() {
        // Going through the targets backwards keeps the blocks near the order of the source.
        match targets.rfind(|&&target| !std::mem::replace(&mut seen[target], true)) {
            Some(&target) => path.push((target, body.targets(target).iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order
}
