// The exact remainders, at one WIDTH.

// What is left of x after taking away a whole multiple of y: the nearest multiple, or else the one toward zero.
// `multiple` gets the low bits of its magnitude.
HELPER REAL exact_remainder(REAL x, REAL y, int to_nearest, private int *multiple) {
    *multiple = 0;
    if (!isfinite(x) | isnan(y) | is_zero(y)) return REAL_NAN;
    int x_exponent, y_exponent;
    WORD rest = unpack(x, &x_exponent);
    // The unit is half of y's last place, so that an x just below y has a place in it too.
    WORD divisor = unpack(y, &y_exponent) << 1;
    int places = x_exponent - y_exponent + 1;
    if (is_zero(x) | isinf(y) | (places < 0)) return x;

    REAL reciprocal = moderate_reciprocal((REAL)(SIGNED)divisor);
    uint quotient = 0;
    do {
        int count = min(places, LONG_DIVISION_STEP);
        quotient = ((WORD)quotient << count) + long_division_step(&rest, divisor, reciprocal, count);
        places -= count;
    } while (places > 0);

    int overshoots = to_nearest & (2 * rest + (quotient & 1) > divisor);
    *multiple = (quotient + overshoots) & 0x7f;
    SIGNED difference = overshoots ? rest - divisor : rest;
    return times_sign_of(ldexp((REAL)difference * POWER_OF_TWO(-FRACTION_BITS - 1), y_exponent), x);
}

REAL BUILTIN(fmod)(REAL x, REAL y) {
    int multiple;
    return exact_remainder(x, y, false, &multiple);
}

REAL BUILTIN(remainder)(REAL x, REAL y) {
    int multiple;
    return exact_remainder(x, y, true, &multiple);
}

REAL BUILTIN(remquo)(REAL x, REAL y, private int *quotient) {
    int multiple;
    REAL rest = exact_remainder(x, y, true, &multiple);
    *quotient = is_negative(x) == is_negative(y) ? multiple : -multiple;
    return rest;
}
