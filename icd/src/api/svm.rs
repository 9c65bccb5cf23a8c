//! Shared virtual memory, and the other calls that give kernels pointers.

use pyroclast::commands::Command;
use pyroclast::commands::HostTask;
use pyroclast::engine::HostWindow;
use pyroclast::engine::layout::Layout;
use pyroclast::objects::shared::AllocationKind;
use pyroclast_compiler::descriptor::ArgumentKind;

use super::buffer_commands::{check_map_flag_values, migration_direction, read_pattern};
use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::memory::KERNEL_ACCESS;
use super::prelude::*;

pub fn capabilities(device: &'static Device) -> cl_device_svm_capabilities {
    let atomics = if device.profile().shares_atomics_with_host { CL_DEVICE_SVM_ATOMICS } else { 0 };
    let kinds = [
        (AllocationKind::CoarseSvm, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        (AllocationKind::FineSvm, CL_DEVICE_SVM_FINE_GRAIN_BUFFER | atomics),
    ];
    kinds.into_iter().filter(|&(kind, _)| device.can_allocate(kind)).map(|(_, bit)| bit).sum()
}

fn check_support(devices: &[&'static Device]) -> Result<()> {
    let is_supported = devices.iter().any(|device| device.can_allocate(AllocationKind::CoarseSvm));
    ensure!(is_supported, CL_INVALID_OPERATION, "the device does not support shared virtual memory");
    Ok(())
}

fn enqueue_on(queue: &Handle<Queue>, wait_count: cl_uint, waits: WaitList, event: NewEvent) -> Result<Enqueue<'_>> {
    let enqueue = Enqueue::new(queue, wait_count, waits, event)?;
    check_support(&[enqueue.queue.site.device]).map(|()| enqueue)
}

pub fn bytes_at(pointer: HostPointer, size: u64) -> Result<HostWindow> {
    pointer.window(Layout::packed(0, [size, 1, 1])).ok_or_else(|| error!(CL_INVALID_VALUE, "a pointer is null"))
}

pub fn copy(queue: &Queue, destination: HostPointer, source: HostPointer, size: u64) -> Result<Command> {
    if size == 0 {
        return Ok(Command::Nothing);
    }
    queue.site.copy_command(bytes_at(source, size)?, bytes_at(destination, size)?, size)
}

pub fn fill(queue: &Queue, target: HostPointer, pattern: Array<u8>, pattern_size: usize, size: u64) -> Result<Command> {
    let pattern = read_pattern(pattern, pattern_size, target.address().addr() as u64, size)?;
    if size == 0 { Ok(Command::Nothing) } else { queue.site.fill_command(bytes_at(target, size)?, pattern, size) }
}

pub extern "C" fn clSVMAlloc(context: Handle<Context>, flags: cl_svm_mem_flags, size: u64, alignment: cl_uint) -> u64 {
    create("clSVMAlloc", Out::NONE, || {
        let context = context.get()?;
        let has_atomics = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
            && context.devices.iter().all(|device| device.profile().shares_atomics_with_host);
        let unknown =
            flags & !(KERNEL_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER | if has_atomics { CL_MEM_SVM_ATOMICS } else { 0 });
        ensure!(unknown == 0, CL_INVALID_VALUE, "the flags {unknown:#x} are not supported");
        ensure!((flags & KERNEL_ACCESS).count_ones() <= 1, CL_INVALID_VALUE, "the flags {flags:#x} exclude each other");
        let kind =
            if flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 { AllocationKind::CoarseSvm } else { AllocationKind::FineSvm };
        if size == 0 { Ok(0) } else { context.allocate_shared(kind, None, flags, size, alignment.into()) }
    })
}

pub extern "C" fn clSVMFree(context: Handle<Context>, address: u64) {
    count("clSVMFree", || context.get()?.shared.free(address));
}

pub extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: cl_uint,
    pointers: Array<u64>,
    callback: Option<extern "C" fn(Handle<Queue>, cl_uint, *mut u64, UserData)>,
    data: UserData,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSVMFree", || {
        let enqueue = enqueue_on(&queue, wait_count, waits, event)?;
        let mut addresses = pointers.optional(count, CL_INVALID_VALUE, "the list of pointers")?.to_vec();
        let context = enqueue.queue.site.context.clone();
        let task = match callback {
            Some(callback) => HostTask::call(move || callback(queue, count, addresses.as_mut_ptr(), data)),
            None => {
                addresses.retain(|&address| address != 0);
                addresses.iter().try_for_each(|&address| context.shared.allocated_at(address).map(drop))?;
                HostTask::call(move || {
                    let failures = addresses.iter().filter_map(|&address| context.shared.free(address).err());
                    failures.for_each(|error| context.notify(&format!("clEnqueueSVMFree: {error}")));
                })
            }
        };
        enqueue.submit(CL_COMMAND_SVM_FREE, Command::Host(task))
    })
}

