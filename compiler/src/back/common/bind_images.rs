//! Makes each operation on an image name one argument, choosing among them at run time where folding has left
//! several possible, and lists the bindings that the kernel needs.

use crate::abi::descriptor::KernelDescriptor;
use crate::abi::image::{Binding, ImageAccess, ImageType, Shape};
use crate::ir::{Builder, Cast, Function, ImageFact, ImageOp, Implicit, IntTest, Op, Type, Value, Values};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor) {
    if !function.placed_insts().any(|inst| matches!(function.insts[inst].op, Op::Image(_) | Op::ImageFact(_))) {
        return;
    }
    let (images, bindings) = (descriptor.images(), &mut descriptor.bindings);
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let (count, op) = match data.op {
            Op::Image(op) => (data.results().len(), Some(op)),
            Op::ImageFact(_) => (1, None),
            _ => return None,
        };
        let known = builder.function.bits(data.args[0]);
        let candidates: Vec<u32> = (images.iter())
            .filter(|&&(index, ty)| {
                known.is_none_or(|known| known == index as u64) && op.is_none_or(|op| allows(ty, op))
            })
            .map(|&(index, _)| index as u32)
            .collect();
        let chosen = choose(builder, data.args[0], &candidates, &mut |builder, argument| match data.op {
            Op::ImageFact(fact) => Values::from_elem(describe(builder, fact, argument), 1),
            _ => {
                let needed = op.into_iter().flat_map(|op| needed_bindings(op, argument));
                bindings.extend(needed.filter(|binding| !bindings.contains(binding)).collect::<Vec<_>>());
                let args = [&[builder.word(argument)], &data.args[1..]].concat();
                builder.effect(data.op, &args, Type::I32, count)
            }
        });
        Some(chosen.unwrap_or_else(|| Values::from_elem(builder.word(0), count)))
    });
}

fn allows(ty: ImageType, op: ImageOp) -> bool {
    let accessible = match op {
        ImageOp::Fetch(_) => ty.access != ImageAccess::Write,
        ImageOp::Filter(wrap) => {
            ty.access == ImageAccess::Read && (!wrap.is_in_pixels() || matches!(ty.shape, Shape::Line | Shape::Plane))
        }
        ImageOp::Write(_) => ty.access != ImageAccess::Read,
    };
    accessible && (op.route().in_buffer || ty.shape != Shape::Buffer)
}

fn needed_bindings(op: ImageOp, argument: u32) -> impl Iterator<Item = Binding> {
    let sampler = if let ImageOp::Filter(wrap) = op { Some(Binding::Sampler(wrap)) } else { None };
    sampler.into_iter().chain([Binding::Image(argument, op.route())])
}

/// Builds `arm` for each of the sorted candidates, and a search among them. `None` if there are none.
fn choose(
    builder: &mut Builder,
    image: Value,
    candidates: &[u32],
    arm: &mut dyn FnMut(&mut Builder, u32) -> Values,
) -> Option<Values> {
    let (lower, upper) = candidates.split_at(candidates.len() / 2);
    if lower.is_empty() {
        return Some(arm(builder, *upper.first()?));
    }
    let is_lower = builder.test_with(IntTest::ULess, image, upper[0].into());
    Some(builder.if_else(is_lower, |builder, is_lower| {
        choose(builder, image, if is_lower { lower } else { upper }, arm).expect("neither half is empty")
    }))
}

fn describe(builder: &mut Builder, fact: ImageFact, argument: u32) -> Value {
    let (pair, half) = match fact {
        ImageFact::Mode => return builder.op(Op::Mode(argument), &[], Type::I32),
        ImageFact::Size(0) => (Implicit::ImageWidthAndHeight(argument), Cast::Truncate),
        ImageFact::Size(1) => (Implicit::ImageWidthAndHeight(argument), Cast::High),
        ImageFact::Size(_) => (Implicit::ImageDepthAndPitch(argument), Cast::Truncate),
        ImageFact::Pitch => (Implicit::ImageDepthAndPitch(argument), Cast::High),
        ImageFact::SlicePitch => (Implicit::ImageSlicePitch(argument), Cast::Truncate),
    };
    let pair = builder.op(Op::Implicit(pair), &[], Type::I64);
    builder.cast(half, pair, Type::I32)
}
