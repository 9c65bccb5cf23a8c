//! Images and samplers.

use spirv::{Capability, Dim, ImageOperands, Op};

use super::{Call, Handle, Id, Parameter, Type, Value, Writer};
use crate::{Error, Result};

/// OpenCL's numbers for the first channel order and the first data type. SPIR-V counts both from 0.
const FIRST_ORDER: i64 = 0x10b0;
const FIRST_DATA_TYPE: i64 = 0x10d0;

/// A sampler that the source gives as flags.
pub fn sampler(out: &mut Writer, call: &Call) -> Result<Value> {
    let flags = out.known(call.args[0]).ok_or_else(|| Error::Unsupported("a sampler of variable flags".into()))? as u32;
    let (normalised, addressing, linear) = (flags & 1, flags >> 1 & 7, flags >> 5 & 1);
    out.require(Capability::LiteralSampler);
    Ok(out.define(Op::ConstantSampler, call.result, &[addressing, normalised, linear]))
}

/// SPIR-V's integers have no sign, so the instruction says which is meant.
fn signedness(out: &mut Writer, call: &Call) -> ImageOperands {
    if !call.name.ends_with('i') {
        return ImageOperands::NONE;
    }
    out.require_version(4);
    if call.name.ends_with("ui") { ImageOperands::ZERO_EXTEND } else { ImageOperands::SIGN_EXTEND }
}

fn with_signedness(out: &mut Writer, call: &Call) -> Vec<Id> {
    let mut operands = call.ids();
    operands.extend(Some(signedness(out, call).bits()).filter(|&mask| mask != 0));
    operands
}

pub fn read(out: &mut Writer, call: &Call) -> Result<Value> {
    let &[image, sampler, at] = call.args else {
        let operands = with_signedness(out, call);
        return Ok(out.op(Op::ImageRead, call.result, &operands));
    };
    let (pair, float) = (out.ty(Type::SampledImage(image.ty)), out.ty(Type::Float(32)));
    let (pair, level) = (out.op(Op::SampledImage, pair, &[image.id, sampler.id]), out.null(float));
    let (mask, texel) = (ImageOperands::LOD | signedness(out, call), out.vector(out.lane(call.result), 4));
    let texel = out.op(Op::ImageSampleExplicitLod, texel, &[pair.id, at.id, mask.bits(), level.id]);
    // A depth image has one channel.
    Ok(if texel.ty == call.result { texel } else { out.extract(texel, 0) })
}

pub fn write(out: &mut Writer, call: &Call) -> Result<Value> {
    let operands = with_signedness(out, call);
    Ok(out.effect(Op::ImageWrite, &operands))
}

pub fn size(out: &mut Writer, call: &Call) -> Result<Value> {
    let Parameter::Handle(Handle::Image { dimension, arrayed, multisampled, .. }) = call.parameters[0] else {
        return Err(call.unknown());
    };
    let axes = match dimension {
        Dim::Dim3D => 3,
        Dim::Dim2D => 2,
        _ => 1,
    };
    let (lane, image) = (out.lane(call.result), call.args[0].id);
    let (ty, level) = (out.vector(lane, axes + u32::from(arrayed)), out.word(0));
    let sizes = match dimension == Dim::DimBuffer || multisampled {
        true => out.op(Op::ImageQuerySize, ty, &[image]),
        false => out.op(Op::ImageQuerySizeLod, ty, &[image, level.id]),
    };
    Ok(match call.name {
        "get_image_width" => out.extract(sizes, 0),
        "get_image_height" => out.extract(sizes, 1),
        "get_image_depth" => out.extract(sizes, 2),
        "get_image_array_size" => out.extract(sizes, axes),
        _ => {
            let size = |axis| if axis < axes { out.extract(sizes, axis).id } else { out.null(lane).id };
            let parts: Vec<_> = (0..axes.next_power_of_two()).map(size).collect();
            out.op(Op::CompositeConstruct, call.result, &parts)
        }
    })
}

pub fn property(out: &mut Writer, call: &Call) -> Result<Value> {
    let (op, first) = match call.name {
        "get_image_channel_order" => (Op::ImageQueryOrder, FIRST_ORDER),
        "get_image_channel_data_type" => (Op::ImageQueryFormat, FIRST_DATA_TYPE),
        "get_image_num_samples" => (Op::ImageQuerySamples, 0),
        _ => (Op::ImageQueryLevels, 0),
    };
    let number = out.op(op, call.result, &call.ids());
    Ok(out.binary_with(Op::IAdd, number, first))
}
