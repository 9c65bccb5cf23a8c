// The functions that only compare values or move their bits, at one WIDTH. Signs go through integers, since Vulkan
// drivers rewrite floating-point idioms without regard for zeros and NaNs.

HELPER int is_negative(REAL x) { return (SIGNED)TO_BITS(x) < 0; }
HELPER int is_zero(REAL x) { return MAGNITUDE_BITS(x) == 0; }
HELPER int is_finite_nonzero(REAL x) { return (WORD)(MAGNITUDE_BITS(x) - 1) < (WORD)(INFINITY_BITS - 1); }

// x, negated if `source` is negative.
HELPER REAL times_sign_of(REAL x, REAL source) { return FROM_BITS(TO_BITS(x) ^ (TO_BITS(source) & SIGN_BIT)); }

// x, negated if `count` is odd.
HELPER REAL negated_times(REAL x, int count) { return FROM_BITS(TO_BITS(x) ^ (WORD)count << (WIDTH - 1)); }

REAL BUILTIN(fabs)(REAL x) { return INTRINSIC(fabs)(x); }
REAL BUILTIN(copysign)(REAL x, REAL y) { return FROM_BITS(MAGNITUDE_BITS(x) | (TO_BITS(y) & SIGN_BIT)); }
REAL BUILTIN(sign)(REAL x) { return isnan(x) ? R(0) : copysign(x == 0 ? R(0) : R(1), x); }
REAL AT_WIDTH(pyro_nan_i)(WORD code) { return FROM_BITS(QUIET_NAN_BITS | (code & (MIN_NORMAL_BITS - 1))); }

// An integer that is ordered as x is, even where the device takes denormals for zero.
HELPER SIGNED rank(REAL x) { return is_negative(x) ? -(SIGNED)MAGNITUDE_BITS(x) : (SIGNED)TO_BITS(x); }

// A CPU, which has no special-function unit, compares and selects. One that flushes would pick either of two denormals.
#define MISORDERS_DENORMALS (!DEVICE_HAS(keeps_denormals) && !__pyro_has_hardware_transcendentals_f32())

REAL BUILTIN(fmin)(REAL x, REAL y) {
    if (MISORDERS_DENORMALS) return isnan(x) | ((rank(y) < rank(x)) & !isnan(y)) ? y : x;
    return INTRINSIC(nmin)(x, y);
}

REAL BUILTIN(fmax)(REAL x, REAL y) {
    if (MISORDERS_DENORMALS) return isnan(x) | ((rank(y) > rank(x)) & !isnan(y)) ? y : x;
    return INTRINSIC(nmax)(x, y);
}

REAL BUILTIN(fmin_common)(REAL x, REAL y) { return fmin(x, y); }
REAL BUILTIN(fmax_common)(REAL x, REAL y) { return fmax(x, y); }
REAL BUILTIN(fclamp)(REAL x, REAL low, REAL high) { return fmin(fmax(x, low), high); }
REAL BUILTIN(fdim)(REAL x, REAL y) { return x <= y ? R(0) : x - y; }
REAL BUILTIN(step)(REAL edge, REAL x) { return x < edge ? R(0) : R(1); }

// These compare bits, since a device may take denormals for zero in a comparison and yet pass them through fmin.
HELPER int is_smaller(REAL x, REAL y) { return (MAGNITUDE_BITS(x) < MAGNITUDE_BITS(y)) & !isnan(y); }
REAL BUILTIN(minmag)(REAL x, REAL y) { return is_smaller(x, y) ? x : is_smaller(y, x) ? y : fmin(x, y); }
REAL BUILTIN(maxmag)(REAL x, REAL y) { return is_smaller(y, x) ? x : is_smaller(x, y) ? y : fmax(x, y); }

REAL BUILTIN(nextafter)(REAL x, REAL y) {
    if (isunordered(x, y)) return REAL_NAN;
    if (rank(x) == rank(y)) return y;
    if (is_zero(x)) return FROM_BITS((TO_BITS(y) & SIGN_BIT) | 1);
    int away_from_zero = (rank(x) < rank(y)) != is_negative(x);
    return FROM_BITS(TO_BITS(x) + (away_from_zero ? 1 : -1));
}
