//! How applications reach the entry points: the ICD loader's dispatch table, and extension functions by name.

use pyroclast::objects::platform::Platform;

use crate::api::*;
use crate::ffi::{Handle, Text};

/// An entry point's address, whatever its signature.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Function(*const ());

// SAFETY: it is the address of code, or null.
unsafe impl Sync for Function {}

macro_rules! functions {
    ($($function:path,)*) => { [$(Function($function as *const ())),*] };
}

pub extern "C" fn clGetExtensionFunctionAddress(name: Text) -> Function {
    Function(match name.get().unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => platform::clGetPlatformIDs as _,
        b"clGetPlatformInfo" => platform::clGetPlatformInfo as _,
        b"clCreateCommandQueueWithPropertiesKHR" => queue::clCreateCommandQueueWithProperties as _,
        b"clCreateProgramWithILKHR" => program::clCreateProgramWithIL as _,
        b"clGetKernelSubGroupInfoKHR" => kernel_info::clGetKernelSubGroupInfo as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => kernel::clGetKernelSuggestedLocalWorkSize as _,
        b"clSetKernelArgDevicePointerEXT" => svm::clSetKernelArgDevicePointerEXT as _,
        b"clDeviceMemAllocINTEL" => usm::clDeviceMemAllocINTEL as _,
        b"clEnqueueMemAdviseINTEL" => usm::clEnqueueMemAdviseINTEL as _,
        b"clEnqueueMemFillINTEL" => usm::clEnqueueMemFillINTEL as _,
        b"clEnqueueMemcpyINTEL" => usm::clEnqueueMemcpyINTEL as _,
        b"clEnqueueMemsetINTEL" => usm::clEnqueueMemsetINTEL as _,
        b"clEnqueueMigrateMemINTEL" => usm::clEnqueueMigrateMemINTEL as _,
        b"clEnqueueReadGlobalVariableINTEL" => usm::clEnqueueReadGlobalVariableINTEL as _,
        b"clEnqueueWriteGlobalVariableINTEL" => usm::clEnqueueWriteGlobalVariableINTEL as _,
        b"clGetMemAllocInfoINTEL" => usm::clGetMemAllocInfoINTEL as _,
        b"clHostMemAllocINTEL" => usm::clHostMemAllocINTEL as _,
        b"clMemBlockingFreeINTEL" => usm::clMemBlockingFreeINTEL as _,
        b"clMemFreeINTEL" => usm::clMemFreeINTEL as _,
        b"clSetKernelArgMemPointerINTEL" => usm::clSetKernelArgMemPointerINTEL as _,
        b"clSharedMemAllocINTEL" => usm::clSharedMemAllocINTEL as _,
        b"clCreateCommandBufferKHR" => command_buffer::clCreateCommandBufferKHR as _,
        b"clEnqueueCommandBufferKHR" => command_buffer::clEnqueueCommandBufferKHR as _,
        b"clFinalizeCommandBufferKHR" => command_buffer::clFinalizeCommandBufferKHR as _,
        b"clGetCommandBufferInfoKHR" => command_buffer::clGetCommandBufferInfoKHR as _,
        b"clReleaseCommandBufferKHR" => command_buffer::clReleaseCommandBufferKHR as _,
        b"clRetainCommandBufferKHR" => command_buffer::clRetainCommandBufferKHR as _,
        b"clGetMutableCommandInfoKHR" => command_buffer_mutable::clGetMutableCommandInfoKHR as _,
        b"clUpdateMutableCommandsKHR" => command_buffer_mutable::clUpdateMutableCommandsKHR as _,
        b"clCommandBarrierWithWaitListKHR" => command_buffer_record::clCommandBarrierWithWaitListKHR as _,
        b"clCommandCopyBufferKHR" => command_buffer_record::clCommandCopyBufferKHR as _,
        b"clCommandCopyBufferRectKHR" => command_buffer_record::clCommandCopyBufferRectKHR as _,
        b"clCommandCopyBufferToImageKHR" => command_buffer_record::clCommandCopyBufferToImageKHR as _,
        b"clCommandCopyImageKHR" => command_buffer_record::clCommandCopyImageKHR as _,
        b"clCommandCopyImageToBufferKHR" => command_buffer_record::clCommandCopyImageToBufferKHR as _,
        b"clCommandFillBufferKHR" => command_buffer_record::clCommandFillBufferKHR as _,
        b"clCommandFillImageKHR" => command_buffer_record::clCommandFillImageKHR as _,
        b"clCommandNDRangeKernelKHR" => command_buffer_record::clCommandNDRangeKernelKHR as _,
        b"clCommandSVMMemFillKHR" => command_buffer_record::clCommandSVMMemFillKHR as _,
        b"clCommandSVMMemcpyKHR" => command_buffer_record::clCommandSVMMemcpyKHR as _,
        _ => std::ptr::null(),
    })
}

extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: Text) -> Function {
    platform.lasting().map_or(Function(std::ptr::null()), |_| clGetExtensionFunctionAddress(name))
}

/// What every object's first word points to.
pub fn table() -> *mut () {
    TABLE.as_ptr().cast_mut().cast()
}

/// In the order of `cl_icd_dispatch`.
static TABLE: [Function; 150] = functions![
    platform::clGetPlatformIDs,
    platform::clGetPlatformInfo,
    device::clGetDeviceIDs,
    device_info::clGetDeviceInfo,
    context::clCreateContext,
    context::clCreateContextFromType,
    context::clRetainContext,
    context::clReleaseContext,
    context::clGetContextInfo,
    queue::clCreateCommandQueue,
    queue::clRetainCommandQueue,
    queue::clReleaseCommandQueue,
    queue::clGetCommandQueueInfo,
    queue::clSetCommandQueueProperty,
    memory::clCreateBuffer,
    image::clCreateImage2D,
    image::clCreateImage3D,
    memory::clRetainMemObject,
    memory::clReleaseMemObject,
    image::clGetSupportedImageFormats,
    memory::clGetMemObjectInfo,
    image::clGetImageInfo,
    sampler::clCreateSampler,
    sampler::clRetainSampler,
    sampler::clReleaseSampler,
    sampler::clGetSamplerInfo,
    program::clCreateProgramWithSource,
    program::clCreateProgramWithBinary,
    program::clRetainProgram,
    program::clReleaseProgram,
    program::clBuildProgram,
    platform::clUnloadCompiler,
    program_info::clGetProgramInfo,
    program_info::clGetProgramBuildInfo,
    kernel::clCreateKernel,
    kernel::clCreateKernelsInProgram,
    kernel::clRetainKernel,
    kernel::clReleaseKernel,
    kernel::clSetKernelArg,
    kernel_info::clGetKernelInfo,
    kernel_info::clGetKernelWorkGroupInfo,
    event::clWaitForEvents,
    event::clGetEventInfo,
    event::clRetainEvent,
    event::clReleaseEvent,
    event::clGetEventProfilingInfo,
    queue::clFlush,
    queue::clFinish,
    buffer_commands::clEnqueueReadBuffer,
    buffer_commands::clEnqueueWriteBuffer,
    buffer_commands::clEnqueueCopyBuffer,
    image_commands::clEnqueueReadImage,
    image_commands::clEnqueueWriteImage,
    image_commands::clEnqueueCopyImage,
    image_commands::clEnqueueCopyImageToBuffer,
    image_commands::clEnqueueCopyBufferToImage,
    buffer_commands::clEnqueueMapBuffer,
    image_commands::clEnqueueMapImage,
    buffer_commands::clEnqueueUnmapMemObject,
    kernel::clEnqueueNDRangeKernel,
    kernel::clEnqueueTask,
    absent::clEnqueueNativeKernel,
    enqueue::clEnqueueMarker,
    enqueue::clEnqueueWaitForEvents,
    enqueue::clEnqueueBarrier,
    clGetExtensionFunctionAddress,
    absent::share_3, // clCreateFromGLBuffer
    absent::share_5, // clCreateFromGLTexture2D
    absent::share_5, // clCreateFromGLTexture3D
    absent::share_3, // clCreateFromGLRenderbuffer
    absent::share,   // clGetGLObjectInfo
    absent::share,   // clGetGLTextureInfo
    absent::share,   // clEnqueueAcquireGLObjects
    absent::share,   // clEnqueueReleaseGLObjects
    absent::share,   // clGetGLContextInfoKHR
    absent::share,   // clGetDeviceIDsFromD3D10KHR
    absent::share_3, // clCreateFromD3D10BufferKHR
    absent::share_4, // clCreateFromD3D10Texture2DKHR
    absent::share_4, // clCreateFromD3D10Texture3DKHR
    absent::share,   // clEnqueueAcquireD3D10ObjectsKHR
    absent::share,   // clEnqueueReleaseD3D10ObjectsKHR
    event::clSetEventCallback,
    memory::clCreateSubBuffer,
    memory::clSetMemObjectDestructorCallback,
    event::clCreateUserEvent,
    event::clSetUserEventStatus,
    buffer_commands::clEnqueueReadBufferRect,
    buffer_commands::clEnqueueWriteBufferRect,
    buffer_commands::clEnqueueCopyBufferRect,
    absent::clCreateSubDevices, // clCreateSubDevicesEXT
    device::clRetainDevice,     // clRetainDeviceEXT
    device::clReleaseDevice,    // clReleaseDeviceEXT
    absent::share_2,            // clCreateEventFromGLsyncKHR
    absent::clCreateSubDevices,
    device::clRetainDevice,
    device::clReleaseDevice,
    image::clCreateImage,
    program::clCreateProgramWithBuiltInKernels,
    program::clCompileProgram,
    program::clLinkProgram,
    platform::clUnloadPlatformCompiler,
    kernel_info::clGetKernelArgInfo,
    buffer_commands::clEnqueueFillBuffer,
    image_commands::clEnqueueFillImage,
    buffer_commands::clEnqueueMigrateMemObjects,
    enqueue::clEnqueueMarkerWithWaitList,
    enqueue::clEnqueueBarrierWithWaitList,
    clGetExtensionFunctionAddressForPlatform,
    absent::share_5, // clCreateFromGLTexture
    absent::share,   // clGetDeviceIDsFromD3D11KHR
    absent::share_3, // clCreateFromD3D11BufferKHR
    absent::share_4, // clCreateFromD3D11Texture2DKHR
    absent::share_4, // clCreateFromD3D11Texture3DKHR
    absent::share_5, // clCreateFromDX9MediaSurfaceKHR
    absent::share,   // clEnqueueAcquireD3D11ObjectsKHR
    absent::share,   // clEnqueueReleaseD3D11ObjectsKHR
    absent::share,   // clGetDeviceIDsFromDX9MediaAdapterKHR
    absent::share,   // clEnqueueAcquireDX9MediaSurfacesKHR
    absent::share,   // clEnqueueReleaseDX9MediaSurfacesKHR
    absent::share_5, // clCreateFromEGLImageKHR
    absent::share,   // clEnqueueAcquireEGLObjectsKHR
    absent::share,   // clEnqueueReleaseEGLObjectsKHR
    absent::share_3, // clCreateEventFromEGLSyncKHR
    queue::clCreateCommandQueueWithProperties,
    absent::clCreatePipe,
    absent::clGetPipeInfo,
    svm::clSVMAlloc,
    svm::clSVMFree,
    svm::clEnqueueSVMFree,
    svm::clEnqueueSVMMemcpy,
    svm::clEnqueueSVMMemFill,
    svm::clEnqueueSVMMap,
    svm::clEnqueueSVMUnmap,
    sampler::clCreateSamplerWithProperties,
    svm::clSetKernelArgSVMPointer,
    svm::clSetKernelExecInfo,
    kernel_info::clGetKernelSubGroupInfo, // clGetKernelSubGroupInfoKHR
    kernel::clCloneKernel,
    program::clCreateProgramWithIL,
    svm::clEnqueueSVMMigrateMem,
    device::clGetDeviceAndHostTimer,
    device::clGetHostTimer,
    kernel_info::clGetKernelSubGroupInfo,
    absent::clSetDefaultDeviceCommandQueue,
    absent::clSetProgramReleaseCallback,
    program::clSetProgramSpecializationConstant,
    memory::clCreateBufferWithProperties,
    image::clCreateImageWithProperties,
    context::clSetContextDestructorCallback,
    kernel::clGetKernelSuggestedLocalWorkSize,
];
