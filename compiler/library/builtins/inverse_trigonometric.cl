// The inverse trigonometric functions, at one WIDTH, in radians and in half turns.

#if WIDTH == 32
enum { RADIANS, HALF_TURNS };
#endif

// A number of quarter turns plus an angle in radians, in the given unit.
HELPER REAL turns_plus(REAL quarter_turns, REAL angle, int unit) {
    if (unit == HALF_TURNS) return mad(angle, R(M_1_PI), R(0.5) * quarter_turns);
    return mad(quarter_turns, HALF_PI, mad(quarter_turns, HALF_PI_LOW, angle));
}

#define ASIN_DIRECT_LIMIT R(0.57)

// asin(a) up to the limit, and acos(a) beyond it, where asin is too steep for a polynomial.
HELPER REAL asin_or_acos(REAL a) {
    int direct = a <= ASIN_DIRECT_LIMIT;
    REAL square = direct ? a * a : mad(a, R(-0.5), R(0.5));
    REAL sine = direct ? a : 2 * sqrt(square);
    return mad(asin_polynomial(square), square * sine, sine);
}

HELPER REAL arc_sine(REAL x, int unit) {
    REAL angle = asin_or_acos(fabs(x));
    int direct = fabs(x) <= ASIN_DIRECT_LIMIT;
    return copysign(turns_plus(direct ? R(0) : R(1), direct ? angle : -angle, unit), x);
}

HELPER REAL arc_cosine(REAL x, int unit) {
    REAL angle = times_sign_of(asin_or_acos(fabs(x)), x);
    int direct = fabs(x) <= ASIN_DIRECT_LIMIT;
    return turns_plus(direct ? R(1) : x < 0 ? R(2) : R(0), direct ? -angle : angle, unit);
}

HELPER REAL atan_up_to_one(REAL t) {
    REAL square = t * t;
    return mad(atan_polynomial(square), square * t, t);
}

HELPER REAL arc_tangent(REAL x, int unit) {
    REAL a = fabs(x);
    int steep = a > 1;
    return copysign(turns_plus(steep ? R(1) : R(0), atan_up_to_one(steep ? -bounded_reciprocal(a) : a), unit), x);
}

HELPER REAL direction(REAL y, REAL x, int unit) {
    int steep = fabs(y) > fabs(x);
    REAL larger = fmax(fabs(x), fabs(y)), smaller = fmin(fabs(x), fabs(y));
    REAL slope = larger == 0 ? R(0) : larger == smaller ? R(1) : BUILTIN(divide)(smaller, larger);
    REAL angle = negated_times(atan_up_to_one(slope), steep ^ is_negative(x));
    REAL quarter_turns = steep ? R(1) : is_negative(x) ? R(2) : R(0);
    return isunordered(x, y) ? REAL_NAN : copysign(turns_plus(quarter_turns, angle, unit), y);
}

REAL BUILTIN(asin)(REAL x) { return arc_sine(x, RADIANS); }
REAL BUILTIN(asinpi)(REAL x) { return arc_sine(x, HALF_TURNS); }
REAL BUILTIN(acos)(REAL x) { return arc_cosine(x, RADIANS); }
REAL BUILTIN(acospi)(REAL x) { return arc_cosine(x, HALF_TURNS); }
REAL BUILTIN(atan)(REAL x) { return arc_tangent(x, RADIANS); }
REAL BUILTIN(atanpi)(REAL x) { return arc_tangent(x, HALF_TURNS); }
REAL BUILTIN(atan2)(REAL y, REAL x) { return direction(y, x, RADIANS); }
REAL BUILTIN(atan2pi)(REAL y, REAL x) { return direction(y, x, HALF_TURNS); }
