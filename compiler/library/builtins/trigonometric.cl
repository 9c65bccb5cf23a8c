// Sine, cosine and tangent, at one WIDTH. Each reduces |x| to an angle within pi / 4 of a number of quarter turns.

HELPER REAL reduce_radians(REAL x, private int *quarter_turns) {
    REAL a = fabs(x);
    if (a > BY_WIDTH(0x1p16f, 0x1p30)) return reduce_large_angle(a, quarter_turns);
    REAL multiple = nearest_multiple(a, R(M_2_PI), quarter_turns);
    REAL angle = cancelling_mad(multiple, -HALF_PI_LOW, cancelling_mad(multiple, -HALF_PI, a));
    return mad(multiple, -HALF_PI_LOWER, angle);
}

HELPER REAL reduce_half_turns(REAL x, private int *quarter_turns) {
    REAL a = fabs(x);
    // Whole turns come off exactly, and an infinity turns into a NaN.
    a = mad(floor(R(0.5) * a), R(-2), a);
    REAL rest = mad(nearest_multiple(a, R(2), quarter_turns), R(-0.5), a);
    return mad(rest, 2 * HALF_PI, rest * (2 * HALF_PI_LOW));
}

HELPER REAL sine_after_turns(REAL angle, int quarter_turns) {
    REAL square = angle * angle;
    REAL sine = mad(sin_polynomial(square), square * angle, angle);
    REAL cosine = mad(cos_polynomial(square), square, R(1));
    return negated_times(quarter_turns & 1 ? cosine : sine, quarter_turns >> 1);
}

HELPER REAL tangent_after_turns(REAL angle, int quarter_turns) {
    REAL square = angle * angle;
    REAL tangent = mad(tan_polynomial(square), square * angle, angle);
    return quarter_turns & 1 ? -moderate_reciprocal(tangent) : tangent;
}

REAL BUILTIN(sincos)(REAL x, private REAL *cosine) {
    int quarter_turns;
    REAL angle = reduce_radians(x, &quarter_turns);
    *cosine = sine_after_turns(angle, quarter_turns + 1);
    return times_sign_of(sine_after_turns(angle, quarter_turns), x);
}

REAL BUILTIN(sin)(REAL x) {
    int quarter_turns;
    REAL angle = reduce_radians(x, &quarter_turns);
    return times_sign_of(sine_after_turns(angle, quarter_turns), x);
}

REAL BUILTIN(cos)(REAL x) {
    int quarter_turns;
    REAL angle = reduce_radians(x, &quarter_turns);
    return sine_after_turns(angle, quarter_turns + 1);
}

REAL BUILTIN(tan)(REAL x) {
    int quarter_turns;
    REAL angle = reduce_radians(x, &quarter_turns);
    return times_sign_of(tangent_after_turns(angle, quarter_turns), x);
}

HELPER REAL without_negative_zero(REAL x) { return FROM_BITS(is_zero(x) ? 0 : TO_BITS(x)); }

REAL BUILTIN(sinpi)(REAL x) {
    int quarter_turns;
    REAL angle = reduce_half_turns(x, &quarter_turns);
    return times_sign_of(without_negative_zero(sine_after_turns(angle, quarter_turns)), x);
}

REAL BUILTIN(cospi)(REAL x) {
    int quarter_turns;
    REAL angle = reduce_half_turns(x, &quarter_turns);
    return without_negative_zero(sine_after_turns(angle, quarter_turns + 1));
}

REAL BUILTIN(tanpi)(REAL x) {
    int quarter_turns;
    REAL angle = reduce_half_turns(x, &quarter_turns);
    REAL on_axis = negated_times(quarter_turns & 1 ? REAL_INFINITY : R(0), quarter_turns >> 1);
    return times_sign_of(angle == 0 ? on_axis : tangent_after_turns(angle, quarter_turns), x);
}
