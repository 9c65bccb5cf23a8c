// Rounding to whole numbers, at one WIDTH.

REAL BUILTIN(floor)(REAL x) { return INTRINSIC(floor)(x); }
REAL BUILTIN(ceil)(REAL x) { return INTRINSIC(ceil)(x); }

#if WIDTH == 32

float pyro_trunc_f32(float x) { return __pyro_trunc_f32(x); }
float pyro_rint_f32(float x) { return __pyro_roundeven_f32(x); }

#else

// lavapipe's own two instructions are wrong for doubles, and these cost a GPU no more.
double pyro_trunc_f64(double x) { return copysign(floor(fabs(x)), x); }
double pyro_rint_f64(double x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }

#endif

// Adding a whole half would carry the number just below a half up to one.
REAL BUILTIN(round)(REAL x) { return trunc(x + copysign(FROM_BITS(TO_BITS(R(0.5)) - 1), x)); }

REAL BUILTIN(modf)(REAL x, private REAL *whole) {
    *whole = trunc(x);
    return copysign(isinf(x) ? R(0) : x - *whole, x);
}

REAL BUILTIN(fract)(REAL x, private REAL *whole) {
    *whole = floor(x);
    REAL fraction = fmin(x - *whole, FROM_BITS(ONE_BITS - 1));
    return isnan(x) ? x : (isinf(x) | (x == 0)) ? copysign(R(0), x) : fraction;
}
