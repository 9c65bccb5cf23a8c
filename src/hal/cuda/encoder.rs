//! Listing a batch's work. CUDA would start on each command as it gets it, so it gets them at the submission.

use std::sync::Arc;

use smallvec::SmallVec;

use super::api::{BoxCopy, BoxSide, EVENT_WITH_TIMING, EventHandle, Status};
use super::clock::{self, Anchor};
use super::context::Entered;
use super::external::SemaphoreHandle;
use super::gpu::CudaGpu;
use super::image::{buffer_side, for_copy, texture_side};
use super::pipeline::CudaPipeline;
use super::work::{Graph, Work};
use crate::Result;
use crate::hal::{
    Allocation, Capture, CopyRegion, Descriptor, Encoder, Grid, Native, Passage, Pipeline, Semaphore, Texture,
    TextureRegion,
};
use crate::os::clock::now;

pub struct CudaEncoder {
    gpu: &'static CudaGpu,
    pub work: Vec<Work>,
    /// Where the work of the capture starts.
    capture: Option<usize>,
    /// Kept from batch to batch. This one uses the first `timestamps`.
    events: Vec<EventHandle>,
    timestamps: usize,
    anchor: Option<Arc<Anchor>>,
    submitted: u64,
}

impl CudaEncoder {
    pub fn new(gpu: &'static CudaGpu) -> Self {
        let (work, capture, events, timestamps, anchor, submitted) = Default::default();
        CudaEncoder { gpu, work, capture, events, timestamps, anchor, submitted }
    }

    /// Just before the work is issued.
    pub fn set_clock(&mut self, cuda: &Entered) -> Result<(), Status> {
        if self.timestamps > 0 {
            (self.anchor, self.submitted) = (self.gpu.clock.anchor(cuda)?, now());
        }
        Ok(())
    }

    fn copy_box(&mut self, from: BoxSide, to: BoxSide, texture: &Texture, size: [u64; 3]) {
        self.work.push(Work::CopyBox(Box::new(BoxCopy { from, to, size: for_copy(texture.spec, size) })));
    }
}

impl Encoder for CudaEncoder {
    unsafe fn begin(&mut self) -> Result<()> {
        self.work.clear();
        self.timestamps = 0;
        Ok(())
    }

    /// A stream runs its work in order, and an event shows all of it to the host.
    fn barrier(&mut self, _: bool) {}

    /// Images are in the payload.
    fn bind(&mut self, _: &Pipeline, _: &[Descriptor]) -> Result<()> {
        Ok(())
    }

    fn dispatch(&mut self, pipeline: &Pipeline, constants: &[u8], grid: Grid) {
        let CudaPipeline { function, suspect, .. } = CudaPipeline::of(pipeline);
        let (function, suspect, parameters) = (*function, suspect.clone(), SmallVec::new());
        self.work.push(Work::Launch { function, suspect, grid, parameters });
        // Filled in place, as moving what was just written stalls the processor.
        if let Some(Work::Launch { parameters, .. }) = self.work.last_mut() {
            parameters.extend_from_slice(constants);
        }
    }

    fn copy(&mut self, from: &Allocation, to: &Allocation, regions: &[CopyRegion]) {
        self.work.extend(regions.iter().map(|&CopyRegion { source, destination, size }| {
            assert!(source + size <= from.size() && destination + size <= to.size());
            Work::Copy { source: from.address() + source, destination: to.address() + destination, size }
        }));
    }

    fn fill(&mut self, target: &Allocation, offset: u64, size: u64, word: u32) {
        assert!(offset + size <= target.size());
        self.work.push(Work::Fill { address: target.address() + offset, words: size / 4, word });
    }

    /// An array is ready as it is made.
    fn prepare_texture(&mut self, _: &Texture) {}

    fn copy_to_texture(&mut self, source: &Allocation, texture: &Texture, region: TextureRegion) {
        let (from, to) = (buffer_side(source, texture.spec, region), texture_side(texture, region.origin));
        self.copy_box(from, to, texture, region.size);
    }

    fn copy_from_texture(&mut self, texture: &Texture, destination: &Allocation, region: TextureRegion) {
        let (from, to) = (texture_side(texture, region.origin), buffer_side(destination, texture.spec, region));
        self.copy_box(from, to, texture, region.size);
    }

    fn copy_textures(&mut self, from: (&Texture, [u64; 3]), to: (&Texture, [u64; 3]), size: [u64; 3]) {
        self.copy_box(texture_side(from.0, from.1), texture_side(to.0, to.1), from.0, size);
    }

    /// CUDA knows no owners of memory.
    fn pass_memory(&mut self, _: &Allocation, _: Passage) {}

    fn pass_semaphore(&mut self, semaphore: &Semaphore, passage: Passage) {
        self.work.push(Work::Semaphore(SemaphoreHandle::of(semaphore), passage));
    }

    /// The watchdog times each launch on its own.
    fn cut(&mut self) -> Result<()> {
        Ok(())
    }

    fn begin_capture(&mut self) -> Result<()> {
        assert!(self.capture.replace(self.work.len()).is_none());
        Ok(())
    }

    fn end_capture(&mut self) -> Result<Capture> {
        let work = self.work.split_off(self.capture.take().expect("a capture has begun"));
        // SAFETY: whoever submits a replay answers for what it uses.
        let graph = (!work.is_empty()).then(|| unsafe { Graph::new(self.gpu.context, &work) }).transpose();
        Ok(Capture(Native::new(graph.map_err(|status| self.gpu.explain(status))?.map(Arc::new))))
    }

    fn replay(&mut self, capture: &Capture) -> Result<()> {
        self.work.extend(capture.0.get::<Option<Arc<Graph>>>().clone().map(Work::Replay));
        Ok(())
    }

    fn timestamp(&mut self) -> Result<usize> {
        if self.events.len() == self.timestamps {
            let event = self.gpu.context.enter().and_then(|cuda| cuda.new_event(EVENT_WITH_TIMING));
            self.events.push(event.map_err(|status| self.gpu.explain(status))?);
        }
        self.work.push(Work::Timestamp(self.events[self.timestamps]));
        self.timestamps += 1;
        Ok(self.timestamps - 1)
    }

    fn timestamp_count(&self) -> u32 {
        self.timestamps as u32
    }

    fn read_timestamps(&self) -> Result<Vec<u64>> {
        if self.timestamps == 0 {
            return Ok(Vec::new());
        }
        let (anchor, events) = (self.anchor.as_deref(), &self.events[..self.timestamps]);
        // SAFETY: the events were made in this context, with timing.
        let times =
            self.gpu.context.enter().and_then(|cuda| unsafe { clock::times(&cuda, anchor, self.submitted, events) });
        times.map_err(|status| self.gpu.explain(status))
    }
}
