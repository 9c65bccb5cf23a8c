// The logarithms and the inverse hyperbolic functions, at one WIDTH.

// Splits a positive finite x into 2^exponent * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)), and returns f.
HELPER REAL reduce_for_log(REAL x, private REAL *exponent) {
    int scaling = 0;
    if (DEVICE_HAS(keeps_denormals) && x < FROM_BITS(MIN_NORMAL_BITS)) {
        scaling = FRACTION_BITS;
        x *= R(MIN_NORMAL_BITS);
    }
    int exponent_bits = (HIGH_WORD(x) - HIGH_WORD(R(M_SQRT1_2))) & -(1 << HIGH_FRACTION_BITS);
    *exponent = (exponent_bits >> HIGH_FRACTION_BITS) - scaling;
    return with_high_word(x, HIGH_WORD(x) - exponent_bits) - 1;
}

// log(1 + f) - f, for a reduced f.
HELPER REAL log1p_excess(REAL f) {
#if WIDTH == 32
    return log1p_polynomial(f) * (f * f);
#else
    // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    double s = IS_GPU ? f * moderate_reciprocal(2 + f) : f / (2 + f), square = s * s;
    return s * mad(mad(atanh_polynomial(square), square, TWO_THIRDS), square, -f);
#endif
}

// `value` where x is positive and finite, and otherwise what every logarithm gives for x.
HELPER REAL log_or_special(REAL value, REAL x) {
    // As bits, all that is negative is above infinity, and this makes a NaN of it.
    value = HIGH_WORD(x) >= HIGH_WORD(REAL_INFINITY) ? mad(x, REAL_INFINITY, REAL_INFINITY) : value;
    return x == 0 ? -REAL_INFINITY : value;
}

#if WIDTH == 32

// factor * log2(x). The unit's one ulp becomes at most 1.4 for ln(2), and the product's rounding adds a half.
HELPER float multiple_of_log2(float x, float factor) {
    if (!__pyro_wants_denormals_f32()) return __pyro_log2_f32(x) * factor;
    int is_denormal = x < FLT_MIN;
    return mad(__pyro_log2_f32(x * (is_denormal ? 0x1p32f : 1.0f)), factor, is_denormal ? -32 * factor : 0.0f);
}

#endif

REAL BUILTIN(log)(REAL x) {
#if WIDTH == 32
    if (DEVICE_HAS(accurate_log2)) return multiple_of_log2(x, M_LN2_F);
#endif
    REAL exponent, f = reduce_for_log(x, &exponent);
#if WIDTH == 32
    // A float's ln(2) happens to be right to a thirtieth of its last place.
    return log_or_special(mad(exponent, M_LN2_F, mad(log1p_polynomial(f) * f, f, f)), x);
#else
    return log_or_special(mad(exponent, LN2_SHORT, f + mad(exponent, LN2_SHORT_LOW, log1p_excess(f))), x);
#endif
}

REAL BUILTIN(log2)(REAL x) {
#if WIDTH == 32
    if (DEVICE_HAS(accurate_log2)) return multiple_of_log2(x, 1);
#endif
    REAL exponent, f = reduce_for_log(x, &exponent);
    return log_or_special(exponent + mad(f, R(M_LOG2E), log1p_excess(f) * R(M_LOG2E)), x);
}

REAL BUILTIN(log10)(REAL x) {
    REAL exponent, f = reduce_for_log(x, &exponent);
    REAL small_terms = mad(log1p_excess(f), R(M_LOG10E), exponent * LOG10_2_SHORT_LOW);
    return log_or_special(mad(exponent, LOG10_2_SHORT, mad(f, R(M_LOG10E), small_terms)), x);
}

REAL BUILTIN(log1p)(REAL x) {
    REAL sum = 1 + x;
    REAL exponent, f = reduce_for_log(sum, &exponent);
    REAL lost_in_sum = IS_GPU ? (x - (sum - 1)) * bounded_reciprocal(sum) : (x - (sum - 1)) / sum;
    REAL small_terms = log1p_excess(f) + mad(exponent, LN2_SHORT_LOW, lost_in_sum);
    return sum == 1 ? x : log_or_special(mad(exponent, LN2_SHORT, f + small_terms), sum);
}

// log(x) with enough extra bits that exp can take any multiple of it.
HELPER PAIR log_as_pair(REAL x) {
    REAL exponent, f = reduce_for_log(x, &exponent);
    // log(1 + f) = 2 atanh(s) = 2 s + s^3 (2/3 + ...), where s = f / (2 + f).
    REAL reciprocal = moderate_reciprocal(2 + f);
    REAL s = f * reciprocal;
    REAL s_low = cancelling_mad(-s, f, mad(s, R(-2), f)) * reciprocal;
#if WIDTH == 32
    float square = s * s;
    float2 cubic = pair(mad(atanh_polynomial(square), square, TWO_THIRDS) * (square * s), square * (2 * s_low));
#else
    double2 exact_square = exact_product(s, s);
    double square = exact_square.hi;
    double2 series = ordered_sum(TWO_THIRDS, mad(atanh_polynomial(square), square, TWO_THIRDS_LOW));
    double2 cubic = pair_product(pair_product(exact_square, s), series);
    cubic.lo = mad(mad(square, square, square), 2 * s_low, cubic.lo);
#endif
    PAIR leading = ordered_sum(exponent * LN2_SHORT, 2 * s);
    PAIR sum = ordered_sum(leading.hi, cubic.hi);
    sum = ordered_sum(sum.hi, mad(exponent, LN2_SHORT_LOW, mad(s_low, R(2), cubic.lo) + leading.lo + sum.lo));
    return pair(log_or_special(sum.hi, x), sum.lo);
}

// From here on, x^2 + 1 is x^2, and asinh and acosh are both log(2 x).
#define SQUARE_SWAMPS_ONE R(MIN_NORMAL_BITS)

REAL BUILTIN(asinh)(REAL x) {
    REAL a = fabs(x);
    int large = a > SQUARE_SWAMPS_ONE;
    REAL value = log1p(large ? a : mad(a, a / (1 + sqrt(mad(a, a, R(1)))), a));
    return copysign(large ? value + R(M_LN2) : value, x);
}

REAL BUILTIN(acosh)(REAL x) {
    REAL excess = x - 1;
    int large = x > SQUARE_SWAMPS_ONE;
    REAL value = log1p(large ? excess : excess + sqrt(mad(excess, excess, 2 * excess)));
    return x < 1 ? REAL_NAN : large ? value + R(M_LN2) : value;
}

REAL BUILTIN(atanh)(REAL x) {
    REAL a = fabs(x);
    return a > 1 ? REAL_NAN : copysign(R(0.5) * log1p(2 * mad(a, a / (1 - a), a)), x);
}
