// The exponentials and the hyperbolic functions, at one WIDTH.

// Below this magnitude, exp gives a normal number with room to spare; above the next, zero or infinity however scaled.
#define EXP_ORDINARY_LIMIT R((BIAS - 3) * M_LN2)
#define EXP_SATURATION_LIMIT R(1.5 * BIAS * M_LN2)

HELPER REAL expm1_near_zero(REAL x) { return mad(exp_polynomial(x), x * x, x); }

HELPER REAL exp_near_zero(REAL x) { return mad(mad(exp_polynomial(x), x, R(1)), x, R(1)); }

// value * 2^power, where the two come from reducing `argument`, and mean nothing if that is out of range.
HELPER REAL rebuild_exp(REAL value, int power, REAL argument) {
    if (!(fabs(argument) < EXP_ORDINARY_LIMIT)) {
        // The first factor is the extreme on the argument's side, and so is the second for a result beyond the range.
        int is_saturated = fabs(argument) >= EXP_SATURATION_LIMIT;
        int first = clamp((int)HIGH_WORD(argument), 2 - BIAS, BIAS - 2);
        value = with_high_word(value, is_saturated ? HIGH_WORD(R(1)) : HIGH_WORD(value)) * POWER_OF_TWO(first);
        power = is_saturated ? first : power - first;
    }
    return value * POWER_OF_TWO(power);
}

// x - power * ln(2), for the power that brings it nearest to zero.
HELPER REAL reduce_by_ln2(REAL x, private int *power) {
    REAL multiple = nearest_multiple(x, R(M_LOG2E), power);
    return mad(multiple, -LN2_SHORT_LOW, mad(multiple, -LN2_SHORT, x));
}

HELPER REAL exp_of_pair(PAIR x) {
    int power;
    REAL reduced = reduce_by_ln2(x.hi, &power) + x.lo;
    // This rounds once less, so that powers which are whole numbers come out as such.
    return rebuild_exp(1 + expm1_near_zero(reduced), power, x.hi);
}

#if WIDTH == 32

// 2^power * exp(correction), where the small correction means nothing if the power is out of range. The special-function
// unit gives no denormal.
HELPER float corrected_exp2(float power, float correction, int is_corrected) {
    // A denormal is the square of a normal number.
    int is_tiny = __pyro_wants_denormals_f32() && power <= -126;
    float exponent = is_tiny ? 0.5f * power : power, value = __pyro_exp2_f32(exponent);
    float corrected = is_corrected && fabs(exponent) < 128 ? mad(value, correction, value) : value;
    return is_tiny ? corrected * value : corrected;
}

// For an x whose power is no denormal.
HELPER float normal_exp2(float x) { return DEVICE_HAS(accurate_exp2) ? __pyro_exp2_f32(x) : exp2(x); }

#endif

REAL BUILTIN(exp)(REAL x) {
#if WIDTH == 32
    if (DEVICE_HAS(accurate_exp2) && DEVICE_HAS(fused_fma)) {
        float power = x * M_LOG2E_F;
        return corrected_exp2(power, mad(power, -R(M_LN2 - M_LN2_F), fma(power, -M_LN2_F, x)), true);
    }
#endif
    int power;
    REAL reduced = reduce_by_ln2(x, &power);
    return rebuild_exp(exp_near_zero(reduced), power, x);
}

REAL BUILTIN(exp2)(REAL x) {
#if WIDTH == 32
    if (DEVICE_HAS(accurate_exp2)) return corrected_exp2(x, 0, false);
#endif
    int power;
    REAL fraction = x - nearest_multiple(x, R(1), &power);
    return rebuild_exp(exp_near_zero(fraction * R(M_LN2)), power, x * R(M_LN2));
}

REAL BUILTIN(exp10)(REAL x) {
    int power;
    REAL multiple = nearest_multiple(x, R(M_LN10 / M_LN2), &power);
    REAL fraction = mad(multiple, -LOG10_2_SHORT_LOW, mad(multiple, -LOG10_2_SHORT, x));
    return rebuild_exp(1 + expm1_near_zero(fraction * R(M_LN10)), power, x * R(M_LN10));
}

REAL BUILTIN(expm1)(REAL x) {
    int power;
    REAL near_zero = expm1_near_zero(reduce_by_ln2(clamp(x, R(-64), R((BIAS + 1.25) * M_LN2)), &power));
    // Halved, since the power can be one more than the largest exponent.
    REAL scale = POWER_OF_TWO(power - 1);
    REAL value = power == 0 ? near_zero : 2 * mad(near_zero, scale, scale - R(0.5));
    return isnan(x) ? x : copysign(value, x);
}

// exp(x) / 2, which is finite a little beyond where exp(x) is.
HELPER REAL halved_exp(REAL x) {
    int power;
    REAL reduced = reduce_by_ln2(x, &power);
    return rebuild_exp(exp_near_zero(reduced), power - 1, x);
}

REAL BUILTIN(cosh)(REAL x) {
    REAL growing = halved_exp(fabs(x));
    return mad(bounded_reciprocal(growing), R(0.25), growing);
}

REAL BUILTIN(sinh)(REAL x) {
    REAL a = fabs(x), square = x * x;
    REAL growing = halved_exp(a);
    return copysign(a < 1 ? mad(sinh_polynomial(square), square * a, a) : mad(bounded_reciprocal(growing), R(-0.25), growing), x);
}

REAL BUILTIN(tanh)(REAL x) {
    REAL a = fabs(x), square = x * x;
    // The error of scaling the argument shrinks faster than it grows, so a float can take the cheaper exp2.
    REAL growth = BY_WIDTH(normal_exp2(a * R(2 * M_LOG2E)), exp(2 * a));
    REAL near_one = mad(bounded_reciprocal(growth + 1), R(-2), R(1));
    return copysign(a < R(0.6) ? mad(tanh_polynomial(square), square * a, a) : near_one, x);
}
