// Roots, at one WIDTH.

HELPER REAL root_in_integers(REAL x) {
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

float pyro_rounded_sqrt_f32(float x) { return DEVICE_HAS(exact_sqrt) ? __pyro_sqrt_f32(x) : root_in_integers(x); }

// Whether x must be scaled up before a special-function unit sees it.
HELPER int is_lost_on_unit(float x) { return __pyro_wants_denormals_f32() && fabs(x) < FLT_MIN; }

float pyro_sqrt_f32(float x) {
    if (DEVICE_HAS(sqrt_of_denormals)) return __pyro_sqrt_f32(x);
    float root = __pyro_sqrt_f32(is_lost_on_unit(x) ? x * 0x1p24f : x);
    return is_lost_on_unit(x) ? root * 0x1p-12f : root;
}

float pyro_rsqrt_f32(float x) {
    if (!DEVICE_HAS(hardware_transcendentals)) return 1 / sqrt(x);
    float inverse = __pyro_rsqrt_f32(is_lost_on_unit(x) ? x * 0x1p24f : x);
    return is_lost_on_unit(x) ? inverse * 0x1p12f : inverse;
}

#else

#define INFINITY_HIGH_WORD 0x7ff00000u
#define NAN_HIGH_WORD 0x7ff80000u

// A positive finite x is `reduced * 4^(exponent - BIAS)`. `reduced` is in [2^104, 2^106), so its root ends in a unit.
typedef struct {
    double reduced;
    uint exponent;
    // Below 1 / sqrt(reduced), by between 2^-22 and 2^-19 of that.
    double estimate;
    // The high word of x where that is zero or infinite, and of a NaN where it has no root.
    uint class_word;
} Radicand;

HELPER Radicand radicand(double x) {
    // The factor is an odd power of two, so that the exponent's lowest bit tells the halves of the reduced range apart.
    // These two leave constants that fit into an instruction.
    int is_tiny = x < 0x1p-900;
    uint factor = is_tiny ? HIGH_WORD(0x1p919) : HIGH_WORD(0x1p-15);
    uint2 words = as_uint2(x * FROM_HIGH_WORD(x < 0 ? NAN_HIGH_WORD : factor));
    uint leading = words.hi & 0x1fffff;
    // Three more in the last of these places outweigh the two ulps that the instruction may be off by.
    float above = as_float((leading << 3) + (((BIAS_32 + 104) << 23) + (3 << 3)));
    return (Radicand){
        as_double((uint2)(words.lo, leading + ((BIAS + 104) << 20))),
        (words.hi >> 21) + (is_tiny ? 0 : (919 + 15) / 2),
        __pyro_rsqrt_f32(above),
        words.hi,
    };
}

HELPER double refined_root(double x) {
    Radicand a = radicand(x);
    // Where x is a special case, so is the scale. A negative zero is above the NaNs, and a positive one has no exponent.
    uint scale = a.class_word >= INFINITY_HIGH_WORD ? a.class_word : a.exponent << 20;
    // From below, Newton's steps stay below, so the root is right or one short. The remainder tells which.
    double root = a.reduced * a.estimate, slope = 0.5 * a.estimate;
    root = fma(fma(-root, root, a.reduced), slope, root);
    root = fma(fma(-root, root, a.reduced), slope, root);
    root += clamp(fma(-root, root, a.reduced) - root, 0.0, 1.0);
    return root * FROM_HIGH_WORD(scale);
}

HELPER double refined_inverse_root(double x, double estimate) {
    double error = mad(-x * estimate, estimate, 1.0);
    return mad(mad(error, 0.375, 0.5), error * estimate, estimate);
}

double pyro_sqrt_f64(double x) {
    if (DEVICE_HAS(exact_sqrt)) return __pyro_sqrt_f64(x);
    return DEVICE_HAS(fused_fma) ? refined_root(x) : root_in_integers(x);
}

double pyro_rsqrt_f64(double x) {
    if (DEVICE_HAS(hardware_transcendentals)) return __pyro_rsqrt_f64(x);
    if (DEVICE_HAS(exact_sqrt) && !IS_GPU) return 1 / sqrt(x);
    Radicand a = radicand(x);
    uint scale = a.class_word < INFINITY_HIGH_WORD ? (2 * BIAS - a.exponent) << 20
                 : a.class_word == INFINITY_HIGH_WORD ? 0 : NAN_HIGH_WORD;
    scale = x == 0 ? a.class_word | INFINITY_HIGH_WORD : scale;
    return refined_inverse_root(a.reduced, a.estimate) * FROM_HIGH_WORD(scale);
}

#endif

#if WIDTH == 32

// The scaling keeps the cube of the estimate, and what that falls short by, among the normal numbers.
float pyro_cbrt_f32(float x) {
    int is_small = fabs(x) < 1;
    float scaled = fabs(x) * (is_small ? 0x1p54f : 0x1p-6f);
    float root = __pyro_exp2_f32(__pyro_log2_f32(scaled) * (1.0f / 3)), square = root * root;
    root = mad(mad(-square, root, scaled), rough_reciprocal(3 * square), root);
    return x + x == x ? x + x : copysign(root * (is_small ? 0x1p-18f : 4.0f), x);
}

#else

double pyro_cbrt_f64(double x) {
    int exponent;
    double significand = split(x, &exponent);
    int third = (int)((uint)(exponent + 3 * BIAS) / 3) - BIAS;
    double reduced = significand * POWER_OF_TWO(exponent - 3 * third);
    float estimate = __pyro_exp2_f32(__pyro_log2_f32(reduced) * (1.0f / 3));
    double root = estimate, slope = rough_reciprocal(3 * estimate * estimate);
    root = mad(mad(-root * root, root, reduced), slope, root);
    root = mad(mad(-root * root, root, reduced), slope, root);
    root = mad(cancelling_mad(-root * root, root, reduced), slope, root);
    return counts_as_finite_nonzero(x) ? copysign(root * POWER_OF_TWO(third), x) : x + x;
}

#endif

// An exponent near that of x, which is a normal number's even when negated.
HELPER int scaling_exponent(REAL x) { return clamp(stored_exponent(x), 1 - BIAS, BIAS - 1); }

REAL BUILTIN(hypot)(REAL x, REAL y) {
    REAL larger = fmax(fabs(x), fabs(y));
    int exponent = scaling_exponent(larger);
    x *= POWER_OF_TWO(-exponent);
    y *= POWER_OF_TWO(-exponent);
    return isinf(larger) ? larger : sqrt(mad(x, x, y * y)) * POWER_OF_TWO(exponent);
}
