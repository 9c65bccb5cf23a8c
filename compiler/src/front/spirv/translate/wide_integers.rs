//! Integers of more than 64 bits: `long long`, and what LLVM makes of checked arithmetic and long runs of bit fields.
//!
//! Each lives zero-extended in 64-bit words, the lowest first. Loads, stores, selections and calls move those as they
//! move a vector's lanes.

use spirv::{Decoration, Op, OpenclStd100Op as Std};

use super::types::Ty;
use super::{Operand, Translator};
use crate::front::spirv::reader::Instruction;
use crate::ir::{Builder, Cast, IntOp, IntTest, Type, Value, Values};
use crate::{Error, Result};

const WORD_BITS: u64 = 64;
const SIGN_SHIFT: u64 = WORD_BITS - 1;

impl Translator<'_, '_> {
    pub(super) fn wide_integer(&mut self, op: Op, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        use Op::*;
        let reads_integer = (IEqual as u32..=SLessThanEqual as u32).contains(&(op as u32))
            || matches!(op, UConvert | SConvert | ConvertUToF | ConvertSToF);
        if !self.module.has_wide_integers
            || ty.wide_bits.is_none() && !(reads_integer && self.operand(instruction.word(2)?)?.ty.wide_bits.is_some())
        {
            return Ok(None);
        }
        let is_signed = matches!(
            op,
            SConvert
                | ConvertSToF
                | SDiv
                | SRem
                | ShiftRightArithmetic
                | SLessThan
                | SLessThanEqual
                | SGreaterThan
                | SGreaterThanEqual
        );
        let is_plain = [Decoration::SaturatedConversion, Decoration::FPRoundingMode]
            .iter()
            .all(|&kind| instruction.word(1).is_ok_and(|id| !self.module.is_decorated(id, kind)));
        let unsupported = || Error::Unsupported(format!("{} on an integer of more than 64 bits", instruction.name()));
        let first = match op {
            Load | Select | Bitcast | Undef | CopyObject | CompositeExtract | FunctionCall | ExpectKHR => {
                return Ok(None);
            }
            ExtInst => return self.wide_built_in(ty, instruction)?.ok_or_else(unsupported).map(Some),
            _ if !is_plain => return Err(unsupported()),
            _ => self.operand(instruction.word(2)?)?,
        };
        let count = ty.scalars.max(first.ty.scalars) as usize;
        if matches!(op, ConvertFToU | ConvertFToS) {
            return self.float_to_words(&first, count).map(Some);
        }
        let left = self.words(&first, count, is_signed)?;
        let mut right = || self.operand(instruction.word(3)?).and_then(|second| self.words(&second, count, is_signed));
        Ok(Some(match op {
            UConvert | SConvert if ty.wide_bits.is_some() => left[..ty.scalars as usize].into(),
            UConvert | SConvert => Values::from_elem(self.builder.unsigned(left[0], ty.lane()?), 1),
            ConvertUToF | ConvertSToF => Values::from_elem(self.words_to_float(&left, is_signed, ty.lane()?)?, 1),
            Not => left.iter().map(|&word| self.builder.not(word)).collect(),
            SNegate => negate(&mut self.builder, &left),
            BitReverse => {
                let reversed = left.iter().rev().map(|&word| super::arithmetic::reverse_bits(&mut self.builder, word));
                let (reversed, spare) = (reversed.collect::<Values>(), spare_bits(ty));
                let spare = self.builder.constant(Type::I64, spare);
                shift(&mut self.builder, IntOp::LShr, &reversed, spare)
            }
            _ => {
                let right = right()?;
                self.wide_binary(op, &left, &right)?.ok_or_else(unsupported)?
            }
        }))
    }

    /// Any integer, extended or cut to this many words.
    fn words(&mut self, operand: &Operand, count: usize, is_signed: bool) -> Result<Values> {
        let (builder, mut words) = (&mut self.builder, operand.lanes.clone());
        let is_integer = operand.ty.lane()?.is_int() && (operand.ty.wide_bits.is_some() || words.len() == 1);
        let top = words.last_mut().filter(|_| is_integer);
        let top = top.ok_or_else(|| Error::Unsupported("a wide integer beside a vector or a float".into()))?;
        *top = builder.resize(*top, Type::I64, if is_signed { Cast::SignExtend } else { Cast::ZeroExtend });
        let mut fill = builder.constant(Type::I64, 0);
        if is_signed {
            let raised = builder.int_with(IntOp::Shl, *top, spare_bits(&operand.ty));
            *top = builder.int_with(IntOp::AShr, raised, spare_bits(&operand.ty));
            fill = builder.int_with(IntOp::AShr, *top, SIGN_SHIFT);
        }
        words.resize(count, fill);
        Ok(words)
    }

