//! Evaluates pure operations on constants.

use half::f16;

use super::{Cast, FloatOp, FloatTest, IntOp, IntTest, MathOp, Op, Type};

/// The result's bits, unless the result is undefined or may differ from the device's. `operand` is the type of the
/// first operand.
pub fn evaluate(op: Op, args: &[u64], operand: Type, ty: Type) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Int(_) | Op::NoWrap(_) | Op::Offset, &[left, right]) => integer(op.int_op()?, left, right, ty)?,
        (Op::IntTest(test), &[left, right]) => compare(test, left, right, operand).into(),
        (Op::Float { op: FloatOp::Negate, .. }, &[value]) => value ^ ty.sign_bit(),
        (Op::Float { op, .. }, &[left, right]) => {
            // A double holds enough bits that rounding twice gives the same float or half as rounding once.
            let (left, right) = (decode(left, ty)?, decode(right, ty)?);
            let result = match op {
                FloatOp::Add => left + right,
                FloatOp::Sub => left - right,
                FloatOp::Mul => left * right,
                FloatOp::Div => left / right,
                FloatOp::Negate => return None,
            };
            encode(result, ty)?
        }
        (Op::FloatTest(test), &[left, right]) => {
            let (left, right) = (decode(left, operand)?, decode(right, operand)?);
            u64::from(match test {
                FloatTest::Equal => left == right,
                FloatTest::NotEqual => left != right,
                FloatTest::Less => left < right,
                FloatTest::LessEqual => left <= right,
            })
        }
        (Op::Math(MathOp::Abs), &[value]) => value & !ty.sign_bit(),
        (Op::Math(MathOp::Trunc), &[value]) => encode(decode(value, ty)?.trunc(), ty)?,
        (Op::Math(MathOp::Floor), &[value]) => encode(decode(value, ty)?.floor(), ty)?,
        (Op::Math(MathOp::Ceil), &[value]) => encode(decode(value, ty)?.ceil(), ty)?,
        (Op::Math(MathOp::RoundEven), &[value]) => encode(decode(value, ty)?.round_ties_even(), ty)?,
        (Op::Math(MathOp::HighestBit), &[value]) => value.checked_ilog2().map_or(u64::MAX, u64::from),
        (Op::BitCount, &[value]) => value.count_ones().into(),
        (Op::Cast(cast), &[value]) => convert(cast, value, operand, ty)?,
        (Op::Concat, &[low, high]) => low | high << operand.bits(),
        (Op::Select, &[condition, yes, no]) => [no, yes][condition as usize],
        _ => return None,
    };
    Some(bits & ty.mask())
}

fn integer(op: IntOp, left: u64, right: u64, ty: Type) -> Option<u64> {
    let (signed_left, signed_right) = (ty.sign_extend(left), ty.sign_extend(right));
    let shift = (right % u64::from(ty.bits())) as u32;
    Some(match op {
        IntOp::Add => left.wrapping_add(right),
        IntOp::Sub => left.wrapping_sub(right),
        IntOp::Mul => left.wrapping_mul(right),
        IntOp::UDiv => left.checked_div(right)?,
        IntOp::SDiv => signed_left.checked_div(signed_right)? as u64,
        IntOp::URem => left.checked_rem(right)?,
        IntOp::SRem => signed_left.checked_rem(signed_right)? as u64,
        IntOp::And => left & right,
        IntOp::Or => left | right,
        IntOp::Xor => left ^ right,
        IntOp::Shl => left << shift,
        IntOp::LShr => left >> shift,
        IntOp::AShr => (signed_left >> shift) as u64,
        IntOp::UMin => left.min(right),
        IntOp::UMax => left.max(right),
        IntOp::SMin => signed_left.min(signed_right) as u64,
        IntOp::SMax => signed_left.max(signed_right) as u64,
        IntOp::UMulHigh => ((u128::from(left) * u128::from(right)) >> ty.bits()) as u64,
        IntOp::SMulHigh => ((i128::from(signed_left) * i128::from(signed_right)) >> ty.bits()) as u64,
    })
}

pub fn compare(test: IntTest, left: u64, right: u64, ty: Type) -> bool {
    match test {
        IntTest::Equal => left == right,
        IntTest::NotEqual => left != right,
        IntTest::ULess => left < right,
        IntTest::ULessEqual => left <= right,
        IntTest::SLess => ty.sign_extend(left) < ty.sign_extend(right),
        IntTest::SLessEqual => ty.sign_extend(left) <= ty.sign_extend(right),
    }
}

/// Compares two addresses within one object.
pub fn compare_offsets(test: IntTest, left: i64, right: i64) -> bool {
    let address = |offset: i64| (1_u64 << 62).wrapping_add_signed(offset);
    compare(test, address(left), address(right), Type::I64)
}

fn convert(cast: Cast, bits: u64, from: Type, to: Type) -> Option<u64> {
    let signed = from.sign_extend(bits);
    Some(match cast {
        Cast::Truncate | Cast::ZeroExtend | Cast::Bits => bits,
        Cast::High => bits >> to.bits(),
        Cast::SignExtend => signed as u64,
        Cast::FloatToFloat => encode(decode(bits, from)?, to)?,
        Cast::SignedToFloat if to == Type::F32 => (signed as f32).to_bits().into(),
        Cast::UnsignedToFloat if to == Type::F32 => (bits as f32).to_bits().into(),
        Cast::SignedToFloat => encode(signed as f64, to)?,
        Cast::UnsignedToFloat => encode(bits as f64, to)?,
        Cast::FloatToSigned => decode(bits, from)? as i64 as u64,
        Cast::FloatToUnsigned => decode(bits, from)? as u64,
    })
}

/// The reciprocal of a power of two, if it is exact.
pub fn inverse(bits: u64, ty: Type) -> Option<u64> {
    let value = decode(bits, ty).filter(|value| value.is_normal() && value.to_bits() << 12 == 0)?;
    encode(value.recip(), ty).filter(|&inverse| decode(inverse, ty) == Some(value.recip()) && value.recip().is_normal())
}

/// Whether a float is a denormal `f32`, which devices may flush.
fn may_be_flushed(bits: u64, ty: Type) -> bool {
    ty == Type::F32 && f32::from_bits(bits as u32).is_subnormal()
}

pub fn decode(bits: u64, ty: Type) -> Option<f64> {
    (!may_be_flushed(bits, ty)).then(|| match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    })
}

pub fn encode(value: f64, ty: Type) -> Option<u64> {
    let bits = match ty {
        Type::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    (!may_be_flushed(bits, ty)).then_some(bits)
}

/// A float that rounds to the same half as `value`.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}
