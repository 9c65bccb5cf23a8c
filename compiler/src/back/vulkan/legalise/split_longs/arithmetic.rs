//! 64-bit arithmetic in words.

use crate::ir::{Builder, Cast, Edge, IntOp, IntTest, Op, Terminator, Type, Value, Values};

#[derive(Clone, Copy)]
pub struct Long {
    pub low: Value,
    pub high: Value,
}

/// All ones for a negative word, else zero.
pub fn sign_mask(builder: &mut Builder, word: Value) -> Value {
    builder.int_with(IntOp::AShr, word, 31)
}

impl Long {
    pub fn of(builder: &mut Builder, value: Value) -> Self {
        let [low, high] = [Cast::Truncate, Cast::High].map(|cast| builder.cast(cast, value, Type::I32));
        Long { low, high }
    }

    pub fn of_word(builder: &mut Builder, low: Value) -> Self {
        Long { low, high: builder.word(0) }
    }

    pub fn joined(self, builder: &mut Builder) -> Value {
        builder.op(Op::Concat, &[self.low, self.high], Type::I64)
    }

    pub fn select(builder: &mut Builder, condition: Value, yes: Self, no: Self) -> Self {
        Long { low: builder.select(condition, yes.low, no.low), high: builder.select(condition, yes.high, no.high) }
    }

    pub fn test(self, builder: &mut Builder, test: IntTest, other: Self) -> Value {
        use IntTest::*;
        let (on_high, on_low) = match test {
            Equal | NotEqual => {
                let Long { low, high } = self.apply(builder, IntOp::Xor, other);
                let differing = builder.int(IntOp::Or, low, high);
                return builder.test_with(test, differing, 0);
            }
            ULess | ULessEqual => (ULess, test),
            SLess => (SLess, ULess),
            SLessEqual => (SLess, ULessEqual),
        };
        let is_tied = builder.test(Equal, self.high, other.high);
        let (by_low, by_high) =
            (builder.test(on_low, self.low, other.low), builder.test(on_high, self.high, other.high));
        builder.select(is_tied, by_low, by_high)
    }

    pub fn apply(self, builder: &mut Builder, op: IntOp, other: Self) -> Self {
        use IntOp::*;
        match op {
            And | Or | Xor => self.by_halves(builder, op, other),
            Add | Sub => {
                let Long { low, high } = self.by_halves(builder, op, other);
                let (less, greater) = if op == Add { (low, self.low) } else { (self.low, other.low) };
                let carries = builder.test(IntTest::ULess, less, greater);
                let carry = builder.widen_bool(carries, Type::I32);
                Long { low, high: builder.int(op, high, carry) }
            }
            Mul => {
                let Long { low, high } = product(builder, self.low, other.low);
                let crossed = [builder.int(Mul, self.low, other.high), builder.int(Mul, self.high, other.low)];
                Long { low, high: crossed.into_iter().fold(high, |sum, term| builder.int(Add, sum, term)) }
            }
            UMin | UMax | SMin | SMax => {
                let test = if matches!(op, UMin | UMax) { IntTest::ULess } else { IntTest::SLess };
                let is_less = self.test(builder, test, other);
                let (yes, no) = if matches!(op, UMin | SMin) { (self, other) } else { (other, self) };
                Long::select(builder, is_less, yes, no)
            }
            Shl | LShr | AShr => self.shift(builder, op, other.low),
            UMulHigh => self.multiply_high(builder, other),
            SMulHigh => {
                let unsigned = self.multiply_high(builder, other);
                [(self, other), (other, self)].into_iter().fold(unsigned, |high, (signed, factor)| {
                    let mask = sign_mask(builder, signed.high);
                    let excess = factor.apply(builder, And, Long { low: mask, high: mask });
                    high.apply(builder, Sub, excess)
                })
            }
            UDiv | URem => self.divide(builder, op, other),
            SDiv | SRem => {
                let [own_sign, other_sign] = [self.high, other.high].map(|high| sign_mask(builder, high));
                let (dividend, divisor) = (self.negated_by(builder, own_sign), other.negated_by(builder, other_sign));
                let sign = if op == SDiv { builder.int(Xor, own_sign, other_sign) } else { own_sign };
                dividend.divide(builder, if op == SDiv { UDiv } else { URem }, divisor).negated_by(builder, sign)
            }
        }
    }

    /// Negated where `mask` is all ones, and as it is where that is zero.
    pub fn negated_by(self, builder: &mut Builder, mask: Value) -> Self {
        let mask = Long { low: mask, high: mask };
        self.apply(builder, IntOp::Xor, mask).apply(builder, IntOp::Sub, mask)
    }

    fn by_halves(self, builder: &mut Builder, op: IntOp, other: Self) -> Self {
        Long { low: builder.int(op, self.low, other.low), high: builder.int(op, self.high, other.high) }
    }

