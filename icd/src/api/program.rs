//! Creating, building, compiling and linking programs.

use pyroclast::objects::program::{Origin, Step};
use pyroclast_compiler::clang::Header;

use super::device;
use super::prelude::*;

/// Builds run within their call, so this is called before that returns.
type Notify = Option<extern "C" fn(Handle<Program>, UserData)>;

/// The listed devices without repeats, which must be among `known`; all of those if none is listed.
fn chosen_devices(
    count: cl_uint,
    listed: Array<Handle<Device>>,
    known: &[&'static Device],
) -> Result<Vec<&'static Device>> {
    let mut chosen = Vec::new();
    for device in device::resolve(listed.optional(count, CL_INVALID_VALUE, "the device list")?)? {
        ensure!(
            known.contains(&device),
            CL_INVALID_DEVICE,
            "{} is not a device of the program or context",
            device.name()
        );
        if !chosen.contains(&device) {
            chosen.push(device);
        }
    }
    Ok(if chosen.is_empty() { known.to_vec() } else { chosen })
}

pub extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: Array<Text>,
    lengths: Array<usize>,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithSource", status, || {
        let (context, lengths) = (context.get()?, lengths.get(count as usize));
        let mut source = Vec::new();
        for (index, string) in strings.required(count as usize, "the list of strings")?.iter().enumerate() {
            let text = string.with_length(lengths.map_or(0, |lengths| lengths[index]));
            let text = text.ok_or_else(|| error!(CL_INVALID_VALUE, "string {index} is null"))?;
            // Applications give the size of the buffer that holds the text.
            source.extend(text.iter().take_while(|&&byte| byte != 0));
        }
        Ok(Handle::new(Program::from_source(context.clone(), source)))
    })
}

pub extern "C" fn clCreateProgramWithIL(
    context: Handle<Context>,
    il: Array<u8>,
    length: usize,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithIL", status, || {
        Program::from_il(context.get()?.clone(), il.required(length, "the IL")?).map(Handle::new)
    })
}

pub extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: Array<Handle<Device>>,
    lengths: Array<usize>,
    binaries: Array<Array<u8>>,
    statuses: OutArray<cl_int>,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithBinary", status, || {
        let (context, listed) = (context.get()?, count as usize);
        let handles = devices.required(listed, "the device list")?;
        chosen_devices(count, devices, &context.devices)?;
        let (lengths, binaries) =
            (lengths.required(listed, "the list of lengths")?, binaries.required(listed, "the list of binaries")?);
        let read = |(index, device)| {
            let bytes = Array::required(&binaries[index], lengths[index], "a binary")?;
            Ok((device, Program::read_binary(device, bytes)?))
        };
        let outcomes: Vec<Result<_>> = device::resolve(handles)?.into_iter().enumerate().map(read).collect();
        statuses.fill(
            listed,
            outcomes.iter().map(|outcome| outcome.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS)),
        );
        Ok(Handle::new(Program::from_binaries(context.clone(), outcomes.into_iter().collect::<Result<_>>()?)))
    })
}

pub extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: Array<Handle<Device>>,
    _names: Text,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithBuiltInKernels", status, || {
        chosen_devices(count, devices, &context.get()?.devices)?;
        bail!(CL_INVALID_VALUE, "no device has built-in kernels")
    })
}

pub extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    count("clRetainProgram", || program.retain())
}

pub extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    count("clReleaseProgram", || program.release().map(drop))
}

pub extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: Array<u8>,
) -> cl_int {
    call("clSetProgramSpecializationConstant", || {
        let program = program.get()?;
        let expected = program.spec_constant_size(id)?;
        ensure!(size == expected, CL_INVALID_VALUE, "the constant {id} takes {expected} bytes, not {size}");
        let bits = value.required(size, "the value")?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        program.set_spec_constant(id, bits);
        Ok(())
    })
}

/// Runs a step, and then the callback unless the step could not even start.
fn make(
    program: &Arc<Program>,
    step: Step,
    devices: &[&'static Device],
    options: Text,
    notify: Notify,
    data: UserData,
) -> Result<()> {
    let outcome = program.make(step, devices, options.get().unwrap_or_default());
    if let Some(notify) = notify.filter(|_| outcome.as_ref().err().is_none_or(|error| error.code == step.codes().1)) {
        notify(Handle::of(program), data);
    }
    outcome
}

pub extern "C" fn clBuildProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: Array<Handle<Device>>,
    options: Text,
    notify: Notify,
    data: UserData,
) -> cl_int {
    call("clBuildProgram", || {
        let program = program.get()?;
        data.check_has_callback(notify.is_some())?;
        make(&program, Step::Build, &chosen_devices(count, devices, &program.devices)?, options, notify, data)
    })
}

pub extern "C" fn clCompileProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: Array<Handle<Device>>,
    options: Text,
    header_count: cl_uint,
    headers: Array<Handle<Program>>,
    names: Array<Text>,
    notify: Notify,
    data: UserData,
) -> cl_int {
    call("clCompileProgram", || {
        let program = program.get()?;
        data.check_has_callback(notify.is_some())?;
        let devices = chosen_devices(count, devices, &program.devices)?;
        let names = names.optional(header_count, CL_INVALID_VALUE, "the list of header names")?;
        let headers = headers.optional(header_count, CL_INVALID_VALUE, "the list of headers")?;
        let programs = headers.iter().map(Handle::get).collect::<Result<Vec<_>>>()?;
        let mut headers = Vec::new();
        for (header, name) in programs.iter().zip(names) {
            let Some(name) = name.get().and_then(|name| str::from_utf8(name).ok()) else {
                bail!(CL_INVALID_VALUE, "the name of a header is null or not UTF-8");
            };
            match &header.origin {
                Origin::Source(text) => headers.push(Header { name, text }),
                _ => bail!(CL_INVALID_OPERATION, "the header {name} has no source"),
            }
        }
        make(&program, Step::Compile { headers: &headers }, &devices, options, notify, data)
    })
}

pub extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: Array<Handle<Device>>,
    options: Text,
    input_count: cl_uint,
    inputs: Array<Handle<Program>>,
    notify: Notify,
    data: UserData,
    status: Out<cl_int>,
) -> Handle<Program> {
    let mut linked = Handle::default();
    status.set(call("clLinkProgram", || {
        let context = context.get()?;
        data.check_has_callback(notify.is_some())?;
        let devices = chosen_devices(count, devices, &context.devices)?;
        let inputs = inputs.required(input_count as usize, "the list of programs")?;
        let inputs = inputs.iter().map(|input| Ok(input.get()?.clone())).collect::<Result<Vec<_>>>()?;
        let (program, devices) = Program::for_link(context.clone(), devices, &inputs)?;
        linked = Handle::new(program.clone());
        let outcome = make(&program, Step::Link { inputs: &inputs }, &devices, options, notify, data);
        // A link that fails still gives its program, which holds the log.
        if outcome.as_ref().is_err_and(|error| error.code != CL_LINK_PROGRAM_FAILURE) {
            std::mem::take(&mut linked).release()?;
        }
        outcome
    }));
    linked
}
