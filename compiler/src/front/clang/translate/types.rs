//! LLVM's types as SPIR-V's, with the same layout.
//!
//! SPIR-V has no empty array, and no constant of more parts than an instruction holds. Such a type is *irregular*:
//! its stand-in has the same size but other parts, so addresses within it are worked out in bytes.

use std::rc::Rc;

use spirv::StorageClass;

use super::super::bitcode::{self, TypeIndex};
use super::super::writer::{Id, MOST_OPERANDS, Type};
use super::{Translator, unsupported};
use crate::{Result, limits};

/// The longest array that is regular, and the pieces of a longer one.
pub const LONGEST_ARRAY: u64 = MOST_OPERANDS as u64 - 2;
/// SPIR-V's limit on the members of a struct.
pub const MOST_MEMBERS: usize = 16_383;
const MOST_LANES: u64 = 64;

#[derive(Default)]
pub struct Layout {
    pub id: Id,
    pub size: u64,
    pub alignment: u64,
    /// That of the SPIR-V type, which is less where an empty array adds to LLVM's.
    own_alignment: u64,
    pub is_irregular: bool,
    /// Of a struct's members.
    pub offsets: Vec<u64>,
    /// The bytes that a stand-in adds before each member, and after the last.
    pub padding: Vec<u64>,
}

pub fn storage_class(space: u64) -> Result<StorageClass> {
    use StorageClass::*;
    let class = [Function, CrossWorkgroup, UniformConstant, Workgroup, Generic].get(space as usize).copied();
    class.ok_or_else(|| unsupported(format!("address space {space}")))
}

impl Translator<'_> {
    pub(super) fn ty(&mut self, index: TypeIndex) -> Result<Id> {
        Ok(self.layout(index)?.id)
    }

    pub(super) fn layout(&mut self, index: TypeIndex) -> Result<Rc<Layout>> {
        if let Some(Some(layout)) = self.types.get(index) {
            return Ok(layout.clone());
        }
        let ty = self.module.ty(index)?;
        let layout = Rc::new(self.nested(|this| this.lay_out(ty))?);
        limits::TYPE_BYTES.check(layout.size)?;
        self.types[index] = Some(layout.clone());
        Ok(layout)
    }

    fn lay_out(&mut self, ty: &bitcode::Type) -> Result<Layout> {
        let (ty, size, alignment) = match *ty {
            bitcode::Type::Void => (Type::Void, 0, 1),
            bitcode::Type::Int(0 | 1) => (Type::Bool, 1, 1),
            bitcode::Type::Int(bits) => {
                limits::INTEGER_BITS.check(bits)?;
                let alignment = bits.div_ceil(8).next_power_of_two().min(8);
                (Type::Int(bits as u32), bits.div_ceil(8).next_multiple_of(alignment), alignment)
            }
            bitcode::Type::Float(bits) => (Type::Float(bits), (bits / 8).into(), (bits / 8).into()),
            bitcode::Type::Pointer(space) => (Type::Pointer(storage_class(space)?, self.out.int(8)), 8, 8),
            bitcode::Type::Handle(handle) => (Type::Handle(handle), 8, 8),
            bitcode::Type::Vector(lane, lanes) => {
                let lane = self.layout(lane)?;
                let ty = self.out.kind(lane.id).clone();
                if !matches!(ty, Type::Bool | Type::Int(_) | Type::Float(_)) || !(1..=MOST_LANES).contains(&lanes) {
                    return Err(unsupported(format!("a vector of pointers, or of more than {MOST_LANES} lanes,")));
                }
                let size = (lane.size * lanes).next_power_of_two();
                (if lanes == 1 { ty } else { Type::Vector(lane.id, lanes as u32) }, size, size)
            }
            bitcode::Type::Array(element, length) => return self.lay_out_array(element, length),
            bitcode::Type::Struct { ref members, packed } => return self.lay_out_struct(members, packed),
            bitcode::Type::Opaque(_) | bitcode::Type::Function { .. } => return self.lay_out_struct(&[], false),
            bitcode::Type::Other(ref what) => return Err(unsupported(what)),
        };
        Ok(Layout { id: self.out.ty(ty), size, alignment, own_alignment: alignment, ..Layout::default() })
    }

    fn lay_out_array(&mut self, element: TypeIndex, length: u64) -> Result<Layout> {
        let (element, is_irregular) = (self.layout(element)?, !(1..=LONGEST_ARRAY).contains(&length));
        let ty = if is_irregular {
            let (pieces, rest, mut members) = (length / LONGEST_ARRAY, length % LONGEST_ARRAY, Vec::new());
            if pieces > 0 {
                let piece = self.out.ty(Type::Array(element.id, LONGEST_ARRAY));
                members.push(self.out.ty(Type::Array(piece, pieces)));
            }
            members.extend((rest > 0).then(|| self.out.ty(Type::Array(element.id, rest))));
            Type::Struct { members, packed: false }
        } else {
            Type::Array(element.id, length)
        };
        Ok(Layout {
            id: self.out.ty(ty),
            size: element.size.saturating_mul(length),
            alignment: element.alignment,
            own_alignment: if length == 0 { 1 } else { element.own_alignment },
            is_irregular,
            ..Layout::default()
        })
    }

    fn lay_out_struct(&mut self, members: &[TypeIndex], packed: bool) -> Result<Layout> {
        let (mut layout, mut ids) = (Layout { alignment: 1, own_alignment: 1, ..Layout::default() }, Vec::new());
        let mut align = |this: &mut Self, layout: &mut Layout, (needed, own): (u64, u64), member: Option<Id>| {
            let start = layout.size.next_multiple_of(needed);
            let padding = if start == layout.size.next_multiple_of(own) { 0 } else { start - layout.size };
            ids.extend(this.padding(padding).into_iter().chain(member));
            layout.padding.push(padding);
            layout.size = start;
        };
        for &member in members {
            let member = self.layout(member)?;
            let alignments = if packed { (1, 1) } else { (member.alignment, member.own_alignment) };
            align(self, &mut layout, alignments, Some(member.id));
            layout.offsets.push(layout.size);
            layout.size += member.size;
            limits::TYPE_BYTES.check(layout.size)?;
            layout.alignment = layout.alignment.max(alignments.0);
            layout.own_alignment = layout.own_alignment.max(alignments.1);
        }
        let alignments = (layout.alignment, layout.own_alignment);
        align(self, &mut layout, alignments, None);
        layout.is_irregular = ids.len() > members.len();
        // clang makes such a struct of an array whose elements are initialised in different shapes.
        if packed && ids.len() > MOST_MEMBERS {
            let piece = |members: &[Id]| self.out.ty(Type::Struct { members: members.into(), packed });
            (ids, layout.is_irregular) = (ids.chunks(MOST_MEMBERS).map(piece).collect(), true);
        }
        Ok(Layout { id: self.out.ty(Type::Struct { members: ids, packed }), ..layout })
    }

    pub(super) fn padding(&mut self, bytes: u64) -> Option<Id> {
        (bytes > 0).then(|| {
            let byte = self.out.int(8);
            self.out.ty(Type::Array(byte, bytes))
        })
    }
}
