// Arithmetic that keeps its rounding errors, at one WIDTH. A PAIR stands for the sum of its `hi` and a small `lo`.

#define PAIR JOIN(REAL, 2)

HELPER PAIR pair(REAL high, REAL low) { return (PAIR)(low, high); }

// The exact sum, where a is zero or at least as large as b.
HELPER PAIR ordered_sum(REAL a, REAL b) {
    REAL sum = a + b;
    return pair(sum, b - (sum - a));
}

HELPER PAIR exact_sum(REAL a, REAL b) {
    REAL sum = a + b;
    REAL b_share = sum - a;
    return pair(sum, (a - (sum - b_share)) + (b - b_share));
}

HELPER REAL leading_half(REAL x) { return FROM_BITS(TO_BITS(x) & WORD_MAX << (FRACTION_BITS / 2 + 1)); }

HELPER PAIR exact_product(REAL a, REAL b) {
    REAL product = a * b;
    if (DEVICE_HAS(fused_fma)) return pair(product, INTRINSIC(fma)(a, b, -product));
    REAL a_high = leading_half(a), a_low = a - a_high;
    REAL b_high = leading_half(b), b_low = b - b_high;
    return pair(product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low);
}

// a * b + c, as good as fused where the two terms cancel, and far cheaper than an emulated fma.
HELPER REAL cancelling_mad(REAL a, REAL b, REAL c) {
    if (DEVICE_HAS(fused_fma)) return INTRINSIC(fma)(a, b, c);
    PAIR product = exact_product(a, b);
    return product.hi + c + product.lo;
}

HELPER PAIR pair_product(PAIR a, REAL b) {
    PAIR product = exact_product(a.hi, b);
    return pair(product.hi, mad(a.lo, b, product.lo));
}

HELPER PAIR pair_product(PAIR a, PAIR b) {
    PAIR product = pair_product(a, b.hi);
    return pair(product.hi, mad(a.hi, b.lo, product.lo));
}

// The whole number nearest to x * scale, which must be below 2^22, both as a number and in `integer`. It is found by
// adding a number so large that no fraction is left, as GPUs round and convert at a fraction of their speed.
HELPER REAL nearest_multiple(REAL x, REAL scale, private int *integer) {
    REAL shifter = R(3 * (MIN_NORMAL_BITS / 2));
    REAL shifted = mad(x, scale, shifter);
    *integer = TO_BITS(shifted) - TO_BITS(shifter);
    return shifted - shifter;
}
