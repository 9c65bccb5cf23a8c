//! Neighbouring commands that one recording can hold.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::Command;
use crate::Result;
use crate::engine::{Access, Recorder, Recording};
use crate::hal::MAX_STREAMS;
use crate::objects::memory::Window;
use crate::objects::site::Site;

/// Fewer commands are recorded again more quickly than a recording is replayed.
const MIN_CAPTURED: usize = 8;

pub struct Run {
    commands: Vec<Arc<Command>>,
    /// What the commands touch, each once.
    pub(crate) windows: Vec<(Window, Access)>,
    pub(super) follows_pointers: bool,
    /// Set from an update to the first use, as an application that updates before each use gains nothing by a capture.
    may_be_used_once: AtomicBool,
    /// For each stream.
    recordings: Box<[OnceLock<Arc<Recording>>; MAX_STREAMS]>,
}

impl Run {
    /// Copies and fills of images are left out, as they may pass through memory that a run would keep for good.
    pub(crate) fn can_hold(command: &Command) -> bool {
        match command {
            // Each is timed by itself.
            _ if crate::trace::is_on() => false,
            Command::Nothing => true,
            // A recording may be tied to the side on which memory lay when it was made.
            Command::Copy { .. } | Command::Fill { .. } => {
                command.memories().all(|memory| memory.as_image().is_err() && !memory.contents().is_movable())
            }
            Command::Launch(launch) => launch.is_repeatable(),
            _ => false,
        }
    }

    pub(crate) fn new(commands: Vec<Arc<Command>>, is_updated: bool) -> Self {
        let mut seen = FxHashSet::default();
        let is_new = |&(window, access): &(&Window, Access)| {
            seen.insert((Arc::as_ptr(&window.memory), window.bounds.clone(), access == Access::Write))
        };
        let windows = commands.iter().flat_map(|command| command.windows()).filter(is_new);
        Run {
            windows: windows.map(|(window, access)| (window.clone(), access)).collect(),
            follows_pointers: commands.iter().any(|command| super::sequence::follows_pointers(command)),
            commands,
            may_be_used_once: is_updated.into(),
            recordings: Box::default(),
        }
    }

    pub(crate) fn record(&self, site: &Site, recorder: &mut Recorder) -> Result<()> {
        let slot = &self.recordings[recorder.stream.number];
        let record_each = |recorder: &mut Recorder| {
            recorder.add_weight(self.commands.len() as u64);
            self.commands.iter().try_for_each(|command| command.record(site, recorder))
        };
        if let Some(recording) = slot.get() {
            return if recording.is_short() { recorder.replay(recording) } else { record_each(recorder) };
        }
        if self.commands.len() < MIN_CAPTURED || self.may_be_used_once.swap(false, Relaxed) {
            return record_each(recorder);
        }
        let recording = recorder.capture(record_each)?;
        // Launches count as long until they have been timed, so a later use tries again.
        if !recording.is_short() {
            return record_each(recorder);
        }
        log::debug!("recorded {} commands for replay", self.commands.len());
        recorder.replay(slot.get_or_init(|| recording))
    }
}
