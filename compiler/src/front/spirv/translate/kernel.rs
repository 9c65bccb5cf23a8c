//! Kernels: their arguments and attributes, and a function that reads the payload and calls them.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, FunctionParameterAttribute, Op, StorageClass};

use super::Translator;
use super::enqueue::Block;
use super::linker::Linker;
use super::types::{Ty, TypeKind};
use crate::abi::MathMode;
use crate::abi::descriptor::{Argument, ArgumentInfo, ArgumentKind, Attributes, KernelDescriptor};
use crate::abi::enqueue::LOCAL_ALIGNMENT;
use crate::abi::image::ImageType;
use crate::front::clang::built_ins::BLOCK_MARK;
use crate::front::spirv::reader::{EntryPoint, Id, Module, invalid};
use crate::front::spirv::symbols::{Source, Symbol};
use crate::ir::{self, Access, Function, IntOp, Space, Terminator, Type, Value, Values};
use crate::{Error, Result, limits};

/// Local arguments are aligned for the widest access, whatever their type.
const MIN_LOCAL_ALIGNMENT: u32 = 16;
/// The payload is read in words and double words.
const PAYLOAD_ALIGNMENTS: (u32, u32) = (4, 8);

/// How much is done to loops that pays only in some kernels. Each step includes the one before.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Daring {
    /// Not even what usually pays.
    None,
    #[default]
    Usual,
    /// They run several rounds at a time, or load their tiles a round ahead.
    EarlyLoads,
    /// Longer ones are unrolled.
    Unrolling,
}

#[derive(Clone)]
pub struct TranslatedKernel {
    pub function: Function,
    /// Complete as far as the explicit arguments and the attributes go.
    pub descriptor: KernelDescriptor,
    /// The payload offsets of the `restrict` arguments.
    pub restricted: Vec<u32>,
    /// Those of the pointers that are known to suit the widest access.
    pub aligned: Vec<u32>,
    pub daring: Daring,
    /// Whether it may read its payload at offsets that are not constant.
    pub indexes_payload: bool,
    pub math: MathMode,
}

/// What a block's descriptor has before its own parameters, and the size of what the first of those points to.
type Start = (KernelDescriptor, Option<u32>);

impl Linker<'_> {
    pub fn kernels(&mut self) -> Result<Vec<TranslatedKernel>> {
        let (mut kernels, mut names) = (Vec::new(), FxHashSet::default());
        for unit in self.symbols.units.clone() {
            let notes = ArgumentNotes::of(&unit.module);
            for entry in unit.module.entry_points.iter().filter(|entry| !is_of_block(&unit.module, entry)) {
                if !is_initialiser(&unit.module, entry) && !names.insert(entry.name.clone()) {
                    return Err(Error::Program(format!("the kernel `{}` is defined more than once", entry.name)));
                }
                kernels.push(self.kernel(&unit, entry, &notes, Start::default())?);
            }
        }
        Ok(kernels)
    }

    /// `images` are those of the kernels from which the block descends.
    pub(super) fn kernel_of_block(&mut self, number: u32, images: &[(usize, ImageType)]) -> Result<TranslatedKernel> {
        let Block { function, literal_bytes } = self.blocks[number as usize].clone();
        let entry = EntryPoint { function: function.id, name: function.name() };
        // A captured image is the index of the first kernel's argument, so those keep their places.
        let gap = Argument { kind: ArgumentKind::Value, offset: 0, size: 0, alignment: 1, info: None };
        let mut arguments = vec![gap; images.last().map_or(0, |(index, _)| index + 1)];
        images.iter().for_each(|&(index, ty)| arguments[index].kind = ArgumentKind::Image(ty));
        let (first_local, start) =
            (arguments.len() + 1, KernelDescriptor { block: Some(number), arguments, ..KernelDescriptor::default() });
        let mut kernel =
            self.kernel(&function.source, &entry, &ArgumentNotes::default(), (start, Some(literal_bytes)))?;
        for argument in kernel.descriptor.arguments.iter_mut().skip(first_local) {
            let ArgumentKind::Local { alignment } = &mut argument.kind else {
                return Err(invalid(format!(
                    "the block `{}` takes more than its literal and local pointers",
                    entry.name
                )));
            };
            *alignment = LOCAL_ALIGNMENT;
        }
        Ok(kernel)
    }

    fn kernel(
        &mut self,
        unit: &Source,
        entry: &EntryPoint,
        notes: &ArgumentNotes,
        start: Start,
    ) -> Result<TranslatedKernel> {
        let mut function = Function::named(&entry.name);
        let (descriptor, restricted) = Translator::new(self, unit, &mut function).kernel(entry, notes, start)?;
        self.spent += function.size();
        // A back end rounds all of a kernel's quotients or none, and the kernel may call into any unit.
        let rounded_divide_sqrt = self.symbols.units.iter().any(|unit| unit.math.rounded_divide_sqrt);
        Ok(TranslatedKernel {
            function,
            descriptor,
            restricted,
            aligned: Vec::new(),
            daring: Daring::default(),
            indexes_payload: false,
            math: MathMode { rounded_divide_sqrt, ..unit.math },
        })
    }
}

