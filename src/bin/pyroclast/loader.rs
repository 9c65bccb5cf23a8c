//! The few OpenCL calls that `doctor` makes. The ICD loader is opened at run time, since it may be what is missing.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

pub type Handle = *mut c_void;

const CL_PLATFORM_NAME: u32 = 0x0902;
const CL_DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
const CL_MEM_COPY_HOST_PTR: u64 = 1 << 5;
const CL_TRUE: u32 = 1;

/// More platforms or devices than this are not looked at.
const MAX_LISTED: usize = 64;

macro_rules! entry_points {
    ($($field:ident = $symbol:literal ($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Loader {
            $($field: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Loader {
            pub const LIBRARY: &str = "libOpenCL.so.1";

            pub fn open() -> Result<Self, libloading::Error> {
                // SAFETY: the system's loader is trusted to initialise soundly. It is never unloaded, and each type
                // is the one that OpenCL gives that function.
                unsafe {
                    let library = Box::leak(Box::new(libloading::Library::new(Self::LIBRARY)?));
                    Ok(Self { $($field: *library.get($symbol.as_bytes())?,)* })
                }
            }
        }
    };
}

entry_points! {
    platform_ids = "clGetPlatformIDs" (u32, *mut Handle, *mut u32) -> i32;
    platform_info = "clGetPlatformInfo" (Handle, u32, usize, *mut u8, *mut usize) -> i32;
    device_ids = "clGetDeviceIDs" (Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    create_context = "clCreateContext" (*const isize, u32, &Handle, Handle, Handle, &mut i32) -> Handle;
    create_queue = "clCreateCommandQueue" (Handle, Handle, u64, &mut i32) -> Handle;
    create_buffer = "clCreateBuffer" (Handle, u64, usize, *mut u32, &mut i32) -> Handle;
    create_program = "clCreateProgramWithSource" (Handle, u32, &*const c_char, *const usize, &mut i32) -> Handle;
    build = "clBuildProgram" (Handle, u32, *const Handle, *const c_char, Handle, Handle) -> i32;
    create_kernel = "clCreateKernel" (Handle, *const c_char, &mut i32) -> Handle;
    set_argument = "clSetKernelArg" (Handle, u32, usize, &Handle) -> i32;
    launch = "clEnqueueNDRangeKernel" (Handle, Handle, u32, *const usize, &usize, *const usize, u32, Handle, Handle) -> i32;
    read = "clEnqueueReadBuffer" (Handle, Handle, u32, usize, usize, *mut u32, u32, Handle, Handle) -> i32;
}

impl Loader {
    pub fn platform_named(&self, wanted: &str) -> Option<Handle> {
        // SAFETY: `list` passes room for `room` handles.
        let platforms = list(|room, handles| unsafe { (self.platform_ids)(room, handles, null_mut()) });
        platforms.into_iter().find(|&platform| {
            let mut name = [0; 256];
            // SAFETY: the platform came from the loader, and the size is the array's.
            unsafe { (self.platform_info)(platform, CL_PLATFORM_NAME, name.len(), name.as_mut_ptr(), null_mut()) };
            CStr::from_bytes_until_nul(&name).is_ok_and(|name| name.to_bytes() == wanted.as_bytes())
        })
    }

    pub fn devices(&self, platform: Handle) -> Vec<Handle> {
        // SAFETY: the platform came from the loader, and `list` passes room for `room` handles.
        list(|room, handles| unsafe { (self.device_ids)(platform, CL_DEVICE_TYPE_ALL, room, handles, null_mut()) })
    }

    /// Runs a kernel whose only argument is a buffer of `words`, one work-item a word. The objects last until exit.
    pub fn run(&self, device: Handle, source: &CStr, kernel: &CStr, words: &mut [u32]) -> Result<(), String> {
        let (count, size, host, none) = (words.len(), size_of_val(words), words.as_mut_ptr(), null_mut());
        // SAFETY: each handle came from a call that succeeded, the strings end with NUL, and `host` has `size` bytes
        // that are used only by the copy at creation and the blocking read.
        unsafe {
            let context =
                create("making a context", |status| (self.create_context)(null(), 1, &device, none, none, status))?;
            let queue = create("making a queue", |status| (self.create_queue)(context, device, 0, status))?;
            let buffer = create("making a buffer", |status| {
                (self.create_buffer)(context, CL_MEM_COPY_HOST_PTR, size, host, status)
            })?;
            let program = create("making a program", |status| {
                (self.create_program)(context, 1, &source.as_ptr(), null(), status)
            })?;
            check("building", (self.build)(program, 0, null(), null(), none, none))?;
            let kernel = create("making a kernel", |status| (self.create_kernel)(program, kernel.as_ptr(), status))?;
            check("setting an argument", (self.set_argument)(kernel, 0, size_of::<Handle>(), &buffer))?;
            check("launching", (self.launch)(queue, kernel, 1, null(), &count, null(), 0, none, none))?;
            check("reading the result", (self.read)(queue, buffer, CL_TRUE, 0, size, host, 0, none, none))
        }
    }
}

/// A call that fails leaves the list empty.
fn list(fill: impl FnOnce(u32, *mut Handle) -> i32) -> Vec<Handle> {
    let mut handles = vec![null_mut(); MAX_LISTED];
    fill(MAX_LISTED as u32, handles.as_mut_ptr());
    handles.retain(|handle: &Handle| !handle.is_null());
    handles
}

fn check(action: &str, status: i32) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("OpenCL error {status} when {action}.")) }
}

fn create(action: &str, call: impl FnOnce(&mut i32) -> Handle) -> Result<Handle, String> {
    let mut status = 0;
    let handle = call(&mut status);
    check(action, status).map(|()| handle)
}
