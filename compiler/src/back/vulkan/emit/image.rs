//! Image instructions, and the variables of descriptor set 0 behind them.

use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op, Scope, StorageClass, Word};

use super::Emitter;
use crate::abi::descriptor::ArgumentKind;
use crate::abi::image::{Binding, Channels, ImageAccess, Shape};
use crate::back::vulkan::specialise::FIRST_MODE_SPEC_ID;
use crate::ir::{ImageOp, Type, Value};

impl Emitter<'_> {
    pub(super) fn mode(&mut self, argument: u32) -> Word {
        let (ty, spec_id) = (Some(self.out.ty(Type::I32)), [FIRST_MODE_SPEC_ID + argument]);
        self.out.declare_with(Op::SpecConstant, ty, &[0], &spec_id, |out, id| {
            out.decorate(id, Decoration::SpecId, &spec_id);
        })
    }

    pub(super) fn image(&mut self, op: ImageOp, args: &[Value]) -> Vec<Word> {
        let argument = self.function.bits(args[0]).expect("images are bound before emission") as u32;
        let ArgumentKind::Image(ty) = self.descriptor.arguments[argument as usize].kind else {
            unreachable!("only image arguments are bound")
        };
        let route = op.route();
        let shape = if route.in_buffer { Shape::Buffer } else { ty.shape };
        let is_float = route.channels == Channels::Converted;
        let channel = self.out.ty(if is_float { Type::F32 } else { Type::I32 });
        let texel_type = self.out.declare(Op::TypeVector, None, &[channel, 4]);
        let image_type = self.image_type(channel, shape, ty.access);
        let image = self.load_binding(Binding::Image(argument, route), image_type, Some(ty.access));
        let at = self.gather(&args[1..=shape.coordinates()]);
        let texel = match op {
            ImageOp::Write(_) => {
                self.out.require(Capability::StorageImageWriteWithoutFormat);
                let bits = self.gather(&args[4..]);
                let texel = if is_float { self.out.op(Op::Bitcast, texel_type, &[bits]) } else { bits };
                let sharing = self.sharing(ty.access, ImageOperands::MAKE_TEXEL_AVAILABLE);
                self.out.statement(Op::ImageWrite, &[vec![image, at, texel], sharing].concat());
                return Vec::new();
            }
            ImageOp::Fetch(_) if ty.access == ImageAccess::ReadWrite => {
                self.out.require(Capability::StorageImageReadWithoutFormat);
                let sharing = self.sharing(ty.access, ImageOperands::MAKE_TEXEL_VISIBLE);
                self.out.op(Op::ImageRead, texel_type, &[vec![image, at], sharing].concat())
            }
            ImageOp::Fetch(_) if route.in_buffer => self.out.op(Op::ImageFetch, texel_type, &[image, at]),
            ImageOp::Fetch(_) => {
                let level = self.out.word(0);
                self.out.op(Op::ImageFetch, texel_type, &[image, at, ImageOperands::LOD.bits(), level])
            }
            ImageOp::Filter(wrap) => {
                let sampler_type = self.out.declare(Op::TypeSampler, None, &[]);
                let sampler = self.load_binding(Binding::Sampler(wrap), sampler_type, None);
                let pair_type = self.out.declare(Op::TypeSampledImage, None, &[image_type]);
                let (pair, level) =
                    (self.out.op(Op::SampledImage, pair_type, &[image, sampler]), self.out.constant(Type::F32, 0));
                self.out.op(Op::ImageSampleExplicitLod, texel_type, &[pair, at, ImageOperands::LOD.bits(), level])
            }
        };
        let bits_type = self.out.vector(Type::I32, 4);
        let bits = if is_float { self.out.op(Op::Bitcast, bits_type, &[texel]) } else { texel };
        self.out.scatter(bits, Type::I32, 4)
    }

    fn gather(&mut self, lanes: &[Value]) -> Word {
        let ids: Vec<Word> = lanes.iter().map(|&lane| self.id(lane)).collect();
        self.out.gather(self.function.ty(lanes[0]), &ids)
    }

    fn image_type(&mut self, channel: Word, shape: Shape, access: ImageAccess) -> Word {
        let is_sampled = access == ImageAccess::Read;
        let (dimension, capabilities) = match shape {
            Shape::Buffer => (Dim::DimBuffer, [Capability::ImageBuffer, Capability::SampledBuffer]),
            Shape::Line | Shape::LineArray => (Dim::Dim1D, [Capability::Image1D, Capability::Sampled1D]),
            Shape::Plane | Shape::PlaneArray => (Dim::Dim2D, [Capability::Shader; 2]),
            Shape::Volume => (Dim::Dim3D, [Capability::Shader; 2]),
        };
        self.out.require(capabilities[usize::from(is_sampled)]);
        let (depth, multisampled, sampled) = (0, 0, if is_sampled { 1 } else { 2 });
        let (arrayed, format) = (shape.is_array().into(), ImageFormat::Unknown as Word);
        let words = [channel, dimension as Word, depth, arrayed, multisampled, sampled, format];
        self.out.declare(Op::TypeImage, None, &words)
    }

    fn load_binding(&mut self, binding: Binding, ty: Word, access: Option<ImageAccess>) -> Word {
        let variable = *self.bound.entry(binding).or_insert_with(|| {
            let number = self.descriptor.bindings.iter().position(|&listed| listed == binding);
            let variable = self.out.variable(StorageClass::UniformConstant, ty);
            self.out.decorate(variable, Decoration::DescriptorSet, &[0]);
            self.out.decorate(variable, Decoration::Binding, &[number.expect("each binding is listed") as Word]);
            match access {
                Some(ImageAccess::Write) => self.out.decorate(variable, Decoration::NonReadable, &[]),
                Some(ImageAccess::ReadWrite) if !self.target.vulkan_memory_model => {
                    self.out.decorate(variable, Decoration::Coherent, &[]);
                }
                _ => {}
            }
            variable
        });
        self.out.op(Op::Load, ty, &[variable])
    }

    /// The operands that let the work-items of a group see each other's writes after a barrier.
    fn sharing(&mut self, access: ImageAccess, direction: ImageOperands) -> Vec<Word> {
        if access != ImageAccess::ReadWrite || !self.target.vulkan_memory_model {
            return Vec::new();
        }
        vec![(direction | ImageOperands::NON_PRIVATE_TEXEL).bits(), self.out.word(Scope::Workgroup as u32)]
    }
}
