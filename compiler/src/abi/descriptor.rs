//! The kernel descriptor: the whole contract between the compiler and the runtime.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::abi::Machine;
use crate::abi::checks::Checks;
use crate::abi::image::{Binding, ImageType};
use crate::abi::steering::Number;
use crate::analysis::PointerArguments;
pub use crate::ir::Implicit;
use crate::ir::Space;

/// The spill buffer has room for a dispatch's work-items rounded up to a multiple of this.
pub const SPILL_LANES: u32 = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelDescriptor {
    pub name: String,
    pub arguments: Vec<Argument>,
    /// Only those that the kernel reads.
    pub implicit_arguments: Vec<ImplicitArgument>,
    /// In bytes, a multiple of 4.
    pub payload_size: u32,
    pub payload_route: PayloadRoute,
    /// The bytes at the start of the local block that the kernel's own variables take.
    pub local_memory_size: u32,
    pub private_memory_size: u32,
    /// The part of that which lies in the [`Implicit::SpillBuffer`].
    pub spilled_bytes: u32,
    /// Whether it calls functions that call themselves, so that it needs a stack beyond its private memory.
    pub is_recursive: bool,
    /// Whether it holds the program's inline assembly, which only the device's own assembler can check.
    pub has_assembly: bool,
    /// The size of its code, which tells how long the device will take to compile it.
    pub operations: u32,
    /// The arguments that decide how long a work-item runs. `None` if it has neither a loop nor a call.
    pub steering: Option<Vec<Number>>,
    pub attributes: Attributes,
    /// Whether it constructs program-scope variables. Such kernels run once, in order and as one work-item, before
    /// any other reads the program's data. The application does not see them.
    pub is_initialiser: bool,
    /// The number by which other kernels enqueue it, if it runs a block. It has the `images` of the kernels that it
    /// descends from, with empty values between them, then the block's literal, and then local arguments. The application
    /// does not see it.
    pub block: Option<u32>,
    /// Whether a work-group of X × Y × Z may be dispatched as one of X × YZ × 1.
    pub folds_depth: bool,
    /// Whether the local size must divide the global size.
    pub uniform_work_groups: bool,
    /// Whether the kernel uses sub-group operations or ids, and so needs a known sub-group size. Each work-group
    /// then runs as one row.
    pub uses_sub_groups: bool,
    /// The size of sub-groups, if it works on matrices and so needs every one to be full.
    pub full_sub_groups: Option<u32>,
    /// Present if the kernel has a second module, in which the device's work-group `g` of this dimension runs the
    /// dispatch's work-groups `2g` and `2g + 1`.
    pub paired_axis: Option<u8>,
    /// Whether the kernel may reach global memory through addresses that are not based on an argument.
    pub indirect_access: bool,
    /// The payload offsets of the arguments that it plainly writes through. It may write through others too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub stored_to: BTreeSet<u32>,
    /// Whether it loops, and reads global memory in a way that sees what the host writes meanwhile. Only PTX says so.
    pub may_wait_for_host: bool,
    /// The calls of `printf`, indexed by the first word of a record in the printf buffer.
    pub printf_calls: Vec<PrintfCall>,
    /// Descriptor set 0, by binding number. Only kernels that reach an image have one.
    pub bindings: Vec<Binding>,
    /// Present if it was compiled to check itself, and has anything to check or enqueues others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
}

impl KernelDescriptor {
    /// Whether it has a variant that serves every local size. See [`crate::tiles`].
    pub fn can_run_in_tiles(&self) -> bool {
        self.implicit_arguments.iter().any(|argument| argument.value == Implicit::Tiles)
    }

    /// Whether the application can make a kernel object of it.
    pub fn is_visible(&self) -> bool {
        !self.is_initialiser && self.block.is_none()
    }

    /// Its image arguments, each with its index.
    pub fn images(&self) -> Vec<(usize, ImageType)> {
        let image = |(index, argument): (usize, &Argument)| match argument.kind {
            ArgumentKind::Image(ty) => Some((index, ty)),
            _ => None,
        };
        self.arguments.iter().enumerate().filter_map(image).collect()
    }

