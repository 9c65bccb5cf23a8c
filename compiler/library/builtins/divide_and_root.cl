// Division and roots, at one WIDTH.

// 1 / x to about an ulp, where Vulkan promises a double no more than a float's precision.
HELPER REAL refined_reciprocal(REAL x) {
    REAL estimate = 1 / x;
    if (WIDTH == 32 || DEVICE_HAS(exact_divide)) return estimate;
    REAL error = mad(-x, estimate, R(1));
    return mad(mad(error, error, error), estimate, estimate);
}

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

HELPER REAL correctly_rounded_quotient(REAL x, REAL y) {
    if (DEVICE_HAS(exact_divide)) return x / y;
    if (!(is_finite_nonzero(x) & is_finite_nonzero(y))) {
        // Beside a zero, an infinity or a NaN, only the sign of an ordinary number matters.
        return (is_finite_nonzero(x) ? copysign(R(1), x) : x) / (is_finite_nonzero(y) ? copysign(R(1), y) : y);
    }
    int x_exponent, y_exponent;
    WORD remainder = unpack(x, &x_exponent), divisor = unpack(y, &y_exponent);
    REAL reciprocal = refined_reciprocal((REAL)(SIGNED)divisor);
    int step = FRACTION_BITS / 2 + 2;
    WORD quotient = long_division_step(&remainder, divisor, reciprocal, step) << step;
    quotient += long_division_step(&remainder, divisor, reciprocal, step);
    REAL magnitude = pack(quotient << 1 | (remainder != 0), x_exponent - y_exponent + FRACTION_BITS - 2 * step - 1);
    return times_sign_of(copysign(magnitude, x), y);
}

HELPER REAL correctly_rounded_root(REAL x) {
    if (DEVICE_HAS(exact_sqrt)) return INTRINSIC(sqrt)(x);
    if (!is_finite_nonzero(x) | is_negative(x)) return (is_negative(x) & !is_zero(x)) ? REAL_NAN : x;
    int exponent;
    WORD significand = unpack(x, &exponent);
    REAL reduced = significand_value(significand) * POWER_OF_TWO(exponent & 1);
    REAL estimate = INTRINSIC(sqrt)(reduced);
    for (int steps = BY_WIDTH(1, 2); steps > 0; steps--) {
        estimate += cancelling_mad(-estimate, estimate, reduced) / (2 * estimate);
    }
    // The estimate is now within an ulp. Comparing squares with the midpoints on either side settles it, and the
    // differences are small enough for wrapping arithmetic.
    WORD root = (SIGNED)(estimate * R(MIN_NORMAL_BITS));
    SIGNED excess = (significand << (FRACTION_BITS + (exponent & 1))) - root * root;
    root += (excess > (SIGNED)root) - (excess <= -(SIGNED)root);
    return significand_value(root) * POWER_OF_TWO(exponent >> 1);
}

#if WIDTH == 32

float pyro_rounded_divide_f32(float x, float y) { return correctly_rounded_quotient(x, y); }
float pyro_rounded_sqrt_f32(float x) { return correctly_rounded_root(x); }

// Whether x must be scaled up before a special-function unit sees it.
HELPER int is_lost_on_unit(float x) {
    return DEVICE_HAS(hardware_transcendentals) && DEVICE_HAS(keeps_denormals) && fabs(x) < FLT_MIN;
}

float pyro_sqrt_f32(float x) {
    float root = __pyro_sqrt_f32(is_lost_on_unit(x) ? x * 0x1p24f : x);
    return is_lost_on_unit(x) ? root * 0x1p-12f : root;
}

// A GPU multiplies by the reciprocal, which for the largest divisors is a denormal and lost.
float pyro_divide_f32(float x, float y) {
    if (DEVICE_HAS(exact_divide) && (DEVICE_HAS(keeps_denormals) || !DEVICE_HAS(hardware_transcendentals))) return x / y;
    float scale = fabs(y) > 0x1p126f ? 0.25f : 1.0f;
    return x * scale / (y * scale);
}

float pyro_rsqrt_f32(float x) {
    if (!DEVICE_HAS(hardware_transcendentals)) return 1 / sqrt(x);
    float inverse = __pyro_rsqrt_f32(is_lost_on_unit(x) ? x * 0x1p24f : x);
    return is_lost_on_unit(x) ? inverse * 0x1p12f : inverse;
}

#else

double pyro_divide_f64(double x, double y) { return correctly_rounded_quotient(x, y); }
double pyro_sqrt_f64(double x) { return correctly_rounded_root(x); }

double pyro_rsqrt_f64(double x) {
    if (!__pyro_has_hardware_transcendentals_f32()) return 1 / sqrt(x);
    double estimate = __pyro_rsqrt_f64(x);
    double error = mad(-x * estimate, estimate, 1.0);
    // The unit sees only the upper word, where a NaN can look like an infinity.
    if (isnan(x)) estimate = REAL_NAN;
    return isnan(error) ? estimate : mad(mad(error, 0.375, 0.5), error * estimate, estimate);
}

#endif

REAL BUILTIN(cbrt)(REAL x) {
    int exponent;
    WORD significand = unpack(x, &exponent);
    int third = (int)((uint)(exponent + 3 * BIAS) / 3) - BIAS;
    REAL reduced = significand_value(significand) * POWER_OF_TWO(exponent - 3 * third);
    REAL root = __pyro_exp2_f32(__pyro_log2_f32(reduced) * (1.0f / 3));
    REAL slope = 1 / (3 * root * root);
    root = mad(mad(-root * root, root, reduced), slope, root);
#if WIDTH == 64
    root = mad(mad(-root * root, root, reduced), slope, root);
    root = mad(cancelling_mad(-root * root, root, reduced), slope, root);
#endif
    return is_finite_nonzero(x) ? copysign(root * POWER_OF_TWO(third), x) : x;
}

// An exponent near that of x, which is a normal number's even when negated.
HELPER int scaling_exponent(REAL x) { return clamp(stored_exponent(x), 1 - BIAS, BIAS - 1); }

REAL BUILTIN(hypot)(REAL x, REAL y) {
    REAL larger = fmax(fabs(x), fabs(y));
    int exponent = scaling_exponent(larger);
    x *= POWER_OF_TWO(-exponent);
    y *= POWER_OF_TWO(-exponent);
    return isinf(larger) ? larger : sqrt(mad(x, x, y * y)) * POWER_OF_TWO(exponent);
}
