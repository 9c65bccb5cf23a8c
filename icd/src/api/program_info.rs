//! The queries of programs.

use pyroclast::objects::program::Origin;
use pyroclast_compiler::program::BinaryType;

use super::device;
use super::prelude::*;

pub extern "C" fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetProgramInfo", || {
        let program = program.get()?;
        let answer = match (name, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => Answer::uint(program.reference_count()),
            (CL_PROGRAM_CONTEXT, _) => Answer::one(Handle::<Context>::of(&program.context)),
            (CL_PROGRAM_NUM_DEVICES, _) => Answer::uint(program.devices.len() as cl_uint),
            (CL_PROGRAM_DEVICES, _) => Answer::list(&device::handles(&program.devices)),
            (CL_PROGRAM_SOURCE, Origin::Source(text)) => {
                Answer::text(text.iter().copied().filter(|&byte| byte != 0).collect::<Vec<_>>())
            }
            (CL_PROGRAM_SOURCE, _) => Answer::text(""),
            (CL_PROGRAM_IL, Origin::Il { bytes, .. }) => Answer::list(bytes),
            (CL_PROGRAM_IL, _) => Answer::empty(),
            (CL_PROGRAM_BINARY_SIZES, _) => Answer::sizes(program.binaries().iter().map(|binary| binary.len() as u64)),
            (CL_PROGRAM_BINARIES, _) => return give_binaries(&program, room, value, size),
            (CL_PROGRAM_NUM_KERNELS, _) => Answer::size(program.kernel_names()?.len() as u64),
            (CL_PROGRAM_KERNEL_NAMES, _) => Answer::text(program.kernel_names()?.join(";")),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                program.kernel_names().map(|_| Answer::boolean(false))?
            }
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

fn give_binaries(program: &Program, room: usize, value: Answers, size: Out<usize>) -> Result<()> {
    let count = program.devices.len();
    value.announce(room, size, count * size_of::<Answers>())?;
    if !value.is_null() {
        value
            .as_targets(count)
            .iter()
            .zip(program.binaries())
            .for_each(|(target, binary)| target.fill(binary.len(), binary));
    }
    Ok(())
}

pub extern "C" fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetProgramBuildInfo", || {
        let build = program.get()?.build_on(device.lasting()?)?;
        let answer = match name {
            CL_PROGRAM_BUILD_STATUS => Answer::int(build.status),
            CL_PROGRAM_BUILD_OPTIONS => Answer::text(build.options),
            CL_PROGRAM_BUILD_LOG => Answer::text(build.log),
            // The header makes this type 32 bits wide, where `cl-sys` has 64.
            CL_PROGRAM_BINARY_TYPE => Answer::uint(match build.product.map(|product| product.binary_type) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(BinaryType::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(BinaryType::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(BinaryType::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            } as cl_uint),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                let variables = build.module.iter().flat_map(|module| &module.executable.data.variables);
                Answer::size(variables.map(|variable| variable.size).sum::<u64>())
            }
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
