//! From the structured IR to Vulkan SPIR-V.

mod arithmetic;
mod control;
mod image;
mod inputs;
mod lifetimes;
mod memory;
mod sub_group;
mod synchronisation;
mod writer;

use rspirv::dr::Operand;
use rustc_hash::FxHashMap;
use spirv::{Capability, ExecutionMode, Word};

use self::control::Bindings;
use self::lifetimes::{Lifetimes, Name};
use self::writer::Writer;
use crate::descriptor::KernelDescriptor;
use crate::image::Binding;
use crate::ir::{Array, Def, Function, Inst, Op, Type, Value};
use crate::structurise::Structure;
use crate::{Error, MathMode, Result, Target};

struct Emitter<'a> {
    function: &'a Function,
    structure: &'a Structure,
    target: &'a Target,
    descriptor: &'a KernelDescriptor,
    out: Writer,
    bindings: Bindings,
    inputs: inputs::Inputs,
    arrays: FxHashMap<Array, Word>,
    bound: FxHashMap<Binding, Word>,
}

pub fn emit(
    function: &Function,
    structure: &Structure,
    descriptor: &KernelDescriptor,
    math: MathMode,
    target: &Target,
) -> Result<Vec<u32>> {
    let mut out = Writer::new(target.vulkan_memory_model);
    let inputs = inputs::Inputs::declare(&mut out, function, descriptor.uses_sub_groups);
    let bindings = Bindings::new(Lifetimes::of(function, structure));
    let mut emitter = Emitter {
        function,
        structure,
        target,
        out,
        bindings,
        inputs,
        descriptor,
        arrays: FxHashMap::default(),
        bound: FxHashMap::default(),
    };
    emitter.body();
    emitter.check_capabilities(&descriptor.name)?;
    emitter.execution_modes(math);
    Ok(emitter.out.finish())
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
            Op::Image(op) => self.image(op, &data.args),
            Op::Mode(argument) => vec![self.mode(argument)],
            Op::Input(input) => vec![self.input(input)],
            Op::Payload(offset) => vec![self.payload(offset, ty)],
            op => vec![self.arithmetic(op, &data.args, ty)],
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

    fn execution_modes(&mut self, math: MathMode) {
        let widths =
            [(Type::F16, self.target.half), (Type::F32, Some(self.target.single)), (Type::F64, self.target.double)];
        for (ty, support) in widths {
            let Some(support) = support.filter(|_| self.out.uses(ty)) else { continue };
            let keeps_specials = support.can_preserve_specials && !(math.finite_only && math.relaxed);
            let keeps_denormals =
                support.can_preserve_denormals && support.keeps_denormals && !(math.flush_denormals && ty == Type::F32);
            // Asking for the rounding that devices use anyway makes some of them divide floats slowly.
            let rounds = support.can_round_to_nearest && (ty != Type::F32 || math.rounded_divide_sqrt);
            let modes = [
                (keeps_specials, ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve),
                (keeps_denormals, ExecutionMode::DenormPreserve, Capability::DenormPreserve),
                (rounds, ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
            ];
            for (_, mode, capability) in modes.into_iter().filter(|mode| mode.0) {
                self.out.require(capability);
                self.out.execution_mode(mode, &[Operand::LiteralBit32(ty.bits())]);
            }
        }
        if self.target.maximal_reconvergence {
            self.out.extension("SPV_KHR_maximal_reconvergence");
            self.out.execution_mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
    }
}
