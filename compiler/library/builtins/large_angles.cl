// Payne and Hanek's reduction of a large angle, at one WIDTH. Of the bits of 2 / pi, the earlier ones only add whole
// turns and the later ones are too small to matter, so three times the width in between is enough.

// Where those bits start in the table, two places before the ones that give whole quarter turns.
HELPER uint first_bit_for(REAL a) { return stored_exponent(a) - FRACTION_BITS - 2 + 64; }

#if WIDTH == 32

HELPER uint two_over_pi_word(uint first_bit, int number) {
    constant uint *words = TWO_OVER_PI_BITS + first_bit / 32 + number;
    return funnel_left(wide(words[0], words[1]), first_bit % 32);
}

HELPER float reduce_large_angle(float a, private int *quarter_turns) {
    uint significand = (as_uint(a) & (MIN_NORMAL_BITS - 1)) | MIN_NORMAL_BITS, first = first_bit_for(a);
    uint high = two_over_pi_word(first, 0), middle = two_over_pi_word(first, 1), low = two_over_pi_word(first, 2);
    uint2 turns = wide_sum(wide(significand * high, mul_hi(significand, low)),
                           wide(mul_hi(significand, middle), significand * middle));

    uint2 fraction = wide(funnel_left(turns, 2), turns.lo << 2);
    int past_half = fraction.hi >> 31;
    *quarter_turns = (int)(turns.hi >> 30) + past_half;
    uint flip = -(uint)past_half;
    fraction = wide(fraction.hi ^ flip, fraction.lo ^ flip);
    // No number comes so near to a multiple of pi / 2 that the high word is zero.
    int zeros = clz(fraction.hi);
    float angle = (float)mul_hi(funnel_left(fraction, zeros), QUARTER_PI_BITS) * POWER_OF_TWO(-31 - zeros);
    return isfinite(a) ? negated_times(angle, past_half) : REAL_NAN;
}

#else

// Adds `factor * word` and the carry to a word of a product, and leaves the next carry.
HELPER uint add_product(uint sum, uint factor, uint word, private uint *carry) {
    uint2 product = wide(mul_hi(factor, word), factor * word);
    product = wide_sum(wide_sum(product, wide(0u, sum)), wide(0u, *carry));
    *carry = product.hi;
    return product.lo;
}

// It works in words of 32 bits, the widest that GPUs multiply.
HELPER double reduce_large_angle(double a, private int *quarter_turns) {
    uint low = as_uint2(a).lo, high = (HIGH_WORD(a) & 0xfffff) | 0x100000, first = first_bit_for(a);
    uint w5 = two_over_pi_word(first, 0), w4 = two_over_pi_word(first, 1), w3 = two_over_pi_word(first, 2);
    uint w2 = two_over_pi_word(first, 3), w1 = two_over_pi_word(first, 4), w0 = two_over_pi_word(first, 5);

    // The two lowest words of the product are below the error that the table's end leaves.
    uint carry = mul_hi(low, w1);
    uint p2 = add_product(0, low, w2, &carry), p3 = add_product(0, low, w3, &carry);
    uint p4 = add_product(0, low, w4, &carry), p5 = low * w5 + carry;
    carry = mul_hi(high, w0);
    p2 = add_product(p2, high, w1, &carry);
    p3 = add_product(p3, high, w2, &carry);
    p4 = add_product(p4, high, w3, &carry);
    p5 += high * w4 + carry;
    *quarter_turns = (p5 + (1 << 29)) >> 30;

    // The rest is a signed fraction, of which the first 61 bits can cancel. So each sum keeps its error.
    double2 upper = ordered_sum((double)((int)(p5 << 2) >> 2) * 0x1p32, (double)p4);
    double2 turns = ordered_sum(upper.hi, (double)p3 * 0x1p-32);
    double rest = upper.lo + mad((double)p2, 0x1p-64, turns.lo);
    double angle = mad(turns.hi, HALF_PI * 0x1p-62, mad(turns.hi, HALF_PI_LOW * 0x1p-62, rest * (HALF_PI * 0x1p-62)));
    return isfinite(a) ? angle : REAL_NAN;
}

#endif
