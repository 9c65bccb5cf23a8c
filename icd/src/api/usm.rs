//! `cl_intel_unified_shared_memory`, and the access to program-scope variables that SYCL's runtime pairs with it.

use pyroclast::commands::{Command, Transfer};
use pyroclast::engine::transfer::Direction;
use pyroclast::objects::shared::AllocationKind;

use super::buffer_commands::migration_direction;
use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::prelude::*;
use super::{svm, unified_svm};

const INITIAL_PLACEMENT: cl_bitfield =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

pub fn device_info(device: &'static Device, name: cl_device_info) -> Option<Answer> {
    let access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    let with_host =
        |kind| if device.can_allocate(kind) { access | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL } else { 0 };
    Some(Answer::ulong(match name {
        CL_DEVICE_SVM_TYPE_CAPABILITIES_KHR => return Some(unified_svm::types(&[device])),
        CL_DEVICE_SVM_CAPABILITIES => svm::capabilities(device),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => with_host(AllocationKind::Host),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => access,
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => with_host(AllocationKind::Shared),
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => 0,
        _ => return None,
    }))
}

fn allocate(
    context: Handle<Context>,
    kind: AllocationKind,
    device: Handle<Device>,
    properties: Properties<cl_bitfield>,
    size: u64,
    alignment: cl_uint,
) -> Result<u64> {
    let context = context.get()?;
    let device = (kind == AllocationKind::Device || !device.is_null()).then(|| device.lasting()).transpose()?;
    device.map(|device| context.require(device)).transpose()?;
    let mut flags = 0;
    properties.read(CL_INVALID_PROPERTY, |name, value| {
        ensure!(
            name == u64::from(CL_MEM_ALLOC_FLAGS_INTEL),
            CL_INVALID_PROPERTY,
            "the property {name:#x} is not supported"
        );
        let allowed =
            CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if kind == AllocationKind::Shared { INITIAL_PLACEMENT } else { 0 };
        let is_valid = value & !allowed == 0 && value & INITIAL_PLACEMENT != INITIAL_PLACEMENT;
        ensure!(is_valid, CL_INVALID_PROPERTY, "the flags {value:#x} do not suit this kind of allocation");
        flags = value;
        Ok(())
    })?;
    context.allocate_shared(kind, device, flags, size, alignment.into())
}

pub extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: Properties<cl_bitfield>,
    size: u64,
    alignment: cl_uint,
    status: Out<cl_int>,
) -> u64 {
    create("clHostMemAllocINTEL", status, || {
        allocate(context, AllocationKind::Host, Handle::default(), properties, size, alignment)
    })
}

pub extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: Properties<cl_bitfield>,
    size: u64,
    alignment: cl_uint,
    status: Out<cl_int>,
) -> u64 {
    create("clDeviceMemAllocINTEL", status, || {
        allocate(context, AllocationKind::Device, device, properties, size, alignment)
    })
}

pub extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: Properties<cl_bitfield>,
    size: u64,
    alignment: cl_uint,
    status: Out<cl_int>,
) -> u64 {
    create("clSharedMemAllocINTEL", status, || {
        allocate(context, AllocationKind::Shared, device, properties, size, alignment)
    })
}

pub extern "C" fn clMemFreeINTEL(context: Handle<Context>, address: u64) -> cl_int {
    count("clMemFreeINTEL", || context.get()?.shared.free(address))
}

pub extern "C" fn clMemBlockingFreeINTEL(context: Handle<Context>, address: u64) -> cl_int {
    call("clMemBlockingFreeINTEL", || {
        let context = context.get()?;
        context.shared.free(address).and_then(|()| context.drain())
    })
}

pub extern "C" fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    address: u64,
    name: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetMemAllocInfoINTEL", || {
        let region = context.get()?.shared.find(address).filter(|region| !region.kind.is_svm());
        let answer = match name {
            CL_MEM_ALLOC_TYPE_INTEL => Answer::uint(match region.map(|region| region.kind) {
                Some(AllocationKind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(AllocationKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(AllocationKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                _ => CL_MEM_TYPE_UNKNOWN_INTEL,
            }),
            CL_MEM_ALLOC_FLAGS_INTEL => Answer::ulong(region.map_or(0, |region| region.flags)),
            _ => unified_svm::extent_info(region.as_deref(), name)?,
        };
        value.give(room, size, answer)
    })
}

pub extern "C" fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: cl_uint, address: u64) -> cl_int {
    call("clSetKernelArgMemPointerINTEL", || kernel.get()?.set_pointer(index as usize, address))
}

pub extern "C" fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    target: HostPointer,
    pattern: Array<u8>,
    pattern_size: usize,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMemFillINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        enqueue.submit(CL_COMMAND_MEMFILL_INTEL, svm::fill(&enqueue.queue, target, pattern, pattern_size, size)?)
    })
}

pub extern "C" fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    target: HostPointer,
    value: cl_int,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMemsetINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let command = enqueue.queue.site.fill_command(svm::bytes_at(target, size)?, vec![value as u8], size)?;
        enqueue.submit(CL_COMMAND_MEMFILL_INTEL, command)
    })
}

pub extern "C" fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    destination: HostPointer,
    source: HostPointer,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMemcpyINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        enqueue.submit(CL_COMMAND_MEMCPY_INTEL, svm::copy(&enqueue.queue, destination, source, size)?)
    })
}

pub extern "C" fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    address: u64,
    size: u64,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMigrateMemINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let command = enqueue.queue.site.move_command([(address, size)], migration_direction(flags)?);
        enqueue.submit(CL_COMMAND_MIGRATEMEM_INTEL, command)
    })
}

pub extern "C" fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    _address: u64,
    _size: u64,
    advice: cl_uint,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMemAdviseINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        ensure!(advice == 0, CL_INVALID_VALUE, "the advice {advice:#x} is not defined");
        enqueue.submit(CL_COMMAND_MEMADVISE_INTEL, Command::Nothing)
    })
}

fn transfer_variable(
    enqueue: Enqueue,
    direction: Direction,
    (program, name): (Handle<Program>, Text),
    (offset, size): (u64, u64),
    host: HostPointer,
) -> Result<()> {
    let program = program.get_in(&enqueue.queue.site.context)?;
    let name = name.get().ok_or_else(|| error!(CL_INVALID_VALUE, "the variable's name is null"))?;
    let window = enqueue.queue.site.variable(&program, &String::from_utf8_lossy(name), offset, size)?;
    let transfer = Transfer::new(direction, window, svm::bytes_at(host, size)?, [size, 1, 1]);
    let command_type = if direction == Direction::ToHost { CL_COMMAND_READ_BUFFER } else { CL_COMMAND_WRITE_BUFFER };
    enqueue.submit(command_type, if size == 0 { Command::Nothing } else { Command::Transfer(transfer) })
}

pub extern "C" fn clEnqueueReadGlobalVariableINTEL(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Text,
    blocking: cl_bool,
    size: u64,
    offset: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueReadGlobalVariableINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        transfer_variable(enqueue, Direction::ToHost, (program, name), (offset, size), host)
    })
}

pub extern "C" fn clEnqueueWriteGlobalVariableINTEL(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Text,
    blocking: cl_bool,
    size: u64,
    offset: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueWriteGlobalVariableINTEL", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        transfer_variable(enqueue, Direction::ToDevice, (program, name), (offset, size), host)
    })
}
