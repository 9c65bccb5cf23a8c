//! What a batch or a graph is made of, and the calls that hand it to a stream.

use std::sync::Arc;

use smallvec::SmallVec;

use super::api::{BoxCopy, CAPTURE_RELAXED, EventHandle, GraphExecHandle, Status, StreamHandle, given};
use super::context::{Context, Entered};
use super::external::SemaphoreHandle;
use super::launch::Function;
use super::suspects::Suspect;
use crate::hal::Grid;
use crate::hal::Passage;

#[expect(clippy::large_enum_variant, reason = "boxing a launch would add an allocation to the hottest path")]
pub enum Work {
    Launch { function: Function, suspect: Arc<Suspect>, grid: Grid, parameters: SmallVec<[u8; 256]> },
    Copy { source: u64, destination: u64, size: u64 },
    CopyBox(Box<BoxCopy>),
    Fill { address: u64, words: u64, word: u32 },
    Timestamp(EventHandle),
    Semaphore(SemaphoreHandle, Passage),
    Replay(Arc<Graph>),
}

impl Work {
    /// # Safety
    /// The stream must be of this context, and all that the work uses must last until it has finished.
    pub unsafe fn issue(&self, cuda: &Entered, stream: StreamHandle) -> Result<(), Status> {
        // SAFETY: the caller's promise. The driver copies what it is given by reference.
        let status = unsafe {
            match self {
                Work::Launch { function, grid, parameters, .. } => function.launch(cuda, stream, *grid, parameters),
                Work::Copy { source, destination, size } => (cuda.copy)(*destination, *source, *size as usize, stream),
                Work::CopyBox(copy) => (cuda.copy_box)(&**copy, stream),
                Work::Fill { address, words, word } => (cuda.fill_words)(*address, *word, *words as usize, stream),
                Work::Semaphore(semaphore, passage) => semaphore.pass(*passage, stream),
                Work::Timestamp(event) => (cuda.record_event)(*event, stream),
                Work::Replay(graph) => (cuda.launch_graph)(graph.handle, stream),
            }
        };
        status.result()
    }
}

/// Work that the driver has prepared once, to run in order any number of times.
pub struct Graph {
    context: Context,
    handle: GraphExecHandle,
    /// Its kernels, each once.
    pub suspects: Vec<Arc<Suspect>>,
}

impl Graph {
    /// # Safety
    /// All that the work uses must be of this context, and outlive the graph's launches.
    pub unsafe fn new(context: Context, work: &[Work]) -> Result<Self, Status> {
        let cuda = context.enter()?;
        let stream = cuda.new_stream()?;
        // SAFETY: the stream is ours alone, and a capture runs nothing. What is instantiated does not need its graph.
        let handle = unsafe {
            let captured = (cuda.begin_capture)(stream, CAPTURE_RELAXED).result().and_then(|()| {
                let issued = work.iter().try_for_each(|work| work.issue(&cuda, stream));
                let graph = given(|out| (cuda.end_capture)(stream, out))?;
                let handle = issued.and_then(|()| given(|out| (cuda.instantiate_graph)(out, graph, 0)));
                let _ = (cuda.destroy_graph)(graph);
                handle
            });
            let _ = (cuda.destroy_stream)(stream);
            captured?
        };
        let launched = |work: &Work| if let Work::Launch { suspect, .. } = work { Some(suspect.clone()) } else { None };
        let mut suspects: Vec<_> = work.iter().filter_map(launched).collect();
        suspects.sort_by_key(Arc::as_ptr);
        suspects.dedup_by_key(|suspect| Arc::as_ptr(suspect));
        Ok(Graph { context, handle, suspects })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: no batch runs it any more.
        self.context.destroy(|api| unsafe { (api.destroy_graph_exec)(self.handle) });
    }
}
