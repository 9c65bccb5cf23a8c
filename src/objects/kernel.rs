//! Kernel objects: a kernel's code on each device, and the arguments set so far.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pyroclast_compiler::descriptor::{Argument, ArgumentKind, KernelDescriptor};
use pyroclast_compiler::image::ImageAccess;
use smallvec::SmallVec;

use crate::cl::*;
use crate::engine::kernels::{Code, Precedent};
use crate::objects::device::Device;
use crate::objects::device_queue::DeviceQueue;
use crate::objects::header::{Header, ObjectKind};
use crate::objects::memory::{Memory, READ_BY_KERNELS_ONLY};
use crate::objects::program::Program;
use crate::objects::sampler::Sampler;
use crate::{Error, Result, bail, ensure, error};

#[repr(C)]
pub struct Kernel {
    pub header: Header,
    /// One for each device that the program is built for. Their arguments agree.
    codes: Vec<Code>,
    pub(crate) values: Mutex<Vec<Value>>,
    /// Addresses in the buffers that it reaches other than through its arguments.
    pub(crate) indirect_pointers: Mutex<Vec<u64>>,
    pub(crate) precedent: Precedent,
    pub program: Arc<Program>,
    /// While a program has kernels, it cannot be built again.
    _attachment: Arc<()>,
}

#[derive(Clone)]
pub(crate) enum Value {
    Unset,
    Bytes(SmallVec<[u8; 16]>),
    /// Or a pipe. A kernel does not keep its arguments alive.
    Buffer(Option<Weak<Memory>>),
    /// A device address.
    Pointer(u64),
    /// A size in bytes.
    Local(u64),
    Image(Weak<Memory>),
    /// Its mode.
    Sampler(u32),
    Queue(Arc<DeviceQueue>),
}

impl Kernel {
    pub(crate) fn new(program: Arc<Program>, codes: Vec<Code>, attachment: Arc<()>) -> Arc<Self> {
        let values = Mutex::new(vec![Value::Unset; codes[0].descriptor().arguments.len()]);
        Arc::new(Kernel {
            header: Header::new(ObjectKind::Kernel),
            codes,
            values,
            indirect_pointers: Mutex::default(),
            precedent: Precedent::default(),
            program,
            _attachment: attachment,
        })
    }

    /// A new kernel with the same arguments.
    pub fn duplicate(&self) -> Arc<Self> {
        let copy = Kernel::new(self.program.clone(), self.codes.clone(), self._attachment.clone());
        copy.values.lock().clone_from(&self.values.lock());
        copy.indirect_pointers.lock().clone_from(&self.indirect_pointers.lock());
        copy
    }

    /// For what is the same on every device.
    pub fn descriptor(&self) -> &KernelDescriptor {
        self.codes[0].descriptor()
    }

    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    pub fn code_for(&self, device: &Device) -> Result<&Code> {
        let code = self.codes.iter().find(|code| device.is_run_by(code.module.engine));
        code.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for {}", device.name()))
    }

    pub fn argument(&self, index: usize) -> Result<&Argument> {
        let KernelDescriptor { name, arguments, .. } = self.descriptor();
        let count = arguments.len();
        arguments
            .get(index)
            .ok_or_else(|| error!(CL_INVALID_ARG_INDEX, "{name} has {count} arguments, and no number {index}"))
    }

    /// Fails unless the argument `is_right` for what is being set.
    fn set(&self, index: usize, is_right: fn(ArgumentKind) -> bool, value: Value) -> Result<()> {
        ensure!(is_right(self.argument(index)?.kind), CL_INVALID_ARG_VALUE, "argument {index} is of another kind");
        self.values.lock()[index] = value;
        Ok(())
    }

    pub fn set_bytes(&self, index: usize, bytes: &[u8]) -> Result<()> {
        let (size, given) = (self.argument(index)?.size as usize, bytes.len());
        ensure!(given == size, CL_INVALID_ARG_SIZE, "argument {index} takes {size} bytes, not {given}");
        self.set(index, |kind| kind == ArgumentKind::Value, Value::Bytes(SmallVec::from_slice(bytes)))
    }

    pub fn set_buffer(&self, index: usize, buffer: Option<&Arc<Memory>>) -> Result<()> {
        if let Some(buffer) = buffer {
            buffer.as_buffer()?;
            let is_ours = Arc::ptr_eq(&buffer.context, &self.program.context);
            ensure!(is_ours, CL_INVALID_MEM_OBJECT, "the buffer belongs to another context");
            let is_refused =
                buffer.is_immutable() && self.descriptor().stored_to.contains(&self.argument(index)?.offset);
            ensure!(
                !is_refused,
                CL_INVALID_ARG_VALUE,
                "the buffer is immutable, and the kernel writes argument {index}"
            );
        }
        self.set(index, is_pointer, Value::Buffer(buffer.map(Arc::downgrade)))
    }

