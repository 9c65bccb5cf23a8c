// The conversions out of the float and the integers of one WIDTH that Vulkan has no instruction for: those that round
// in a given direction, and those that saturate.

// The bits of x in the narrower format that has the given `width`, `fraction_bits` and `bias`.
HELPER WORD narrowed(REAL x, int width, int fraction_bits, int bias, int mode) {
    WORD sign = (WORD)is_negative(x) << (width - 1);
    WORD infinity = (WORD)(2 * bias + 1) << fraction_bits;
    if (MAGNITUDE_BITS(x) > INFINITY_BITS) return sign | infinity | (WORD)1 << (fraction_bits - 1);
    if (!is_finite_nonzero(x)) return is_zero(x) ? sign : sign | infinity;
    // A denormal is taken for a small normal number: either is far below the narrower format's range.
    WORD significand = TO_BITS(x) << (WIDTH - 1 - FRACTION_BITS) | SIGN_BIT;
    return sign | round_to_format(significand, stored_exponent(x), fraction_bits, bias, is_negative(x), mode);
}

// The bits, less the sign, of a whole number in the format that has the given `fraction_bits` and `bias`.
HELPER WORD rounded_whole(WORD magnitude, int fraction_bits, int bias, int negative, int mode) {
    int shift = clz(magnitude);
    if (magnitude == 0) return 0;
    return round_to_format(magnitude << shift, WIDTH - 1 - shift, fraction_bits, bias, negative, mode);
}

#define HALF_CONVERSION_IS_EXACT \
    (__pyro_has_type_f16() && __pyro_has_keeps_denormals_f16() && __pyro_has_can_round_to_nearest_f16())

ushort BUILTIN(store_half)(REAL x, int mode) {
    if (WIDTH == 32 && mode == TO_NEAREST_EVEN && HALF_CONVERSION_IS_EXACT) return as_ushort((half)x);
    return narrowed(x, 16, FRACTION_BITS_16, BIAS_16, mode);
}

half BUILTIN(convert_f16)(REAL x, int mode) { return as_half(BUILTIN(store_half)(x, mode)); }

#define DEFINE_FROM_INTEGER(T, source)                                                                  \
    float JOIN(pyro_convert_f32_, source)(T x, int mode) {                                              \
        if (mode == TO_NEAREST_EVEN) return x;                                                          \
        uint bits = rounded_whole(abs(x), FRACTION_BITS_32, BIAS_32, x < 0, mode);                      \
        return negated_times(as_float(bits), x < 0);                                                    \
    }                                                                                                   \
    /* A float holds every whole number within a half's range. */                                       \
    half JOIN(pyro_convert_f16_, source)(T x, int mode) { return pyro_convert_f16_f32((float)x, mode); }

DEFINE_FROM_INTEGER(SIGNED, AT_WIDTH(s))
DEFINE_FROM_INTEGER(WORD, AT_WIDTH(u))

#if WIDTH == 64

float pyro_convert_f32_f64(double x, int mode) {
    return mode == TO_NEAREST_EVEN ? (float)x : as_float((uint)narrowed(x, 32, FRACTION_BITS_32, BIAS_32, mode));
}

double pyro_convert_f64_s64(long x, int mode) {
    if (mode == TO_NEAREST_EVEN) return x;
    return negated_times(as_double(rounded_whole(abs(x), FRACTION_BITS, BIAS, x < 0, mode)), x < 0);
}

double pyro_convert_f64_u64(ulong x, int mode) {
    return mode == TO_NEAREST_EVEN ? (double)x : as_double(rounded_whole(x, FRACTION_BITS, BIAS, false, mode));
}

#endif

// The largest integer may not be a floating-point number, but the power of two after it is.
#define DEFINE_SATURATE(T, destination, lowest, highest)                                \
    T AT_WIDTH(pyro_saturate_##destination##_f)(REAL x) {                               \
        REAL beyond = 2 * R(highest / 2 + 1);                                           \
        T whole = x < beyond ? fmax(x, R(lowest)) : R(0);                               \
        return x >= beyond ? (T)highest : whole;                                        \
    }

#define FOR_EACH_INTEGER(define)            \
    define(char, s8, CHAR_MIN, CHAR_MAX)    \
    define(uchar, u8, 0, UCHAR_MAX)         \
    define(short, s16, SHRT_MIN, SHRT_MAX)  \
    define(ushort, u16, 0, USHRT_MAX)       \
    define(int, s32, INT_MIN, INT_MAX)      \
    define(uint, u32, 0, UINT_MAX)          \
    define(long, s64, LONG_MIN, LONG_MAX)   \
    define(ulong, u64, 0, ULONG_MAX)

FOR_EACH_INTEGER(DEFINE_SATURATE)
