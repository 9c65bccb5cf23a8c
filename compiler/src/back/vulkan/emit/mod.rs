//! From the structured IR to Vulkan SPIR-V.

mod arithmetic;
mod calls;
mod clock;
mod control;
mod float_controls;
mod image;
mod inputs;
mod lifetimes;
mod long_halves;
mod matrix;
mod memory;
mod sub_group;
mod synchronisation;
mod writer;

use rustc_hash::FxHashMap;
use spirv::{Capability, ExecutionMode, Word};

use self::control::Bindings;
use self::lifetimes::{Lifetimes, Name};
use self::writer::Writer;
use crate::abi::MathMode;
use crate::abi::descriptor::KernelDescriptor;
use crate::abi::image::Binding;
use crate::back::vulkan::VulkanTarget;
use crate::back::vulkan::structurise::{Structure, structurise};
use crate::ir::{Array, Callee, Def, Function, Inst, Matrix, Op, Value};
use crate::{Error, Result};

struct Emitter<'a> {
    function: &'a Function,
    structure: &'a Structure,
    target: &'a VulkanTarget,
    math: MathMode,
    descriptor: &'a KernelDescriptor,
    out: Writer,
    bindings: Bindings,
    inputs: inputs::Inputs,
    arrays: FxHashMap<Array, Word>,
    bound: FxHashMap<Binding, Word>,
    callees: FxHashMap<Callee, Word>,
    /// The matrices that this block has made, by their types and elements.
    matrices: FxHashMap<(Matrix, Vec<Value>), Word>,
}

pub fn emit(
    function: &Function,
    callees: &[(Callee, Function)],
    descriptor: &KernelDescriptor,
    math: MathMode,
    target: &VulkanTarget,
) -> Result<Vec<u8>> {
    let mut out = Writer::new(target);
    let structure = &structurise(function)?;
    let structures = callees.iter().map(|(_, callee)| structurise(callee)).collect::<Result<Vec<_>>>()?;
    let functions = callees.iter().map(|(_, callee)| callee).chain([function]);
    let inputs = inputs::Inputs::declare(&mut out, functions.clone(), descriptor.uses_sub_groups);
    let ids = callees.iter().map(|&(callee, _)| (callee, out.fresh_id())).collect();
    let bindings = Bindings::new(Lifetimes::of(function, structure));
    let mut emitter = Emitter {
        function,
        structure,
        target,
        math,
        out,
        bindings,
        inputs,
        descriptor,
        arrays: FxHashMap::default(),
        bound: FxHashMap::default(),
        callees: ids,
        matrices: FxHashMap::default(),
    };
    emitter.define(writer::MAIN);
    for ((callee, function), structure) in callees.iter().zip(&structures) {
        (emitter.function, emitter.structure) = (function, structure);
        emitter.bindings = Bindings::new(Lifetimes::of(function, structure));
        emitter.define(emitter.callees[callee]);
    }
    emitter.check_capabilities(&descriptor.name)?;
    emitter.float_modes(functions);
    if target.maximal_reconvergence {
        emitter.out.extension("SPV_KHR_maximal_reconvergence");
        emitter.out.execution_mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
    }
    Ok(emitter.out.finish().into_iter().flat_map(u32::to_le_bytes).collect())
}

impl Emitter<'_> {
    fn id(&mut self, value: Value) -> Word {
        let ty = self.function.ty(value);
        match self.function.def(value) {
            Def::Const(bits) => self.out.constant(ty, bits),
            // Drivers spread an undefined operand to results that OpenCL defines, such as a word that is only
            // partly written.
            Def::Undef => self.out.constant(ty, 0),
            _ => self.bindings.get(Name::Value(value)).expect("a value is emitted before its uses"),
        }
    }

    fn instruction(&mut self, inst: Inst) {
        let data = &self.function.insts[inst];
        let ty = self.function.result_type(inst);
        let results = match data.op {
            Op::Load(access) => self.load(access, data.args[0], ty, data.results().len()),
            Op::Store(access) => return self.store(access, data.args[0], &data.args[1..]),
            Op::Atomic(op, place) => Vec::from_iter(self.atomic(op, place, &data.args, self.function.accessed(inst).0)),
            Op::Barrier | Op::Fence => return self.barrier(&data.args),
            Op::SubGroup(op) => self.sub_group(op, &data.args, ty, data.results().len()),
            Op::Matrix(op) => self.matrix(op, inst),
            Op::Image(op) => self.image(op, &data.args),
            Op::Call(callee) => self.call(callee, &data.args, &self.function.types(data.results())),
            Op::Clock(scope) => vec![self.clock(scope)],
            Op::Mode(argument) => vec![self.mode(argument)],
            Op::Input(input) => vec![self.input(input)],
            Op::Payload(offset) => vec![self.payload(offset, ty)],
            op => vec![self.long_halves(op, &data.args, ty).unwrap_or_else(|| self.arithmetic(op, &data.args, ty))],
        };
        for (result, id) in data.results().zip(results) {
            self.bindings.set(Name::Value(result), Some(id));
        }
    }

    fn check_capabilities(&self, kernel: &str) -> Result<()> {
        let target = self.target;
        let needs = [
            (Capability::Float64, target.double.is_some(), "double precision"),
            (Capability::Float16, target.half.is_some(), "half precision"),
            (Capability::StorageImageWriteWithoutFormat, target.images, "an image"),
            (Capability::StorageImageReadWithoutFormat, target.read_write_images, "a read-write image"),
            (Capability::Int64Atomics, target.int64_atomics, "a 64-bit atomic"),
        ];
        match needs.into_iter().find(|&(capability, offered, _)| !offered && self.out.requires(capability)) {
            Some((.., what)) => {
                Err(Error::Program(format!("the kernel `{kernel}` uses {what}, which this device does not offer")))
            }
            None => Ok(()),
        }
    }
}