    pub fn shift(self, builder: &mut Builder, op: IntOp, count: Value) -> Self {
        let is_left = op == IntOp::Shl;
        // Bits move from the `giver` into the `taker`.
        let (giver, taker) = if is_left { (self.low, self.high) } else { (self.high, self.low) };
        let (forth, back) = if is_left { (IntOp::Shl, IntOp::LShr) } else { (IntOp::LShr, IntOp::Shl) };
        let within = builder.int_with(IntOp::And, count, 31);
        // In two steps, as a shift by 32 is undefined.
        let (once, rest) = (builder.int_with(back, giver, 1), builder.int_with(IntOp::Xor, within, 31));
        let (crossing, kept) = (builder.int(back, once, rest), builder.int(forth, taker, within));
        let (near_taker, near_giver) = (builder.int(IntOp::Or, kept, crossing), builder.int(op, giver, within));
        let emptied = if op == IntOp::AShr { sign_mask(builder, giver) } else { builder.word(0) };
        let whole_words = builder.int_with(IntOp::And, count, 32);
        let is_far = builder.test_with(IntTest::NotEqual, whole_words, 0);
        let (giver, taker) =
            (builder.select(is_far, emptied, near_giver), builder.select(is_far, near_giver, near_taker));
        if is_left { Long { low: giver, high: taker } } else { Long { low: taker, high: giver } }
    }

    /// No sum here overflows: a product of two words has room for two more.
    fn multiply_high(self, builder: &mut Builder, other: Self) -> Self {
        let plus = |builder: &mut Builder, sum: Long, word| {
            let word = Long::of_word(builder, word);
            sum.apply(builder, IntOp::Add, word)
        };
        let [lowest, first, second, highest] =
            [(self.low, other.low), (self.high, other.low), (self.low, other.high), (self.high, other.high)]
                .map(|(left, right)| product(builder, left, right));
        let first = plus(builder, first, lowest.high);
        let second = plus(builder, second, first.low);
        let highest = plus(builder, highest, first.high);
        plus(builder, highest, second.high)
    }

    /// `op` is `UDiv` or `URem`. Most longs are indices that fit a word.
    fn divide(self, builder: &mut Builder, op: IntOp, divisor: Self) -> Self {
        let upper = builder.int(IntOp::Or, self.high, divisor.high);
        let fit_words = builder.test_with(IntTest::Equal, upper, 0);
        let halves = builder.if_else(fit_words, |builder, fit_words| {
            let Long { low, high } = if fit_words {
                let low = builder.int(op, self.low, divisor.low);
                Long::of_word(builder, low)
            } else {
                self.divide_by_bits(builder, divisor)[usize::from(op == IntOp::URem)]
            };
            Values::from_slice(&[low, high])
        });
        Long { low: halves[0], high: halves[1] }
    }

    /// The quotient and the remainder. The quotient's bits enter the dividend as its own leave it.
    fn divide_by_bits(self, builder: &mut Builder, divisor: Self) -> [Self; 2] {
        let [header, after] = [(); 2].map(|()| builder.function.add_block());
        let [count, low, high, rest_low, rest_high] = [(); 5].map(|()| builder.function.add_param(header, Type::I32));
        let [zero, one] = [0, 1].map(|bits| builder.word(bits));
        builder.jump(header, &[zero, self.low, self.high, zero, zero]);
        builder.block = header;
        let doubled_plus = |builder: &mut Builder, value: Long, bit| {
            let Long { low, high } = value.shift(builder, IntOp::Shl, one);
            Long { low: builder.int(IntOp::Or, low, bit), high }
        };
        let leaving = builder.int_with(IntOp::LShr, high, 31);
        let rest = doubled_plus(builder, Long { low: rest_low, high: rest_high }, leaving);
        let (goes_in, reduced) =
            (divisor.test(builder, IntTest::ULessEqual, rest), rest.apply(builder, IntOp::Sub, divisor));
        let (rest, entering) = (Long::select(builder, goes_in, reduced, rest), builder.widen_bool(goes_in, Type::I32));
        let quotient = doubled_plus(builder, Long { low, high }, entering);
        let count = builder.int(IntOp::Add, count, one);
        let again = builder.test_with(IntTest::ULess, count, 64);
        let next = Edge::to(header, &[count, quotient.low, quotient.high, rest.low, rest.high]);
        builder.terminate(Terminator::branch(again, next, Edge::to(after, &[])));
        builder.block = after;
        [quotient, rest]
    }
}

fn product(builder: &mut Builder, left: Value, right: Value) -> Long {
    Long { low: builder.int(IntOp::Mul, left, right), high: builder.int(IntOp::UMulHigh, left, right) }
}
