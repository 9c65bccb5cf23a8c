//! Launching a kernel.
//!
//! From Hopper on, a kernel may start once the work-groups of the one before it have ended, while their stores are still
//! on their way, and wait for those itself. That halves the gap between two kernels, to about a microsecond.

use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;
use std::sync::LazyLock;

use pyroclast_compiler::back::ptx::PtxTarget;

use super::api::{self, FunctionHandle, Status, StreamHandle, functions};
use super::context::Entered;
use crate::hal::Grid;

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    name: c_int,
    value: [u64; 8],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`.
static STARTS_EARLY: Attribute = Attribute { name: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

/// `CUlaunchConfig`.
#[repr(C)]
pub struct Configuration {
    groups: [c_uint; 3],
    local_size: [c_uint; 3],
    local_bytes: c_uint,
    stream: StreamHandle,
    attributes: &'static Attribute,
    attribute_count: c_uint,
}

const _: () = assert!(size_of::<Attribute>() == 72 && size_of::<Configuration>() == 56);

functions! {
    LaunchApi:
    launch = c"cuLaunchKernelEx"(*const Configuration, FunctionHandle, *mut *const u8, *mut usize);
}

// SAFETY: `of` asks only for the driver.
static API: LazyLock<Option<LaunchApi>> = LazyLock::new(|| unsafe { api::optional(LaunchApi::of) });

/// Each work-group spends some cycles on the wait, which for this many work-items outweighs the microsecond.
const TOO_MANY_ITEMS: u64 = 16 << 20;

/// Graphs hold such launches from CUDA 12.3 on, which brought PTX 8.3.
pub fn starts_early(target: &PtxTarget, items: u64) -> bool {
    target.architecture >= 90 && target.version >= 83 && API.is_some() && items < TOO_MANY_ITEMS
}

/// A loaded kernel.
#[derive(Clone, Copy, Default)]
pub struct Function {
    pub handle: FunctionHandle,
    /// Whether it begins by waiting for the kernel before it.
    pub starts_early: bool,
}

impl Function {
    /// # Safety
    /// The kernel and the stream must be of this context, and `parameters` the kernel's whole payload.
    pub unsafe fn launch(self, cuda: &Entered, stream: StreamHandle, grid: Grid, parameters: &[u8]) -> Status {
        let Grid { groups, local_size, local_bytes } = grid;
        // A kernel has one parameter, or none if its payload is empty.
        let mut each = [parameters.as_ptr()];
        let each = each.as_mut_ptr();
        if let Some(api) = API.as_ref().filter(|_| self.starts_early) {
            let how = Configuration {
                groups,
                local_size,
                local_bytes,
                stream,
                attributes: &STARTS_EARLY,
                attribute_count: 1,
            };
            // SAFETY: the caller's promise.
            return unsafe { (api.launch)(&how, self.handle, each, null_mut()) };
        }
        let ([x, y, z], [width, height, depth]) = (groups, local_size);
        // SAFETY: the caller's promise.
        unsafe { (cuda.launch)(self.handle, x, y, z, width, height, depth, local_bytes, stream, each, null_mut()) }
    }
}
