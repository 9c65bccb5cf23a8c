//! Timing the making of a pipeline, for the log and the trace.
//!
//! A software driver makes a pipeline only once its queue is idle, and compiles it only at its first dispatch. So there
//! the time starts when earlier work has finished, and ends with a dispatch of no work-groups.

use std::time::Duration;

use pyroclast_compiler::descriptor::PayloadRoute;
use serde_json::json;

use super::{BoundImages, Code};
use crate::Result;
use crate::hal::{DeviceKind, Form, Grid, Pipeline};
use crate::os::{clock, threads};
use crate::trace::{self, Compilation};

pub struct Stopwatch<'a> {
    code: &'a Code,
    started: u64,
}

fn compiles_late(code: &Code) -> bool {
    let profile = code.module.engine.profile;
    profile.kind == DeviceKind::Cpu && !profile.compiles_ahead
}

impl<'a> Stopwatch<'a> {
    /// `None` if nobody asks for the time. The caller must hold no lock, here and at the stop.
    pub fn start(code: &'a Code) -> Option<Self> {
        (trace::is_on() || log::log_enabled!(log::Level::Debug)).then(|| {
            if compiles_late(code) {
                // A failure reaches the application through the commands that it ends.
                let _ = code.module.engine.drain();
            }
            Stopwatch { code, started: clock::now() }
        })
    }

    pub fn stop(self, pipeline: &Pipeline, form: Form, images: &BoundImages) {
        // Only a launch keeps its images alive.
        if compiles_late(self.code) && (images.descriptors.is_empty() || !threads::is_compiling_ahead()) {
            let _ = self.dispatch_nothing(pipeline, form, images);
        }
        let (name, time) = (&self.code.descriptor().name, Duration::from_nanos(clock::now() - self.started));
        log::debug!("made the pipeline of {name} for {form:?} in {time:?}");
        if trace::is_on() {
            let details = json!({ "form": format!("{form:?}") });
            trace::compiled(Compilation::Pipeline, name, self.started, pipeline.report.from_cache, details);
        }
    }

    fn dispatch_nothing(&self, pipeline: &Pipeline, form: Form, images: &BoundImages) -> Result<()> {
        let (kernel, stream) = (self.code.descriptor(), self.code.module.engine.spare_stream());
        let size = if kernel.payload_route == PayloadRoute::Direct { kernel.payload_size } else { 8 };
        let grid = Grid { groups: [0; 3], local_size: form.local_size, local_bytes: form.local_bytes };
        let mut recorder = stream.record()?;
        recorder.encoder().bind(pipeline, &images.descriptors)?;
        recorder.encoder().dispatch(pipeline, &vec![0; size as usize], grid);
        stream.wait(recorder.finish(None, false)?)
    }
}