    pub fn set_pipe(&self, index: usize, pipe: &Arc<Memory>) -> Result<()> {
        pipe.as_pipe()?;
        let is_ours = Arc::ptr_eq(&pipe.context, &self.program.context);
        ensure!(is_ours, CL_INVALID_MEM_OBJECT, "the pipe belongs to another context");
        self.set(index, |kind| matches!(kind, ArgumentKind::Pipe { .. }), Value::Buffer(Some(Arc::downgrade(pipe))))
    }

    pub fn set_queue(&self, index: usize, queue: &Arc<DeviceQueue>) -> Result<()> {
        self.set(index, |kind| kind == ArgumentKind::Queue, Value::Queue(queue.clone()))
    }

    pub fn set_pointer(&self, index: usize, address: u64) -> Result<()> {
        self.set(index, is_pointer, Value::Pointer(address))
    }

    pub fn set_indirect_pointers(&self, addresses: Vec<u64>) {
        *self.indirect_pointers.lock() = addresses;
    }

    pub fn set_image(&self, index: usize, memory: &Arc<Memory>) -> Result<()> {
        let ArgumentKind::Image(ty) = self.argument(index)?.kind else {
            bail!(CL_INVALID_ARG_VALUE, "argument {index} is not an image");
        };
        let is_ours = Arc::ptr_eq(&memory.context, &self.program.context);
        ensure!(is_ours, CL_INVALID_MEM_OBJECT, "the image belongs to another context");
        let is_alike = memory.as_image()?.geometry.shape == ty.shape;
        ensure!(is_alike, CL_INVALID_MEM_OBJECT, "argument {index} takes another type of image");
        let forbidding = match ty.access {
            ImageAccess::Read => CL_MEM_WRITE_ONLY,
            ImageAccess::Write => READ_BY_KERNELS_ONLY,
            ImageAccess::ReadWrite => CL_MEM_WRITE_ONLY | READ_BY_KERNELS_ONLY,
        };
        ensure!(
            memory.flags & forbidding == 0,
            CL_INVALID_ARG_VALUE,
            "the image's flags forbid the access of argument {index}"
        );
        self.set(index, |_| true, Value::Image(Arc::downgrade(memory)))
    }

    pub fn set_sampler(&self, index: usize, sampler: &Sampler) -> Result<()> {
        let is_ours = Arc::ptr_eq(&sampler.context, &self.program.context);
        ensure!(is_ours, CL_INVALID_SAMPLER, "the sampler belongs to another context");
        self.set(index, |kind| kind == ArgumentKind::Sampler, Value::Sampler(sampler.mode()))
    }

    pub fn set_local(&self, index: usize, size: u64) -> Result<()> {
        self.set(index, |kind| matches!(kind, ArgumentKind::Local { .. }), Value::Local(size))
    }

    pub fn check_arguments(&self) -> Result<()> {
        self.values
            .lock()
            .iter()
            .position(|value| matches!(value, Value::Unset))
            .map_or(Ok(()), |index| Err(self.unset(index)))
    }

    pub(crate) fn unset(&self, index: usize) -> Error {
        error!(CL_INVALID_KERNEL_ARGS, "argument {index} of {} is not set", self.descriptor().name)
    }

    /// The local memory of the kernel's own variables, and of the arguments set so far.
    pub fn local_bytes(&self, code: &Code) -> u64 {
        let mut bytes = code.descriptor().local_memory_size.into();
        for (argument, value) in code.descriptor().arguments.iter().zip(&*self.values.lock()) {
            if let Value::Local(size) = value {
                place_local(&mut bytes, argument.kind, *size);
            }
        }
        bytes
    }
}

fn is_pointer(kind: ArgumentKind) -> bool {
    matches!(kind, ArgumentKind::Global { .. } | ArgumentKind::Constant)
}

/// Appends a local argument to a block of `used` bytes, and gives its offset.
pub(crate) fn place_local(used: &mut u64, kind: ArgumentKind, size: u64) -> u64 {
    let alignment = if let ArgumentKind::Local { alignment } = kind { alignment.max(1) } else { 1 };
    let offset = used.checked_next_multiple_of(alignment.into()).unwrap_or(u64::MAX);
    *used = offset.saturating_add(size);
    offset
}
