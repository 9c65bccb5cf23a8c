//! The functions that some callers reach, and the cycles among them, by Tarjan's method.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

use crate::ir::{Callee, Function};
use crate::{Result, limits};

pub struct CallGraph {
    /// Each comes after those that it calls, as far as cycles allow.
    pub order: Vec<Callee>,
    /// How many calls name each.
    pub call_sites: SecondaryMap<Callee, usize>,
    /// Those that are on a cycle.
    pub recursive: EntitySet<Callee>,
    /// The functions whose cycle is not complete yet, and the place of each among them.
    open: Vec<Callee>,
    place: SecondaryMap<Callee, Option<usize>>,
    depth: SecondaryMap<Callee, u32>,
}

impl CallGraph {
    pub fn new<'f>(
        functions: &PrimaryMap<Callee, Function>,
        callers: impl IntoIterator<Item = &'f Function>,
    ) -> Result<Self> {
        let mut graph = Self {
            order: Vec::new(),
            call_sites: SecondaryMap::new(),
            recursive: EntitySet::new(),
            open: Vec::new(),
            place: SecondaryMap::new(),
            depth: SecondaryMap::new(),
        };
        for callee in callers.into_iter().flat_map(Function::callees) {
            graph.visit(functions, callee, 1)?;
        }
        Ok(graph)
    }

    /// Notes a call. Gives the earliest open place that it leads back to.
    fn visit(&mut self, functions: &PrimaryMap<Callee, Function>, callee: Callee, depth: u32) -> Result<Option<usize>> {
        self.call_sites[callee] += 1;
        limits::CALL_DEPTH.check(depth + self.depth[callee])?;
        if self.call_sites[callee] > 1 {
            return Ok(self.place[callee]);
        }
        let (own, mut earliest) = (self.open.len(), None);
        self.place[callee] = Some(own);
        self.open.push(callee);
        for inner in functions[callee].callees() {
            earliest = earliest.into_iter().chain(self.visit(functions, inner, depth + 1)?).min();
            self.depth[callee] = self.depth[callee].max(self.depth[inner] + 1);
        }
        self.order.push(callee);
        if earliest.is_some() {
            self.recursive.insert(callee);
        }
        let earliest = earliest.filter(|&place| place < own);
        if earliest.is_none() {
            self.open.drain(own..).for_each(|done| self.place[done] = None);
        }
        Ok(earliest)
    }
}
