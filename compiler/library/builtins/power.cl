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

// Programs count on a square being the product.
REAL BUILTIN(pow)(REAL x, REAL y) { return y == 2 ? x * x : signed_power(powr(fabs(x), y), x, y); }

// A float cannot hold every int.
#define INT_AS_PAIR(n) ordered_sum((REAL)((n) & ~0xff), (REAL)((n) & 0xff))

REAL BUILTIN(pown)(REAL x, int n) {
    if (n == 0) return 1;
    if (n == 2) return x * x;
    return negated_times(exp_of_pair(pair_product(log_as_pair(fabs(x)), INT_AS_PAIR(n))), n & is_negative(x));
}

// The powers that a few products give within the limit on error, or else `general`. The compiler knows which.
#define BY_CONSTANT_POWER(x, y, general) \
    (trunc(y) == y && y >= -2 && y <= 8 ? small_power(x, y) : fabs(y) == R(0.5) ? half_power(x, y) : general)

HELPER REAL small_power(REAL x, int n) {
    if (n < 0) x = BUILTIN(divide)(1, x);
    n = abs(n);
    REAL square = x * x, fourth = square * square;
    REAL low = n % 4 == 1 ? x : n % 4 == 2 ? square : square * x;
    return n == 0 ? R(1) : n == 8 ? fourth * fourth : n == 4 ? fourth : n < 4 ? low : fourth * low;
}

// Unlike the roots, pow takes a negative zero or infinity for a positive one.
HELPER REAL half_power(REAL x, REAL y) {
    x = (x == 0) | (x == -REAL_INFINITY) ? FROM_BITS(MAGNITUDE_BITS(x)) : x;
    return y > 0 ? sqrt(x) : rsqrt(x);
}

REAL BUILTIN(pow_by_constant)(REAL x, REAL y) { return BY_CONSTANT_POWER(x, y, pow(x, y)); }
REAL BUILTIN(pown_by_constant)(REAL x, int n) { return n >= -2 && n <= 8 ? small_power(x, n) : pown(x, n); }

REAL BUILTIN(rootn)(REAL x, int n) {
    if ((n == 0) | ((x < 0) & (n % 2 == 0))) return REAL_NAN;
    PAIR degree = INT_AS_PAIR(n);
    REAL reciprocal = moderate_reciprocal(degree.hi);
    REAL shortfall = mad(-reciprocal, degree.lo, cancelling_mad(-reciprocal, degree.hi, R(1)));
    PAIR logarithm = pair_product(log_as_pair(fabs(x)), pair(reciprocal, shortfall * reciprocal));
    return negated_times(exp_of_pair(logarithm), n & is_negative(x));
}
