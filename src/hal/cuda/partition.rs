//! Parts of a device's multiprocessors, as the green contexts of CUDA 12.4.

use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;
use std::sync::LazyLock;

use super::api::{self, ContextHandle, Status, functions, given, handles};

handles!(GreenHandle DescriptionHandle);

const MULTIPROCESSORS: c_int = 1;
/// Makes the parts finer, at the price of clusters, which OpenCL does not have.
const IGNORE_COSCHEDULING: c_uint = 1;
/// The only flag, and required.
const WITH_DEFAULT_STREAM: c_uint = 1;

/// A `CUdevResource` of multiprocessors.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Part {
    kind_and_private: [u64; 12],
    multiprocessors: c_uint,
    rest: [c_uint; 11],
}

const _: () = assert!(size_of::<Part>() == 144);

functions! {
    GreenApi:
    whole = c"cuDeviceGetDevResource"(c_int, *mut Part, c_int);
    split = c"cuDevSmResourceSplitByCount"(*mut Part, *mut c_uint, *const Part, *mut Part, c_uint, c_uint);
    describe = c"cuDevResourceGenerateDesc"(*mut DescriptionHandle, *mut Part, c_uint);
    create = c"cuGreenCtxCreate"(*mut GreenHandle, DescriptionHandle, c_int, c_uint);
    as_context = c"cuCtxFromGreenCtx"(*mut ContextHandle, GreenHandle);
}

// SAFETY: `of` asks only for the driver.
static API: LazyLock<Option<GreenApi>> = LazyLock::new(|| unsafe { api::optional(GreenApi::of) });

fn green() -> &'static GreenApi {
    API.as_ref().expect("a device is partitioned only if its profile allows that")
}

pub fn is_possible(capability: u32) -> bool {
    capability >= 60 && API.is_some()
}

/// The driver rounds the size up to one that the hardware has, in which case there are none.
pub fn split(device: c_int, multiprocessors: u32) -> Result<Vec<Part>, Status> {
    // SAFETY: the driver listed this device.
    let whole = given(|out| unsafe { (green().whole)(device, out, MULTIPROCESSORS) })?;
    let mut count = whole.multiprocessors / multiprocessors;
    let mut parts = vec![Part::default(); count as usize];
    // SAFETY: there is room for as many parts as are asked for.
    unsafe {
        (green().split)(parts.as_mut_ptr(), &mut count, &whole, null_mut(), IGNORE_COSCHEDULING, multiprocessors)
    }
    .result()?;
    parts.truncate(count as usize);
    parts.retain(|part| part.multiprocessors == multiprocessors);
    Ok(parts)
}

impl Part {
    /// One whose streams run on this part, and whose memory is the primary context's. It is never destroyed.
    pub fn context(mut self, device: c_int) -> Result<ContextHandle, Status> {
        // SAFETY: the part is of this device, and each handle comes from the call before.
        unsafe {
            let description = given(|out| (green().describe)(out, &mut self, 1))?;
            let context = given(|out| (green().create)(out, description, device, WITH_DEFAULT_STREAM))?;
            given(|out| (green().as_context)(out, context))
        }
    }
}
