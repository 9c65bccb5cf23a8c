//! Semaphores, and the sync files that go in and out of them.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::time::Duration;

use crate::harness::*;

const BINARY: [u64; 2] = [CL_SEMAPHORE_TYPE_KHR as u64, CL_SEMAPHORE_TYPE_BINARY_KHR as u64];
const SYNC_FILE: u64 = CL_SEMAPHORE_HANDLE_SYNC_FD_KHR as u64;
const OPAQUE: u64 = CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR as u64;
const EXPORT: u64 = CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR;

struct Semaphore<'a>(&'a Session, *mut c_void);

impl<'a> Semaphore<'a> {
    fn new(cl: &'a Session, more: &[u64]) -> Result<Self> {
        type Create = unsafe extern "C" fn(cl_context, *const u64, *mut cl_int) -> *mut c_void;
        let properties = [&BINARY, more, &[0]].concat();
        // SAFETY: the type is the extension's, and the list ends with 0.
        unsafe {
            let call: Create = cl.extension_function(c"clCreateSemaphoreWithPropertiesKHR")?;
            create(|status| call(cl.raw(), properties.as_ptr(), status)).map(|raw| Semaphore(cl, raw))
        }
    }

    fn enqueue(&self, name: &CStr, queue: &Queue) -> Result<Event> {
        type List = *const *mut c_void;
        type Enqueue =
            unsafe extern "C" fn(cl_command_queue, cl_uint, List, *const u64, cl_uint, List, *mut cl_event) -> cl_int;
        let mut event = null_mut();
        // SAFETY: the type is that of both calls, which give a new reference to an event.
        unsafe {
            check(self.0.extension_function::<Enqueue>(name)?(queue.raw(), 1, &self.1, null(), 0, null(), &mut event))?;
            Ok(Event::from_raw(event))
        }
    }

    fn signal(&self, queue: &Queue) -> Result<Event> {
        self.enqueue(c"clEnqueueSignalSemaphoresKHR", queue)
    }

    fn wait(&self, queue: &Queue) -> Result<Event> {
        self.enqueue(c"clEnqueueWaitSemaphoresKHR", queue)
    }

    fn export(&self, kind: u64) -> Result<i32> {
        type Export = unsafe extern "C" fn(*mut c_void, cl_device_id, cl_uint, usize, *mut i32, *mut usize) -> cl_int;
        let mut descriptor = 0;
        // SAFETY: the type is the extension's, and the place has the stated size.
        check(unsafe {
            let call: Export = self.0.extension_function(c"clGetSemaphoreHandleForTypeKHR")?;
            call(self.1, self.0.device.raw(), kind as cl_uint, 4, &mut descriptor, null_mut())
        })?;
        Ok(descriptor)
    }
}

impl Drop for Semaphore<'_> {
    fn drop(&mut self) {
        type Release = unsafe extern "C" fn(*mut c_void) -> cl_int;
        // SAFETY: the type is the extension's, and this gives up the one reference.
        let status = unsafe { self.0.extension_function::<Release>(c"clReleaseSemaphoreKHR").map(|call| call(self.1)) };
        assert_eq!(status.ok(), Some(CL_SUCCESS));
    }
}

fn assert_held_up(event: &Event) -> Result {
    std::thread::sleep(Duration::from_millis(20));
    assert!(event.status()? > CL_COMPLETE);
    Ok(())
}

#[test]
fn a_wait_holds_its_queue_whether_it_is_enqueued_before_its_signal_or_after() -> Result {
    let cl = Session::open()?;
    let (other, semaphore) = (cl.context.queue(cl.device, 0)?, Semaphore::new(&cl, &[])?);
    let (data, copy) = (cl.buffer(&[0_u32])?, cl.buffer(&[0_u32])?);
    for (round, waits_first) in [(1, true), (2, false), (3, true)] {
        let early = waits_first.then(|| semaphore.wait(&other)).transpose()?;
        let start = cl.user_event()?;
        cl.queue.marker_after(&[&start])?;
        cl.queue.fill(&data, round)?;
        semaphore.signal(&cl.queue)?;
        let wait = early.map_or_else(|| semaphore.wait(&other), Ok)?;
        other.copy(&data, &copy)?;
        assert_held_up(&wait)?;
        start.set_status(CL_COMPLETE)?;
        assert_eq!(other.read(&copy)?, [round]);
    }
    Ok(())
}

#[test]
fn a_wait_fails_once_nothing_can_signal_it() -> Result {
    let cl = Session::open()?;
    let wait = Semaphore::new(&cl, &[])?.wait(&cl.queue)?;
    assert_eq!(wait.wait().unwrap_err().code, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    Ok(())
}

/// An event counter becomes readable as a sync file does, and needs no GPU.
#[test]
fn a_wait_for_an_imported_file_ends_when_that_is_signalled() -> Result {
    let cl = Session::open()?;
    // SAFETY: the calls only make descriptors.
    let (counter, given) = unsafe {
        let counter = libc::eventfd(0, libc::EFD_CLOEXEC);
        (counter, libc::dup(counter))
    };
    let wait = Semaphore::new(&cl, &[SYNC_FILE, given as u64])?.wait(&cl.queue)?;
    assert_held_up(&wait)?;
    // SAFETY: the descriptor is ours.
    assert_eq!(unsafe { [libc::eventfd_write(counter, 1), libc::close(counter)] }, [0, 0]);
    wait.wait()?;
    for closed in [1 << 30, 1 << 32 | 1] {
        assert_eq!(Semaphore::new(&cl, &[SYNC_FILE, closed]).err().map(|error| error.code), Some(CL_INVALID_PROPERTY));
    }
    Ok(())
}

#[test]
fn an_exported_descriptor_orders_a_queue_of_another_context() -> Result {
    let (cl, other) = (Session::open()?, Session::open()?);
    let source = "kernel void k(volatile global uint *sum) { for (int i = 0; i < 50000; i++) *sum += i; }";
    let (kernel, sum) = (cl.build(source, "")?.kernel("k")?, cl.buffer(&[0_u32])?);
    for kind in cl.device.info_list::<cl_uint>(CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR)?.into_iter().map(u64::from)
    {
        let semaphore = Semaphore::new(&cl, &[EXPORT, kind, 0])?;
        if kind != OPAQUE {
            assert_eq!(semaphore.export(kind).unwrap_err().code, CL_INVALID_OPERATION);
        }
        let launch = cl.queue.launch_after(&kernel, &[&sum], 1, &[])?;
        semaphore.signal(&cl.queue)?;
        Semaphore::new(&other, &[kind, semaphore.export(kind)? as u64])?.wait(&other.queue)?.wait()?;
        assert_eq!(launch.status()?, CL_COMPLETE);
    }
    Ok(())
}