    fn wide_binary(&mut self, op: Op, left: &[Value], right: &[Value]) -> Result<Option<Values>> {
        let builder = &mut self.builder;
        let mut bitwise = |op| left.iter().zip(right).map(|(&left, &right)| builder.int(op, left, right)).collect();
        Ok(Some(match op {
            Op::BitwiseAnd => bitwise(IntOp::And),
            Op::BitwiseOr => bitwise(IntOp::Or),
            Op::BitwiseXor => bitwise(IntOp::Xor),
            Op::IAdd => add(builder, left, right, false),
            Op::ISub => add(builder, left, right, true),
            Op::IMul => self.multiply_words(left, right)?,
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem if left.len() == 2 => self.divide_words(op, left, right)?,
            Op::ShiftLeftLogical => shift(builder, IntOp::Shl, left, right[0]),
            Op::ShiftRightLogical => shift(builder, IntOp::LShr, left, right[0]),
            Op::ShiftRightArithmetic => shift(builder, IntOp::AShr, left, right[0]),
            _ => match super::arithmetic::int_test(op) {
                Some((test, false)) => Values::from_elem(compare(builder, test, left, right), 1),
                Some((test, true)) => Values::from_elem(compare(builder, test, right, left), 1),
                None => return Ok(None),
            },
        }))
    }

    fn multiply_words(&mut self, left: &[Value], right: &[Value]) -> Result<Values> {
        let zeros = Values::from_elem(self.builder.constant(Type::I64, 0), left.len());
        let mut product = zeros.clone();
        for (start, &factor) in right.iter().enumerate() {
            let (mut lows, mut highs) = (zeros.clone(), zeros.clone());
            for (position, &word) in (start..left.len()).zip(left) {
                lows[position] = self.builder.int(IntOp::Mul, word, factor);
                if let Some(high) = highs.get_mut(position + 1) {
                    *high = self.built_in("u_mul_hi", &[word, factor], Type::I64)?;
                }
            }
            product = [lows, highs].iter().fold(product, |sum, row| add(&mut self.builder, &sum, row, false));
        }
        Ok(product)
    }

    fn divide_words(&mut self, op: Op, left: &[Value], right: &[Value]) -> Result<Values> {
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let [(left_sign, left), (right_sign, right)] =
            [left, right].map(|words| magnitude(&mut self.builder, words, is_signed));
        let callee = self.library_function("u_divide", "i128");
        let callee = callee.ok_or_else(|| Error::Internal("the library cannot divide wide integers".into()))?;
        let results = self.call(&callee, &[&left[..], &right[..]].concat(), &[Type::I64; 4])?;
        let (sign, result) = match op {
            Op::UDiv | Op::SDiv => (self.builder.int(IntOp::Xor, left_sign, right_sign), &results[..2]),
            _ => (left_sign, &results[2..]),
        };
        Ok(negate_if(&mut self.builder, sign, result))
    }

    fn wide_built_in(&mut self, ty: &Ty, instruction: Instruction) -> Result<Option<Values>> {
        let Some(op) = Std::from_u32(instruction.word(3)?) else { return Ok(None) };
        let (count, is_signed) = (ty.scalars as usize, matches!(op, Std::s_abs | Std::s_min | Std::s_max));
        let operand = |&id| self.operand(id).and_then(|operand| self.words(&operand, count, is_signed));
        let operands = instruction.words_from(4).iter().map(operand).collect::<Result<Vec<_>>>()?;
        let number = match (op, &operands[..]) {
            (Std::s_abs, [words]) => return Ok(Some(magnitude(&mut self.builder, words, true).1)),
            (Std::s_min | Std::s_max | Std::u_min | Std::u_max, [left, right]) => {
                let is_less =
                    compare(&mut self.builder, if is_signed { IntTest::SLess } else { IntTest::ULess }, left, right);
                let (yes, no) = if matches!(op, Std::s_min | Std::u_min) { (left, right) } else { (right, left) };
                return Ok(Some(select(&mut self.builder, is_less, yes, no)));
            }
            (Std::popcount, [words]) => {
                let counts = words.iter().map(|&word| self.built_in("popcount", &[word], Type::I64));
                let counts = counts.collect::<Result<Values>>()?;
                counts[1..].iter().fold(counts[0], |sum, &count| self.builder.int(IntOp::Add, sum, count))
            }
            (Std::clz, [words]) => {
                let zeros = self.count_zeros("clz", words.iter())?;
                self.builder.int_with(IntOp::Sub, zeros, spare_bits(ty))
            }
            (Std::ctz, [words]) => {
                let zeros = self.count_zeros("ctz", words.iter().rev())?;
                self.builder.int_with(IntOp::UMin, zeros, ty.wide_bits.unwrap_or(0).into())
            }
            _ => return Ok(None),
        };
        Ok(Some(extend(&mut self.builder, number, count)))
    }

