// cl_amd_media_ops and cl_amd_media_ops2. These follow the prelude on a device that offers them.

// OpenCL C 1.1 has no `static`.
#define __PC_MEDIA __attribute__((__overloadable__, __internal_linkage__, __always_inline__))
#define __PC_BYTE(word, index) ((word) >> 8 * index & 0xffu)
#define __PC_EACH_BYTE(term) (term(0) + term(1) + term(2) + term(3))
#define __PC_DISTANCE(index) abs_diff(__PC_BYTE(a, index), __PC_BYTE(b, index))
#define __PC_MASKED_DISTANCE(index) min(__PC_DISTANCE(index), __PC_BYTE(b, index) << 8)
#define __PC_MEAN(index) ((__PC_BYTE(a, index) + __PC_BYTE(b, index) + (__PC_BYTE(c, index) & 1u)) >> 1 << 8 * index)

#define __PC_UNPACK(n, index) \
    float##n __PC_MEDIA amd_unpack##index(uint##n a) { return convert_float##n(__PC_BYTE(a, index)); }

// Four sums of 16 bits, each for the word that starts at one of the first four bytes.
#define __PC_QUAD(n, name, sum) \
    ulong##n __PC_MEDIA name(ulong##n a, uint##n b, ulong##n c) { \
        ulong##n sums = 0; \
        _Pragma("unroll") for (int i = 0; i < 4; i++) \
            sums |= convert_ulong##n(sum(convert_uint##n(a >> 8 * i), b, convert_uint##n(c >> 16 * i)) & 0xffffu) << 16 * i; \
        return sums; \
    }

#define __PC_OF_THREE(type, min, max) \
    type __PC_MEDIA amd_min3(type a, type b, type c) { return min(min(a, b), c); } \
    type __PC_MEDIA amd_max3(type a, type b, type c) { return max(max(a, b), c); } \
    type __PC_MEDIA amd_median3(type a, type b, type c) { return max(min(a, b), min(max(a, b), c)); }

// Shifts count modulo 32.
#define __PC_FIELD(type, n) \
    type##n __PC_MEDIA amd_bfe(type##n a, uint##n offset, uint##n width) { \
        type##n rest = -as_##type##n(width), at_top = as_##type##n(as_uint##n(a >> as_##type##n(offset)) << -width); \
        return (width & 31u) == 0u ? (type##n)0 : at_top >> rest; \
    }

#define __PC_MEDIA_OPS(n) \
    __PC_UNPACK(n, 0) __PC_UNPACK(n, 1) __PC_UNPACK(n, 2) __PC_UNPACK(n, 3) \
    uint##n __PC_MEDIA amd_bitalign(uint##n a, uint##n b, uint##n c) { return (c & 31u) == 0u ? b : a << -c | b >> c; } \
    uint##n __PC_MEDIA amd_bytealign(uint##n a, uint##n b, uint##n c) { return amd_bitalign(a, b, c << 3); } \
    uint##n __PC_MEDIA amd_lerp(uint##n a, uint##n b, uint##n c) { return __PC_EACH_BYTE(__PC_MEAN); } \
    uint##n __PC_MEDIA amd_sad(uint##n a, uint##n b, uint##n c) { return c + __PC_EACH_BYTE(__PC_DISTANCE); } \
    uint##n __PC_MEDIA amd_sadhi(uint##n a, uint##n b, uint##n c) { return c + (__PC_EACH_BYTE(__PC_DISTANCE) << 16); } \
    uint##n __PC_MEDIA amd_msad(uint##n a, uint##n b, uint##n c) { return c + __PC_EACH_BYTE(__PC_MASKED_DISTANCE); } \
    uint##n __PC_MEDIA amd_sadw(uint##n a, uint##n b, uint##n c) { \
        return c + abs_diff(a & 0xffffu, b & 0xffffu) + abs_diff(a >> 16, b >> 16); \
    } \
    uint##n __PC_MEDIA amd_sadd(uint##n a, uint##n b, uint##n c) { return c + abs_diff(a, b); } \
    uint##n __PC_MEDIA amd_bfm(uint##n width, uint##n offset) { return (((uint##n)1 << width) - 1u) << offset; } \
    __PC_QUAD(n, amd_qsad, amd_sad) __PC_QUAD(n, amd_mqsad, amd_msad) \
    __PC_FIELD(int, n) __PC_FIELD(uint, n) \
    __PC_OF_THREE(int##n, min, max) __PC_OF_THREE(uint##n, min, max) __PC_OF_THREE(float##n, fmin, fmax)

__PC_MEDIA_OPS() __PC_MEDIA_OPS(2) __PC_MEDIA_OPS(3) __PC_MEDIA_OPS(4) __PC_MEDIA_OPS(8) __PC_MEDIA_OPS(16)

uint __PC_MEDIA amd_pack(float4 a) { return as_uint(convert_uchar4(convert_uint4(a))); }

uint __PC_MEDIA amd_sad4(uint4 a, uint4 b, uint c) {
    uint4 sums = amd_sad(a, b, (uint4)0);
    return c + sums.x + sums.y + sums.z + sums.w;
}