impl Translator<'_, '_> {
    fn kernel(
        &mut self,
        entry: &EntryPoint,
        notes: &ArgumentNotes,
        (start, mut literal_bytes): Start,
    ) -> Result<(KernelDescriptor, Vec<u32>)> {
        let mut descriptor = KernelDescriptor {
            name: entry.name.clone(),
            attributes: self.attributes(entry, notes)?,
            is_initialiser: is_initialiser(self.module, entry),
            uniform_work_groups: self.source.uniform_work_groups,
            ..start
        };
        let (mut args, mut restricted) = (Values::new(), Vec::new());
        let mut infos = notes.arguments_of(&entry.name).into_iter();
        for parameter in self.module.function(entry.function)?.filter(|inner| inner.is(Op::FunctionParameter)) {
            let (ty, id) = (self.ty(parameter.word(0)?)?, parameter.word(1)?);
            let (kind, size, alignment) = match literal_bytes.take() {
                Some(bytes) => ty.pointer().map(|_| (ArgumentKind::Value, u64::from(bytes).next_multiple_of(8), 8))?,
                None => self.argument_layout(id, &ty)?,
            };
            let offset =
                descriptor.payload_size.next_multiple_of(alignment.clamp(PAYLOAD_ALIGNMENTS.0, PAYLOAD_ALIGNMENTS.1));
            limits::PAYLOAD_BYTES.check(u64::from(offset) + size)?;
            descriptor.payload_size = (offset + size.max(1) as u32).next_multiple_of(4);
            let info = infos.next().map(|info| ArgumentInfo { name: self.module.name(id).unwrap_or_default(), ..info });
            let alignment = alignment.min(PAYLOAD_ALIGNMENTS.1);
            let argument = Argument { kind, offset, size: size as u32, alignment, info };
            let handle = self.image_argument(kind, descriptor.arguments.len() as u32);
            args.extend(handle.unwrap_or_else(|| self.read_argument(&argument, &ty)));
            restricted.extend(self.has_attribute(id, FunctionParameterAttribute::NoAlias).then_some(offset));
            descriptor.arguments.push(argument);
        }
        if descriptor.is_initialiser && !descriptor.arguments.is_empty() {
            return Err(invalid("an initialiser has parameters"));
        }
        self.call(&Symbol { source: self.linker.symbols.source(self.source.role), id: entry.function }, &args, &[])?;
        self.builder.terminate(Terminator::returning(Values::new()));
        self.check_growth()?;
        Ok((descriptor, restricted))
    }