    /// The zeros at one end. `words` comes towards that end.
    fn count_zeros<'w>(&mut self, name: &str, mut words: impl Iterator<Item = &'w Value>) -> Result<Value> {
        let none = self.builder.constant(Type::I64, 0);
        words.try_fold(none, |beyond, &word| {
            let own = self.built_in(name, &[word], Type::I64)?;
            let (is_empty, all) =
                (self.builder.test_with(IntTest::Equal, word, 0), self.builder.int(IntOp::Add, own, beyond));
            Ok(self.builder.select(is_empty, all, own))
        })
    }

    /// Converts the highest 64 bits, the last of which stands for all the rest, and scales the result.
    fn words_to_float(&mut self, words: &[Value], is_signed: bool, to: Type) -> Result<Value> {
        let (sign, words) = magnitude(&mut self.builder, words, is_signed);
        let (zeros, builder) = (self.count_zeros("clz", words[1..].iter())?, &mut self.builder);
        let upper_bits = builder.constant(Type::I64, (words.len() as u64 - 1) * WORD_BITS);
        let dropped = builder.int(IntOp::Sub, upper_bits, zeros);
        let top = shift(builder, IntOp::LShr, &words, dropped);
        let restored = shift(builder, IntOp::Shl, &top, dropped);
        let is_inexact = compare(builder, IntTest::NotEqual, &restored, &words);
        let (sticky, exponent) = (builder.widen_bool(is_inexact, Type::I64), builder.unsigned(dropped, Type::I32));
        let top = builder.int(IntOp::Or, top[0], sticky);
        let rounded = self.convert_to_float(top, false, to, None)?;
        let scaled = self.built_in("ldexp", &[rounded, exponent], to)?;
        let (bits, sign) = (self.builder.as_int(scaled), self.builder.unsigned(sign, to.as_int()));
        let sign = self.builder.int_with(IntOp::And, sign, to.sign_bit());
        let bits = self.builder.int(IntOp::Or, bits, sign);
        Ok(self.builder.bitcast(bits, to))
    }

    /// Moves the significand to where the exponent puts it.
    fn float_to_words(&mut self, operand: &Operand, count: usize) -> Result<Values> {
        let (ty, builder) = (operand.ty.lane()?, &mut self.builder);
        let (&[value], true) = (&operand.lanes[..], ty.is_float()) else {
            return Err(Error::Unsupported("a conversion to a wide integer from other than one float".into()));
        };
        let (bits, fraction_bits) = (builder.as_int(value), u64::from(ty.significand_bits() - 1));
        let (bits, largest_exponent) =
            (builder.resize(bits, Type::I64, Cast::SignExtend), (ty.sign_bit() - 1) >> fraction_bits);
        let (sign, exponent) =
            (builder.int_with(IntOp::AShr, bits, SIGN_SHIFT), builder.int_with(IntOp::LShr, bits, fraction_bits));
        let exponent = builder.int_with(IntOp::And, exponent, largest_exponent);
        let fraction = builder.int_with(IntOp::And, bits, (1 << fraction_bits) - 1);
        let significand = builder.int_with(IntOp::Or, fraction, 1 << fraction_bits);
        let point = builder.constant(Type::I64, largest_exponent / 2 + fraction_bits);
        let higher = builder.int(IntOp::UMax, exponent, point);
        let (up, down) = (builder.int(IntOp::Sub, higher, point), builder.int(IntOp::Sub, higher, exponent));
        let down = builder.int_with(IntOp::UMin, down, SIGN_SHIFT);
        let whole = builder.int(IntOp::LShr, significand, down);
        let words = extend(builder, whole, count);
        let words = shift(builder, IntOp::Shl, &words, up);
        Ok(negate_if(builder, sign, &words))
    }
}

