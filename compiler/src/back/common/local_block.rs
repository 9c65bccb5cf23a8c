//! Where a kernel's local variables stand in the local block.

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Base, LocalVariable, SlotData};
use crate::{Result, limits};

pub type Locals = PrimaryMap<LocalVariable, SlotData>;

/// An array is aligned as well as its size allows, for wide accesses.
pub fn alignment_of(variable: SlotData) -> u32 {
    variable.align.max(1 << variable.size.trailing_zeros().min(4))
}

pub struct LocalBlock {
    pub offsets: FxHashMap<LocalVariable, u64>,
    pub bytes: u32,
    pub alignment: u32,
}

impl LocalBlock {
    /// Places the variables that are among `bases`.
    pub fn of(bases: impl Iterator<Item = Base>, variables: &Locals) -> Result<Self> {
        let used: BTreeSet<LocalVariable> =
            bases.filter_map(|base| if let Base::Local(variable) = base { Some(variable) } else { None }).collect();
        // In this order, they need no padding.
        let alignment = |variable: LocalVariable| alignment_of(variables[variable]);
        let mut used = Vec::from_iter(used);
        used.sort_by_key(|&variable| std::cmp::Reverse(alignment(variable)));
        let strictest = used.first().map_or(1, |&variable| alignment(variable));
        let (mut offsets, mut end) = (FxHashMap::default(), 0_u64);
        for variable in used {
            let offset = end.next_multiple_of(alignment(variable).into());
            offsets.insert(variable, offset);
            end = offset + variables[variable].size;
            limits::LOCAL_BYTES.check(end)?;
        }
        Ok(Self { offsets, bytes: end as u32, alignment: strictest })
    }
}