    /// The kind, size and alignment of an argument.
    fn argument_layout(&mut self, id: Id, ty: &Rc<Ty>) -> Result<(ArgumentKind, u64, u32)> {
        let pointer = match ty.kind {
            TypeKind::Pointer(pointer) => pointer,
            TypeKind::Image(image) => return Ok((ArgumentKind::Image(image), 0, 1)),
            TypeKind::Sampler => return Ok((ArgumentKind::Sampler, 0, 1)),
            TypeKind::Pipe { writes } => return Ok((ArgumentKind::Pipe { writes }, 8, 8)),
            TypeKind::Queue => return Ok((ArgumentKind::Queue, 8, 8)),
            TypeKind::Vector(Type::Bool, _) | TypeKind::Event | TypeKind::Token => {
                return Err(invalid("a kernel takes a boolean, an event or a reservation"));
            }
            _ => return Ok((ArgumentKind::Value, ty.size, ty.align)),
        };
        Ok(match pointer.class {
            _ if self.has_attribute(id, FunctionParameterAttribute::ByVal) => {
                let pointee = self.pointee(pointer)?;
                (ArgumentKind::Value, pointee.size, self.alignment_of(id, &pointee)?)
            }
            StorageClass::CrossWorkgroup | StorageClass::Generic => (ArgumentKind::Global { written: true }, 8, 8),
            StorageClass::UniformConstant => (ArgumentKind::Constant, 8, 8),
            StorageClass::Workgroup => {
                let pointee = if pointer.pointee.is_some() { self.pointee(pointer)? } else { ty.clone() };
                (ArgumentKind::Local { alignment: self.alignment_of(id, &pointee)?.max(MIN_LOCAL_ALIGNMENT) }, 4, 4)
            }
            _ => return Err(invalid("a kernel takes a pointer to private memory")),
        })
    }

    fn read_argument(&mut self, argument: &Argument, ty: &Ty) -> Values {
        let unit = Type::int(argument.alignment.max(4));
        let mut read = |offset| self.builder.op(ir::Op::Payload(argument.offset + offset), &[], unit);
        let words: Values = (0..argument.size).step_by(unit.bytes() as usize).map(&mut read).collect();
        let value = match (argument.kind, &ty.kind) {
            (ArgumentKind::Local { .. }, _) => {
                let offset = self.builder.unsigned(words[0], Type::I64);
                self.builder.int_with(IntOp::Add, offset, Space::Local.origin())
            }
            (ArgumentKind::Value, TypeKind::Pointer(_)) => self.spill(&words, unit),
            _ => return self.unpack(&words, unit, ty),
        };
        Values::from_elem(value, 1)
    }

    /// The address of a private variable that holds these words.
    fn spill(&mut self, words: &[Value], unit: Type) -> Value {
        let address = self.builder.function.add_slot(words.len() as u64 * u64::from(unit.bytes()), MIN_LOCAL_ALIGNMENT);
        if !words.is_empty() {
            self.builder.store(Access::plain(Space::Private, unit.bytes()), address, words);
        }
        address
    }

    fn unpack(&mut self, words: &[Value], unit: Type, ty: &Ty) -> Values {
        let address = self.spill(words, unit);
        self.load_value(Access::plain(Space::Private, unit.bytes()), address, ty)
    }

    fn attributes(&mut self, entry: &EntryPoint, notes: &ArgumentNotes) -> Result<Attributes> {
        let function = entry.function;
        let first_operand =
            |mode| self.module.execution_mode(function, mode).map(|operands| operands.word(0)).transpose();
        Ok(Attributes {
            vector_type_hint: (notes.items("vec_type_hint", &entry.name).next().map(String::from))
                .or_else(|| spelled_hint(self.module, entry))
                .or(first_operand(ExecutionMode::VecTypeHint)?.and_then(hinted_type)),
            required_sub_group_size: first_operand(ExecutionMode::SubgroupSize)?,
            required_work_group_size: self.sizes(function, ExecutionMode::LocalSize, ExecutionMode::LocalSizeId)?,
            work_group_size_hint: self.sizes(function, ExecutionMode::LocalSizeHint, ExecutionMode::LocalSizeHintId)?,
        })
    }

