//! Creating kernels, setting their arguments and launching them.

use pyroclast::engine::kernels::{NdRange, Reuse};
use pyroclast::objects::sampler::Sampler;
use pyroclast_compiler::descriptor::ArgumentKind;

use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::prelude::*;

pub extern "C" fn clCreateKernel(program: Handle<Program>, name: Text, status: Out<cl_int>) -> Handle<Kernel> {
    create("clCreateKernel", status, || {
        let program = program.get()?;
        let name = name.get().ok_or_else(|| error!(CL_INVALID_VALUE, "the kernel's name is null"))?;
        program.kernel(&String::from_utf8_lossy(name)).map(Handle::new)
    })
}

pub extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    kernels: OutArray<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    call("clCreateKernelsInProgram", || {
        let program = program.get()?;
        // Kernels that differ between the devices are left out.
        let made: Vec<_> = program.kernel_names()?.iter().filter_map(|name| program.kernel(name).ok()).collect();
        let needed = made.len() as cl_uint;
        ensure!(kernels.is_null() || room >= needed, CL_INVALID_VALUE, "the program has {needed} kernels, not {room}");
        count.set(needed);
        kernels.fill(room as usize, made.into_iter().map(Handle::new));
        Ok(())
    })
}

pub extern "C" fn clCloneKernel(kernel: Handle<Kernel>, status: Out<cl_int>) -> Handle<Kernel> {
    create("clCloneKernel", status, || Ok(Handle::new(kernel.get()?.duplicate())))
}

pub extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    count("clRetainKernel", || kernel.retain())
}

pub extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    count("clReleaseKernel", || kernel.release().map(drop))
}

fn read_handle<T>(index: usize, size: usize, value: Array<u8>, if_null: cl_int) -> Result<Handle<T>> {
    ensure!(size == size_of::<Handle<T>>(), CL_INVALID_ARG_SIZE, "argument {index} takes a handle, not {size} bytes");
    value.read().ok_or_else(|| error!(if_null, "the value of argument {index} is null"))
}

pub fn set_argument(kernel: &Kernel, index: usize, size: usize, value: Array<u8>) -> Result<()> {
    match kernel.argument(index)?.kind {
        ArgumentKind::Value => {
            let bytes =
                value.get(size).ok_or_else(|| error!(CL_INVALID_ARG_VALUE, "the value of argument {index} is null"))?;
            kernel.set_bytes(index, bytes)
        }
        ArgumentKind::Global { .. } | ArgumentKind::Constant => {
            ensure!(
                size == size_of::<Handle<Memory>>(),
                CL_INVALID_ARG_SIZE,
                "argument {index} takes a cl_mem, not {size} bytes"
            );
            let buffer = value.read::<Handle<Memory>>().filter(|buffer| !buffer.is_null());
            kernel.set_buffer(index, buffer.as_ref().map(Handle::get).transpose()?.as_deref())
        }
        ArgumentKind::Image(_) => {
            kernel.set_image(index, &*read_handle::<Memory>(index, size, value, CL_INVALID_ARG_VALUE)?.get()?)
        }
        ArgumentKind::Sampler => {
            kernel.set_sampler(index, &*read_handle::<Sampler>(index, size, value, CL_INVALID_SAMPLER)?.get()?)
        }
        ArgumentKind::Pipe { .. } => {
            kernel.set_pipe(index, &*read_handle::<Memory>(index, size, value, CL_INVALID_ARG_VALUE)?.get()?)
        }
        ArgumentKind::Queue => {
            let handle = read_handle::<Queue>(index, size, value, CL_INVALID_DEVICE_QUEUE)?;
            let queue = handle.get_in(&kernel.program.context).ok().and_then(|queue| queue.on_device.clone());
            let refusal =
                || error!(CL_INVALID_DEVICE_QUEUE, "argument {index} takes a device queue of the kernel's context");
            kernel.set_queue(index, &queue.ok_or_else(refusal)?)
        }
        ArgumentKind::Local { .. } => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "argument {index} is local, so its value must be null");
            kernel.set_local(index, size as u64)
        }
    }
}

pub extern "C" fn clSetKernelArg(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: Array<u8>) -> cl_int {
    call("clSetKernelArg", || set_argument(&*kernel.get()?, index as usize, size, value))
}

/// A null global size stands for an empty range.
pub fn read_range(dimensions: cl_uint, offset: Array<u64>, global: Array<u64>, local: Array<u64>) -> Result<NdRange> {
    ensure!(
        (1..=3).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "a range has 1 to 3 dimensions, not {dimensions}"
    );
    let read = |sizes: Array<u64>, past_end: u64| {
        sizes
            .get(dimensions as usize)
            .map(|sizes| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(past_end)))
    };
    Ok(NdRange {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

pub extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: Array<u64>,
    global: Array<u64>,
    local: Array<u64>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueNDRangeKernel", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let kernel = kernel.get_in(&enqueue.queue.site.context)?;
        let range = read_range(dimensions, offset, global, local)?;
        enqueue.submit(CL_COMMAND_NDRANGE_KERNEL, kernel.launch(&enqueue.queue.site, &range, Reuse::Once)?)
    })
}

pub extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueTask", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        enqueue.submit(
            CL_COMMAND_TASK,
            kernel.get_in(&enqueue.queue.site.context)?.launch(&enqueue.queue.site, &range, Reuse::Once)?,
        )
    })
}

pub extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: Array<u64>,
    global: Array<u64>,
    local: OutArray<u64>,
) -> cl_int {
    call("clGetKernelSuggestedLocalWorkSize", || {
        let queue = queue.get()?;
        let kernel = kernel.get_in(&queue.site.context)?;
        let code = kernel.code_for(queue.site.device)?;
        let range = read_range(dimensions, offset, global, Array::NONE)?;
        ensure!(!range.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null or empty");
        ensure!(!local.is_null(), CL_INVALID_VALUE, "the place for the local size is null");
        kernel.check_arguments()?;
        local.fill(dimensions as usize, range.shape(code.descriptor(), queue.site.device.profile())?.local);
        Ok(())
    })
}
