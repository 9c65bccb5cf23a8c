//! What all objects that an application holds have in common.

use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

/// The values are unlikely to stand in other memory by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ObjectKind {
    Platform = 0x9c1a_5701,
    Device,
    Context,
    Queue,
    Memory,
    Program,
    Kernel,
    Event,
    Sampler,
    CommandBuffer,
    MutableCommand,
    Semaphore,
}

/// The first field of every object, whose address is thereby its OpenCL handle.
#[repr(C)]
pub struct Header {
    /// The ICD loader reads this; the C boundary sets it before it hands the object out.
    pub dispatch: AtomicPtr<()>,
    kind: AtomicU32,
    /// The application's count, apart from the driver's own references.
    pub references: AtomicU32,
}

impl Header {
    pub const fn new(kind: ObjectKind) -> Self {
        Header {
            dispatch: AtomicPtr::new(std::ptr::null_mut()),
            kind: AtomicU32::new(kind as u32),
            references: AtomicU32::new(0),
        }
    }

    /// Whether the application holds no reference.
    pub fn is_released(&self) -> bool {
        self.references.load(Relaxed) == 0
    }

    pub fn is(&self, kind: ObjectKind) -> bool {
        self.kind.load(Relaxed) == kind as u32
    }
}

impl Drop for Header {
    /// A stale handle is then refused for as long as its memory is not reused.
    fn drop(&mut self) {
        self.kind.store(0, Relaxed);
    }
}

/// Callbacks that run when their object goes, the last one first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn push(&self, callback: Box<dyn FnOnce() + Send>) {
        self.0.lock().push(callback);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback());
    }
}
