// The functions of halves for which widening to a float, as the compiler does by default, is not enough.

float pyro_load_half(ushort bits) {
    if (__pyro_has_type_f16() && __pyro_has_keeps_denormals_f16()) return as_half(bits);
    uint magnitude = bits & 0x7fff;
    uint aligned = magnitude << (FRACTION_BITS_32 - FRACTION_BITS_16);
    float value = magnitude < 0x400    ? magnitude * 0x1p-24f
                  : magnitude < 0x7c00 ? as_float(aligned + ((BIAS_32 - BIAS_16) << FRACTION_BITS_32))
                                       : as_float(aligned | as_uint(INFINITY));
    return negated_times(value, bits >> 15);
}

HELPER half nearest_half(float x) { return pyro_convert_f16_f32(x, TO_NEAREST_EVEN); }

// A float quotient that is two ulps off could round to the wrong half, so it gets one correction.
half pyro_divide_f16(half x, half y) {
    float reciprocal = moderate_reciprocal((float)y);
    float quotient = (float)x * reciprocal;
    float corrected = mad(cancelling_mad(-quotient, (float)y, (float)x), reciprocal, quotient);
    return nearest_half(is_finite_nonzero(quotient) ? corrected : quotient);
}

half pyro_fract_f16(half x, private half *whole) {
    float float_whole;
    float fraction = pyro_fract_f32(x, &float_whole);
    *whole = float_whole;
    return nearest_half(fraction > 0x1.ffcp-1f ? 0x1.ffcp-1f : fraction);
}

#define DEFINE_HALF_SATURATE(T, destination, lowest, highest) \
    T pyro_saturate_##destination##_f16(half x) { return pyro_saturate_##destination##_f32(x); }

FOR_EACH_INTEGER(DEFINE_HALF_SATURATE)
