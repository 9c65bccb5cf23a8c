//! SPIR-V types, laid out as OpenCL C lays them out.

use std::rc::Rc;

use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

use super::Translator;
use super::image::image_type;
use crate::abi::image::{ImageType, Shape};
use crate::front::spirv::reader::{Id, Instruction, invalid};
use crate::ir::{Access, Matrix, Space, Type};
use crate::{Error, Result, limits};

pub struct Ty {
    pub kind: TypeKind,
    pub size: u64,
    pub align: u32,
    /// How many scalars a value of the type has.
    pub scalars: u64,
    /// The width of integers that are narrower than the lanes that hold them.
    pub odd_bits: Option<u32>,
    /// The width of an integer that takes several lanes.
    pub wide_bits: Option<u32>,
    /// Present if the lanes are a work-item's elements of a cooperative matrix.
    pub matrix: Option<Matrix>,
    depth: u32,
}

pub enum TypeKind {
    /// `void`, or a struct that is only declared.
    Empty,
    /// A scalar is a vector of one lane.
    Vector(Type, u32),
    Array(Rc<Ty>, u64),
    /// Each member with its byte offset.
    Struct(Vec<(Rc<Ty>, u64)>),
    Pointer(Pointer),
    /// An event of an asynchronous copy.
    Event,
    Pipe {
        writes: bool,
    },
    Queue,
    /// A reservation in a pipe, or an event of a device queue.
    Token,
    Image(ImageType),
    Sampler,
    SampledImage(Shape),
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub class: StorageClass,
    pub space: Space,
    /// Decoded only on demand, since a type may point to itself.
    pub pointee: Option<Id>,
}

impl Pointer {
    pub fn access(self, align: u32) -> Access {
        Access { invariant: self.class == StorageClass::UniformConstant, ..Access::plain(self.space, align) }
    }
}

/// Consecutive scalars of one type within a value.
pub struct Run {
    pub offset: u64,
    pub ty: Type,
    pub count: usize,
}

impl Ty {
    fn array(element: Rc<Ty>, length: u64) -> Self {
        let (size, scalars) = (element.size.saturating_mul(length), element.scalars.saturating_mul(length));
        let (align, depth) = (element.align, element.depth + 1);
        Self { size, scalars, align, depth, ..Self::handle(TypeKind::Array(element, length)) }
    }

    fn vector(lane: Type, count: u32) -> Self {
        let size = lane.bytes() * count.next_power_of_two();
        Self {
            kind: TypeKind::Vector(lane, count),
            size: size.into(),
            align: size,
            scalars: count.into(),
            odd_bits: None,
            wide_bits: None,
            matrix: None,
            depth: 0,
        }
    }

    fn handle(kind: TypeKind) -> Self {
        Self { kind, ..Self::vector(Type::I64, 1) }
    }

    /// The type of a scalar, or of a vector's lanes.
    pub fn lane(&self) -> Result<Type> {
        match self.kind {
            TypeKind::Vector(lane, _) => Ok(lane),
            TypeKind::Empty | TypeKind::Array(..) | TypeKind::Struct(_) => {
                Err(invalid("a scalar or vector type is needed"))
            }
            _ => Ok(Type::I64),
        }
    }

    pub fn pointer(&self) -> Result<Pointer> {
        match self.kind {
            TypeKind::Pointer(pointer) => Ok(pointer),
            _ => Err(invalid("a pointer is needed")),
        }
    }

    /// Call this only for types of few enough scalars.
    pub fn runs(&self) -> SmallVec<[Run; 2]> {
        let mut runs = SmallVec::new();
        self.add_runs(0, &mut runs);
        runs
    }

    fn add_runs(&self, offset: u64, runs: &mut SmallVec<[Run; 2]>) {
        match &self.kind {
            _ if self.scalars == 0 => {}
            &TypeKind::Vector(ty, count) => runs.push(Run { offset, ty, count: count as usize }),
            TypeKind::Array(element, length) => {
                (0..*length).for_each(|index| element.add_runs(offset + index * element.size, runs));
            }
            TypeKind::Struct(members) => members.iter().for_each(|(member, at)| member.add_runs(offset + at, runs)),
            _ => runs.push(Run { offset, ty: Type::I64, count: 1 }),
        }
    }

