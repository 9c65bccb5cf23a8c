//! The memory objects and allocations of a graph.

use std::ffi::c_void;
use std::sync::mpsc::Sender;

use cl_client::sys::*;
use cl_client::{Memory, Result, Session, Sharing, check, create};

use crate::graph::{MemoryClass, ROW};

pub enum Object<'a> {
    Memory(Memory),
    Pointer(&'a Session, usize),
}

/// What goes when a memory object does.
struct Remains {
    host: Vec<u32>,
    gone: Sender<()>,
}

extern "C" fn destroyed(_: cl_mem, remains: *mut c_void) {
    // SAFETY: the callback is called once, with the box that was leaked for it.
    let mut remains = unsafe { Box::from_raw(remains.cast::<Remains>()) };
    // Whatever still uses the application's memory then gets wrong words.
    remains.host.fill(0xdead_dead);
    std::hint::black_box(&remains.host);
    drop(remains.gone);
}

impl<'a> Object<'a> {
    /// A clone of `gone` lasts until the driver has destroyed a memory object.
    pub fn new(cl: &'a Session, kind: MemoryClass, contents: &[u32], gone: &Sender<()>) -> Result<Self> {
        let (size, mut host, mut start) = (size_of_val(contents), Vec::new(), contents.as_ptr().cast_mut());
        let flags = match kind {
            MemoryClass::Svm { fine } => {
                let address = cl.allocate_pointer(if fine { Sharing::FineSvm } else { Sharing::CoarseSvm }, size, 0)?;
                return cl.write_pointer(address, contents).map(|()| Object::Pointer(cl, address));
            }
            MemoryClass::HostPointer { aligned } => {
                host = vec![0; contents.len() + 2048];
                let skipped = host.as_ptr().align_offset(4096) + usize::from(!aligned);
                host[skipped..][..contents.len()].copy_from_slice(contents);
                start = host[skipped..].as_mut_ptr();
                CL_MEM_USE_HOST_PTR
            }
            MemoryClass::Pinned => CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
            MemoryClass::Buffer | MemoryClass::Image => CL_MEM_COPY_HOST_PTR,
        };
        let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
        // SAFETY: `start` has `size` bytes, and if they are used in place they last until the callback. In the
        // description, zero means "none".
        unsafe {
            let (image_type, image_width, image_height) = (CL_MEM_OBJECT_IMAGE2D, ROW, contents.len() / ROW);
            let shape = cl_image_desc { image_type, image_width, image_height, ..std::mem::zeroed() };
            let memory = Memory::from_raw(create(|status| match kind {
                MemoryClass::Image => clCreateImage(cl.raw(), flags, &format, &shape, start.cast(), status),
                _ => clCreateBuffer(cl.raw(), flags, size, start.cast(), status),
            })?);
            let remains = Box::into_raw(Box::new(Remains { host, gone: gone.clone() }));
            check(clSetMemObjectDestructorCallback(memory.raw(), Some(destroyed), remains.cast()))?;
            Ok(Object::Memory(memory))
        }
    }

    /// The handle, or the address.
    pub fn raw(&self) -> *mut c_void {
        match self {
            Object::Memory(memory) => memory.raw(),
            Object::Pointer(_, address) => *address as _,
        }
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        if let Object::Pointer(cl, address) = self {
            // SAFETY: the address is an allocation's, which the driver keeps for the commands enqueued so far.
            unsafe { clSVMFree(cl.raw(), *address as _) };
        }
    }
}
