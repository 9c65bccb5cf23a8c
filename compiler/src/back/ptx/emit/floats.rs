//! Floating-point operations. Denormals are kept, except by the special-function unit, which the library allows for.

use super::Emitter;
use super::operands::{Operand, list};
use crate::ir::{FloatOp, FloatTest, MathOp, Type, Value, eval};

/// The first architecture that adds, multiplies and compares halves.
pub const HALF_ARITHMETIC: u32 = 53;

impl Emitter<'_> {
    /// `name` is the instruction without its type. Unless it `takes_halves`, those go through floats.
    fn float_instruction(&mut self, name: &str, takes_halves: bool, args: &[Value], result: Value) {
        let (to, ty) = (self.home(result), self.function.ty(args[0]));
        let operands: Vec<Operand> = args.iter().map(|&arg| self.operand(arg)).collect();
        if ty != Type::F16 || takes_halves && self.has(HALF_ARITHMETIC) {
            return put!(self, "{name}.{} {to}, {}", ty.name(), list(operands));
        }
        let widen = |half| {
            let float = self.registers.fresh(Type::F32);
            put!(self, "cvt.f32.f16 {float}, {half}");
            float
        };
        let floats = list(operands.into_iter().map(widen));
        if self.function.ty(result) == Type::Bool {
            return put!(self, "{name}.f32 {to}, {floats}");
        }
        let wide = self.registers.fresh(Type::F32);
        put!(self, "{name}.f32 {wide}, {floats}");
        put!(self, "cvt.rn.f16.f32 {to}, {wide}");
    }

    fn half_sign(&mut self, name: &str, mask: u16, value: Value, result: Value) {
        let (to, value) = (self.home(result), self.operand(value));
        put!(self, "{name}.b16 {to}, {value}, {mask:#x}");
    }

    fn must_round(&self, ty: Type) -> bool {
        ty != Type::F32 || self.context.math.rounded_divide_sqrt
    }

    pub(super) fn float(&mut self, op: FloatOp, exact: bool, args: &[Value], result: Value) {
        let ty = self.function.ty(result);
        // A rounding mode that is spelled out keeps the assembler from fusing.
        let name = match (op, exact) {
            (FloatOp::Add, true) => "add.rn",
            (FloatOp::Add, false) => "add",
            (FloatOp::Sub, true) => "sub.rn",
            (FloatOp::Sub, false) => "sub",
            (FloatOp::Mul, true) => "mul.rn",
            (FloatOp::Mul, false) => "mul",
            (FloatOp::Div, false) if ty == Type::F32 => return self.quick_division(args, result),
            (FloatOp::Div, _) if self.must_round(ty) && self.is_one(args[0]) => {
                return self.float_instruction("rcp.rn", false, &args[1..], result);
            }
            (FloatOp::Div, _) if self.must_round(ty) => "div.rn",
            (FloatOp::Div, _) => "div.full",
            (FloatOp::Negate, _) if ty == Type::F16 => return self.half_sign("xor", 0x8000, args[0], result),
            (FloatOp::Negate, _) => "neg",
        };
        self.float_instruction(name, op != FloatOp::Div, args, result);
    }

    fn is_one(&self, value: Value) -> bool {
        self.function.bits(value).and_then(|bits| eval::decode(bits, self.function.ty(value))) == Some(1.0)
    }

    /// The assembler can share the reciprocal, and move it out of a loop.
    fn quick_division(&mut self, args: &[Value], result: Value) {
        let (to, [dividend, divisor]) = (self.home(result), self.operands(args));
        put!(self, "rcp.approx.ftz.f32 {to}, {divisor}");
        if !self.is_one(args[0]) {
            put!(self, "mul.f32 {to}, {dividend}, {to}");
        }
    }

    pub(super) fn float_test(&mut self, test: FloatTest, args: &[Value], result: Value) {
        let name = match test {
            FloatTest::Equal => "setp.eq",
            FloatTest::NotEqual => "setp.neu",
            FloatTest::Less => "setp.lt",
            FloatTest::LessEqual => "setp.le",
        };
        self.float_instruction(name, true, args, result);
    }

    pub(super) fn math(&mut self, op: MathOp, args: &[Value], result: Value) {
        let ty = self.function.ty(result);
        let rounding = |mode| format!("cvt.{mode}.{}", ty.max(Type::F32).name());
        let name = match op {
            MathOp::HighestBit | MathOp::LowestBit => return self.find_bit(op, args[0], result),
            MathOp::Abs if ty == Type::F16 => return self.half_sign("and", 0x7fff, args[0], result),
            MathOp::Abs => "abs",
            MathOp::Floor => &rounding("rmi"),
            MathOp::Ceil => &rounding("rpi"),
            MathOp::Trunc => &rounding("rzi"),
            MathOp::RoundEven => &rounding("rni"),
            MathOp::Sqrt if self.must_round(ty) => "sqrt.rn",
            MathOp::Sqrt => "sqrt.approx.ftz",
            MathOp::InverseSqrt if ty == Type::F64 => "rsqrt.approx",
            MathOp::InverseSqrt => "rsqrt.approx.ftz",
            MathOp::Fma | MathOp::FusedFma => "fma.rn",
            MathOp::RoughReciprocal => "rcp.approx.ftz",
            MathOp::Sin => "sin.approx.ftz",
            MathOp::Cos => "cos.approx.ftz",
            MathOp::Exp2 => "ex2.approx.ftz",
            MathOp::Log2 => "lg2.approx.ftz",
            MathOp::Min => "min",
            MathOp::Max => "max",
        };
        self.float_instruction(name, op == MathOp::Fma, args, result);
    }

    fn find_bit(&mut self, op: MathOp, value: Value, result: Value) {
        let (to, value) = (self.home(result), self.operand(value));
        if op == MathOp::HighestBit {
            return put!(self, "bfind.u32 {to}, {value}");
        }
        put!(self, "brev.b32 {to}, {value}");
        put!(self, "bfind.shiftamt.u32 {to}, {to}");
    }
}
