//! Updating and querying the launches of a command buffer.

use pyroclast::schedule::command_buffer::{CommandBuffer, MutableCommand, Update};

use super::prelude::*;
use super::{kernel, svm};

/// `cl_mutable_dispatch_arg_khr`, and `cl_mutable_dispatch_exec_info_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Setting<Value> {
    /// An argument's index, or the name of execution information.
    key: cl_uint,
    size: usize,
    value: Value,
}

/// `cl_mutable_dispatch_config_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Config {
    command: Handle<MutableCommand>,
    argument_count: cl_uint,
    pointer_count: cl_uint,
    info_count: cl_uint,
    dimensions: cl_uint,
    arguments: Array<Setting<Array<u8>>>,
    pointers: Array<Setting<u64>>,
    infos: Array<Setting<Array<u8>>>,
    offset: Array<u64>,
    global: Array<u64>,
    local: Array<u64>,
}

impl Config {
    fn check_allowed(&self, updatable: cl_bitfield) -> Result<()> {
        let changes = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "global offset"),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global size"),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "local size"),
            (self.argument_count > 0 || self.pointer_count > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "arguments"),
            (self.info_count > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "execution information"),
        ];
        for (is_changed, field, what) in changes {
            ensure!(!is_changed || updatable & field != 0, CL_INVALID_OPERATION, "the command's {what} cannot change");
        }
        Ok(())
    }

    fn apply(&self, update: &mut Update) -> Result<()> {
        let command = self.command.get()?;
        let draft = update.draft(&command)?;
        self.check_allowed(command.updatable_fields())?;
        let dimensions = draft.range.dimensions;
        ensure!([0, dimensions].contains(&self.dimensions), CL_INVALID_OPERATION, "the dimensions cannot change");

        let given = kernel::read_range(dimensions, self.offset, self.global, self.local)?;
        if !self.offset.is_null() {
            draft.range.offset = given.offset;
        }
        if !self.global.is_null() {
            draft.range.global = given.global;
        }
        draft.range.local = given.local.or(draft.range.local);

        for argument in self.arguments.optional(self.argument_count, CL_INVALID_VALUE, "the list of arguments")? {
            kernel::set_argument(&draft.kernel, argument.key as usize, argument.size, argument.value)?;
        }
        for pointer in self.pointers.optional(self.pointer_count, CL_INVALID_VALUE, "the list of SVM arguments")? {
            draft.kernel.set_pointer(pointer.key as usize, pointer.value)?;
        }
        for info in self.infos.optional(self.info_count, CL_INVALID_VALUE, "the list of execution information")? {
            svm::set_execution_info(&draft.kernel, info.key, info.size, info.value)?;
        }
        Ok(())
    }
}

pub extern "C" fn clUpdateMutableCommandsKHR(
    buffer: Handle<CommandBuffer>,
    count: cl_uint,
    types: Array<cl_uint>,
    configs: Array<Array<Config>>,
) -> cl_int {
    call("clUpdateMutableCommandsKHR", || {
        let buffer = buffer.get()?;
        let mut update = buffer.update()?;
        let types = types.optional(count, CL_INVALID_VALUE, "the list of types")?;
        for (&ty, config) in types.iter().zip(configs.optional(count, CL_INVALID_VALUE, "the list of updates")?) {
            ensure!(ty == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, CL_INVALID_VALUE, "no update has type {ty}");
            config.required(1, "an update")?[0].apply(&mut update)?;
        }
        update.commit()
    })
}

pub extern "C" fn clGetMutableCommandInfoKHR(
    command: Handle<MutableCommand>,
    name: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetMutableCommandInfoKHR", || {
        let command = command.get()?;
        let range = command.range();
        let sizes = |sizes: [u64; 3]| Answer::sizes(sizes.into_iter().take(range.dimensions as usize));
        let answer = match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => Answer::one(Handle::of(&*command.queue)),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => Answer::one(command.buffer.as_ptr()),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => Answer::uint(CL_COMMAND_NDRANGE_KERNEL),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Answer::list(&command.properties),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => Answer::one(Handle::of(&*command.kernel)),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => Answer::uint(range.dimensions),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(range.offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(range.global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(range.local.unwrap_or_default()),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
