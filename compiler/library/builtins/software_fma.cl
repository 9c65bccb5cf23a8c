// An exact fma in integers, at one WIDTH.

#define WIDE JOIN(WORD, 2)

HELPER WIDE wide(WORD high, WORD low) { return (WIDE)(low, high); }

HELPER WIDE wide_sum(WIDE a, WIDE b) {
    WORD low = a.lo + b.lo;
    return wide(a.hi + b.hi + (low < a.lo), low);
}

HELPER WIDE wide_negation(WIDE a) { return wide(-a.hi - (a.lo != 0), -a.lo); }

// The high word of a << count, for a count below WIDTH.
HELPER WORD funnel_left(WIDE a, int count) { return a.hi << count | a.lo >> 1 >> (WIDTH - 1 - count); }

HELPER WIDE shift_right_sticky(WIDE a, int count) {
    if (count >= WIDTH) return wide((WORD)0, shift_right_sticky(a.hi, count - WIDTH) | (a.lo != 0));
    return wide(a.hi >> count, a.hi << 1 << (WIDTH - 1 - count) | shift_right_sticky(a.lo, count));
}

HELPER REAL software_fma(REAL a, REAL b, REAL c) {
    if (!(is_finite_nonzero(a) & is_finite_nonzero(b))) return a * b + c;
    if (!is_finite_nonzero(c)) return is_zero(c) ? a * b : c;

    // Both terms get their binary point at bit 2 * WIDTH - 4, which leaves room for a carry and a sign.
    int a_exponent, b_exponent, c_exponent;
    WORD a_bits = unpack(a, &a_exponent) << (WIDTH - 2 - FRACTION_BITS);
    WORD b_bits = unpack(b, &b_exponent) << (WIDTH - 2 - FRACTION_BITS);
    WIDE product = wide(mul_hi(a_bits, b_bits), a_bits * b_bits);
    WIDE addend = wide(unpack(c, &c_exponent) << (WIDTH - 4 - FRACTION_BITS), (WORD)0);

    int exponent = max(a_exponent + b_exponent, c_exponent);
    product = shift_right_sticky(product, exponent - a_exponent - b_exponent);
    addend = shift_right_sticky(addend, exponent - c_exponent);
    REAL product_sign = times_sign_of(a, b);
    WIDE sum = wide_sum(product, is_negative(product_sign) == is_negative(c) ? addend : wide_negation(addend));
    int flipped = (SIGNED)sum.hi < 0;
    if (flipped) sum = wide_negation(sum);
    if ((sum.hi | sum.lo) == 0) return 0;

    int shift = min((int)clz(sum.hi), WIDTH - 1);
    WORD significand = funnel_left(sum, shift) | (sum.lo << shift != 0);
    REAL magnitude = pack(significand, exponent - shift - (WIDTH - 4 - FRACTION_BITS));
    return copysign(magnitude, negated_times(product_sign, flipped));
}

// a + b, rounded to the neighbour with an odd significand, after which rounding to a narrower type is still exact.
HELPER REAL sum_rounded_to_odd(REAL a, REAL b) {
    PAIR sum = exact_sum(a, b);
    if (!is_finite_nonzero(sum.lo)) return sum.hi;
    return FROM_BITS((TO_BITS(sum.hi) - (is_negative(sum.hi) != is_negative(sum.lo))) | 1);
}
