// Division, at one WIDTH.

// 1 / x to 19 bits on any GPU, and to 21 through Vulkan. Beyond a float's range it may be zero or infinite.
HELPER REAL rough_reciprocal(REAL x) { return BY_WIDTH(__pyro_quick_divide_f32(1, x), __pyro_rough_reciprocal_f64(x)); }

// 1 / x to about an ulp, for an x that is a normal number even as a float. It spares the tests of a full division.
HELPER REAL moderate_reciprocal(REAL x) {
    if (!IS_GPU && (WIDTH == 32 || DEVICE_HAS(exact_divide))) return 1 / x;
    REAL estimate = rough_reciprocal(x);
    if (WIDTH == 32) return estimate;
    REAL error = mad(-x, estimate, R(1));
    return mad(mad(error, error, error), estimate, estimate);
}

// The same for a positive x, where one that is too large to matter may be taken for 2^100.
HELPER REAL bounded_reciprocal(REAL x) { return moderate_reciprocal(WIDTH == 32 ? x : x > R(0x1p100) ? R(0x1p100) : x); }

// One step of long division: returns (*remainder << count) / divisor and leaves the new remainder. The quotient must
// be below 2^LONG_DIVISION_STEP, so that its floating-point estimate is off by one at most.
#define LONG_DIVISION_STEP (FRACTION_BITS - 3)
HELPER WORD long_division_step(private WORD *remainder, WORD divisor, REAL reciprocal, int count) {
    SIGNED quotient = (REAL)(SIGNED)*remainder * reciprocal * POWER_OF_TWO(count);
    SIGNED rest = (*remainder << count) - quotient * divisor;
    SIGNED correction = (rest >= (SIGNED)divisor) - (rest < 0);
    *remainder = rest - correction * divisor;
    return quotient + correction;
}

HELPER REAL quotient_in_integers(REAL x, REAL y) {
    if (!(is_finite_nonzero(x) & is_finite_nonzero(y))) {
        // Beside a zero, an infinity or a NaN, only the sign of an ordinary number matters.
        return (is_finite_nonzero(x) ? copysign(R(1), x) : x) / (is_finite_nonzero(y) ? copysign(R(1), y) : y);
    }
    int x_exponent, y_exponent;
    WORD remainder = unpack(x, &x_exponent), divisor = unpack(y, &y_exponent);
    REAL reciprocal = moderate_reciprocal((REAL)(SIGNED)divisor);
    int step = FRACTION_BITS / 2 + 2;
    WORD quotient = long_division_step(&remainder, divisor, reciprocal, step) << step;
    quotient += long_division_step(&remainder, divisor, reciprocal, step);
    REAL magnitude = pack(quotient << 1 | (remainder != 0), x_exponent - y_exponent + FRACTION_BITS - 2 * step - 1);
    return times_sign_of(copysign(magnitude, x), y);
}

// Markstein's correction. With a correctly rounded reciprocal it rounds correctly, if nothing under- or overflows and
// the divisor's significand is not all ones.
HELPER REAL corrected_quotient(REAL x, REAL y, REAL reciprocal) {
    REAL quotient = x * reciprocal;
    return fma(fma(-y, quotient, x), reciprocal, quotient);
}

// Newton's steps leave a reciprocal so near the correctly rounded one that the difference matters only beside all ones.
HELPER REAL refined_quotient(REAL x, REAL y) {
    REAL reciprocal = rough_reciprocal(y);
    reciprocal = fma(fma(-y, reciprocal, R(1)), reciprocal, reciprocal);
    if (WIDTH == 64) reciprocal = fma(fma(-y, reciprocal, R(1)), reciprocal, reciprocal);
    return corrected_quotient(x, y, reciprocal);
}

// Whether those two were right. What overflows in them ends as a NaN, and a double divisor beyond a float's range as
// that or as zero.
HELPER int is_settled(REAL quotient, REAL x, REAL y) {
#if WIDTH == 32
    int is_moderate = (fabs(y) >= FLT_MIN) & (fabs(y) < 0x1p126f);
    return (fabs(quotient) > 0x1p-125f) & (fabs(x) > 0x1p-78f) & is_moderate & (as_uint(y) << 9 < 0xffff0000);
#else
    // In integers, which the options that rule out NaNs leave alone.
    uint least = 2 * HIGH_WORD(0x1p-700);
    return (2 * HIGH_WORD(quotient) - least < 2 * HIGH_WORD(REAL_INFINITY) - least) & (as_uint2(y).lo < 0xffff0000);
#endif
}