    pub fn scalar_types(&self) -> SmallVec<[Type; 16]> {
        self.runs().into_iter().flat_map(|run| std::iter::repeat_n(run.ty, run.count)).collect()
    }

    /// The type of a member, an element or a lane, with its byte offset.
    pub fn part(&self, index: u64) -> Option<(Rc<Self>, u64)> {
        match &self.kind {
            &TypeKind::Vector(lane, count) if index < count.into() => {
                Some((Rc::new(Self::vector(lane, 1)), index * u64::from(lane.bytes())))
            }
            TypeKind::Array(element, length) if index < *length => Some((element.clone(), index * element.size)),
            TypeKind::Struct(members) => members.get(index as usize).cloned(),
            _ => None,
        }
    }

    /// How many scalars come before a part that exists.
    pub fn scalars_before(&self, index: u64) -> u64 {
        match &self.kind {
            TypeKind::Array(element, _) => index * element.scalars,
            TypeKind::Struct(members) => members[..index as usize].iter().map(|(member, _)| member.scalars).sum(),
            _ => index,
        }
    }
}

impl Translator<'_, '_> {
    pub(super) fn is_type(&self, id: Id) -> bool {
        self.module.definition(id).ok().and_then(Instruction::op).is_some_and(Op::is_type)
    }

    pub(super) fn ty(&mut self, id: Id) -> Result<Rc<Ty>> {
        if let Some(ty) = self.linker.types.get(&(self.source.role, id)) {
            return Ok(ty.clone());
        }
        let ty = Rc::new(self.nested(|this| this.decode_type(id))?);
        limits::TYPE_BYTES.check(ty.size)?;
        limits::NESTING.check(ty.depth)?;
        self.linker.types.insert((self.source.role, id), ty.clone());
        Ok(ty)
    }

    pub(super) fn pointee(&mut self, pointer: Pointer) -> Result<Rc<Ty>> {
        self.ty(pointer.pointee.ok_or_else(|| invalid("a pointer with a type is needed"))?)
    }

    fn decode_type(&mut self, id: Id) -> Result<Ty> {
        let definition = self.module.definition(id)?;
        let unsupported = |what: String| Err(Error::Unsupported(what));
        Ok(match definition.op() {
            Some(Op::TypeVoid | Op::TypeOpaque) => Ty { size: 0, align: 1, scalars: 0, ..Ty::handle(TypeKind::Empty) },
            Some(Op::TypeBool) => Ty::vector(Type::Bool, 1),
            Some(Op::TypeInt) => integer_type(definition)?,
            Some(Op::TypeFloat) => match definition.words_from(1) {
                [16] => Ty::vector(Type::F16, 1),
                // Only conversions and matrices take a bfloat16, so it is held as its bits.
                [16, 0] => Ty::vector(Type::I16, 1),
                [32] => Ty::vector(Type::F32, 1),
                [64] => Ty::vector(Type::F64, 1),
                _ => return unsupported("a floating-point type other than half, float and double".into()),
            },
            Some(Op::TypeVector) => match (self.ty(definition.word(1)?)?, definition.word(2)?) {
                (lane, count @ 1..=64) if lane.scalars == 1 => {
                    Ty { odd_bits: lane.odd_bits, ..Ty::vector(lane.lane()?, count) }
                }
                (lane, _) if lane.wide_bits.is_some() => {
                    return unsupported("a vector of integers of over 64 bits".into());
                }
                _ => return Err(definition.malformed()),
            },
            Some(Op::TypeArray) => Ty::array(self.ty(definition.word(1)?)?, self.constant_bits(definition.word(2)?)?),
            Some(Op::TypeStruct) => self.struct_type(id, definition.words_from(1))?,
            Some(op @ (Op::TypePointer | Op::TypeUntypedPointerKHR)) => {
                let pointee = if op == Op::TypePointer { Some(definition.word(2)?) } else { None };
                let (class, space) = storage_class(definition.word(1)?)?;
                Ty::handle(TypeKind::Pointer(Pointer { class, space, pointee }))
            }
            Some(Op::TypeImage) => Ty::handle(TypeKind::Image(image_type(definition)?)),
            Some(Op::TypeCooperativeMatrixKHR) => {
                let matrix = self.matrix_type(definition)?;
                let (lane, length) = (matrix.element.ty(), self.linker.target.matrix_length(matrix) as u32);
                Ty { matrix: Some(matrix), align: lane.bytes(), ..Ty::vector(lane, length) }
            }
            Some(Op::TypeSampler) => Ty::handle(TypeKind::Sampler),
            Some(Op::TypeSampledImage) => match self.ty(definition.word(1)?)?.kind {
                TypeKind::Image(image) => Ty::handle(TypeKind::SampledImage(image.shape)),
                _ => return Err(definition.malformed()),
            },
            Some(Op::TypePipe) => {
                Ty::handle(TypeKind::Pipe { writes: definition.word(1)? == spirv::AccessQualifier::WriteOnly as u32 })
            }
            Some(Op::TypeQueue) => Ty::handle(TypeKind::Queue),
            Some(Op::TypeReserveId | Op::TypeDeviceEvent) => Ty::handle(TypeKind::Token),
            Some(Op::TypeEvent) => Ty::handle(TypeKind::Event),
            _ if self.is_type(id) => return unsupported(format!("a value of the SPIR-V type {}", definition.name())),
            _ => return Err(invalid(format!("%{id} is not a type"))),
        })
    }

