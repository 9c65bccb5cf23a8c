//! Types, each of which is written once.

use spirv::{AccessQualifier, Capability, Decoration, Dim, Op, StorageClass};

use super::super::bitcode::Handle;
use super::{Id, Section, Writer};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    Int(u32),
    Float(u32),
    Vector(Id, u32),
    Array(Id, u64),
    Struct {
        members: Vec<Id>,
        packed: bool,
    },
    Pointer(StorageClass, Id),
    /// The result, then the parameters.
    Function(Vec<Id>),
    Handle(Handle),
    SampledImage(Id),
    BFloat,
    /// The element, and the rows, the columns and the use.
    Matrix(Id, [u32; 3]),
}

impl Type {
    /// The opaque type that this instruction defines. `operands` follow the result.
    pub fn handle(op: Op, operands: &[u32]) -> Option<Self> {
        let numbers: Vec<_> = operands.iter().skip((op == Op::TypeImage).into()).map(|&word| word.into()).collect();
        Handle::of_target_type(format!("{op:?}").strip_prefix("Type")?, &numbers).map(Self::Handle)
    }
}

impl Writer {
    pub fn ty(&mut self, ty: Type) -> Id {
        if let Some(&id) = self.type_ids.get(&ty) {
            return id;
        }
        let ((op, operands), id) = (self.definition(&ty), self.id());
        self.write(Section::Globals, op, &[&[id], &operands]);
        if matches!(ty, Type::Struct { packed: true, .. }) {
            self.decorate(id, Decoration::CPacked, &[]);
        }
        self.types.insert(id, ty.clone());
        self.type_ids.insert(ty, id);
        id
    }

    fn definition(&mut self, ty: &Type) -> (Op, Vec<u32>) {
        let needed = match ty {
            Type::Int(8) => Some(Capability::Int8),
            Type::Int(16) => Some(Capability::Int16),
            Type::Int(32) | Type::Vector(_, 2..=4) => None,
            Type::Int(64) => Some(Capability::Int64),
            Type::Int(_) => Some(Capability::ArbitraryPrecisionIntegersALTERA),
            Type::Float(16) => Some(Capability::Float16Buffer),
            Type::BFloat => Some(Capability::BFloat16TypeKHR),
            Type::Matrix(..) => Some(Capability::CooperativeMatrixKHR),
            Type::Float(64) => Some(Capability::Float64),
            Type::Vector(_, 8 | 16) => Some(Capability::Vector16),
            Type::Vector(..) => Some(Capability::VectorAnyINTEL),
            Type::Pointer(StorageClass::Generic, _) => Some(Capability::GenericPointer),
            Type::Handle(Handle::Image { .. } | Handle::Sampler) => Some(Capability::ImageBasic),
            Type::Handle(Handle::DeviceEvent | Handle::Queue) => Some(Capability::DeviceEnqueue),
            Type::Handle(Handle::Pipe(_) | Handle::ReserveId) => Some(Capability::Pipes),
            _ => None,
        };
        needed.into_iter().for_each(|capability| self.require(capability));
        match *ty {
            Type::Void => (Op::TypeVoid, vec![]),
            Type::Bool => (Op::TypeBool, vec![]),
            Type::Int(bits) => (Op::TypeInt, vec![bits, 0]),
            Type::Float(bits) => (Op::TypeFloat, vec![bits]),
            Type::Vector(lane, lanes) => (Op::TypeVector, vec![lane, lanes]),
            Type::Array(element, length) => (Op::TypeArray, vec![element, self.size(length).id]),
            Type::Struct { ref members, .. } => (Op::TypeStruct, members.clone()),
            Type::Pointer(class, pointee) => (Op::TypePointer, vec![class as u32, pointee]),
            Type::Function(ref types) => (Op::TypeFunction, types.clone()),
            Type::BFloat => (Op::TypeFloat, vec![16, spirv::FPEncoding::BFloat16KHR as u32]),
            Type::Matrix(element, [rows, columns, usage]) => {
                let shape = [spirv::Scope::Subgroup as u32, rows, columns, usage].map(|word| self.word(word).id);
                (Op::TypeCooperativeMatrixKHR, [&[element][..], &shape].concat())
            }
            Type::SampledImage(image) => (Op::TypeSampledImage, vec![image]),
            Type::Handle(handle) => self.handle_definition(handle),
        }
    }

    fn handle_definition(&mut self, handle: Handle) -> (Op, Vec<u32>) {
        match handle {
            Handle::Image { dimension, depth, arrayed, multisampled, access } => {
                match dimension {
                    Dim::Dim1D => self.require(Capability::Sampled1D),
                    Dim::DimBuffer => self.require(Capability::SampledBuffer),
                    _ => {}
                }
                if access == AccessQualifier::ReadWrite {
                    self.require(Capability::ImageReadWrite);
                }
                let [depth, arrayed, multisampled] = [depth, arrayed, multisampled].map(u32::from);
                let void = self.ty(Type::Void);
                (Op::TypeImage, vec![void, dimension as u32, depth, arrayed, multisampled, 0, 0, access as u32])
            }
            Handle::Sampler => (Op::TypeSampler, vec![]),
            Handle::Event => (Op::TypeEvent, vec![]),
            Handle::DeviceEvent => (Op::TypeDeviceEvent, vec![]),
            Handle::Queue => (Op::TypeQueue, vec![]),
            Handle::ReserveId => (Op::TypeReserveId, vec![]),
            Handle::Pipe(access) => (Op::TypePipe, vec![access as u32]),
        }
    }

    pub fn int(&mut self, bits: u32) -> Id {
        self.ty(Type::Int(bits))
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Type::Pointer(class, pointee))
    }

    /// The type that a pointer has wherever its pointee is not known.
    pub fn byte_pointer(&mut self, class: StorageClass) -> Id {
        let byte = self.int(8);
        self.pointer(class, byte)
    }

    /// A scalar, for one lane.
    pub fn vector(&mut self, lane: Id, lanes: u32) -> Id {
        if lanes == 1 { lane } else { self.ty(Type::Vector(lane, lanes)) }
    }

    /// As many lanes as `like` has.
    pub fn shaped(&mut self, lane: Type, like: Id) -> Id {
        let lane = self.ty(lane);
        self.vector(lane, self.lanes(like))
    }

    /// The integers of the same width and number.
    pub fn as_int(&mut self, ty: Id) -> Id {
        self.shaped(Type::Int(self.bits(ty)), ty)
    }

    pub fn kind(&self, ty: Id) -> &Type {
        &self.types[&ty]
    }

    pub fn lane(&self, ty: Id) -> Id {
        if let Type::Vector(lane, _) = self.kind(ty) { *lane } else { ty }
    }

    pub fn lanes(&self, ty: Id) -> u32 {
        if let Type::Vector(_, lanes) = self.kind(ty) { *lanes } else { 1 }
    }

    /// The width of a lane.
    pub fn bits(&self, ty: Id) -> u32 {
        match *self.kind(self.lane(ty)) {
            Type::Bool => 1,
            Type::Int(bits) | Type::Float(bits) => bits,
            _ => 64,
        }
    }

    pub fn is_float(&self, ty: Id) -> bool {
        matches!(self.kind(self.lane(ty)), Type::Float(_))
    }

    pub fn is_bool(&self, ty: Id) -> bool {
        *self.kind(self.lane(ty)) == Type::Bool
    }

    /// The storage class, if the type is a pointer.
    pub fn class(&self, ty: Id) -> Option<StorageClass> {
        if let Type::Pointer(class, _) = self.kind(ty) { Some(*class) } else { None }
    }
}