// A finite nonzero |x| as a number in [1, 2) and an exponent.
HELPER REAL split(REAL x, private int *exponent) {
    int is_denormal = fabs(x) < FROM_BITS(MIN_NORMAL_BITS);
    x *= FROM_HIGH_WORD(is_denormal ? HIGH_WORD(R(MIN_NORMAL_BITS)) : HIGH_WORD(R(1)));
    *exponent = stored_exponent(x) - (is_denormal ? FRACTION_BITS : 0);
    return FROM_BITS((TO_BITS(x) & (MIN_NORMAL_BITS - 1)) | ONE_BITS);
}

HELPER int counts_as_finite_nonzero(REAL x) { return (x != 0) & (fabs(x) < REAL_INFINITY); }

// A device that does not keep denormals may yet keep them in some instructions.
HELPER REAL as_kept(REAL x) {
    return DEVICE_HAS(keeps_denormals) || MAGNITUDE_BITS(x) >= MIN_NORMAL_BITS ? x : FROM_BITS(TO_BITS(x) & SIGN_BIT);
}

HELPER REAL quotient_of_any(REAL x, REAL y) {
    x = as_kept(x);
    y = as_kept(y);
    if (!(counts_as_finite_nonzero(x) & counts_as_finite_nonzero(y))) {
        // Beside a zero, an infinity or a NaN, only the sign of an ordinary divisor matters.
        return x * rough_reciprocal(counts_as_finite_nonzero(y) ? copysign(R(1), y) : y);
    }
    int x_exponent, y_exponent, limit = BIAS + FRACTION_BITS + 8;
    REAL dividend = split(x, &x_exponent), divisor = split(y, &y_exponent);
    int exponent = clamp(x_exponent - y_exponent, -limit, limit);
    // The scale, with the quotient's sign, is in two factors that are normal numbers. So are their reciprocals.
    uint sign = (HIGH_WORD(x) ^ HIGH_WORD(y)) & 1u << 31, one = HIGH_WORD(R(1));
    uint near = one + ((uint)(exponent >> 1) << HIGH_FRACTION_BITS) | sign;
    uint far = one + ((uint)(exponent - (exponent >> 1)) << HIGH_FRACTION_BITS);
    REAL near_back = FROM_HIGH_WORD(2 * one - near), far_back = FROM_HIGH_WORD(2 * one - far);
    // This is off by one place at most, also where it was rounded again into a denormal. The remainders tell.
    REAL first = corrected_quotient(dividend, divisor, moderate_reciprocal(divisor)) * FROM_HIGH_WORD(near) * FROM_HIGH_WORD(far);
    REAL first_rest = fma(-divisor, first * far_back * near_back, dividend);
    REAL second = FROM_BITS(TO_BITS(first) + ((int)HIGH_WORD(first_rest) >> 31 | 1));
    REAL second_rest = fma(-divisor, second * far_back * near_back, dividend);
    return (fabs(second_rest) < fabs(first_rest)) & (fabs(first) < REAL_INFINITY) ? second : first;
}

HELPER REAL correctly_rounded_quotient(REAL x, REAL y) {
    if (DEVICE_HAS(exact_divide)) return x / y;
    if (!DEVICE_HAS(fused_fma)) return quotient_in_integers(x, y);
    REAL quotient = refined_quotient(x, y);
    return is_settled(quotient, x, y) ? quotient : quotient_of_any(x, y);
}

#if WIDTH == 32

float pyro_rounded_divide_f32(float x, float y) { return correctly_rounded_quotient(x, y); }

// A GPU multiplies by the reciprocal, which is lost for the largest divisors and overflows for denormal ones.
float pyro_divide_f32(float x, float y) {
    if (DEVICE_HAS(exact_divide) && (__pyro_wants_denormals_f32() || !IS_GPU)) return x / y;
    float scale = __pyro_wants_denormals_f32() && fabs(y) < FLT_MIN ? 0x1p24f : 1.0f;
    scale = fabs(y) > 0x1p126f ? 0.25f : scale;
    x *= scale;
    y *= scale;
    // A GPU's exact division has the same tests again.
    return DEVICE_HAS(exact_divide) ? __pyro_quick_divide_f32(x, y) : x / y;
}

#else

double pyro_divide_f64(double x, double y) { return correctly_rounded_quotient(x, y); }

// The compiler works out the reciprocal, and correctly.
double pyro_divide_by_constant_f64(double x, double y) {
    int pays = IS_GPU && DEVICE_HAS(fused_fma) && fabs(y) > 0x1p-100 && fabs(y) < 0x1p100 && is_settled(1.0, 1.0, y);
    if (!pays) return pyro_divide_f64(x, y);
    double quotient = corrected_quotient(x, y, 1 / y);
    if (is_settled(quotient, x, y)) return quotient;
    return DEVICE_HAS(exact_divide) ? x / y : quotient_of_any(x, y);
}

#endif
