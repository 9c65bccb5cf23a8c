//! Pipes.

use pyroclast::objects::memory::Pipe;
use pyroclast_compiler::pipe::PipeShape;

use super::prelude::*;

pub fn device_query(_: &Device, name: cl_device_info) -> Option<Answer> {
    Some(Answer::uint(match name {
        CL_DEVICE_PIPE_SUPPORT => CL_TRUE,
        // A pipe is an address, and a reservation a value, so neither of these is a real limit.
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => 64,
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => Pipe::MAX_PACKET_BYTES,
        _ => return None,
    }))
}

pub extern "C" fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_bytes: cl_uint,
    capacity: cl_uint,
    properties: Properties<cl_ulong>,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreatePipe", status, || {
        let context = context.get()?;
        ensure!(
            flags & !Pipe::FLAGS == 0,
            CL_INVALID_VALUE,
            "a pipe cannot have the flags {:#x}",
            flags & !Pipe::FLAGS
        );
        let properties = properties
            .read(CL_INVALID_VALUE, |name, _| bail!(CL_INVALID_VALUE, "there is no pipe property {name:#x}"))?;
        let flags = if flags == 0 { Pipe::FLAGS } else { flags };
        Memory::pipe(context.clone(), flags, properties, PipeShape { packet_bytes, capacity }).map(Handle::new)
    })
}

pub extern "C" fn clGetPipeInfo(
    pipe: Handle<Memory>,
    name: cl_pipe_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetPipeInfo", || {
        let memory = pipe.get()?;
        let shape = memory.as_pipe()?.shape;
        let answer = match name {
            CL_PIPE_PACKET_SIZE => Answer::uint(shape.packet_bytes),
            CL_PIPE_MAX_PACKETS => Answer::uint(shape.capacity),
            CL_PIPE_PROPERTIES => Answer::list(&memory.properties),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
