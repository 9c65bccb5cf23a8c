// Rounding to whole numbers, at one WIDTH.

REAL BUILTIN(floor)(REAL x) { return INTRINSIC(floor)(x); }
REAL BUILTIN(ceil)(REAL x) { return INTRINSIC(ceil)(x); }
REAL BUILTIN(trunc)(REAL x) { return INTRINSIC(trunc)(x); }
REAL BUILTIN(rint)(REAL x) { return INTRINSIC(roundeven)(x); }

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
