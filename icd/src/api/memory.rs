//! Memory objects in general, and creating buffers.

use pyroclast::engine::layout::Layout;

use super::external_memory::{check_no_host_memory, read_properties};
use super::prelude::*;

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
pub const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
const WRITING: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY;

pub fn check_flags(flags: cl_mem_flags) -> Result<()> {
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | CL_MEM_IMMUTABLE_EXT);
    ensure!(unknown == 0, CL_INVALID_VALUE, "the memory flags {unknown:#x} are unknown");
    let conflict = (flags & KERNEL_ACCESS).count_ones() > 1
        || (flags & HOST_ACCESS).count_ones() > 1
        || (flags & CL_MEM_IMMUTABLE_EXT != 0 && flags & WRITING != 0)
        || (flags & CL_MEM_USE_HOST_PTR != 0 && flags & HOST_POINTER != CL_MEM_USE_HOST_PTR);
    ensure!(!conflict, CL_INVALID_VALUE, "the memory flags {flags:#x} exclude each other");
    Ok(())
}

pub fn check_host_pointer(flags: cl_mem_flags, host: HostPointer) -> Result<()> {
    ensure!(
        host.address().is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0),
        CL_INVALID_HOST_PTR,
        "a host pointer must be given exactly when the flags say to use or copy it"
    );
    Ok(())
}

/// For an object with memory of its own, which nothing can fill later if it is immutable.
pub fn check_has_contents(flags: cl_mem_flags) -> Result<()> {
    let stays_empty =
        flags & (CL_MEM_IMMUTABLE_EXT | CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == CL_MEM_IMMUTABLE_EXT;
    ensure!(!stays_empty, CL_INVALID_VALUE, "an immutable object needs a host pointer for its contents");
    Ok(())
}

/// The flags of an object that is made from a buffer, and may only narrow its access.
pub fn inherit_flags(flags: cl_mem_flags, parent: cl_mem_flags) -> Result<cl_mem_flags> {
    let immutable = (flags | parent) & CL_MEM_IMMUTABLE_EXT;
    check_flags(flags | immutable)?;
    ensure!(flags & HOST_POINTER == 0, CL_INVALID_VALUE, "the host pointer flags come from the parent");
    let or_parents = |group| if flags & group == 0 { parent & group } else { flags & group };
    let (kernel, host) = (or_parents(KERNEL_ACCESS), or_parents(HOST_ACCESS));
    let kernel_narrows = [0, CL_MEM_READ_WRITE, kernel].contains(&(parent & KERNEL_ACCESS));
    let host_narrows = [0, host].contains(&(parent & HOST_ACCESS)) || host == CL_MEM_HOST_NO_ACCESS;
    ensure!(kernel_narrows && host_narrows, CL_INVALID_VALUE, "the flags {flags:#x} allow more than the parent's");
    let inherited = kernel | host | parent & HOST_POINTER;
    Ok(if immutable == 0 { inherited } else { inherited & !WRITING | immutable })
}

/// Fails unless the object's flags let the host do what a command does.
pub fn check_host_access(memory: &Memory, reads: bool, writes: bool) -> Result<()> {
    let forbids = |flag| memory.flags & (flag | CL_MEM_HOST_NO_ACCESS) != 0;
    ensure!(
        !(reads && forbids(CL_MEM_HOST_WRITE_ONLY)),
        CL_INVALID_OPERATION,
        "the object's flags forbid the host to read it"
    );
    ensure!(
        !(writes && forbids(CL_MEM_HOST_READ_ONLY)),
        CL_INVALID_OPERATION,
        "the object's flags forbid the host to write it"
    );
    if writes { memory.check_mutable() } else { Ok(()) }
}

fn is_buffer_property(name: cl_ulong, value: cl_ulong) -> bool {
    name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && value <= CL_TRUE.into()
}

fn has_fixed_address(memory: &Memory) -> bool {
    let properties = &memory.parent.as_deref().unwrap_or(memory).properties;
    properties.windows(2).any(|pair| pair == [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()])
}

fn create_buffer(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
) -> Result<Handle<Memory>> {
    let context = context.get()?;
    let (properties, import) = read_properties(&context, properties, is_buffer_property)?;
    check_flags(flags)?;
    let buffer = if let Some(import) = import {
        check_no_host_memory(flags, host)?;
        import.buffer(&context, flags, properties, size)?
    } else {
        check_host_pointer(flags, host)?;
        check_has_contents(flags)?;
        Memory::buffer(context.clone(), flags, properties, size, host.window(Layout::packed(0, [size, 1, 1])))?
    };
    if has_fixed_address(&buffer) {
        buffer.pin()?;
    }
    Ok(Handle::new(buffer))
}

pub extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateBuffer", status, || create_buffer(context, Properties::NONE, flags, size, host))
}

pub extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateBufferWithProperties", status, || create_buffer(context, properties, flags, size, host))
}

pub extern "C" fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: Array<u64>,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateSubBuffer", status, || {
        let buffer = buffer.get()?;
        let flags = inherit_flags(flags, buffer.flags)?;
        ensure!(
            create_type == CL_BUFFER_CREATE_TYPE_REGION,
            CL_INVALID_VALUE,
            "{create_type:#x} is no kind of sub-buffer"
        );
        let region = region.required(2, "the region")?;
        buffer.sub_buffer(flags, region[0], region[1]).map(Handle::new)
    })
}

pub extern "C" fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    count("clRetainMemObject", || memory.retain())
}

pub extern "C" fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    count("clReleaseMemObject", || memory.release().map(|last| last.iter().for_each(|memory| memory.abandon())))
}

pub extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Option<extern "C" fn(Handle<Memory>, UserData)>,
    data: UserData,
) -> cl_int {
    call("clSetMemObjectDestructorCallback", || {
        let (object, callback) = (memory.get()?, required_callback(callback)?);
        object.destructors.push(Box::new(move || callback(memory, data)));
        Ok(())
    })
}

pub extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetMemObjectInfo", || {
        let memory = memory.get()?;
        let answer = match name {
            CL_MEM_TYPE => Answer::uint(memory.object_type()),
            CL_MEM_FLAGS => Answer::ulong(memory.flags),
            CL_MEM_SIZE => Answer::size(memory.size),
            CL_MEM_HOST_PTR => Answer::one(memory.host_pointer()),
            CL_MEM_MAP_COUNT => Answer::uint(memory.map_count() as cl_uint),
            CL_MEM_REFERENCE_COUNT => Answer::uint(memory.reference_count()),
            CL_MEM_CONTEXT => Answer::one(Handle::<Context>::of(&memory.context)),
            CL_MEM_ASSOCIATED_MEMOBJECT => Answer::one(memory.parent.as_deref().map(Handle::of).unwrap_or_default()),
            CL_MEM_OFFSET => Answer::size(memory.offset()),
            CL_MEM_USES_SVM_POINTER => {
                let region =
                    memory.host_pointer().and_then(|host| memory.context.shared.find(host.addr().get() as u64));
                Answer::boolean(region.is_some_and(|region| region.kind.is_svm()))
            }
            CL_MEM_DEVICE_ADDRESS_EXT => {
                ensure!(
                    has_fixed_address(&memory),
                    CL_INVALID_OPERATION,
                    "the buffer was not made with a fixed address"
                );
                Answer::list(&memory.device_addresses()?)
            }
            CL_MEM_PROPERTIES => Answer::list(&memory.properties),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
