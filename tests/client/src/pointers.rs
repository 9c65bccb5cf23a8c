//! Shared virtual memory and Intel's unified shared memory. Pointers are kept as addresses.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use crate::sys::*;
use crate::{Error, Kernel, Pod, Result, Session, check, create};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    CoarseSvm,
    FineSvm,
    Host,
    Device,
    Shared,
}

impl Sharing {
    pub const ALL: [Self; 5] = [Self::CoarseSvm, Self::FineSvm, Self::Host, Self::Device, Self::Shared];
}

impl Session {
    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn extension_function<F: Copy>(&self, name: &CStr) -> Result<F> {
        // SAFETY: the platform is valid, and the name is a C string.
        let address = unsafe { clGetExtensionFunctionAddressForPlatform(self.device.platform()?.raw(), name.as_ptr()) };
        if address.is_null() {
            return Err(Error::new(CL_INVALID_VALUE, format!("there is no function {name:?}")));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    #[track_caller]
    pub fn allocate_pointer(&self, sharing: Sharing, size: usize, alignment: cl_uint) -> Result<usize> {
        type OnHost = unsafe extern "C" fn(cl_context, *const u64, usize, cl_uint, *mut cl_int) -> usize;
        type OnDevice =
            unsafe extern "C" fn(cl_context, cl_device_id, *const u64, usize, cl_uint, *mut cl_int) -> usize;
        let (context, device) = (self.context.raw(), self.device.raw());
        // SAFETY: the handles are live, and the types are the extension's.
        unsafe {
            let name = match sharing {
                Sharing::CoarseSvm | Sharing::FineSvm => {
                    let flags = if sharing == Sharing::FineSvm { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
                    let address = clSVMAlloc(context, flags, size, alignment).expose_provenance();
                    return if address == 0 { Err(Error::new(CL_INVALID_VALUE, self.messages())) } else { Ok(address) };
                }
                Sharing::Host => {
                    let allocate: OnHost = self.extension_function(c"clHostMemAllocINTEL")?;
                    return create(|status| allocate(context, null(), size, alignment, status));
                }
                Sharing::Device => c"clDeviceMemAllocINTEL",
                Sharing::Shared => c"clSharedMemAllocINTEL",
            };
            let allocate: OnDevice = self.extension_function(name)?;
            create(|status| allocate(context, device, null(), size, alignment, status))
        }
    }

    /// Does not wait for commands.
    #[track_caller]
    pub fn free_pointer(&self, address: usize) -> Result {
        type Free = unsafe extern "C" fn(cl_context, usize) -> cl_int;
        // SAFETY: the context is live, and the type is the extension's.
        check(unsafe { self.extension_function::<Free>(c"clMemFreeINTEL")?(self.context.raw(), address) })
    }

    #[track_caller]
    pub fn pointer_info<T: Pod>(&self, address: usize, name: cl_uint) -> Result<T> {
        type Query<T> = unsafe extern "C" fn(cl_context, usize, cl_uint, usize, *mut T, *mut usize) -> cl_int;
        let mut value = T::zeroed();
        // SAFETY: the context is live, the type is the extension's, and the value has the stated size.
        check(unsafe {
            let query: Query<T> = self.extension_function(c"clGetMemAllocInfoINTEL")?;
            query(self.context.raw(), address, name, size_of::<T>(), &mut value, null_mut())
        })?;
        Ok(value)
    }

    /// # Safety
    /// Each address that is not in an allocation is of `size` bytes that stay valid until the copy is done.
    #[track_caller]
    pub unsafe fn copy_pointer(&self, to: usize, from: usize, size: usize, blocking: cl_bool) -> Result {
        // SAFETY: the caller's promise.
        check(unsafe {
            clEnqueueSVMMemcpy(self.queue.raw(), blocking, to as _, from as _, size, 0, null(), null_mut())
        })
    }

    #[track_caller]
    pub fn write_pointer<T: Pod>(&self, address: usize, from: &[T]) -> Result {
        // SAFETY: the call blocks, so the slice outlives the copy.
        unsafe { self.copy_pointer(address, from.as_ptr().expose_provenance(), size_of_val(from), CL_TRUE) }
    }

    #[track_caller]
    pub fn read_pointer<T: Pod>(&self, address: usize, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        // SAFETY: the call blocks, so the vector outlives the copy.
        unsafe {
            self.copy_pointer(values.as_mut_ptr().expose_provenance(), address, count * size_of::<T>(), CL_TRUE)
        }?;
        Ok(values)
    }

    /// `address` is in an allocation.
    #[track_caller]
    pub fn fill_pointer<T: Pod>(&self, address: usize, value: T, count: usize) -> Result {
        let (pattern, size) = (std::ptr::from_ref(&value).cast::<c_void>(), size_of::<T>());
        // SAFETY: the pattern has its stated size, and the driver checks the range against the allocation.
        check(unsafe {
            clEnqueueSVMMemFill(self.queue.raw(), address as _, pattern, size, count * size, 0, null(), null_mut())
        })
    }

    /// Asks for a part of an allocation on the device, or with `CL_MIGRATE_MEM_OBJECT_HOST` on the host.
    #[track_caller]
    pub fn migrate_pointer(&self, address: usize, size: usize, flags: cl_mem_migration_flags) -> Result {
        let queue = self.queue.raw();
        // SAFETY: each list has one entry, and the driver checks the range.
        check(unsafe { clEnqueueSVMMigrateMem(queue, 1, &(address as _), &size, flags, 0, null(), null_mut()) })
    }

    /// Maps a part of an allocation for as long as `visit` runs.
    #[track_caller]
    pub fn with_mapped<T: Pod, R>(&self, address: usize, count: usize, visit: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        let (queue, flags, start) = (self.queue.raw(), CL_MAP_READ | CL_MAP_WRITE, address as *mut T);
        // SAFETY: the driver checks the range, which is then the host's until it is unmapped.
        unsafe {
            check(clEnqueueSVMMap(queue, CL_TRUE, flags, start.cast(), count * size_of::<T>(), 0, null(), null_mut()))?;
            let result = visit(std::slice::from_raw_parts_mut(start, count));
            check(clEnqueueSVMUnmap(queue, start.cast(), 0, null(), null_mut())).map(|()| result)
        }
    }
}

impl Kernel {
    #[track_caller]
    pub fn set_pointer(&self, index: cl_uint, address: usize) -> Result {
        // SAFETY: the kernel is live, and the pointer is only passed on.
        check(unsafe { clSetKernelArgSVMPointer(self.raw(), index, address as _) })
    }
}
