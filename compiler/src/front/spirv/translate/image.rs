//! Images and samplers. An image is the index of its argument, and a sampler is its mode; a sampled image holds one
//! in each half. The library does the rest, through the intrinsics at the end of this file.

use spirv::{AccessQualifier, Dim, Op};

use super::Translator;
use super::types::{Ty, TypeKind};
use crate::abi::descriptor::ArgumentKind;
use crate::abi::image::{Channels, ImageAccess, ImageType, Route, Shape, Wrap, sampler_mode};
use crate::front::spirv::reader::{Id, Instruction, invalid};
use crate::ir::{self, Cast, ImageFact, ImageOp, IntOp, Type, Value, Values};
use crate::{Error, Result};

/// Decodes an `OpTypeImage`.
pub fn image_type(definition: Instruction) -> Result<ImageType> {
    let &[_, _, dimension, depth, arrayed, multisampled, _, _, ref access @ ..] = definition.operands else {
        return Err(definition.malformed());
    };
    let shape = match (Dim::from_u32(dimension), arrayed, multisampled) {
        (Some(Dim::DimBuffer), 0, 0) => Shape::Buffer,
        (Some(Dim::Dim1D), 0, 0) => Shape::Line,
        (Some(Dim::Dim1D), 1, 0) => Shape::LineArray,
        (Some(Dim::Dim2D), 0, 0) => Shape::Plane,
        (Some(Dim::Dim2D), 1, 0) => Shape::PlaneArray,
        (Some(Dim::Dim3D), 0, 0) => Shape::Volume,
        _ => return Err(Error::Unsupported("a multisampled image, or one of a shape that OpenCL lacks".into())),
    };
    let access = match access.first().copied().and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => ImageAccess::Write,
        Some(AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        _ => ImageAccess::Read,
    };
    Ok(ImageType { shape, is_depth: depth == 1, access })
}

impl Translator<'_, '_> {
    /// The value of the kernel's argument of this index, if it is an image or a sampler.
    pub(super) fn image_argument(&mut self, kind: ArgumentKind, index: u32) -> Option<Values> {
        let word = match kind {
            ArgumentKind::Image(_) => self.builder.word(index),
            ArgumentKind::Sampler => self.builder.op(ir::Op::Mode(index), &[], Type::I32),
            _ => return None,
        };
        Some(Values::from_elem(self.builder.unsigned(word, Type::I64), 1))
    }

    pub(super) fn constant_sampler(&mut self, definition: Instruction) -> Result<Values> {
        let &[addressing @ 0..=4, normalised, filter] = definition.words_from(2) else {
            return Err(definition.malformed());
        };
        let mode = sampler_mode(normalised != 0, addressing, filter != 0);
        Ok(Values::from_elem(self.builder.constant(Type::I64, mode.into()), 1))
    }

    pub(super) fn image(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let value = match op {
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
                return self.read_image(ty, instruction).map(Some);
            }
            Op::SubgroupImageBlockReadINTEL => {
                return self.image_block(instruction.skip(2), ty.scalars, false).map(Some);
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let ((_, image, _), lane) = (self.image_operand(instruction.word(2)?)?, ty.lane()?);
                let size = |axis| {
                    let size = self.builder.op(ir::Op::ImageFact(ImageFact::Size(axis)), &[image], Type::I32);
                    self.builder.unsigned(size, lane)
                };
                return Ok(Some((0..ty.scalars.min(3) as u8).map(size).collect()));
            }
            Op::SampledImage => {
                let ((_, image, _), sampler) =
                    (self.image_operand(instruction.word(2)?)?, self.scalar(instruction.word(3)?)?);
                let sampler = self.builder.unsigned(sampler, Type::I32);
                self.builder.op(ir::Op::Concat, &[image, sampler], Type::I64)
            }
            Op::Image => self.image_operand(instruction.word(2)?)?.1,
            Op::ImageQueryOrder | Op::ImageQueryFormat => {
                let (_, image, _) = self.image_operand(instruction.word(2)?)?;
                let mode = self.builder.op(ir::Op::ImageFact(ImageFact::Mode), &[image], Type::I32);
                let field = self.builder.int_with(IntOp::LShr, mode, if op == Op::ImageQueryOrder { 0 } else { 8 });
                self.builder.int_with(IntOp::And, field, 0xff)
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => self.builder.word(1),
            _ => return Ok(None),
        };
        Ok(Some(Values::from_elem(self.builder.unsigned(value, ty.lane()?), 1)))
    }

    /// The shape, the image and the sampler. An image alone has the sampler 0, which does no addressing or filtering.
    fn image_operand(&mut self, id: Id) -> Result<(Shape, Value, Value)> {
        let (TypeKind::Image(ImageType { shape, .. }) | TypeKind::SampledImage(shape)) = self.operand(id)?.ty.kind
        else {
            return Err(invalid(format!("%{id} is not an image")));
        };
        let handle = self.scalar(id)?;
        let image = self.builder.cast(Cast::Truncate, handle, Type::I32);
        let is_sampled = matches!(self.operand(id)?.ty.kind, TypeKind::SampledImage(_));
        let sampler = if is_sampled { self.builder.cast(Cast::High, handle, Type::I32) } else { self.builder.word(0) };
        Ok((shape, image, sampler))
    }