    fn sizes(&mut self, function: Id, as_literals: ExecutionMode, as_ids: ExecutionMode) -> Result<Option<[u32; 3]>> {
        if let Some(literals) = self.module.execution_mode(function, as_literals) {
            return Ok(Some([literals.word(0)?, literals.word(1)?, literals.word(2)?]));
        }
        let Some(ids) = self.module.execution_mode(function, as_ids) else { return Ok(None) };
        let mut size = |dimension| Ok::<_, Error>(self.constant_bits(ids.word(dimension)?)? as u32);
        Ok(Some([size(0)?, size(1)?, size(2)?]))
    }
}

/// Release 0.1's binaries have the hint as an annotation on the kernel's function, which the entry point may only wrap.
fn spelled_hint(module: &Module, entry: &EntryPoint) -> Option<String> {
    let function = module.exports.get(&entry.name).map_or(entry.function, |export| export.id);
    let mut annotations = module.decorations(function, spirv::Decoration::UserSemantic as u32);
    annotations.find_map(|text| Some(text.string(0).ok()?.strip_prefix("vec_type_hint:")?.to_owned()))
}

fn is_initialiser(module: &Module, entry: &EntryPoint) -> bool {
    module.execution_mode(entry.function, ExecutionMode::Initializer).is_some()
}

/// llvm-spirv makes an entry point of each block that is enqueued.
fn is_of_block(module: &Module, entry: &EntryPoint) -> bool {
    let takes_generic_pointer = || {
        let first = module.function(entry.function).ok()?.find(|inner| inner.is(Op::FunctionParameter))?;
        Some(module.definition(first.word(0).ok()?).ok()?.word(1).ok()? == StorageClass::Generic as u32)
    };
    entry.name.contains(BLOCK_MARK) && takes_generic_pointer() == Some(true)
}

fn hinted_type(hint: u32) -> Option<String> {
    let lane = ["char", "short", "int", "long", "half", "float", "double"].get(hint as usize & 0xffff)?;
    Some(if hint >> 16 > 1 { format!("{lane}{}", hint >> 16) } else { (*lane).to_owned() })
}

/// The strings in which the front end lists each kernel's argument types and qualifiers, and its hinted type.
#[derive(Default)]
struct ArgumentNotes(FxHashMap<(String, String), String>);

impl ArgumentNotes {
    fn of(module: &Module) -> Self {
        let note = |&id: &Id| {
            let text = module.definition(id).ok()?.string(1).ok()?;
            let (subject, rest) = text.split_once('.')?;
            let (kernel, list) = rest.split_once('.')?;
            Some(((subject.to_owned(), kernel.to_owned()), list.to_owned()))
        };
        Self(module.strings.iter().filter_map(note).collect())
    }

    /// Each item ends in a comma; those within a template's brackets do not count.
    fn items(&self, subject: &str, kernel: &str) -> impl Iterator<Item = &str> {
        let mut depth = 0;
        self.0.get(&(subject.to_owned(), kernel.to_owned())).map_or("", String::as_str).split_terminator(
            move |letter| {
                depth += i32::from(letter == '<') - i32::from(letter == '>');
                letter == ',' && depth == 0
            },
        )
    }

    fn arguments_of(&self, kernel: &str) -> Vec<ArgumentInfo> {
        let qualifiers = self.items("kernel_arg_type_qual", kernel).chain(std::iter::repeat(""));
        let info = |(type_name, qualifiers): (&str, &str)| ArgumentInfo {
            name: String::new(),
            type_name: type_name.to_owned(),
            is_const: qualifiers.contains("const"),
            is_restrict: qualifiers.contains("restrict"),
            is_volatile: qualifiers.contains("volatile"),
        };
        self.items("kernel_arg_type", kernel).zip(qualifiers).map(info).collect()
    }
}
