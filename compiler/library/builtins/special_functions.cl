// The gamma and error functions, at one WIDTH. lgamma is libclc's.

#define STIRLING_START 10

// gamma(a), by stepping down to near 1. Below a half it is gamma(1 + a) instead, which cannot overflow.
HELPER REAL gamma_by_recurrence(REAL a) {
    REAL steps = floor(a + R(0.5)), product = 1;
    for (REAL step = 1; step < steps; step++) product *= a - step;
    REAL f = a - steps;
    return product / mad(reciprocal_gamma_polynomial(f), f, R(1));
}

HELPER PAIR log_gamma_by_stirling(REAL a) {
    REAL reciprocal = 1 / a;
    PAIR leading = pair_product(log_as_pair(a), a - R(0.5));
    PAIR difference = ordered_sum(leading.hi, -a);
    REAL series = mad(stirling_polynomial(reciprocal * reciprocal), reciprocal, LOG_SQRT_TWO_PI);
    PAIR sum = ordered_sum(difference.hi, series);
    return pair(sum.hi, leading.lo + difference.lo + sum.lo);
}

// Negative arguments are reflected: gamma(-a) = -pi / (a sinpi(a) gamma(a)).
REAL BUILTIN(tgamma)(REAL x) {
    if (x == 0) return copysign(REAL_INFINITY, x);
    if (isnan(x) | ((x < 0) & (floor(x) == x))) return REAL_NAN;
    REAL a = fabs(x);
    REAL reflection = BUILTIN(divide)(R(-M_PI), sinpi(a));
    if (a < STIRLING_START) {
        REAL value = gamma_by_recurrence(a);
        if (a + R(0.5) < 1) return x > 0 ? BUILTIN(divide)(value, a) : reflection / value;
        return x > 0 ? value : reflection / (a * value);
    }
    PAIR logarithm = log_gamma_by_stirling(fmin(a, R(256)));
    // The square root stays normal wherever the reflection can bring the result back into range.
    REAL scale = x > 0 ? R(1) : R(-0.5);
    REAL value = exp_of_pair(pair(scale * logarithm.hi, scale * logarithm.lo));
    return x > 0 ? value : value * (reflection / a) * value;
}

REAL BUILTIN(lgamma_r)(REAL x, private int *sign) {
    REAL value = INTRINSIC(libclc_lgamma_r)(x, sign);
    int pole = (x <= 0) & (floor(x) == x);
    *sign = pole ? 0 : ((x < 0) & (floor(R(0.5) * x) != R(0.5) * floor(x))) ? -1 : 1;
    return pole ? REAL_INFINITY : value;
}

REAL BUILTIN(lgamma)(REAL x) {
    int sign;
    return BUILTIN(lgamma_r)(x, &sign);
}

// The functions taken from libclc use fma only to evaluate polynomials, which need no emulated one.
REAL BUILTIN(libclc_fma)(REAL a, REAL b, REAL c) { return mad(a, b, c); }

// erfc(a), for an a that is not negative.
HELPER REAL gaussian_tail(REAL a) {
    // Beyond this it is zero.
    a = fmin(a, BY_WIDTH(10.1f, 27.3));
    REAL centre = BY_WIDTH(2, 4), reciprocal = moderate_reciprocal(a + centre);
    REAL scaled = scaled_erfc_polynomial((a - centre) * reciprocal) * reciprocal;
    PAIR square = exact_product(a, a);
    return mad(scaled, -square.lo, scaled) * exp(-square.hi);
}

REAL BUILTIN(erf)(REAL x) {
    REAL a = fabs(x);
#if WIDTH == 32
    float near_zero = mad(erf_polynomial(x * x), a, a);
    float near_one = 1 - normal_exp2(log2_erfc_polynomial(fmin(a, 4.0f)));
    return copysign(a >= 1 ? near_one : near_zero, x);
#else
    return copysign(a >= 1 ? 1 - gaussian_tail(a) : mad(erf_polynomial(x * x), a, a), x);
#endif
}

REAL BUILTIN(erfc)(REAL x) {
    REAL tail = gaussian_tail(fabs(x));
    return x > 0 ? tail : x < 0 ? 2 - tail : x + 1;
}
