//! LLVM's intrinsics, which come of struct copies, of contraction and of clang's `__builtin_` functions.

use spirv::{Capability, Op, OpenclStd100Op as Std};

use super::super::bitcode::{Attributes, Binary};
use super::super::built_ins::instruction_named;
use super::super::writer::{Id, Type, Value, Writer};
use super::{Translator, unsupported};
use crate::Result;

/// The intrinsics that only tell an optimiser or a debugger something, by the first part of their names.
const NOTES: &str = "assume codeview dbg debugtrap donothing experimental fake instrprof invariant lifetime prefetch \
    sideeffect stackrestore stacksave trap ubsantrap var";

/// The intrinsics that OpenCL.std has under the same name.
const SAME_NAMES: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma ldexp log log10 \
    log2 pow rint round sin sinh sqrt tan tanh trunc";

/// `name` lacks the prefix of all intrinsics.
pub fn is_only_a_note(name: &str) -> bool {
    NOTES.split_whitespace().any(|note| name.split('.').next() == Some(note)) && !name.contains("constrained")
}

/// The instruction of OpenCL.std that takes the first operands of the intrinsic, and how many.
fn instruction(parts: &[&str]) -> Option<(Std, usize)> {
    Some(match *parts {
        ["fmuladd", ..] => (Std::mad, 3),
        ["minnum" | "minimumnum", ..] => (Std::fmin, 2),
        ["maxnum" | "maximumnum", ..] => (Std::fmax, 2),
        ["nearbyint" | "roundeven", ..] => (Std::rint, 1),
        ["powi", ..] => (Std::pown, 2),
        ["abs", ..] => (Std::s_abs, 1),
        ["ctpop", ..] => (Std::popcount, 1),
        ["ctlz", ..] => (Std::clz, 1),
        ["cttz", ..] => (Std::ctz, 1),
        ["smin", ..] => (Std::s_min, 2),
        ["smax", ..] => (Std::s_max, 2),
        ["umin", ..] => (Std::u_min, 2),
        ["umax", ..] => (Std::u_max, 2),
        ["sadd", "sat", ..] => (Std::s_add_sat, 2),
        ["uadd", "sat", ..] => (Std::u_add_sat, 2),
        ["ssub", "sat", ..] => (Std::s_sub_sat, 2),
        ["usub", "sat", ..] => (Std::u_sub_sat, 2),
        [name, ..] if SAME_NAMES.split_whitespace().any(|same| same == name) => (instruction_named(name)?, 3),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        attributes: &Attributes,
        result: Id,
        args: &[Value],
    ) -> Result<Value> {
        let parts: Vec<_> = name.split('.').collect();
        let unknown = || unsupported(format!("the clang built-in that becomes `llvm.{name}`"));
        if let Some((op, count)) = instruction(&parts) {
            let lanes = self.out.lanes(result);
            let ids: Vec<_> = args.iter().take(count).map(|&arg| self.out.spread(arg, lanes).id).collect();
            return Ok(self.out.extended(op, result, &ids));
        }
        let bytes = |index: usize| (args[index], attributes.parameter(index).alignment.unwrap_or(1));
        let out = &mut self.out;
        Ok(match (&parts[..], args) {
            (&[kind @ ("memcpy" | "memmove" | "memset"), ..], &[_, byte, size, volatile]) => {
                let volatile = out.known(volatile) == Some(1);
                match kind {
                    "memcpy" => self.copy(bytes(0), bytes(1), size, volatile),
                    "memmove" => self.move_bytes(bytes(0), bytes(1), size, volatile),
                    _ => self.fill(bytes(0), byte, size, volatile),
                }
                self.out.undefined_or_void(result)
            }
            (
                ["expect" | "annotation" | "ptr" | "launder" | "strip" | "arithmetic" | "canonicalize", ..],
                &[value, ..],
            ) => value,
            (["is", "constant", ..], &[value]) => out.constant(result, out.known(value).is_some().into()),
            (["objectsize", ..], &[_, least, ..]) => {
                out.constant(result, if out.known(least) == Some(1) { 0 } else { -1 })
            }
            (["ptrmask", ..], &[pointer, mask]) => {
                let address = out.address(pointer);
                let address = out.binary(Op::BitwiseAnd, address, mask);
                out.op(Op::ConvertUToPtr, pointer.ty, &[address.id])
            }
            (["bitreverse", ..], &[value]) => {
                out.require(Capability::BitInstructions);
                out.op(Op::BitReverse, result, &[value.id])
            }
            (["bswap", ..], &[value]) => swap_bytes(out, value),
            (&[kind @ ("fshl" | "fshr"), ..], &[high, low, count]) => funnel(out, kind == "fshl", [high, low], count),
            (["is", "fpclass", ..], &[value, mask]) => is_of_class(out, value, out.known(mask).ok_or_else(unknown)?),
            (&[kind @ ("minimum" | "maximum"), ..], &[left, right]) => extreme(out, kind == "minimum", left, right),
            (&[kind @ ("lround" | "llround" | "lrint" | "llrint"), ..], &[value]) => {
                let whole =
                    out.extended(if kind.ends_with('d') { Std::round } else { Std::rint }, value.ty, &[value.id]);
                out.op(Op::ConvertFToS, result, &[whole.id])
            }
            (&[kind @ ("frexp" | "modf" | "sincos"), ..], &[value]) => {
                let second = if kind == "frexp" { out.shaped(Type::Int(32), value.ty) } else { value.ty };
                let alignment = (out.bits(second).div_ceil(8) * out.lanes(second)).next_power_of_two();
                let (op, memory) = (instruction_named(kind).ok_or_else(unknown)?, out.variable(second, alignment));
                let first = out.extended(op, value.ty, &[value.id, memory.id]);
                let second = out.load(memory, second, Writer::access(alignment, false));
                self.struct_of(&[first, second])
            }
            (&[kind, "with", "overflow", ..], &[left, right]) => {
                let parts = with_overflow(out, kind, left, right).ok_or_else(unknown)?;
                self.struct_of(&parts)
            }
            (&["vector", "reduce", kind, ..], &[ref start @ .., vector]) => {
                let lanes: Vec<_> = (0..out.lanes(vector.ty)).map(|lane| out.extract(vector, lane)).collect();
                let mut values = start.iter().copied().chain(lanes);
                let first = values.next().ok_or_else(unknown)?;
                values.try_fold(first, |left, right| self.reduction_step(kind, attributes, left, right))?
            }
            _ => return Err(unknown()),
        })
    }

    fn reduction_step(&mut self, kind: &str, attributes: &Attributes, left: Value, right: Value) -> Result<Value> {
        let op = match kind {
            "add" | "fadd" => Binary::Add,
            "mul" | "fmul" => Binary::Mul,
            "and" => Binary::And,
            "or" => Binary::Or,
            "xor" => Binary::Xor,
            "fmin" | "fmax" => {
                return self.intrinsic(&format!("{}num", &kind[1..]), attributes, left.ty, &[left, right]);
            }
            _ => return self.intrinsic(kind.trim_start_matches('f'), attributes, left.ty, &[left, right]),
        };
        Ok(self.binary(op, false, left, right))
    }
}

fn swap_bytes(out: &mut Writer, value: Value) -> Value {
    let (bytes, zero) = (i64::from(out.bits(value.ty) / 8), out.null(value.ty));
    (0..bytes).fold(zero, |all, index| {
        let byte = out.binary_with(Op::ShiftRightLogical, value, index * 8);
        let byte = out.binary_with(Op::BitwiseAnd, byte, 0xff);
        let byte = out.binary_with(Op::ShiftLeftLogical, byte, (bytes - 1 - index) * 8);
        out.binary(Op::BitwiseOr, all, byte)
    })
}

/// Shifts a pair of integers as one. The other half moves in two steps, as no shift may be by the whole width.
fn funnel(out: &mut Writer, leftwards: bool, [high, low]: [Value; 2], count: Value) -> Value {
    let (up, down) = ((Op::ShiftLeftLogical, high), (Op::ShiftRightLogical, low));
    let ((own_shift, own), (other_shift, other)) = if leftwards { (up, down) } else { (down, up) };
    let bits = i64::from(out.bits(high.ty));
    let (count, last) = (out.binary_with(Op::UMod, count, bits), out.constant(high.ty, bits - 1));
    let (rest, other) = (out.binary(Op::ISub, last, count), out.binary_with(other_shift, other, 1));
    let (own, other) = (out.binary(own_shift, own, count), out.binary(other_shift, other, rest));
    out.binary(Op::BitwiseOr, own, other)
}

/// Each bit of the mask stands for a class of floats, which is one range of their bits, or two for NaNs.
fn is_of_class(out: &mut Writer, value: Value, mask: u64) -> Value {
    let (integers, width) = (out.as_int(value.ty), out.bits(value.ty).min(64));
    let fraction_bits = [10, 23, 52][width as usize / 32];
    let (sign, normal) = (1_u64 << (width - 1), 1_u64 << fraction_bits);
    let (infinity, quiet) = (sign.wrapping_sub(normal), sign.wrapping_sub(normal / 2));
    let starts = [0, 1, normal, infinity, infinity.wrapping_add(1), quiet, sign];
    let (bits, booleans) = (out.bitcast(value, integers), out.shaped(Type::Bool, value.ty));
    let mut holds = out.null(booleans);
    for (sign, mask_bits) in [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])] {
        for (range, _) in starts.windows(2).zip(mask_bits).filter(|(_, bit)| mask >> bit & 1 == 1) {
            let above = out.binary_with(Op::ISub, bits, (sign | range[0]) as i64);
            let within = out.test_with(Op::ULessThan, above, range[1].wrapping_sub(range[0]) as i64);
            holds = out.binary(Op::LogicalOr, holds, within);
        }
    }
    holds
}