    fn struct_type(&mut self, id: Id, member_ids: &[Id]) -> Result<Ty> {
        let is_packed = self.module.is_decorated(id, Decoration::CPacked);
        let (mut members, mut size, mut align, mut scalars, mut depth) = (Vec::new(), 0_u64, 1, 0, 0);
        for &member_id in member_ids {
            let member = self.ty(member_id)?;
            if !is_packed {
                size = size.next_multiple_of(member.align.into());
                align = align.max(member.align);
            }
            members.push((member.clone(), size));
            size += member.size;
            scalars += member.scalars;
            depth = depth.max(member.depth + 1);
        }
        Ok(Ty {
            kind: TypeKind::Struct(members),
            size: size.next_multiple_of(align.into()),
            align,
            scalars,
            odd_bits: None,
            wide_bits: None,
            matrix: None,
            depth,
        })
    }
}

pub fn storage_class(number: u32) -> Result<(StorageClass, Space)> {
    use StorageClass::*;
    match StorageClass::from_u32(number) {
        Some(CrossWorkgroup | CodeSectionINTEL | DeviceOnlyALTERA | HostOnlyALTERA) => {
            Ok((CrossWorkgroup, Space::Global))
        }
        Some(UniformConstant) => Ok((UniformConstant, Space::Global)),
        Some(Workgroup) => Ok((Workgroup, Space::Local)),
        Some(class @ (Function | Input)) => Ok((class, Space::Private)),
        Some(Generic) => Ok((Generic, Space::Generic)),
        Some(class) => Err(Error::Unsupported(format!("the storage class {class:?}"))),
        None => Err(Error::Unsupported(format!("storage class {number}"))),
    }
}

fn integer_type(definition: Instruction) -> Result<Ty> {
    Ok(match definition.word(1)? {
        bits @ (8 | 16 | 32 | 64) => Ty::vector(Type::int(bits / 8), 1),
        bits @ 1..64 => Ty { odd_bits: Some(bits), ..Ty::vector(Type::int(bits.div_ceil(8).next_power_of_two()), 1) },
        0 => return Err(definition.malformed()),
        bits => {
            limits::INTEGER_BITS.check(bits)?;
            let words = bits.div_ceil(64);
            Ty { wide_bits: Some(bits), size: u64::from(words) * 8, align: 8, ..Ty::vector(Type::I64, words) }
        }
    })
}
