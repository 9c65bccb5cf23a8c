// The integer functions, at one WIDTH.

SIGNED INTEGER_BUILTIN(s_min)(SIGNED x, SIGNED y) { return INTEGER_INTRINSIC(smin)(x, y); }
SIGNED INTEGER_BUILTIN(s_max)(SIGNED x, SIGNED y) { return INTEGER_INTRINSIC(smax)(x, y); }
WORD INTEGER_BUILTIN(u_min)(WORD x, WORD y) { return INTEGER_INTRINSIC(umin)(x, y); }
WORD INTEGER_BUILTIN(u_max)(WORD x, WORD y) { return INTEGER_INTRINSIC(umax)(x, y); }
SIGNED INTEGER_BUILTIN(s_clamp)(SIGNED x, SIGNED low, SIGNED high) { return min(max(x, low), high); }
WORD INTEGER_BUILTIN(u_clamp)(WORD x, WORD low, WORD high) { return min(max(x, low), high); }

WORD INTEGER_BUILTIN(s_abs)(SIGNED x) { return max(x, (SIGNED)-(WORD)x); }
WORD INTEGER_BUILTIN(u_abs)(WORD x) { return x; }
WORD INTEGER_BUILTIN(s_abs_diff)(SIGNED x, SIGNED y) { return (WORD)max(x, y) - (WORD)min(x, y); }
WORD INTEGER_BUILTIN(u_abs_diff)(WORD x, WORD y) { return max(x, y) - min(x, y); }

SIGNED INTEGER_BUILTIN(s_hadd)(SIGNED x, SIGNED y) { return (x & y) + ((x ^ y) >> 1); }
WORD INTEGER_BUILTIN(u_hadd)(WORD x, WORD y) { return (x & y) + ((x ^ y) >> 1); }
SIGNED INTEGER_BUILTIN(s_rhadd)(SIGNED x, SIGNED y) { return (x | y) - ((x ^ y) >> 1); }
WORD INTEGER_BUILTIN(u_rhadd)(WORD x, WORD y) { return (x | y) - ((x ^ y) >> 1); }

// The end of the signed range on the side of x.
HELPER SIGNED limit_toward(SIGNED x) { return (x >> (WIDTH - 1)) ^ SIGNED_MAX; }

SIGNED INTEGER_BUILTIN(s_add_sat)(SIGNED x, SIGNED y) {
    SIGNED sum = (WORD)x + (WORD)y;
    return ((sum ^ x) & (sum ^ y)) < 0 ? limit_toward(x) : sum;
}

SIGNED INTEGER_BUILTIN(s_sub_sat)(SIGNED x, SIGNED y) {
    SIGNED difference = (WORD)x - (WORD)y;
    return ((difference ^ x) & (x ^ y)) < 0 ? limit_toward(x) : difference;
}

WORD INTEGER_BUILTIN(u_add_sat)(WORD x, WORD y) { return x + min(y, (WORD)~x); }
WORD INTEGER_BUILTIN(u_sub_sat)(WORD x, WORD y) { return x - min(x, y); }

WORD INTEGER_BUILTIN(rotate)(WORD x, WORD count) {
    uint left = (uint)count % WIDTH;
    return x << left | x >> (WIDTH - left) % WIDTH;
}

#if WIDTH < 64

WORD INTEGER_BUILTIN(popcount)(WORD x) { return __pyro_popcount_i32(x); }
WORD INTEGER_BUILTIN(clz)(WORD x) { return WIDTH - 1 - __pyro_findmsb_i32(x); }
WORD INTEGER_BUILTIN(ctz)(WORD x) { return min((uint)__pyro_findlsb_i32(x), (uint)WIDTH); }

#define DOUBLE_WORD AT_WIDTH(DOUBLE_WORD_)
#define DOUBLE_WORD_8 ushort
#define DOUBLE_WORD_16 uint
#define DOUBLE_WORD_32 ulong
DOUBLE_WORD INTEGER_BUILTIN(u_upsample)(WORD high, WORD low) { return (DOUBLE_WORD)high << WIDTH | low; }
DOUBLE_WORD INTEGER_BUILTIN(s_upsample)(WORD high, WORD low) { return upsample(high, low); }

#else

ulong pyro_popcount_i64(ulong x) { return popcount((uint)x) + popcount((uint)(x >> 32)); }

ulong pyro_clz_i64(ulong x) {
    uint high = x >> 32;
    return high != 0 ? clz(high) : 32 + clz((uint)x);
}

ulong pyro_ctz_i64(ulong x) {
    uint low = x;
    return low != 0 ? ctz(low) : 32 + ctz((uint)(x >> 32));
}

#endif

#if WIDTH < 32

SIGNED INTEGER_BUILTIN(s_mul_hi)(SIGNED x, SIGNED y) { return x * y >> WIDTH; }
WORD INTEGER_BUILTIN(u_mul_hi)(WORD x, WORD y) { return (uint)x * y >> WIDTH; }

#elif WIDTH == 32

int pyro_s_mul_hi_i32(int x, int y) { return __pyro_smulhi_i32(x, y); }
uint pyro_u_mul_hi_i32(uint x, uint y) { return __pyro_umulhi_i32(x, y); }

// The result is the implementation's to define where an operand needs more than 24 bits.
uint pyro_s_mul24_i32(uint x, uint y) { return x * y; }
uint pyro_u_mul24_i32(uint x, uint y) { return x * y; }
uint pyro_s_mad24_i32(uint x, uint y, uint z) { return x * y + z; }
uint pyro_u_mad24_i32(uint x, uint y, uint z) { return x * y + z; }

#else

ulong pyro_u_mul_hi_i64(ulong x, ulong y) {
    ulong x_low = (uint)x, x_high = x >> 32, y_low = (uint)y, y_high = y >> 32;
    ulong first = x_high * y_low + (x_low * y_low >> 32);
    ulong second = x_low * y_high + (uint)first;
    return x_high * y_high + (first >> 32) + (second >> 32);
}

long pyro_s_mul_hi_i64(long x, long y) { return mul_hi((ulong)x, (ulong)y) - (x >> 63 & y) - (y >> 63 & x); }

#endif

WORD INTEGER_BUILTIN(s_mad_hi)(SIGNED x, SIGNED y, WORD z) { return (WORD)mul_hi(x, y) + z; }
WORD INTEGER_BUILTIN(u_mad_hi)(WORD x, WORD y, WORD z) { return mul_hi(x, y) + z; }

// Narrow operands would be promoted to int, whose product can overflow.
HELPER WORD mul_low(WORD x, WORD y) { return 1u * x * y; }

WORD INTEGER_BUILTIN(u_mad_sat)(WORD x, WORD y, WORD z) {
    return mul_hi(x, y) != 0 ? WORD_MAX : add_sat(mul_low(x, y), z);
}

SIGNED INTEGER_BUILTIN(s_mad_sat)(SIGNED x, SIGNED y, SIGNED z) {
    WORD low = mul_low((WORD)x, (WORD)y) + (WORD)z;
    SIGNED high = mul_hi(x, y) + (z >> (WIDTH - 1)) + (low < (WORD)z);
    return high == (SIGNED)low >> (WIDTH - 1) ? (SIGNED)low : limit_toward(high);
}
