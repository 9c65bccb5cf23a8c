//! The queries of kernels.

use pyroclast::engine::kernels::Code;
use pyroclast_compiler::descriptor::{ArgumentKind, Attributes};
use pyroclast_compiler::image::ImageAccess;

use super::prelude::*;

pub extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetKernelInfo", || {
        let kernel = kernel.get()?;
        let answer = match name {
            CL_KERNEL_FUNCTION_NAME => Answer::text(&kernel.descriptor().name),
            CL_KERNEL_NUM_ARGS => Answer::uint(kernel.descriptor().arguments.len() as cl_uint),
            CL_KERNEL_REFERENCE_COUNT => Answer::uint(kernel.reference_count()),
            CL_KERNEL_CONTEXT => Answer::one(Handle::<Context>::of(&kernel.program.context)),
            CL_KERNEL_PROGRAM => Answer::one(Handle::<Program>::of(&kernel.program)),
            CL_KERNEL_ATTRIBUTES => Answer::text(attribute_text(&kernel.descriptor().attributes)),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

fn attribute_text(attributes: &Attributes) -> String {
    let sizes = |name: &str, sizes: Option<[u32; 3]>| sizes.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let parts = [
        sizes("reqd_work_group_size", attributes.required_work_group_size),
        sizes("work_group_size_hint", attributes.work_group_size_hint),
        attributes.vector_type_hint.as_ref().map(|name| format!("vec_type_hint({name})")),
        attributes.required_sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub extern "C" fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetKernelArgInfo", || {
        let kernel = kernel.get()?;
        let argument = kernel.argument(index as usize)?;
        let Some(info) = &argument.info else {
            bail!(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program's IL does not describe its arguments");
        };
        let answer = match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::uint(match argument.kind {
                ArgumentKind::Value | ArgumentKind::Sampler | ArgumentKind::Queue => CL_KERNEL_ARG_ADDRESS_PRIVATE,
                ArgumentKind::Global { .. } | ArgumentKind::Image(_) | ArgumentKind::Pipe { .. } => {
                    CL_KERNEL_ARG_ADDRESS_GLOBAL
                }
                ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Local { .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::uint(match argument.kind {
                ArgumentKind::Image(image) => match image.access {
                    ImageAccess::Read => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    ImageAccess::Write => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    ImageAccess::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                },
                ArgumentKind::Pipe { writes: false } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                ArgumentKind::Pipe { writes: true } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_NAME => Answer::text(&info.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let qualifiers = [
                    (info.is_const, CL_KERNEL_ARG_TYPE_CONST),
                    (info.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                    (info.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                    (matches!(argument.kind, ArgumentKind::Pipe { .. }), CL_KERNEL_ARG_TYPE_PIPE),
                ];
                Answer::ulong(qualifiers.into_iter().filter(|&(is_set, _)| is_set).map(|(_, bit)| bit).sum())
            }
            CL_KERNEL_ARG_NAME => Answer::text(&info.name),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

/// The device may be null if there is only one.
fn code_on(kernel: &Kernel, device: Handle<Device>) -> Result<&Code> {
    match kernel.codes() {
        [only] if device.is_null() => Ok(only),
        _ => kernel.code_for(device.lasting()?).map_err(|error| Error { code: CL_INVALID_DEVICE, ..error }),
    }
}

fn max_work_group_size(code: &Code) -> u64 {
    let limit = code.max_group_size().into();
    let required = code.descriptor().attributes.required_work_group_size;
    required
        .map_or(limit, |sizes| sizes.into_iter().fold(1, |product: u64, size| product.saturating_mul(size.into())))
        .min(limit)
}

pub extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetKernelWorkGroupInfo", || {
        let kernel = kernel.get()?;
        let code = code_on(&kernel, device)?;
        let answer = match name {
            CL_KERNEL_WORK_GROUP_SIZE => Answer::size(max_work_group_size(code)),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Answer::sizes(code.descriptor().attributes.required_work_group_size.unwrap_or_default())
            }
            CL_KERNEL_LOCAL_MEM_SIZE => Answer::ulong(kernel.local_bytes(code)),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                Answer::size(code.sub_group_size().unwrap_or(code.module.engine.profile.lanes))
            }
            // Drivers do not tell what their compilers spill.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => Answer::ulong(0),
            CL_KERNEL_PRIVATE_MEM_SIZE => Answer::ulong(code.descriptor().private_memory_size.into()),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

pub extern "C" fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: Array<u64>,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetKernelSubGroupInfo", || {
        let kernel = kernel.get()?;
        let code = code_on(&kernel, device)?;
        let Some(lanes) = code.sub_group_size().map(u64::from) else {
            bail!(CL_INVALID_OPERATION, "the device does not support sub-groups");
        };
        let sizes = |most: usize| {
            let is_whole = input_size.is_multiple_of(8) && input_size / 8 <= most;
            ensure!(is_whole, CL_INVALID_VALUE, "the input is not 1 to {most} values of size_t");
            input.required(input_size / 8, "the input")
        };
        let items = || sizes(3).map(|sizes| sizes.iter().fold(1, |product: u64, &size| product.saturating_mul(size)));
        let answer = match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => items().map(|_| Answer::size(lanes))?,
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Answer::size(items()?.div_ceil(lanes)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let local = local_size_for(code, sizes(1)?[0], lanes);
                let dimensions = if value.is_null() { 3 } else { (room / 8).clamp(1, 3) };
                let fits = local[dimensions..].iter().all(|&size| size == 1);
                Answer::sizes(local[..dimensions].iter().map(|&size| if fits { size } else { 0 }))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => Answer::size(max_work_group_size(code).div_ceil(lanes)),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                Answer::size(code.descriptor().attributes.required_sub_group_size.unwrap_or(0))
            }
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Answer::size(0u32),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

/// All zero if the kernel cannot have that many sub-groups.
fn local_size_for(code: &Code, count: u64, lanes: u64) -> [u64; 3] {
    let largest = max_work_group_size(code);
    match code.descriptor().attributes.required_work_group_size {
        Some(required) if largest.div_ceil(lanes) == count => required.map(u64::from),
        None if (1..=largest / lanes).contains(&count) => [count * lanes, 1, 1],
        _ => [0; 3],
    }
}
