//! Bringing a device, with all its parts, to a halt while memory changes sides under its addresses.

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::api::StreamHandle;
use super::context::Context;

#[derive(Default)]
pub struct Traffic {
    gate: RwLock<()>,
    streams: Mutex<Vec<(Context, StreamHandle)>>,
}

/// The device is idle, or lost, and gets no work while this lasts.
pub struct Halt<'a>(#[expect(dead_code, reason = "it is only held")] RwLockWriteGuard<'a, ()>);

impl Traffic {
    pub fn add(&self, context: Context, stream: StreamHandle) {
        self.streams.lock().push((context, stream));
    }

    /// To be held while a stream is given work.
    pub fn pass(&self) -> RwLockReadGuard<'_, ()> {
        self.gate.read()
    }

    pub fn halt(&self) -> Halt<'_> {
        let halt = Halt(self.gate.write());
        self.drain();
        halt
    }

    /// Waits for all work so far. A lost device fails at once, and runs nothing more.
    pub fn drain(&self) {
        let streams = self.streams.lock().clone();
        for (context, stream) in streams {
            // SAFETY: the stream is of this context.
            let _ = context.enter().map(|cuda| unsafe { (cuda.synchronise_stream)(stream) });
        }
    }
}
