//! The part of the CUDA driver's interface that is used, loaded at run time. All of it is in CUDA 11.7 and later.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;

use crate::cl::*;
use crate::{Error, Result, error};

pub const LIBRARY: &str = "libcuda.so.1";

/// A `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[repr(transparent)]
pub struct Status(c_int);

impl Status {
    pub const SUCCESS: Status = Status(0);
    const OUT_OF_MEMORY: Status = Status(2);
    pub const NOT_READY: Status = Status(600);

    pub fn result(self) -> Result<(), Status> {
        if self == Status::SUCCESS { Ok(()) } else { Err(self) }
    }

    /// What a kernel has done, if this is one of the errors after which a context runs nothing more.
    pub fn fault(self) -> Option<&'static str> {
        Some(match self.0 {
            700 => "accessed memory out of bounds",
            702 => "ran for longer than the display allows",
            710 => "failed an assertion",
            714 => "overflowed its stack",
            715 | 718 => "ran an illegal instruction",
            716 => "accessed a misaligned address",
            717 => "used an address of the wrong address space",
            719 => "trapped, or accessed local or private memory out of bounds",
            _ => return None,
        })
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut name = std::ptr::null();
        // SAFETY: the call needs no context, and gives null or a static string.
        match Api::load().map(|api| unsafe { (api.get_error_name)(*self, &mut name) }) {
            Ok(Status::SUCCESS) if !name.is_null() => {
                // SAFETY: as above.
                formatter.write_str(&unsafe { CStr::from_ptr(name) }.to_string_lossy())
            }
            _ => write!(formatter, "error {}", self.0),
        }
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        match (status, status.fault()) {
            (Status::OUT_OF_MEMORY, _) => Error::new(CL_OUT_OF_RESOURCES, "the device is out of memory"),
            (_, Some(deed)) => error!(CL_OUT_OF_RESOURCES, "the device was lost: a kernel {deed} ({status})"),
            (_, None) => error!(CL_OUT_OF_RESOURCES, "the CUDA driver failed with {status}"),
        }
    }
}

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(usize);
    )*};
}

pub(super) use handles;
handles!(ContextHandle StreamHandle EventHandle ModuleHandle FunctionHandle LinkHandle ArrayHandle GraphHandle);
handles!(GraphExecHandle);

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
pub struct ArrayDescription {
    /// 0 for each dimension that the array lacks. Layers count as the third.
    pub size: [usize; 3],
    pub format: c_int,
    pub channels: c_uint,
    pub flags: c_uint,
}

/// `CUDA_RESOURCE_DESC`, for an array.
#[derive(Default)]
#[repr(C)]
pub struct Resource {
    /// 0 for an array.
    kind: c_int,
    array: ArrayHandle,
    rest_of_union: [usize; 15],
    flags: c_uint,
}

impl Resource {
    pub fn of(array: ArrayHandle) -> Self {
        Resource { array, ..Resource::default() }
    }
}

/// `CUDA_TEXTURE_DESC`.
#[derive(Default)]
#[repr(C)]
pub struct Sampling {
    pub address_modes: [c_int; 3],
    pub is_linear: c_int,
    pub flags: c_uint,
    /// Anisotropy, mipmaps, the border's colour and reserved words, all 0.
    pub rest: [c_int; 21],
}

/// The source's or the destination's half of a `CUDA_MEMCPY3D`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct BoxSide {
    /// Its first coordinate is in bytes.
    origin: [usize; 3],
    level: usize,
    memory_type: c_int,
    host: usize,
    address: u64,
    array: ArrayHandle,
    reserved: usize,
    pitch: usize,
    rows: usize,
}

impl BoxSide {
    pub fn in_array(array: ArrayHandle, origin: [usize; 3]) -> Self {
        BoxSide { origin, memory_type: 3, array, ..BoxSide::default() }
    }

    /// The driver tells by the address whose memory it is.
    pub fn at(address: u64, pitch: usize, rows: usize) -> Self {
        BoxSide { memory_type: 4, address, pitch, rows, ..BoxSide::default() }
    }
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct BoxCopy {
    pub from: BoxSide,
    pub to: BoxSide,
    /// Its width is in bytes.
    pub size: [usize; 3],
}

const _: () = assert!(size_of::<ArrayDescription>() == 40 && size_of::<Resource>() == 144);
const _: () = assert!(size_of::<Sampling>() == 104 && size_of::<BoxCopy>() == 200);

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const CAPTURE_RELAXED: c_int = 2;
pub const EVENT_WITH_TIMING: c_uint = 0;
pub const EVENT_WITHOUT_TIMING: c_uint = 2;

macro_rules! functions {
    ($table:ident: $($name:ident = $symbol:literal ($($parameter:ty),*);)*) => {
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $crate::hal::cuda::api::Status,)*
            _library: libloading::Library,
        }

        impl $table {
            /// # Safety
            /// The library must be the CUDA driver.
            unsafe fn of(library: libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each symbol has the type that is given for it below.
                unsafe { Ok($table { $($name: *library.get($symbol.to_bytes_with_nul())?,)* _library: library }) }
            }
        }
    };
}
pub(super) use functions;

