// The geometric functions, at one WIDTH. Shorter vectors are padded with zeros to four lanes.

#define VECTOR JOIN(REAL, 4)

HELPER VECTOR padded(REAL v) { return (VECTOR)(v, 0, 0, 0); }
HELPER VECTOR padded(JOIN(REAL, 2) v) { return (VECTOR)(v, 0, 0); }
HELPER VECTOR padded(JOIN(REAL, 3) v) { return (VECTOR)(v, 0); }
HELPER VECTOR padded(VECTOR v) { return v; }

// Adding the padding would cost an instruction, as a compiler must mind the sign of zero.
HELPER REAL sum_of_squares(VECTOR v, int lanes) {
    REAL sum = v.x * v.x;
    if (lanes > 1) sum = mad(v.y, v.y, sum);
    if (lanes > 2) sum = mad(v.z, v.z, sum);
    if (lanes > 3) sum = mad(v.w, v.w, sum);
    return sum;
}

// Whether the sum neither overflowed nor lost anything of weight to underflow.
HELPER int is_trustworthy(REAL sum) { return (sum > POWER_OF_TWO(FRACTION_BITS + 4 - BIAS)) & (sum < REAL_INFINITY); }

HELPER REAL largest_magnitude(VECTOR v) { return fmax(fmax(fabs(v.x), fabs(v.y)), fmax(fabs(v.z), fabs(v.w))); }

HELPER REAL length_of(VECTOR v, int lanes) {
    REAL sum = sum_of_squares(v, lanes);
    if (is_trustworthy(sum)) return sqrt(sum);
    int exponent = scaling_exponent(largest_magnitude(v));
    return sqrt(sum_of_squares(v * POWER_OF_TWO(-exponent), lanes)) * POWER_OF_TWO(exponent);
}

HELPER REAL beside_infinity(REAL x) { return isnan(x) ? x : copysign(isinf(x) ? R(1) : R(0), x); }

HELPER VECTOR normalized(VECTOR v, int lanes) {
    REAL sum = sum_of_squares(v, lanes);
    if (!is_trustworthy(sum)) {
        REAL largest = largest_magnitude(v);
        if (isinf(largest)) {
            v = (VECTOR)(beside_infinity(v.x), beside_infinity(v.y), beside_infinity(v.z), beside_infinity(v.w));
        } else {
            v *= POWER_OF_TWO(-scaling_exponent(largest));
        }
        sum = sum_of_squares(v, lanes);
        if (sum == 0) sum = 1;
    }
    return v * rsqrt(sum);
}

HELPER VECTOR quickly_normalized(VECTOR v, int lanes) {
    REAL sum = sum_of_squares(v, lanes);
    return v * rsqrt(sum == 0 ? R(1) : sum);
}

#define GEOMETRIC(name, shape) JOIN(AT_WIDTH(pyro_##name##_f), shape)

#define DEFINE_GEOMETRIC(T, shape, lanes, swizzle)                                                   \
    REAL GEOMETRIC(length, shape)(T v) { return lanes == 1 ? fabs(padded(v).x) : length_of(padded(v), lanes); } \
    REAL GEOMETRIC(distance, shape)(T a, T b) { return GEOMETRIC(length, shape)(a - b); }            \
    T GEOMETRIC(normalize, shape)(T v) { return normalized(padded(v), lanes).swizzle; }

#define DEFINE_FAST_GEOMETRIC(T, shape, lanes, swizzle)                                              \
    REAL GEOMETRIC(fast_length, shape)(T v) { return sqrt(sum_of_squares(padded(v), lanes)); }       \
    REAL GEOMETRIC(fast_distance, shape)(T a, T b) { return GEOMETRIC(fast_length, shape)(a - b); }  \
    T GEOMETRIC(fast_normalize, shape)(T v) { return quickly_normalized(padded(v), lanes).swizzle; } \
    REAL GEOMETRIC(relaxed_length, shape)(T v) { return GEOMETRIC(fast_length, shape)(v); }          \
    REAL GEOMETRIC(relaxed_distance, shape)(T a, T b) { return GEOMETRIC(fast_distance, shape)(a, b); } \
    T GEOMETRIC(relaxed_normalize, shape)(T v) { return GEOMETRIC(fast_normalize, shape)(v); }

#define FOR_EACH_SHAPE(define)          \
    define(REAL, , 1, x)                \
    define(JOIN(REAL, 2), x2, 2, xy)    \
    define(JOIN(REAL, 3), x3, 3, xyz)   \
    define(JOIN(REAL, 4), x4, 4, xyzw)

FOR_EACH_SHAPE(DEFINE_GEOMETRIC)
#if WIDTH == 32
FOR_EACH_SHAPE(DEFINE_FAST_GEOMETRIC)
#endif

JOIN(REAL, 3) GEOMETRIC(cross, x3)(JOIN(REAL, 3) a, JOIN(REAL, 3) b) {
    return mad(a.yzx, b.zxy, -(a.zxy * b.yzx));
}

VECTOR GEOMETRIC(cross, x4)(VECTOR a, VECTOR b) { return padded(GEOMETRIC(cross, x3)(a.xyz, b.xyz)); }
