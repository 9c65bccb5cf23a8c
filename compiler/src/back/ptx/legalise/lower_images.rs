//! Turns the operations on images into those of the texture units, of surfaces and of plain memory.
//!
//! Only a texture converts channels, and it serves only images that the kernel does not write.

use super::pixels::Format;
use crate::abi::descriptor::{ArgumentKind, KernelDescriptor};
use crate::abi::image::{Channels, Handle, ImageAccess, ImageType, Route, Shape, has_float_class};
use crate::back::ptx::statements::Statements;
use crate::ir::{
    Access, Builder, Cast, FloatOp, Function, ImageOp, Implicit, IntOp, MathOp, Op, Purity, Space, Type, Value, Values,
};
use crate::opt::rewrite_all;

pub fn run(function: &mut Function, descriptor: &mut KernelDescriptor, statements: &mut Statements) {
    if std::mem::take(&mut descriptor.bindings).is_empty() {
        return;
    }
    rewrite_all(function, |builder, inst| {
        let data = builder.function.insts[inst].clone();
        let Op::Image(op) = data.op else { return None };
        let argument = builder.function.bits(data.args[0])? as u32;
        let ArgumentKind::Image(ty) = descriptor.arguments[argument as usize].kind else { return None };
        let mode = builder.op(Op::Mode(argument), &[], Type::I32);
        let format = Format::of(builder, mode);
        let mut image = Image { argument, ty, format, at: [data.args[1], data.args[2], data.args[3]], statements };
        Some(match op {
            ImageOp::Filter(wrap) => image.sample(builder, Handle::Filtered(wrap)),
            ImageOp::Write(route) => image.write(builder, route, &data.args[4..]),
            ImageOp::Fetch(route) if route.in_buffer || ty.access != ImageAccess::Read => image.read(builder, route),
            ImageOp::Fetch(route @ Route { channels: Channels::Bits, .. }) => {
                let is_converted = has_float_class(builder, mode);
                builder.if_else(is_converted, |builder, is_converted| {
                    if is_converted { image.read(builder, route) } else { image.sample(builder, Handle::Texture) }
                })
            }
            ImageOp::Fetch(_) => image.sample(builder, Handle::Texture),
        })
    });
}

/// One access to an image.
struct Image<'a> {
    argument: u32,
    ty: ImageType,
    format: Format,
    at: [Value; 3],
    statements: &'a mut Statements,
}

/// `{$first, ...}`
fn vector(first: usize, count: usize) -> String {
    format!("{{{}}}", (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", "))
}