    /// The first `count` lanes as 32-bit values, and then zeros up to four.
    fn four_lanes(&mut self, id: Id, count: usize) -> Result<Values> {
        let lane = if self.operand(id)?.ty.lane()?.is_float() { Type::F32 } else { Type::I32 };
        let mut lanes = Values::from_elem(self.builder.constant(lane, 0), 4);
        for (wide, value) in lanes.iter_mut().zip(self.lanes(id)?).take(count) {
            *wide = match lane {
                Type::F32 => self.convert_to_float(value, false, lane, None)?,
                _ => self.builder.resize(value, lane, Cast::SignExtend),
            };
        }
        Ok(lanes)
    }

    fn read_image(&mut self, ty: &Ty, instruction: Instruction) -> Result<Values> {
        let ((shape, image, sampler), lane) = (self.image_operand(instruction.word(2)?)?, ty.lane()?);
        let at = self.four_lanes(instruction.word(3)?, shape.coordinates())?;
        let callee = self.library_function("image_read", self.builder.ty(at[0]).name());
        let args = [image, self.builder.word(shape as u32), self.builder.word(lane.is_float().into()), sampler];
        let texel =
            self.call(&callee.ok_or_else(|| instruction.malformed())?, &[&args, &at[..]].concat(), &[Type::I32; 4])?;
        let channel = |bits| {
            if !lane.is_float() {
                return Ok(self.builder.unsigned(bits, lane));
            }
            let value = self.builder.bitcast(bits, Type::F32);
            self.convert_to_float(value, false, lane, None)
        };
        texel.into_iter().take(ty.scalars as usize).map(channel).collect()
    }

    pub(super) fn write_image(&mut self, instruction: Instruction) -> Result<()> {
        let (shape, image, _) = self.image_operand(instruction.word(0)?)?;
        let at = self.four_lanes(instruction.word(1)?, shape.coordinates())?;
        let colour = self.four_lanes(instruction.word(2)?, 4)?;
        let is_float = self.builder.ty(colour[0]).is_float();
        let callee = self.library_function("image_write", self.builder.ty(at[0]).name());
        let mut args = vec![image, self.builder.word(shape as u32), self.builder.word(is_float.into())];
        args.extend(at.into_iter().chain(colour.into_iter().map(|channel| self.builder.as_int(channel))));
        self.call(&callee.ok_or_else(|| instruction.malformed())?, &args, &[]).map(drop)
    }

    pub(super) fn write_image_block(&mut self, instruction: Instruction) -> Result<()> {
        let rows = self.lanes(instruction.word(2)?)?.len();
        self.image_block(instruction, rows as u64, true).map(drop)
    }

    /// Each lane of a sub-group reads or writes one word of each row. `operands` starts with the image.
    fn image_block(&mut self, operands: Instruction, rows: u64, writes: bool) -> Result<Values> {
        self.require_sub_groups()?;
        let ((_, image, _), at) = (self.image_operand(operands.word(0)?)?, self.four_lanes(operands.word(1)?, 2)?);
        let words = if writes { self.lanes(operands.word(2)?)? } else { Values::new() };
        let callee = self.library_function(if writes { "image_block_write" } else { "image_block_read" }, "i32");
        let (callee, lane) = (callee.ok_or_else(|| operands.malformed())?, self.lane());
        let step = self.builder.int_with(IntOp::Mul, lane, 4);
        let (x, mut read) = (self.builder.int(IntOp::Add, at[0], step), Values::new());
        for row in 0..rows {
            let y = self.builder.int_with(IntOp::Add, at[1], row);
            let args: Values = [image, x, y].into_iter().chain(words.get(row as usize).copied()).collect();
            read.extend(self.call(&callee, &args, if writes { &[] } else { &[Type::I32] })?);
        }
        Ok(read)
    }

    /// `name` is what follows `__pyro_image_`.
    pub(super) fn image_intrinsic(&mut self, name: &str, args: &[Value], ty: &Ty) -> Option<Values> {
        let route = |place, form| {
            let forms =
                [("floats", Channels::Converted), ("bits", Channels::Bits), ("integers", Channels::BitsOfIntegers)];
            Some(Route { channels: forms.into_iter().find(|known| known.0 == form)?.1, in_buffer: place == "buffer" })
        };
        let op = match name.split('_').collect::<Vec<_>>()[..] {
            ["mode"] => ir::Op::ImageFact(ImageFact::Mode),
            ["width"] => ir::Op::ImageFact(ImageFact::Size(0)),
            ["height"] => ir::Op::ImageFact(ImageFact::Size(1)),
            ["depth"] => ir::Op::ImageFact(ImageFact::Size(2)),
            ["slice"] => ir::Op::ImageFact(ImageFact::SlicePitch),
            ["pitch"] => ir::Op::ImageFact(ImageFact::Pitch),
            ["fetch", place, form] => ir::Op::Image(ImageOp::Fetch(route(place, form)?)),
            ["write", place, form] => ir::Op::Image(ImageOp::Write(route(place, form)?)),
            ["filter", "edge"] => ir::Op::Image(ImageOp::Filter(Wrap::Edge)),
            ["filter", "border"] => ir::Op::Image(ImageOp::Filter(Wrap::Border)),
            ["filter", "pixels", "edge"] => ir::Op::Image(ImageOp::Filter(Wrap::EdgeInPixels)),
            ["filter", "pixels", "border"] => ir::Op::Image(ImageOp::Filter(Wrap::BorderInPixels)),
            ["filter", "repeat"] => ir::Op::Image(ImageOp::Filter(Wrap::Repeat)),
            ["filter", "mirror"] => ir::Op::Image(ImageOp::Filter(Wrap::Mirror)),
            _ => return None,
        };
        Some(self.builder.any(op, args, Type::I32, ty.scalars as usize))
    }
}
