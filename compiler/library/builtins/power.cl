// The powers, at one WIDTH.

// The special cases of powr are just what the zeros, infinities and NaNs of this formula give.
REAL BUILTIN(powr)(REAL x, REAL y) { return exp_of_pair(pair_product(log_as_pair(x), y)); }

// x^y, given |x|^y.
HELPER REAL signed_power(REAL magnitude, REAL x, REAL y) {
    int whole = trunc(y) == y;
    int odd = whole & (trunc(R(0.5) * y) != R(0.5) * y);
    if ((y == 0) | (x == 1)) return 1;
    if ((x < 0) & !isinf(x) & !whole) return REAL_NAN;
    return negated_times(x == -1 ? R(1) : magnitude, odd & is_negative(x));
}

// The test for a square costs nothing where the power is a constant, as it mostly is.
REAL BUILTIN(pow)(REAL x, REAL y) { return y == 2 ? x * x : signed_power(powr(fabs(x), y), x, y); }

// A float cannot hold every int.
#define INT_AS_PAIR(n) ordered_sum((REAL)((n) & ~0xff), (REAL)((n) & 0xff))

REAL BUILTIN(pown)(REAL x, int n) {
    if (n == 0) return 1;
    if (n == 2) return x * x;
    return negated_times(exp_of_pair(pair_product(log_as_pair(fabs(x)), INT_AS_PAIR(n))), n & is_negative(x));
}

REAL BUILTIN(rootn)(REAL x, int n) {
    if ((n == 0) | ((x < 0) & (n % 2 == 0))) return REAL_NAN;
    PAIR degree = INT_AS_PAIR(n);
    REAL reciprocal = refined_reciprocal(degree.hi);
    REAL shortfall = mad(-reciprocal, degree.lo, cancelling_mad(-reciprocal, degree.hi, R(1)));
    PAIR logarithm = pair_product(log_as_pair(fabs(x)), pair(reciprocal, shortfall * reciprocal));
    return negated_times(exp_of_pair(logarithm), n & is_negative(x));
}
