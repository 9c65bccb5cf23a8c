//! The table of types.

use spirv::{AccessQualifier, Dim};

use super::TypeIndex;
use super::stream::{Block, Record, text};
use crate::Result;

const TYPE_BLOCK: u64 = 17;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Int(u64),
    Float(u32),
    /// Into the address space of this number.
    Pointer(u64),
    Vector(TypeIndex, u64),
    Array(TypeIndex, u64),
    Struct {
        members: Vec<TypeIndex>,
        packed: bool,
    },
    /// A struct that is only declared.
    Opaque(String),
    Function {
        result: TypeIndex,
        parameters: Vec<TypeIndex>,
    },
    Handle(Handle),
    /// A type that no OpenCL device has, by its description.
    Other(String),
}

/// OpenCL's own opaque types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Image { dimension: Dim, depth: bool, arrayed: bool, multisampled: bool, access: AccessQualifier },
    Sampler,
    Event,
    DeviceEvent,
    Queue,
    ReserveId,
    Pipe(AccessQualifier),
}

pub fn read(module: &Block) -> Result<Vec<Type>> {
    let (mut types, mut name) = (Vec::new(), String::new());
    for mut record in module.records_in(TYPE_BLOCK) {
        let indices = |record: Record| record.fields.iter().map(|&index| index as usize).collect();
        let ty = match record.code {
            1 => continue,
            2 => Type::Void,
            3 => Type::Float(32),
            4 => Type::Float(64),
            6 => Type::Opaque(std::mem::take(&mut name)),
            7 => Type::Int(record.take()?),
            8 => {
                let handle = match types.get(record.index()?) {
                    Some(Type::Opaque(name)) => Handle::of_struct(name),
                    _ => None,
                };
                handle.map_or(Type::Pointer(record.take()?), Type::Handle)
            }
            10 => Type::Float(16),
            11 | 12 => {
                let (length, element) = (record.take()?, record.index()?);
                if record.code == 11 { Type::Array(element, length) } else { Type::Vector(element, length) }
            }
            13..=15 => Type::Other("a floating-point type of more than 64 bits, such as `long double`,".into()),
            18 | 20 => Type::Struct { packed: record.take()? != 0, members: indices(record) },
            19 => {
                name = text(record.fields);
                continue;
            }
            21 => Type::Function { result: record.take_array::<2>()?[1] as usize, parameters: indices(record) },
            23 => Type::Other("the type `__bf16`".into()),
            25 => Type::Pointer(record.take()?),
            26 => {
                let type_parameters = record.take()?;
                record.take_slice(type_parameters)?;
                let handle = name.strip_prefix("spirv.").and_then(|name| Handle::of_target_type(name, record.fields));
                handle.map_or_else(|| Type::Other(format!("the type `{}`", std::mem::take(&mut name))), Type::Handle)
            }
            code => Type::Other(format!("LLVM's type number {code}")),
        };
        types.push(ty);
    }
    Ok(types)
}

impl Handle {
    /// Up to clang 16, a handle is a pointer to a struct with a name such as `opencl.image2d_array_ro_t`.
    fn of_struct(name: &str) -> Option<Self> {
        Self::named(name.strip_prefix("opencl.")?.strip_suffix("_t")?)
    }

    /// `name` is such as `sampler` or `image2d_array_ro`.
    pub fn named(name: &str) -> Option<Self> {
        let access = match name.rsplit('_').next()? {
            "wo" => AccessQualifier::WriteOnly,
            "rw" => AccessQualifier::ReadWrite,
            _ => AccessQualifier::ReadOnly,
        };
        let dimension = match name.split('_').next()? {
            "sampler" => return Some(Self::Sampler),
            "event" => return Some(Self::Event),
            "clk" | "clkevent" => return Some(Self::DeviceEvent),
            "queue" => return Some(Self::Queue),
            "reserve" | "reserveid" => return Some(Self::ReserveId),
            "pipe" => return Some(Self::Pipe(access)),
            "image1d" if name.contains("_buffer") => Dim::DimBuffer,
            "image1d" => Dim::Dim1D,
            "image2d" => Dim::Dim2D,
            "image3d" => Dim::Dim3D,
            _ => return None,
        };
        let [depth, arrayed, multisampled] = ["_depth", "_array", "_msaa"].map(|part| name.contains(part));
        Some(Self::Image { dimension, depth, arrayed, multisampled, access })
    }

    /// Later, it is a type of the target's, with the operands that it has in SPIR-V.
    pub fn of_target_type(name: &str, operands: &[u64]) -> Option<Self> {
        Some(match (name, operands) {
            ("Image", &[dimension, depth, arrayed, multisampled, _, _, access]) => Self::Image {
                dimension: Dim::from_u32(dimension as u32)?,
                depth: depth == 1,
                arrayed: arrayed == 1,
                multisampled: multisampled == 1,
                access: AccessQualifier::from_u32(access as u32)?,
            },
            ("Sampler", _) => Self::Sampler,
            ("Event", _) => Self::Event,
            ("DeviceEvent", _) => Self::DeviceEvent,
            ("Queue", _) => Self::Queue,
            ("ReserveId", _) => Self::ReserveId,
            ("Pipe", &[access]) => Self::Pipe(AccessQualifier::from_u32(access as u32)?),
            _ => return None,
        })
    }
}
