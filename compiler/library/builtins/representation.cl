// Taking floating-point numbers apart and putting them together, at one WIDTH.

// The 32 bits that hold a number's sign and exponent. GPUs take several instructions for anything wider.
#define HIGH_WORD(x) BY_WIDTH(as_uint(x), as_uint2(x).hi)
#define FROM_HIGH_WORD(word) BY_WIDTH(as_float(word), as_double((uint2)(0, word)))
#define HIGH_FRACTION_BITS (FRACTION_BITS + 32 - WIDTH)

HELPER REAL with_high_word(REAL x, uint word) { return BY_WIDTH(as_float(word), as_double((uint2)(as_uint2(x).lo, word))); }

// 2^exponent, which must be a normal number.
#define POWER_OF_TWO(exponent) FROM_HIGH_WORD((uint)((exponent) + BIAS) << HIGH_FRACTION_BITS)

HELPER int stored_exponent(REAL x) { return (int)(HIGH_WORD(x) >> HIGH_FRACTION_BITS & (2 * BIAS + 1)) - BIAS; }

// The significand of a finite nonzero x, denormal or not: |x| = significand * 2^(exponent - FRACTION_BITS), with
// the leading one at bit FRACTION_BITS.
HELPER WORD unpack(REAL x, private int *exponent) {
    WORD bits = MAGNITUDE_BITS(x);
    int shift = max((int)clz(bits) - (WIDTH - 1 - FRACTION_BITS), 0);
    *exponent = max(stored_exponent(x), 1 - BIAS) - shift;
    return (bits << shift & (MIN_NORMAL_BITS - 1)) | MIN_NORMAL_BITS;
}

// An unpacked significand as a number in [1, 2).
HELPER REAL significand_value(WORD significand) { return FROM_BITS(significand + (ONE_BITS - MIN_NORMAL_BITS)); }

// Shifts by any count, and sets the lowest bit if a one fell off, which is all that rounding needs to know.
HELPER WORD shift_right_sticky(WORD bits, int count) {
    count = min(count, WIDTH - 1);
    WORD kept = bits >> count;
    return kept | (kept << count != bits);
}

// Rounds significand * 2^(exponent - WIDTH + 1), whose top bit is set, to the format that has the given
// `fraction_bits` and `bias`. Returns that format's bits, less the sign.
HELPER WORD round_to_format(WORD significand, int exponent, int fraction_bits, int bias, int negative, int mode) {
    int outward = mode == (negative ? TOWARD_NEGATIVE : TOWARD_POSITIVE);
    WORD infinity = (WORD)(2 * bias + 1) << fraction_bits;
    if (exponent > bias) return infinity - (mode != TO_NEAREST_EVEN && !outward);

    significand = shift_right_sticky(significand, max(1 - bias - exponent, 0));
    WORD kept = significand >> (WIDTH - 1 - fraction_bits);
    WORD dropped = significand << (fraction_bits + 1);
    kept += mode == TO_NEAREST_EVEN ? (dropped | (kept & 1)) > SIGN_BIT : outward & (dropped != 0);
    // The leading one, and any carry out of it, add to the exponent.
    return ((WORD)max(exponent + bias - 1, 0) << fraction_bits) + kept;
}

// The number nearest to significand * 2^(exponent - FRACTION_BITS), for any significand but zero.
HELPER REAL pack(WORD significand, int exponent) {
    int shift = clz(significand);
    exponent += WIDTH - 1 - FRACTION_BITS - shift;
    return FROM_BITS(round_to_format(significand << shift, exponent, FRACTION_BITS, BIAS, false, TO_NEAREST_EVEN));
}

REAL BUILTIN(ldexp)(REAL x, int n) {
    if (abs(n) < BIAS) return x * POWER_OF_TWO(n);
    if (!is_finite_nonzero(x)) return x;
    int exponent;
    WORD significand = unpack(x, &exponent);
    return copysign(pack(significand, exponent + clamp(n, -4 * BIAS, 4 * BIAS)), x);
}

REAL BUILTIN(frexp)(REAL x, private int *power) {
    int exponent;
    WORD significand = unpack(x, &exponent);
    *power = is_finite_nonzero(x) ? exponent + 1 : 0;
    return is_finite_nonzero(x) ? copysign(R(0.5) * significand_value(significand), x) : x;
}

int BUILTIN(ilogb)(REAL x) {
    int exponent;
    unpack(x, &exponent);
    return is_finite_nonzero(x) ? exponent : is_zero(x) ? FP_ILOGB0 : isnan(x) ? FP_ILOGBNAN : INT_MAX;
}

REAL BUILTIN(logb)(REAL x) {
    int exponent;
    unpack(x, &exponent);
    return is_finite_nonzero(x) ? (REAL)exponent : is_zero(x) ? -REAL_INFINITY : fabs(x);
}
