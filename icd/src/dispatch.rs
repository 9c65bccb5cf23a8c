//! How applications reach the entry points: the ICD loader's dispatch table, and extension functions by name.

use std::ffi::{c_char, c_void};

use opencl_sys::cl_icd::*;
use opencl_sys::{cl_bool, cl_command_queue, cl_event, cl_int, cl_program, cl_uint};
use pyroclast::objects::platform::Platform;

use crate::api::*;
use crate::ffi::{Handle, Slot, Text};

/// Khronos's headers lack the two calls of `cl_intel_global_variable_access`.
#[expect(non_camel_case_types, reason = "it is named as those headers would")]
type clEnqueueReadGlobalVariableINTEL_t = Option<
    unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut c_void,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int,
>;
#[expect(non_camel_case_types, reason = "it is named as those headers would")]
type clEnqueueWriteGlobalVariableINTEL_t = clEnqueueReadGlobalVariableINTEL_t;

/// The address of the function of this name. Each is listed under the type that Khronos's headers give it.
macro_rules! find {
    ($name:expr; $($declared:ident: $function:path,)*) => {
        match $name {
            $(name if stringify!($declared).as_bytes().strip_suffix(b"_t") == Some(name) => {
                Slot::<$declared>(None).fill($function).map_or(std::ptr::null(), |function| function as *const c_void)
            })*
            _ => std::ptr::null(),
        }
    };
}

pub extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *const c_void {
    find! {
        name.get().unwrap_or_default();
        clIcdGetPlatformIDsKHR_t: platform::clGetPlatformIDs,
        clGetPlatformInfo_t: platform::clGetPlatformInfo,
        clCreateCommandQueueWithPropertiesKHR_t: queue::clCreateCommandQueueWithProperties,
        clCreateProgramWithILKHR_t: program::clCreateProgramWithIL,
        clGetKernelSubGroupInfoKHR_t: kernel_info::clGetKernelSubGroupInfo,
        clGetKernelSuggestedLocalWorkSizeKHR_t: kernel::clGetKernelSuggestedLocalWorkSize,
        clGetImageRequirementsInfoEXT_t: image_requirements::clGetImageRequirementsInfoEXT,
        clSetKernelArgDevicePointerEXT_t: svm::clSetKernelArgDevicePointerEXT,
        clCreateSemaphoreWithPropertiesKHR_t: semaphore::clCreateSemaphoreWithPropertiesKHR,
        clEnqueueSignalSemaphoresKHR_t: semaphore::clEnqueueSignalSemaphoresKHR,
        clEnqueueWaitSemaphoresKHR_t: semaphore::clEnqueueWaitSemaphoresKHR,
        clGetSemaphoreHandleForTypeKHR_t: semaphore::clGetSemaphoreHandleForTypeKHR,
        clGetSemaphoreInfoKHR_t: semaphore::clGetSemaphoreInfoKHR,
        clReImportSemaphoreSyncFdKHR_t: semaphore::clReImportSemaphoreSyncFdKHR,
        clReleaseSemaphoreKHR_t: semaphore::clReleaseSemaphoreKHR,
        clRetainSemaphoreKHR_t: semaphore::clRetainSemaphoreKHR,
        clEnqueueAcquireExternalMemObjectsKHR_t: external_memory::clEnqueueAcquireExternalMemObjectsKHR,
        clEnqueueReleaseExternalMemObjectsKHR_t: external_memory::clEnqueueReleaseExternalMemObjectsKHR,
        clGetSVMPointerInfoKHR_t: unified_svm::clGetSVMPointerInfoKHR,
        clGetSVMSuggestedTypeIndexKHR_t: unified_svm::clGetSVMSuggestedTypeIndexKHR,
        clSVMAllocWithPropertiesKHR_t: unified_svm::clSVMAllocWithPropertiesKHR,
        clSVMFreeWithPropertiesKHR_t: unified_svm::clSVMFreeWithPropertiesKHR,
        clDeviceMemAllocINTEL_t: usm::clDeviceMemAllocINTEL,
        clEnqueueMemAdviseINTEL_t: usm::clEnqueueMemAdviseINTEL,
        clEnqueueMemFillINTEL_t: usm::clEnqueueMemFillINTEL,
        clEnqueueMemcpyINTEL_t: usm::clEnqueueMemcpyINTEL,
        clEnqueueMemsetINTEL_t: usm::clEnqueueMemsetINTEL,
        clEnqueueMigrateMemINTEL_t: usm::clEnqueueMigrateMemINTEL,
        clEnqueueReadGlobalVariableINTEL_t: usm::clEnqueueReadGlobalVariableINTEL,
        clEnqueueWriteGlobalVariableINTEL_t: usm::clEnqueueWriteGlobalVariableINTEL,
        clGetMemAllocInfoINTEL_t: usm::clGetMemAllocInfoINTEL,
        clHostMemAllocINTEL_t: usm::clHostMemAllocINTEL,
        clMemBlockingFreeINTEL_t: usm::clMemBlockingFreeINTEL,
        clMemFreeINTEL_t: usm::clMemFreeINTEL,
        clSetKernelArgMemPointerINTEL_t: usm::clSetKernelArgMemPointerINTEL,
        clSharedMemAllocINTEL_t: usm::clSharedMemAllocINTEL,
        clCreateCommandBufferKHR_t: command_buffer::clCreateCommandBufferKHR,
        clEnqueueCommandBufferKHR_t: command_buffer::clEnqueueCommandBufferKHR,
        clFinalizeCommandBufferKHR_t: command_buffer::clFinalizeCommandBufferKHR,
        clGetCommandBufferInfoKHR_t: command_buffer::clGetCommandBufferInfoKHR,
        clReleaseCommandBufferKHR_t: command_buffer::clReleaseCommandBufferKHR,
        clRetainCommandBufferKHR_t: command_buffer::clRetainCommandBufferKHR,
        clGetMutableCommandInfoKHR_t: command_buffer_mutable::clGetMutableCommandInfoKHR,
        clUpdateMutableCommandsKHR_t: command_buffer_mutable::clUpdateMutableCommandsKHR,
        clCommandBarrierWithWaitListKHR_t: command_buffer_record::clCommandBarrierWithWaitListKHR,
        clCommandCopyBufferKHR_t: command_buffer_record::clCommandCopyBufferKHR,
        clCommandCopyBufferRectKHR_t: command_buffer_record::clCommandCopyBufferRectKHR,
        clCommandCopyBufferToImageKHR_t: command_buffer_record::clCommandCopyBufferToImageKHR,
        clCommandCopyImageKHR_t: command_buffer_record::clCommandCopyImageKHR,
        clCommandCopyImageToBufferKHR_t: command_buffer_record::clCommandCopyImageToBufferKHR,
        clCommandFillBufferKHR_t: command_buffer_record::clCommandFillBufferKHR,
        clCommandFillImageKHR_t: command_buffer_record::clCommandFillImageKHR,
        clCommandNDRangeKernelKHR_t: command_buffer_record::clCommandNDRangeKernelKHR,
        clCommandSVMMemFillKHR_t: command_buffer_record::clCommandSVMMemFillKHR,
        clCommandSVMMemcpyKHR_t: command_buffer_record::clCommandSVMMemcpyKHR,
    }
}

extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: Text) -> *const c_void {
    platform.lasting().map_or(std::ptr::null(), |_| clGetExtensionFunctionAddress(name))
}

/// What every object's first word points to.
pub struct Table(pub cl_icd_dispatch);

// SAFETY: it holds only the addresses of code, and never changes.
unsafe impl Sync for Table {}

/// Only the types of its fields are used.
// SAFETY: each field is an optional function.
const EMPTY: cl_icd_dispatch = unsafe { std::mem::zeroed() };

macro_rules! table {
    (
        by_module { $($module:ident: [$($own:ident),* $(,)?],)* }
        others { $($other:ident: $function:path,)* }
        sharing { $($refused:ident,)* }
    ) => {
        Table(cl_icd_dispatch {
            $($($own: Slot(EMPTY.$own).fill($module::$own),)*)*
            $($other: Slot(EMPTY.$other).fill($function),)*
            $($refused: Slot(EMPTY.$refused).refuse::<absent::Sharing>(),)*
        })
    };
}

pub static TABLE: Table = table! {
    by_module {
        absent: [clSetProgramReleaseCallback],
        buffer_commands: [
            clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer, clEnqueueMapBuffer, clEnqueueUnmapMemObject,
            clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect, clEnqueueFillBuffer,
            clEnqueueMigrateMemObjects,
        ],
        context: [
            clCreateContext, clCreateContextFromType, clRetainContext, clReleaseContext, clGetContextInfo,
            clSetContextDestructorCallback,
        ],
        device: [clGetDeviceIDs, clGetDeviceAndHostTimer, clGetHostTimer],
        device_info: [clGetDeviceInfo],
        enqueue: [
            clEnqueueMarker, clEnqueueWaitForEvents, clEnqueueBarrier, clEnqueueMarkerWithWaitList,
            clEnqueueBarrierWithWaitList,
        ],
        event: [
            clWaitForEvents, clGetEventInfo, clRetainEvent, clReleaseEvent, clGetEventProfilingInfo, clSetEventCallback,
            clCreateUserEvent, clSetUserEventStatus,
        ],
        image: [
            clCreateImage2D, clCreateImage3D, clGetSupportedImageFormats, clGetImageInfo, clCreateImage,
            clCreateImageWithProperties,
        ],
        image_commands: [
            clEnqueueReadImage, clEnqueueWriteImage, clEnqueueCopyImage, clEnqueueCopyImageToBuffer,
            clEnqueueCopyBufferToImage, clEnqueueMapImage, clEnqueueFillImage,
        ],
        kernel: [
            clCreateKernel, clCreateKernelsInProgram, clRetainKernel, clReleaseKernel, clSetKernelArg,
            clEnqueueNDRangeKernel, clEnqueueTask, clCloneKernel, clGetKernelSuggestedLocalWorkSize,
        ],
        kernel_info: [clGetKernelInfo, clGetKernelWorkGroupInfo, clGetKernelArgInfo, clGetKernelSubGroupInfo],
        memory: [
            clCreateBuffer, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo, clCreateSubBuffer,
            clSetMemObjectDestructorCallback, clCreateBufferWithProperties,
        ],
        native_kernel: [clEnqueueNativeKernel],
        pipe: [clCreatePipe, clGetPipeInfo],
        platform: [clGetPlatformIDs, clGetPlatformInfo, clUnloadCompiler, clUnloadPlatformCompiler],
        program: [
            clCreateProgramWithSource, clCreateProgramWithBinary, clRetainProgram, clReleaseProgram, clBuildProgram,
            clCreateProgramWithBuiltInKernels, clCompileProgram, clLinkProgram, clCreateProgramWithIL,
            clSetProgramSpecializationConstant,
        ],
        program_info: [clGetProgramInfo, clGetProgramBuildInfo],
        queue: [
            clCreateCommandQueue, clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo,
            clSetCommandQueueProperty, clFlush, clFinish, clCreateCommandQueueWithProperties,
            clSetDefaultDeviceCommandQueue,
        ],
        sampler: [clCreateSampler, clRetainSampler, clReleaseSampler, clGetSamplerInfo, clCreateSamplerWithProperties],
        sub_device: [clCreateSubDevices, clRetainDevice, clReleaseDevice],
        svm: [
            clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap,
            clEnqueueSVMUnmap, clSetKernelArgSVMPointer, clSetKernelExecInfo, clEnqueueSVMMigrateMem,
        ],
    }
    others {
        clGetExtensionFunctionAddress: clGetExtensionFunctionAddress,
        clCreateSubDevicesEXT: sub_device::clCreateSubDevices,
        clRetainDeviceEXT: sub_device::clRetainDevice,
        clReleaseDeviceEXT: sub_device::clReleaseDevice,
        clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform,
        clGetKernelSubGroupInfoKHR: kernel_info::clGetKernelSubGroupInfo,
    }
    sharing {
        clCreateFromGLBuffer, clCreateFromGLTexture2D, clCreateFromGLTexture3D, clCreateFromGLRenderbuffer,
        clGetGLObjectInfo, clGetGLTextureInfo, clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects,
        clGetGLContextInfoKHR, clGetDeviceIDsFromD3D10KHR, clCreateFromD3D10BufferKHR, clCreateFromD3D10Texture2DKHR,
        clCreateFromD3D10Texture3DKHR, clEnqueueAcquireD3D10ObjectsKHR, clEnqueueReleaseD3D10ObjectsKHR,
        clCreateEventFromGLsyncKHR, clCreateFromGLTexture, clGetDeviceIDsFromD3D11KHR, clCreateFromD3D11BufferKHR,
        clCreateFromD3D11Texture2DKHR, clCreateFromD3D11Texture3DKHR, clCreateFromDX9MediaSurfaceKHR,
        clEnqueueAcquireD3D11ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR, clGetDeviceIDsFromDX9MediaAdapterKHR,
        clEnqueueAcquireDX9MediaSurfacesKHR, clEnqueueReleaseDX9MediaSurfacesKHR, clCreateFromEGLImageKHR,
        clEnqueueAcquireEGLObjectsKHR, clEnqueueReleaseEGLObjectsKHR, clCreateEventFromEGLSyncKHR,
    }
};
