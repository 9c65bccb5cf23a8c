//! Handles, and the application's reference counts.
//!
//! A handle is its object's address. While the application's count is above 0, it stands for one `Arc`.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use pyroclast::cl::*;
use pyroclast::objects::context::Context;
use pyroclast::objects::device::Device;
use pyroclast::objects::header::{Header, ObjectKind};
use pyroclast::objects::kernel::Kernel;
use pyroclast::objects::memory::Memory;
use pyroclast::objects::platform::Platform;
use pyroclast::objects::program::Program;
use pyroclast::objects::sampler::Sampler;
use pyroclast::schedule::command_buffer::{CommandBuffer, MutableCommand};
use pyroclast::schedule::event::Event;
use pyroclast::schedule::queue::Queue;
use pyroclast::schedule::semaphore::Semaphore;
use pyroclast::{Result, ensure, error};

use super::entry::note_context;

/// The dispatch table, which every object's first word points to.
static TABLE: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());

/// Comes before any handle is made or checked.
pub fn use_table<T>(table: &'static T) {
    TABLE.store(std::ptr::from_ref(table).cast_mut().cast(), Relaxed);
}

/// A `#[repr(C)]` type whose first field is its header.
pub trait Object: 'static {
    const KIND: ObjectKind;
    const NOUN: &str;
    /// The error for a handle that is not one of these.
    const INVALID: cl_int;
    fn header(&self) -> &Header;
}

/// An object that lives in an `Arc`.
pub trait Counted: Object {
    fn context(&self) -> &Context;
}

/// An object that lasts as long as the process.
pub trait Lasting: Object {}

macro_rules! objects {
    ($($object:ident, $noun:literal, $invalid:ident $(, |$this:ident| $context:expr)?;)*) => {$(
        impl Object for $object {
            const KIND: ObjectKind = ObjectKind::$object;
            const NOUN: &str = $noun;
            const INVALID: cl_int = $invalid;
            fn header(&self) -> &Header {
                const { assert!(std::mem::offset_of!($object, header) == 0) };
                &self.header
            }
        }
        $(impl Counted for $object {
            fn context(&self) -> &Context {
                let $this = self;
                $context
            }
        })?
    )*};
}

objects! {
    Platform, "platform", CL_INVALID_PLATFORM;
    Device, "device", CL_INVALID_DEVICE;
    Context, "context", CL_INVALID_CONTEXT, |context| context;
    Queue, "command queue", CL_INVALID_COMMAND_QUEUE, |queue| &queue.site.context;
    Memory, "memory object", CL_INVALID_MEM_OBJECT, |memory| &memory.context;
    Program, "program", CL_INVALID_PROGRAM, |program| &program.context;
    Kernel, "kernel", CL_INVALID_KERNEL, |kernel| &kernel.program.context;
    Event, "event", CL_INVALID_EVENT, |event| &event.context;
    Sampler, "sampler", CL_INVALID_SAMPLER, |sampler| &sampler.context;
    CommandBuffer, "command buffer", CL_INVALID_COMMAND_BUFFER_KHR, |buffer| &buffer.queue.site.context;
    MutableCommand, "mutable command", CL_INVALID_MUTABLE_COMMAND_KHR, |command| &command.queue.site.context;
    Semaphore, "semaphore", CL_INVALID_SEMAPHORE_KHR, |semaphore| &semaphore.context;
}

impl Lasting for Platform {}
impl Lasting for Device {}

#[repr(transparent)]
pub struct Handle<T>(*const T);

// SAFETY: it is only an address, of an object that is itself shared between threads.
unsafe impl<T: Sync> Send for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Handle(std::ptr::null())
    }
}

impl<T: Object> Handle<T> {
    /// For the application to look at; it gains no reference.
    pub fn of(object: &T) -> Self {
        object.header().dispatch.store(TABLE.load(Relaxed), Relaxed);
        Handle(object)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    fn check(self) -> Result<*const T> {
        let header = self.0.cast::<Header>();
        // SAFETY: every OpenCL object, another driver's too, starts with a dispatch table. Only ours are read further.
        let is_valid = !header.is_null()
            && header.is_aligned()
            && unsafe { header.cast::<*mut ()>().read() == TABLE.load(Relaxed) && (*header).is(T::KIND) };
        ensure!(is_valid, T::INVALID, "{:?} is not a {} of this platform", self.0, T::NOUN);
        Ok(self.0)
    }
}

impl<T: Lasting> Handle<T> {
    pub fn lasting(self) -> Result<&'static T> {
        // SAFETY: it is one of ours, and those are never freed.
        self.check().map(|object| unsafe { &*object })
    }
}

impl Handle<Platform> {
    /// Whether a value from a list of properties is our platform, which needs no look behind it.
    pub fn is_platform(value: cl_context_properties) -> bool {
        value as usize == std::ptr::from_ref(Platform::get()).addr()
    }
}

impl<T: Counted> Handle<T> {
    /// Hands a new object to the application.
    pub fn new(object: Arc<T>) -> Self {
        Self::of(&object);
        object.header().references.store(1, Relaxed);
        Handle(Arc::into_raw(object))
    }

    pub fn get(&self) -> Result<Held<'_, T>> {
        // SAFETY: it is one of ours, so it lives in an `Arc`, whose count is left as it is.
        let object = ManuallyDrop::new(unsafe { Arc::from_raw(self.check()?) });
        note_context(object.context());
        Ok(Held(object, PhantomData))
    }

    /// Fails with `CL_INVALID_CONTEXT` unless the object belongs to `context`.
    pub fn get_in(&self, context: &Context) -> Result<Held<'_, T>> {
        let object = self.get()?;
        ensure!(std::ptr::eq(object.context(), context), CL_INVALID_CONTEXT, "the {} is of another context", T::NOUN);
        Ok(object)
    }

    pub fn retain(self) -> Result<()> {
        let object = self.get()?;
        // A query can give back an object that the application had released, and that the driver still holds.
        if object.header().references.fetch_add(1, AcqRel) == 0 {
            std::mem::forget(Arc::clone(&object));
        }
        Ok(())
    }

    /// Gives the application's `Arc` if this was its last reference.
    pub fn release(self) -> Result<Option<Arc<T>>> {
        let object = self.get()?;
        let before = object.header().references.fetch_update(AcqRel, Acquire, |count| count.checked_sub(1));
        let before = before.map_err(|_| error!(T::INVALID, "the {} was released already", T::NOUN))?;
        Ok((before == 1).then(|| ManuallyDrop::into_inner(object.0)))
    }
}

/// The application's own reference, borrowed for a call.
pub struct Held<'a, T>(ManuallyDrop<Arc<T>>, PhantomData<&'a T>);

impl<T: Object> Held<'_, T> {
    pub fn reference_count(&self) -> cl_uint {
        self.header().references.load(Relaxed)
    }
}

impl<T> Deref for Held<'_, T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}
