//! The platform.

use pyroclast::objects::device::OPENCL_VERSION;

use super::prelude::*;

pub const NAME: &str = "Pyroclast";
pub const PROFILE: &str = "FULL_PROFILE";
pub const DRIVER_VERSION: &str = env!("CARGO_PKG_VERSION");
const NUMERIC_VERSION: cl_uint = make_version(OPENCL_VERSION.0, OPENCL_VERSION.1, 0);

pub fn version((major, minor): (u32, u32)) -> String {
    format!("OpenCL {major}.{minor} {NAME} {DRIVER_VERSION}")
}

/// Null stands for our platform, the only one that we know of.
pub fn or_default(platform: Handle<Platform>) -> Result<&'static Platform> {
    if platform.is_null() { Ok(Platform::get()) } else { platform.lasting() }
}

pub extern "C" fn clGetPlatformIDs(
    room: cl_uint,
    platforms: OutArray<Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    call("clGetPlatformIDs", || platforms.list(room, count, vec![Handle::of(Platform::get())]))
}

pub extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetPlatformInfo", || {
        let platform = or_default(platform)?;
        let answer = match name {
            CL_PLATFORM_PROFILE => Answer::text(PROFILE),
            CL_PLATFORM_VERSION => Answer::text(version(OPENCL_VERSION)),
            CL_PLATFORM_NUMERIC_VERSION => Answer::uint(NUMERIC_VERSION),
            CL_PLATFORM_NAME => Answer::text(NAME),
            CL_PLATFORM_VENDOR => {
                Answer::text(pyroclast::settings().overrides.vendor.as_ref().map_or(NAME, |vendor| &vendor.name))
            }
            CL_PLATFORM_EXTENSIONS => Answer::names(&platform.extensions()),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => Answer::name_versions(&platform.extensions()),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => Answer::ulong(1),
            CL_PLATFORM_ICD_SUFFIX_KHR => Answer::text("PYROCLAST"),
            _ => sharing(platform, name).ok_or_else(|| unknown_query(name))?,
        };
        value.give(room, size, answer)
    })
}

fn sharing(platform: &'static Platform, name: cl_platform_info) -> Option<Answer> {
    let semaphores = |name| super::semaphore::query(platform.devices(), name);
    match name {
        CL_PLATFORM_SVM_TYPE_CAPABILITIES_KHR => Some(super::unified_svm::types(&Vec::from_iter(platform.devices()))),
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => semaphores(CL_DEVICE_SEMAPHORE_TYPES_KHR),
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR => semaphores(CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR),
        CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => semaphores(CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR),
        CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => {
            super::external_memory::query(platform.devices(), CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR)
        }
        _ => None,
    }
}

/// The front end runs as child processes, so there is nothing to unload.
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    call("clUnloadPlatformCompiler", || platform.lasting().map(drop))
}

pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