functions! {
    Api:
    init = c"cuInit"(c_uint);
    driver_version = c"cuDriverGetVersion"(*mut c_int);
    get_error_name = c"cuGetErrorName"(Status, *mut *const c_char);
    device_count = c"cuDeviceGetCount"(*mut c_int);
    device = c"cuDeviceGet"(*mut c_int, c_int);
    device_name = c"cuDeviceGetName"(*mut c_char, c_int, c_int);
    device_uuid = c"cuDeviceGetUuid_v2"(*mut [u8; 16], c_int);
    device_memory = c"cuDeviceTotalMem_v2"(*mut usize, c_int);
    device_attribute = c"cuDeviceGetAttribute"(*mut c_int, c_int, c_int);

    retain_primary_context = c"cuDevicePrimaryCtxRetain"(*mut ContextHandle, c_int);
    push_context = c"cuCtxPushCurrent_v2"(ContextHandle);
    pop_context = c"cuCtxPopCurrent_v2"(*mut ContextHandle);
    exchange_capture_mode = c"cuThreadExchangeStreamCaptureMode"(*mut c_int);
    get_limit = c"cuCtxGetLimit"(*mut usize, c_int);
    set_limit = c"cuCtxSetLimit"(c_int, usize);

    memory_info = c"cuMemGetInfo_v2"(*mut usize, *mut usize);
    allocate = c"cuMemAlloc_v2"(*mut u64, usize);
    free = c"cuMemFree_v2"(u64);
    allocate_pinned = c"cuMemHostAlloc"(*mut *mut c_void, usize, c_uint);
    free_pinned = c"cuMemFreeHost"(*mut c_void);

    create_array = c"cuArray3DCreate_v2"(*mut ArrayHandle, *const ArrayDescription);
    destroy_array = c"cuArrayDestroy"(ArrayHandle);
    create_texture = c"cuTexObjectCreate"(*mut u64, *const Resource, *const Sampling, *const c_void);
    destroy_texture = c"cuTexObjectDestroy"(u64);
    create_surface = c"cuSurfObjectCreate"(*mut u64, *const Resource);
    destroy_surface = c"cuSurfObjectDestroy"(u64);

    create_link = c"cuLinkCreate_v2"(c_uint, *mut c_int, *mut usize, *mut LinkHandle);
    add_to_link = c"cuLinkAddData_v2"(LinkHandle, c_int, *const u8, usize, *const c_char, c_uint, *mut c_int, *mut usize);
    complete_link = c"cuLinkComplete"(LinkHandle, *mut *const u8, *mut usize);
    destroy_link = c"cuLinkDestroy"(LinkHandle);
    load_module = c"cuModuleLoadDataEx"(*mut ModuleHandle, *const u8, c_uint, *mut c_int, *mut usize);
    unload_module = c"cuModuleUnload"(ModuleHandle);
    get_function = c"cuModuleGetFunction"(*mut FunctionHandle, ModuleHandle, *const c_char);
    function_attribute = c"cuFuncGetAttribute"(*mut c_int, c_int, FunctionHandle);
    set_function_attribute = c"cuFuncSetAttribute"(FunctionHandle, c_int, c_int);

    create_stream = c"cuStreamCreate"(*mut StreamHandle, c_uint);
    destroy_stream = c"cuStreamDestroy_v2"(StreamHandle);
    synchronise_stream = c"cuStreamSynchronize"(StreamHandle);
    wait_for_event = c"cuStreamWaitEvent"(StreamHandle, EventHandle, c_uint);
    write_word = c"cuStreamWriteValue32_v2"(StreamHandle, u64, u32, c_uint);
    create_event = c"cuEventCreate"(*mut EventHandle, c_uint);
    destroy_event = c"cuEventDestroy_v2"(EventHandle);
    record_event = c"cuEventRecord"(EventHandle, StreamHandle);
    query_event = c"cuEventQuery"(EventHandle);
    milliseconds_between = c"cuEventElapsedTime"(*mut f32, EventHandle, EventHandle);

    launch = c"cuLaunchKernel"(FunctionHandle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, StreamHandle, *mut *const u8, *mut usize);
    copy = c"cuMemcpyAsync"(u64, u64, usize, StreamHandle);
    copy_box = c"cuMemcpy3DAsync_v2"(*const BoxCopy, StreamHandle);
    fill_words = c"cuMemsetD32Async"(u64, c_uint, usize, StreamHandle);

    begin_capture = c"cuStreamBeginCapture_v2"(StreamHandle, c_int);
    end_capture = c"cuStreamEndCapture"(StreamHandle, *mut GraphHandle);
    destroy_graph = c"cuGraphDestroy"(GraphHandle);
    instantiate_graph = c"cuGraphInstantiateWithFlags"(*mut GraphExecHandle, GraphHandle, u64);
    launch_graph = c"cuGraphLaunch"(GraphExecHandle, StreamHandle);
    destroy_graph_exec = c"cuGraphExecDestroy"(GraphExecHandle);
}

/// Why there is no interface.
pub enum Absence {
    NotInstalled,
    TooOld(String),
}

impl Api {
    /// The library stays loaded.
    pub fn load() -> Result<&'static Api, &'static Absence> {
        static API: std::sync::LazyLock<Result<Api, Absence>> = std::sync::LazyLock::new(|| {
            // SAFETY: the system's library of this name is the CUDA driver, and is trusted to initialise soundly.
            unsafe {
                let library = Library::new(LIBRARY).map_err(|_| Absence::NotInstalled)?;
                Api::of(library).map_err(|error| Absence::TooOld(error.to_string()))
            }
        });
        API.as_ref()
    }
}

/// The result of a call that gives it through its first parameter.
pub fn given<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Result<T, Status> {
    let mut value = T::default();
    call(&raw mut value).result().map(|()| value)
}

/// A table of functions that not every driver has.
///
/// # Safety
/// `of` must ask no more than to be given the CUDA driver.
pub unsafe fn optional<T>(of: unsafe fn(Library) -> Result<T, libloading::Error>) -> Option<T> {
    // SAFETY: as in `Api::load`.
    unsafe { of(Library::new(LIBRARY).ok()?).ok() }
}
