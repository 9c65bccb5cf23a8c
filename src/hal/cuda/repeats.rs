//! Batches of launches that come again and again. As a graph, such a batch takes a fifth of the time.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::api::StreamHandle;
use super::context::Context;
use super::suspects::Suspect;
use super::work::{Graph, Work};

/// A shorter batch gains too little.
const MIN_LAUNCHES: usize = 4;
/// Making a graph takes about as long as launching its kernels this many times.
const SIGHTINGS: u32 = 4;
const MAX_GRAPHS: usize = 64;
/// With this many batches known, all are forgotten but the graphs that have run since the last time.
const MAX_KNOWN: usize = 1024;

#[derive(Default)]
pub struct Repeats {
    /// By a hash of the stream and the work.
    known: FxHashMap<u64, Known>,
}

#[derive(Default)]
struct Known {
    sightings: u32,
    graph: Option<(Vec<Work>, Arc<Graph>)>,
}

/// All that decides what a launch does. Other work names memory, which the driver might tie a graph to.
fn essence(work: &Work) -> Option<impl Hash + Eq> {
    let Work::Launch { suspect, grid, parameters, .. } = work else { return None };
    Some((Arc::as_ptr(suspect), grid, parameters))
}

impl Repeats {
    /// Puts one replay in the place of work that has come often enough.
    ///
    /// # Safety
    /// The work's kernels must be loaded in this context.
    pub unsafe fn shorten(&mut self, context: Context, stream: StreamHandle, work: &mut Vec<Work>) {
        if work.len() < MIN_LAUNCHES {
            return;
        }
        let mut hasher = FxBuildHasher.build_hasher();
        stream.hash(&mut hasher);
        if work.iter().try_for_each(|work| essence(work).map(|essence| essence.hash(&mut hasher))).is_none() {
            return;
        }
        if self.known.len() >= MAX_KNOWN {
            self.known.retain(|_, known| known.graph.is_some() && std::mem::take(&mut known.sightings) > 0);
        }
        let known = self.known.entry(hasher.finish()).or_default();
        known.sightings = known.sightings.saturating_add(1);
        let is_due = known.sightings == SIGHTINGS;
        let graph = match &known.graph {
            Some((same, graph)) if same.iter().map(essence).eq(work.iter().map(essence)) => graph.clone(),
            None if is_due => {
                if !self.has_room() {
                    return;
                }
                // SAFETY: the caller's promise. The graph is forgotten before any of its kernels is unloaded.
                let Ok(graph) = unsafe { Graph::new(context, work) }.map(Arc::new) else { return };
                self.known.entry(hasher.finish()).or_default().graph = Some((std::mem::take(work), graph.clone()));
                graph
            }
            _ => return,
        };
        work.clear();
        work.push(Work::Replay(graph));
    }

    fn has_room(&self) -> bool {
        self.known.values().filter(|known| known.graph.is_some()).count() < MAX_GRAPHS
    }

    /// Drops the graphs that run this kernel.
    pub fn forget(&mut self, kernel: &Arc<Suspect>) {
        let runs_it = |(_, graph): &(_, Arc<Graph>)| graph.suspects.iter().any(|other| Arc::ptr_eq(other, kernel));
        self.known.retain(|_, known| !known.graph.as_ref().is_some_and(runs_it));
    }
}
