//! Commands as the trace shows them.

use std::sync::Arc;

use super::{Command, Transfer};
use crate::Result;
use crate::engine::layout::volume;
use crate::engine::transfer::Direction;
use crate::engine::{Completion, Times};
use crate::objects::site::Site;
use crate::trace::{Track, Work};

struct Traced {
    track: Track,
    work: Work,
}

impl Completion for Traced {
    fn complete(&self, outcome: Result<Times>) {
        outcome.into_iter().for_each(|times| self.track.ran(&self.work, times.started..times.ended));
    }
}

/// What is to be told the times of some work, while commands are traced.
#[inline]
pub(super) fn tracer(site: &Site, work: impl FnOnce() -> Option<Work>) -> Option<Arc<dyn Completion>> {
    Some(Arc::new(Traced { track: site.track?, work: work()? }))
}

impl Command {
    #[inline]
    pub(crate) fn tracer(&self, site: &Site) -> Option<Arc<dyn Completion>> {
        tracer(site, || self.work())
    }

    fn work(&self) -> Option<Work> {
        let (name, bytes) = match self {
            Command::Launch(launch) => return Some(Work::Kernel(launch.dispatches.traced())),
            Command::Transfer(Transfer { direction: Direction::ToHost, extent, .. }) => ("read", volume(*extent)),
            Command::Transfer(Transfer { extent, .. }) => ("write", volume(*extent)),
            Command::Copy { extent, .. } => ("copy", volume(*extent)),
            Command::Fill { target, .. } => ("fill", target.span()),
            Command::FillPixels { extent, .. } => ("fill", volume(*extent)),
            Command::Migrate { windows, .. } => ("migrate", windows.iter().map(|window| window.span()).sum()),
            Command::Host(_) => ("work on the host", 0),
            // The commands of a command buffer are traced one by one.
            _ => return None,
        };
        Some(Work::Other { name, bytes })
    }
}
