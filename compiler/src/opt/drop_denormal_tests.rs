//! Roots and logarithms scale a denormal operand up first, which in a tight loop takes a fifth of the time. A sum of
//! squares and a small positive number, as in a softened distance or a normalisation, is never one.

use super::rewrite_all;
use crate::ir::{Cast, FloatOp, FloatTest, Function, MathOp, Op, Type, Value, Values};

const MAX_DEPTH: u32 = 8;

/// What a float is not below, however it is rounded, fused or flushed. It may still be a NaN.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Floor {
    Zero,
    LeastNormal,
}

struct Search<'a> {
    function: &'a Function,
    word_at: &'a dyn Fn(u32) -> Option<u32>,
    consulted: Vec<(u32, u32)>,
}

/// `word_at` gives the words of the payload that are known. Returns those that the function now relies on, each after its
/// offset.
pub fn run(function: &mut Function, word_at: impl Fn(u32) -> Option<u32>) -> Vec<(u32, u32)> {
    let mut relied_on = Vec::new();
    rewrite_all(function, |builder, inst| {
        let (function, data) = (&*builder.function, &builder.function.insts[inst]);
        let (Op::FloatTest(FloatTest::Less), &[tested, limit]) = (data.op, &data.args[..]) else { return None };
        let is_for_denormals =
            function.ty(limit) == Type::F32 && function.bits(limit) == Some(f32::MIN_POSITIVE.to_bits().into());
        let mut search = Search { function, word_at: &word_at, consulted: Vec::new() };
        if !is_for_denormals || search.floor(tested, 0)? < Floor::LeastNormal {
            return None;
        }
        relied_on.append(&mut search.consulted);
        Some(Values::from_elem(builder.constant(Type::Bool, 0), 1))
    });
    relied_on
}

fn floor_of(bits: u32) -> Option<Floor> {
    let number = f32::from_bits(bits);
    (number >= 0.0).then_some(if number >= f32::MIN_POSITIVE { Floor::LeastNormal } else { Floor::Zero })
}

impl Search<'_> {
    fn floor(&mut self, value: Value, depth: u32) -> Option<Floor> {
        if let Some(bits) = self.function.bits(value) {
            return floor_of(bits as u32);
        }
        let (function, deeper) = (self.function, Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?);
        match function.source(value)? {
            (Op::Float { op: FloatOp::Add, .. }, &[left, right]) => {
                Some(self.floor(left, deeper)?.max(self.floor(right, deeper)?))
            }
            (Op::Float { op: FloatOp::Mul, .. }, &[left, right]) => self.product(left, right, deeper),
            (Op::Math(MathOp::Fma | MathOp::FusedFma), &[left, right, addend]) => {
                self.product(left, right, deeper).and_then(|_| self.floor(addend, deeper))
            }
            (Op::Math(MathOp::Abs), &[inner]) => self.floor(inner, deeper).or(Some(Floor::Zero)),
            // Any other operand might be a NaN, and so bound nothing.
            (Op::Math(MathOp::Max), operands) => operands.iter().find_map(|&it| floor_of(function.bits(it)? as u32)),
            (Op::Select, &[_, yes, no]) => Some(self.floor(yes, deeper)?.min(self.floor(no, deeper)?)),
            (Op::Cast(Cast::Bits), &[word]) => self.argument(word),
            _ => None,
        }
    }

    fn product(&mut self, left: Value, right: Value, depth: u32) -> Option<Floor> {
        let is_square = left == right;
        (is_square || self.floor(left, depth).is_some() && self.floor(right, depth).is_some()).then_some(Floor::Zero)
    }

    fn argument(&mut self, value: Value) -> Option<Floor> {
        let (Op::Payload(offset), _) = self.function.source(value)? else { return None };
        let word = (self.word_at)(offset)?;
        floor_of(word).inspect(|_| self.consulted.push((offset, word)))
    }
}