/// The bits of the highest word that a wide integer does not use.
pub(super) fn spare_bits(ty: &Ty) -> u64 {
    ty.wide_bits.map_or(0, |bits| u64::from(bits.next_multiple_of(WORD_BITS as u32) - bits))
}

fn extend(builder: &mut Builder, word: Value, count: usize) -> Values {
    let mut words = Values::from_elem(builder.constant(Type::I64, 0), count);
    words[0] = word;
    words
}

fn select(builder: &mut Builder, condition: Value, yes: &[Value], no: &[Value]) -> Values {
    yes.iter().zip(no).map(|(&yes, &no)| builder.select(condition, yes, no)).collect()
}

fn add(builder: &mut Builder, left: &[Value], right: &[Value], subtracts: bool) -> Values {
    let step = |builder: &mut Builder, left, right| {
        let result = builder.int(if subtracts { IntOp::Sub } else { IntOp::Add }, left, right);
        let (below, above) = if subtracts { (left, right) } else { (result, left) };
        (result, builder.test(IntTest::ULess, below, above))
    };
    let mut carry = builder.constant(Type::I64, 0);
    let word = |(&left, &right)| {
        let (partial, first_wrapped) = step(builder, left, right);
        let (result, second_wrapped) = step(builder, partial, carry);
        let wrapped = builder.int(IntOp::Or, first_wrapped, second_wrapped);
        carry = builder.widen_bool(wrapped, Type::I64);
        result
    };
    left.iter().zip(right).map(word).collect()
}

fn negate(builder: &mut Builder, words: &[Value]) -> Values {
    let always = builder.constant(Type::I64, u64::MAX);
    negate_if(builder, always, words)
}

/// `sign` is all ones or zero.
fn negate_if(builder: &mut Builder, sign: Value, words: &[Value]) -> Values {
    let flipped: Values = words.iter().map(|&word| builder.int(IntOp::Xor, word, sign)).collect();
    add(builder, &flipped, &Values::from_elem(sign, words.len()), true)
}

/// The sign, as all ones or zero, and the absolute value.
fn magnitude(builder: &mut Builder, words: &[Value], is_signed: bool) -> (Value, Values) {
    if !is_signed {
        return (builder.constant(Type::I64, 0), words.into());
    }
    let sign = builder.int_with(IntOp::AShr, words[words.len() - 1], SIGN_SHIFT);
    (sign, negate_if(builder, sign, words))
}

fn compare(builder: &mut Builder, test: IntTest, left: &[Value], right: &[Value]) -> Value {
    let unsigned = match test {
        IntTest::SLess => IntTest::ULess,
        IntTest::SLessEqual => IntTest::ULessEqual,
        _ => test,
    };
    // The highest words that differ decide.
    (1..left.len()).fold(builder.test(unsigned, left[0], right[0]), |lower, index| {
        let own = builder.test(if index + 1 == left.len() { test } else { unsigned }, left[index], right[index]);
        let are_equal = builder.test(IntTest::Equal, left[index], right[index]);
        builder.select(are_equal, lower, own)
    })
}

/// Shifts by the bits within a word first, and then by whole words.
fn shift(builder: &mut Builder, op: IntOp, words: &[Value], count: Value) -> Values {
    let (bits, whole) = (
        builder.int_with(IntOp::And, count, SIGN_SHIFT),
        builder.int_with(IntOp::LShr, count, WORD_BITS.ilog2().into()),
    );
    let rest = builder.int_with(IntOp::Xor, bits, SIGN_SHIFT);
    let (fill, mut words) = (words[words.len() - 1], Values::from(words));
    let fill = if op == IntOp::AShr { builder.int_with(op, fill, SIGN_SHIFT) } else { builder.constant(Type::I64, 0) };
    // In this order, each word takes from those after it.
    let (towards, away) = if op == IntOp::Shl { (IntOp::Shl, IntOp::LShr) } else { (IntOp::LShr, IntOp::Shl) };
    if op == IntOp::Shl {
        words.reverse();
    }
    for index in 0..words.len() {
        // No shift may be by the whole width, so the neighbour moves in two steps.
        let neighbour = builder.int_with(away, words.get(index + 1).copied().unwrap_or(fill), 1);
        let (own, neighbour) = (builder.int(towards, words[index], bits), builder.int(away, neighbour, rest));
        words[index] = builder.int(IntOp::Or, own, neighbour);
    }
    let mut words: Values = (0..words.len()).map(|index| builder.choose(whole, &words[index..], fill)).collect();
    if op == IntOp::Shl {
        words.reverse();
    }
    words
}
