//! Importing memory and semaphores. CUDA exports neither.

use std::ffi::{c_int, c_uint};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::LazyLock;

use super::api::{self, Status, StreamHandle, functions, given, handles};
use super::context::Context;
use super::gpu::CudaGpu;
use crate::Result;
use crate::hal::{Allocation, Exchange, ExternalSupport, MemoryHandle, Native, Passage, Semaphore};
use crate::os::files::give_duplicate;

handles!(ImportHandle SemaphoreHandle);

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`, which `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC` starts like if the size is 0.
#[repr(C)]
pub struct Description {
    kind: u64,
    descriptor: [c_int; 4],
    size: u64,
    flags_and_reserved: [c_uint; 18],
}

impl Description {
    fn of_opaque(descriptor: c_int, size: u64) -> Self {
        Description { kind: 1, descriptor: [descriptor, 0, 0, 0], size, flags_and_reserved: [0; 18] }
    }
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[repr(C)]
pub struct Part {
    offset: u64,
    size: u64,
    flags_and_reserved: [c_uint; 18],
}

/// Those of a signal or a wait, which are all 0 for a binary semaphore.
type Parameters = [u64; 18];

const _: () = assert!(size_of::<Description>() == 104 && size_of::<Part>() == 88 && size_of::<Parameters>() == 144);

functions! {
    ExternalApi:
    import_memory = c"cuImportExternalMemory"(*mut ImportHandle, *const Description);
    map_buffer = c"cuExternalMemoryGetMappedBuffer"(*mut u64, ImportHandle, *const Part);
    destroy_memory = c"cuDestroyExternalMemory"(ImportHandle);
    import_semaphore = c"cuImportExternalSemaphore"(*mut SemaphoreHandle, *const Description);
    signal = c"cuSignalExternalSemaphoresAsync"(*const SemaphoreHandle, *const Parameters, c_uint, StreamHandle);
    wait = c"cuWaitExternalSemaphoresAsync"(*const SemaphoreHandle, *const Parameters, c_uint, StreamHandle);
    destroy_semaphore = c"cuDestroyExternalSemaphore"(SemaphoreHandle);
}

// SAFETY: `of` asks only for the driver.
static API: LazyLock<Option<ExternalApi>> = LazyLock::new(|| unsafe { api::optional(ExternalApi::of) });

fn external() -> &'static ExternalApi {
    API.as_ref().expect("a device shares only what its profile lists")
}

pub fn support() -> ExternalSupport {
    let memory = API.iter().map(|_| MemoryHandle::Opaque).collect();
    ExternalSupport { memory, imports_semaphores: API.is_some(), makes_semaphores: false }
}

struct ImportedMemory {
    context: Context,
    handle: ImportHandle,
    /// 0 until it is mapped.
    address: u64,
}

impl Drop for ImportedMemory {
    fn drop(&mut self) {
        // SAFETY: both are ours, and no command uses them any more.
        self.context.destroy(|api| unsafe {
            let _ = (api.free)(self.address);
            (external().destroy_memory)(self.handle)
        });
    }
}

struct ImportedSemaphore(Context, SemaphoreHandle);

impl Drop for ImportedSemaphore {
    fn drop(&mut self) {
        // SAFETY: it is ours, and no command uses it any more.
        self.0.destroy(|_| unsafe { (external().destroy_semaphore)(self.1) });
    }
}

impl SemaphoreHandle {
    pub fn of(semaphore: &Semaphore) -> Self {
        semaphore.0.get::<ImportedSemaphore>().1
    }

    /// # Safety
    /// The stream's context must be current, and the semaphore last until the stream is past this.
    pub unsafe fn pass(self, passage: Passage, stream: StreamHandle) -> Status {
        let call = if passage == Passage::In { external().wait } else { external().signal };
        // SAFETY: the caller's promise.
        unsafe { call(&self, &Parameters::default(), 1, stream) }
    }
}

impl Exchange for CudaGpu {
    fn import_memory(&'static self, _: MemoryHandle, file: BorrowedFd, size: u64) -> Result<Allocation> {
        let _cuda = self.context.enter()?;
        let handle = give_duplicate(file, |raw| {
            // SAFETY: the context is current, and the driver checks the descriptor.
            given(|out| unsafe { (external().import_memory)(out, &Description::of_opaque(raw, size)) })
        })?;
        let mut memory = ImportedMemory { context: self.context, handle, address: 0 };
        let whole = Part { offset: 0, size, flags_and_reserved: [0; 18] };
        // SAFETY: the memory was imported in this context, with this size.
        memory.address = given(|out| unsafe { (external().map_buffer)(out, handle, &whole) })?;
        Ok(Allocation::new(memory.address, size, None, Native::new(memory)))
    }

    fn import_semaphore(&'static self, file: BorrowedFd) -> Result<Semaphore> {
        let _cuda = self.context.enter()?;
        let handle = give_duplicate(file, |raw| {
            // SAFETY: the context is current, and the driver checks the descriptor.
            given(|out| unsafe { (external().import_semaphore)(out, &Description::of_opaque(raw, 0)) })
        })?;
        Ok(Semaphore(Native::new(ImportedSemaphore(self.context, handle))))
    }

    fn make_semaphore(&'static self) -> Result<OwnedFd> {
        unreachable!("the profile says that CUDA makes none")
    }
}