impl Image<'_> {
    fn handle(&self, builder: &mut Builder, handle: Handle) -> Value {
        builder.op(Op::Implicit(Implicit::ImageHandle(self.argument, handle)), &[], Type::I64)
    }

    /// The shape's name and the coordinates as PTX wants them: a layer first, and never three.
    fn geometry(&self, builder: &mut Builder, [x, y, z]: [Value; 3]) -> (&'static str, Values) {
        let mut layer = |index| match builder.ty(index) {
            Type::F32 => {
                let zero = builder.constant(Type::F32, 0);
                let inside = builder.op(Op::Math(MathOp::Max), &[index, zero], Type::F32);
                let whole = builder.cast(Cast::FloatToUnsigned, inside, Type::I32);
                let (pair, half) = match self.ty.shape {
                    Shape::LineArray => (Implicit::ImageWidthAndHeight(self.argument), Cast::High),
                    _ => (Implicit::ImageDepthAndPitch(self.argument), Cast::Truncate),
                };
                let pair = builder.op(Op::Implicit(pair), &[], Type::I64);
                let layers = builder.cast(half, pair, Type::I32);
                let last = builder.int_with(IntOp::Sub, layers, 1);
                builder.int(IntOp::UMin, whole, last)
            }
            _ => index,
        };
        match self.ty.shape {
            Shape::Buffer | Shape::Line => ("1d", Values::from_slice(&[x])),
            Shape::LineArray => ("a1d", Values::from_slice(&[layer(y), x])),
            Shape::Plane => ("2d", Values::from_slice(&[x, y])),
            Shape::PlaneArray => ("a2d", Values::from_slice(&[layer(z), x, y, y])),
            Shape::Volume => ("3d", Values::from_slice(&[x, y, z, z])),
        }
    }

    fn sample(&mut self, builder: &mut Builder, handle: Handle) -> Values {
        let (shape, mut coordinates) = self.geometry(builder, self.at);
        // Whole numbers reach only plain memory in one dimension, so there the centre of the pixel is named.
        let is_whole = handle == Handle::Texture && !matches!(self.ty.shape, Shape::Line | Shape::LineArray);
        if let (Handle::Texture, false, Some(x)) = (handle, is_whole, coordinates.last_mut()) {
            let (left, half) = (
                builder.cast(Cast::SignedToFloat, *x, Type::F32),
                builder.constant(Type::F32, 0.5_f32.to_bits().into()),
            );
            *x = builder.op(Op::Float { op: FloatOp::Add, exact: true }, &[left, half], Type::F32);
        }
        // The texture's format decides what the registers get, whatever the instruction calls them.
        let kind = if is_whole { "s32" } else { "f32" };
        let text = format!("tex.{shape}.v4.f32.{kind} {}, [$4, {}];", vector(0, 4), vector(5, coordinates.len()));
        let args = [&[self.handle(builder, handle)], &coordinates[..]].concat();
        let channels = self.statements.add(builder, (&text, Purity::Fixed), &args, (Type::I32, 4));
        self.format.only_present(builder, &channels)
    }

    fn address(&self, builder: &mut Builder) -> Value {
        let (start, log) = (self.handle(builder, Handle::Address), self.format.pixel_log(builder));
        let [index, log] = [self.at[0], log].map(|word| builder.unsigned(word, Type::I64));
        let offset = builder.int(IntOp::Shl, index, log);
        builder.offset(start, offset)
    }

    /// The shape's name, and the handle with the coordinates, of which the first counts bytes.
    fn on_surface(&self, builder: &mut Builder) -> (&'static str, Vec<Value>) {
        let ([x, y, z], log) = (self.at, self.format.pixel_log(builder));
        let bytes = builder.int(IntOp::Shl, x, log);
        let (shape, coordinates) = self.geometry(builder, [bytes, y, z]);
        (shape, [&[self.handle(builder, Handle::Surface)], &coordinates[..]].concat())
    }

    fn read(&mut self, builder: &mut Builder, route: Route) -> Values {
        let (address, (shape, place)) = (self.address(builder), self.on_surface(builder));
        // The first level of cache does not see the kernel's own writes to a surface.
        let cache = if self.ty.access == ImageAccess::Read { "" } else { ".cg" };
        let words = self.format.by_size(builder, |builder, ty, count| {
            let scalars = if route.in_buffer {
                let access = Access { invariant: self.ty.access == ImageAccess::Read, ..pixel_access(ty, count) };
                builder.load(access, address, ty, count)
            } else {
                let (moved, at) = (moved(ty, count), vector(count + 1, place.len() - 1));
                let text = format!("suld.b.{shape}{cache}{moved}.clamp {}, [${count}, {at}];", vector(0, count));
                let registers = self.statements.add(builder, (&text, Purity::Fixed), &place, (register(ty), count));
                registers.into_iter().map(|register| builder.extract(register, 0, ty)).collect()
            };
            let mut words: Values = scalars.into_iter().map(|scalar| builder.unsigned(scalar, Type::I32)).collect();
            words.resize(4, builder.word(0));
            words
        });
        let channels = self.format.unpack(builder, &words);
        if route.channels == Channels::Converted { self.format.to_floats(builder, &channels) } else { channels }
    }

    fn write(&mut self, builder: &mut Builder, route: Route, given: &[Value]) -> Values {
        let channels =
            if route.channels == Channels::Converted { self.format.to_stored(builder, given) } else { given.into() };
        let words = self.format.pack(builder, &channels);
        let (address, (shape, place)) = (self.address(builder), self.on_surface(builder));
        self.format.by_size(builder, |builder, ty, count| {
            let carrier = if route.in_buffer { ty } else { register(ty) };
            let scalars: Values = words[..count].iter().map(|&word| builder.extract(word, 0, carrier)).collect();
            if route.in_buffer {
                builder.store(pixel_access(ty, count), address, &scalars);
            } else {
                let (at, from) = (vector(1, place.len() - 1), vector(place.len(), count));
                let text = format!("sust.b.{shape}{}.clamp [$0, {at}], {from};", moved(ty, count));
                self.statements.effect(builder, &text, &[&place, &scalars[..]].concat());
            }
            Values::new()
        })
    }
}

fn pixel_access(ty: Type, count: usize) -> Access {
    Access::plain(Space::Global, ty.bytes() * count as u32)
}

/// A surface moves bytes and shorts in registers of 16 bits, which is what halves have.
fn register(ty: Type) -> Type {
    if ty == Type::I32 { ty } else { Type::F16 }
}

fn moved(ty: Type, count: usize) -> String {
    if count == 1 { format!(".b{}", ty.bits()) } else { format!(".v{count}.b{}", ty.bits()) }
}
