// The float functions that trade accuracy for speed: the native_ and half_ forms, and those of the fast-math options.

float pyro_native_divide_f32(float x, float y) { return __pyro_quick_divide_f32(x, y); }
float pyro_native_recip_f32(float x) { return __pyro_quick_divide_f32(1, x); }
float pyro_native_sqrt_f32(float x) { return __pyro_sqrt_f32(x); }
float pyro_native_rsqrt_f32(float x) { return __pyro_rsqrt_f32(x); }
float pyro_native_sin_f32(float x) { return __pyro_sin_f32(x); }
float pyro_native_cos_f32(float x) { return __pyro_cos_f32(x); }
float pyro_native_tan_f32(float x) { return native_divide(__pyro_sin_f32(x), __pyro_cos_f32(x)); }
float pyro_native_exp2_f32(float x) { return __pyro_exp2_f32(x); }
float pyro_native_exp_f32(float x) { return __pyro_exp2_f32(x * M_LOG2E_F); }
float pyro_native_exp10_f32(float x) { return __pyro_exp2_f32(x * (float)(M_LN10 / M_LN2)); }
float pyro_native_log2_f32(float x) { return __pyro_log2_f32(x); }
float pyro_native_log_f32(float x) { return __pyro_log2_f32(x) * M_LN2_F; }
float pyro_native_log10_f32(float x) { return __pyro_log2_f32(x) * (float)(M_LN2 / M_LN10); }
float pyro_native_powr_f32(float x, float y) { return __pyro_exp2_f32(y * __pyro_log2_f32(x)); }

float pyro_half_divide_f32(float x, float y) { return pyro_divide_f32(x, y); }
float pyro_half_recip_f32(float x) { return pyro_divide_f32(1, x); }
float pyro_relaxed_divide_f32(float x, float y) { return native_divide(x, y); }
float pyro_relaxed_sqrt_f32(float x) { return __pyro_sqrt_f32(x); }

// Only a special-function unit is both quicker than the full function and accurate enough.
#define DEFINE_BY_NATIVE(form, name)                \
    float pyro_##form##_##name##_f32(float x) {     \
        return IS_GPU ? native_##name(x) : name(x); \
    }

DEFINE_BY_NATIVE(half, exp)
DEFINE_BY_NATIVE(half, exp2)
DEFINE_BY_NATIVE(half, exp10)
DEFINE_BY_NATIVE(half, sqrt)
DEFINE_BY_NATIVE(half, rsqrt)
DEFINE_BY_NATIVE(relaxed, rsqrt)
DEFINE_BY_NATIVE(relaxed, sin)
DEFINE_BY_NATIVE(relaxed, cos)
DEFINE_BY_NATIVE(relaxed, tan)
DEFINE_BY_NATIVE(relaxed, exp)
DEFINE_BY_NATIVE(relaxed, exp2)
DEFINE_BY_NATIVE(relaxed, exp10)
DEFINE_BY_NATIVE(relaxed, log)
DEFINE_BY_NATIVE(relaxed, log2)
DEFINE_BY_NATIVE(relaxed, log10)

float pyro_relaxed_sincos_f32(float x, private float *cosine) {
    if (!IS_GPU) return pyro_sincos_f32(x, cosine);
    *cosine = native_cos(x);
    return native_sin(x);
}

float pyro_relaxed_powr_f32(float x, float y) {
    return IS_GPU ? native_powr(x, y) : powr(x, y);
}

float pyro_relaxed_pow_f32(float x, float y) {
    return y == 2 ? x * x : signed_power(pyro_relaxed_powr_f32(fabs(x), y), x, y);
}

float pyro_relaxed_pown_f32(float x, int n) {
    if (!IS_GPU) return pown(x, n);
    return n == 0 ? 1 : n == 2 ? x * x : negated_times(native_powr(fabs(x), (float)n), n & is_negative(x));
}

#define WIDTH 32
float pyro_relaxed_pow_by_constant_f32(float x, float y) { return BY_CONSTANT_POWER(x, y, pyro_relaxed_pow_f32(x, y)); }
#undef WIDTH