    /// Whether it has to do with device queues, their events or blocks. See [`crate::enqueue`].
    pub fn enqueues(&self) -> bool {
        self.implicit_arguments.iter().any(|argument| argument.value.concerns_queues())
    }

    /// The size of every work-group, where that is known. The last of a range may be smaller than is required.
    pub(crate) fn fixed_local_size(&self) -> Option<[u32; 3]> {
        self.attributes.required_work_group_size.filter(|_| self.uniform_work_groups)
    }

    /// Whether this offset of the payload lies in an argument that is passed by value.
    pub(crate) fn is_by_value(&self, offset: u32) -> bool {
        let after = self.arguments.partition_point(|argument| argument.offset <= offset);
        let holds =
            |argument: &Argument| argument.kind == ArgumentKind::Value && offset - argument.offset < argument.size;
        self.arguments[..after].last().is_some_and(holds)
    }

    /// In each dimension of a dispatch.
    pub(crate) fn greatest_local_size(&self, machine: &Machine) -> [u32; 3] {
        let required = self.attributes.required_work_group_size.filter(|_| !self.folds_depth);
        required.unwrap_or([machine.max_work_group_size; 3])
    }

    pub(crate) fn pointer_arguments(&self) -> PointerArguments {
        let pointer = |argument: &Argument| match argument.kind {
            ArgumentKind::Global { .. } | ArgumentKind::Constant | ArgumentKind::Pipe { .. } => {
                Some((argument.offset, Space::Global))
            }
            ArgumentKind::Local { .. } => Some((argument.offset, Space::Local)),
            _ => None,
        };
        self.arguments.iter().filter_map(pointer).collect()
    }
}

/// How the payload reaches the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PayloadRoute {
    #[default]
    Direct,
    /// The kernel is given only the payload's device address, which is a multiple of 16.
    Buffer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// Where its bytes stand in the payload.
    pub offset: u32,
    pub size: u32,
    pub alignment: u32,
    /// Absent when the module does not carry it.
    pub info: Option<ArgumentInfo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// A scalar, vector or struct, copied into the payload.
    Value,
    /// A 64-bit device address, zero for null. `written` is false when the kernel provably only reads through it.
    Global { written: bool },
    /// A 64-bit device address.
    Constant,
    /// A 32-bit byte offset into the local block, a multiple of `alignment`.
    Local { alignment: u32 },
    /// It has a mode, bindings and implicit arguments, and nothing of its own in the payload.
    Image(ImageType),
    /// It has only a mode.
    Sampler,
    /// The 64-bit device address of a [pipe](crate::pipe), which reading changes too.
    Pipe { writes: bool },
    /// The 64-bit device address of a [device queue](crate::enqueue).
    Queue,
}

/// What `clGetKernelArgInfo` reports, beyond the argument's kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentInfo {
    pub name: String,
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

/// A 64-bit value in the payload that the runtime supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImplicitArgument {
    pub value: Implicit,
    pub offset: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attributes {
    pub required_work_group_size: Option<[u32; 3]>,
    pub work_group_size_hint: Option<[u32; 3]>,
    /// A type's name, such as `float4`.
    pub vector_type_hint: Option<String>,
    pub required_sub_group_size: Option<u32>,
}

/// What the first work-item whose `assert` fails leaves for the host. Texts are addresses in the program's data.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FailedAssertion {
    /// The runtime sets 0.
    pub happened: u64,
    pub condition: u64,
    pub file: u64,
    pub line: u64,
    pub function: u64,
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
}

impl FailedAssertion {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u64>();
}

/// The printf buffer starts with two 32-bit words: the bytes of records asked for so far (the runtime sets 0), and
/// the room for records, a multiple of 8 (the runtime sets it). Whole records follow, up to either of those or to a
/// word of all ones. A record is made of 64-bit words: the index of its call, the device address of its format, then
/// one word for each lane of each argument, zero-extended.
/// Copies of the strings that are not constants follow; [`crate::printf::COPIED`] says how they are found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintfCall {
    pub arguments: Vec<PrintfArgument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintfArgument {
    /// Pointers count as integers; a string is an address in the program's data.
    pub is_float: bool,
    pub lane_bytes: u8,
    pub lanes: u8,
}