pub extern "C" fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    destination: HostPointer,
    source: HostPointer,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSVMMemcpy", || {
        let enqueue = enqueue_on(&queue, wait_count, waits, event)?.blocking(blocking);
        enqueue.submit(CL_COMMAND_SVM_MEMCPY, copy(&enqueue.queue, destination, source, size)?)
    })
}

pub extern "C" fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    target: HostPointer,
    pattern: Array<u8>,
    pattern_size: usize,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSVMMemFill", || {
        let enqueue = enqueue_on(&queue, wait_count, waits, event)?;
        enqueue.submit(CL_COMMAND_SVM_MEMFILL, fill(&enqueue.queue, target, pattern, pattern_size, size)?)
    })
}

pub extern "C" fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: HostPointer,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSVMMap", || {
        let enqueue = enqueue_on(&queue, wait_count, waits, event)?.blocking(blocking);
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        check_map_flag_values(flags)?;
        let request = enqueue.request(CL_COMMAND_SVM_MAP);
        enqueue.queue.map_shared(bytes_at(pointer, size)?, size, flags, request).map(|event| enqueue.deliver(event))
    })
}

pub extern "C" fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    pointer: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSVMUnmap", || {
        let enqueue = enqueue_on(&queue, wait_count, waits, event)?;
        let request = enqueue.request(CL_COMMAND_SVM_UNMAP);
        enqueue.queue.unmap_shared(bytes_at(pointer, 0)?, request).map(|event| enqueue.deliver(event))
    })
}

/// An allocation stays in the memory that it was made in, so this only takes its place in the order.
pub extern "C" fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    count: cl_uint,
    pointers: Array<u64>,
    sizes: Array<u64>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSVMMigrateMem", || {
        let enqueue = enqueue_on(&queue, wait_count, waits, event)?;
        let (direction, sizes) = (migration_direction(flags)?, sizes.get(count as usize));
        let run = |(index, &address): (usize, &u64)| (address, sizes.map_or(0, |sizes| sizes[index]));
        let runs = pointers.required(count as usize, "the list of pointers")?.iter().enumerate().map(run);
        for (address, size) in runs.clone() {
            let region = enqueue.queue.site.context.shared.locate(&(address..address.wrapping_add(size)))?;
            ensure!(
                region.is_some() || (address, size) == (0, 0),
                CL_INVALID_VALUE,
                "{address:#x} is not shared virtual memory of this context"
            );
        }
        enqueue.submit(CL_COMMAND_SVM_MIGRATE_MEM, enqueue.queue.site.move_command(runs, direction))
    })
}

pub extern "C" fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: cl_uint, address: u64) -> cl_int {
    call("clSetKernelArgSVMPointer", || {
        let kernel = kernel.get()?;
        check_support(&kernel.program.context.devices)?;
        kernel.set_pointer(index as usize, address)
    })
}

pub extern "C" fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: cl_uint, address: u64) -> cl_int {
    call("clSetKernelArgDevicePointerEXT", || {
        let kernel = kernel.get()?;
        let is_global = matches!(kernel.argument(index as usize)?.kind, ArgumentKind::Global { .. });
        ensure!(is_global, CL_INVALID_ARG_INDEX, "argument {index} is not a pointer to global memory");
        kernel.set_pointer(index as usize, address)
    })
}

/// A kernel can reach every allocation of its context, so only buffers need to be listed.
pub extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: Array<u8>,
) -> cl_int {
    call("clSetKernelExecInfo", || set_execution_info(&*kernel.get()?, name, size, value))
}

pub fn set_execution_info(kernel: &Kernel, name: cl_kernel_exec_info, size: usize, value: Array<u8>) -> Result<()> {
    let devices = &kernel.program.context.devices;
    let addresses = || match value.get(size).unwrap_or_default().as_chunks() {
        (words, []) if size_of_val(words) == size => Ok(words.iter().copied().map(u64::from_ne_bytes).collect()),
        _ => bail!(CL_INVALID_VALUE, "the value is not a list of pointers"),
    };
    let switch = || {
        let switch = (size == size_of::<cl_bool>()).then(|| value.read::<cl_bool>()).flatten();
        switch.map(|switch| switch != CL_FALSE).ok_or_else(|| error!(CL_INVALID_VALUE, "the value is not a cl_bool"))
    };
    match name {
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => kernel.set_indirect_pointers(addresses()?),
        CL_KERNEL_EXEC_INFO_SVM_PTRS => check_support(devices).and_then(|()| addresses()).map(drop)?,
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => addresses().map(drop)?,
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            ensure!(!switch()?, CL_INVALID_OPERATION, "kernels cannot reach memory from the system's allocator");
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL | CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR => {
            switch().map(drop)?
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL | CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            let is_supported = devices.iter().any(|device| device.can_allocate(AllocationKind::Host));
            ensure!(is_supported, CL_INVALID_OPERATION, "the device has no host or shared allocations");
            switch()?;
        }
        _ => bail!(CL_INVALID_VALUE, "there is no execution information {name:#x}"),
    }
    Ok(())
}