/// IEEE 754's `minimum` and `maximum`: a NaN wins, and -0 is less than +0.
fn extreme(out: &mut Writer, is_minimum: bool, left: Value, right: Value) -> Value {
    let plain = out.extended(if is_minimum { Std::fmin } else { Std::fmax }, left.ty, &[left.id, right.id]);
    let integers = out.as_int(left.ty);
    let [left_bits, right_bits] = [left, right].map(|value| out.bitcast(value, integers));
    let tied = out.binary(if is_minimum { Op::BitwiseOr } else { Op::BitwiseAnd }, left_bits, right_bits);
    let (are_equal, tied) = (out.test(Op::FOrdEqual, left, right), out.bitcast(tied, left.ty));
    let (has_nan, nan) = (out.test(Op::Unordered, left, right), out.binary(Op::FAdd, left, right));
    let number = out.select(are_equal, tied, plain);
    out.select(has_nan, nan, number)
}

/// The wrapped result, and whether it differs from the true one.
fn with_overflow(out: &mut Writer, kind: &str, left: Value, right: Value) -> Option<[Value; 2]> {
    let (is_signed, bits) = (kind.starts_with('s'), out.bits(left.ty));
    let op = match kind.get(1..)? {
        "add" => Op::IAdd,
        "sub" => Op::ISub,
        "mul" => Op::IMul,
        _ => return None,
    };
    if bits != 64 {
        let wide = out.shaped(Type::Int((bits * 2).next_multiple_of(64)), left.ty);
        let [wide_left, wide_right] = [left, right].map(|value| out.resize(value, wide, is_signed));
        let exact = out.binary(op, wide_left, wide_right);
        let result = out.resize(exact, left.ty, false);
        let kept = out.resize(result, wide, is_signed);
        return Some([result, out.test(Op::INotEqual, kept, exact)]);
    }
    // Other drivers have no wider integer.
    let result = out.binary(op, left, right);
    let overflowed = match (op, is_signed) {
        (Op::IMul, _) => {
            let high =
                out.extended(if is_signed { Std::s_mul_hi } else { Std::u_mul_hi }, left.ty, &[left.id, right.id]);
            let sign =
                if is_signed { out.binary_with(Op::ShiftRightArithmetic, result, 63) } else { out.null(left.ty) };
            out.test(Op::INotEqual, high, sign)
        }
        (Op::IAdd, false) => out.test(Op::ULessThan, result, left),
        (_, false) => out.test(Op::ULessThan, left, right),
        (_, true) => {
            let should_fall = out.test_with(if op == Op::IAdd { Op::SLessThan } else { Op::SGreaterThan }, right, 0);
            let fell = out.test(Op::SLessThan, result, left);
            out.binary(Op::LogicalNotEqual, should_fall, fell)
        }
    };
    Some([result, overflowed])
}
