// Goes before every source. It holds what clang lacks, and stand-ins for what llvm-spirv cannot translate.
// It is read as a system header, so redefining a macro gives no warning.
// Every name is a reserved one, because the application's -D options are already in force.

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// LLVM folds a constant scalar that is taken as a vector into a vector of one element, which SPIR-V cannot express.
// These are the vectors of a scalar's size.
#define __PC_AS_VECTOR(value, type) __builtin_astype(({ __auto_type __variable = (value); __variable; }), type)
#define as_char2(x) __PC_AS_VECTOR(x, char2)
#define as_uchar2(x) __PC_AS_VECTOR(x, uchar2)
#define as_char3(x) __PC_AS_VECTOR(x, char3)
#define as_uchar3(x) __PC_AS_VECTOR(x, uchar3)
#define as_char4(x) __PC_AS_VECTOR(x, char4)
#define as_uchar4(x) __PC_AS_VECTOR(x, uchar4)
#define as_char8(x) __PC_AS_VECTOR(x, char8)
#define as_uchar8(x) __PC_AS_VECTOR(x, uchar8)
#define as_short2(x) __PC_AS_VECTOR(x, short2)
#define as_ushort2(x) __PC_AS_VECTOR(x, ushort2)
#define as_short3(x) __PC_AS_VECTOR(x, short3)
#define as_ushort3(x) __PC_AS_VECTOR(x, ushort3)
#define as_short4(x) __PC_AS_VECTOR(x, short4)
#define as_ushort4(x) __PC_AS_VECTOR(x, ushort4)
#define as_int2(x) __PC_AS_VECTOR(x, int2)
#define as_uint2(x) __PC_AS_VECTOR(x, uint2)
#define as_half2(x) __PC_AS_VECTOR(x, half2)
#define as_half3(x) __PC_AS_VECTOR(x, half3)
#define as_half4(x) __PC_AS_VECTOR(x, half4)
#define as_float2(x) __PC_AS_VECTOR(x, float2)

// An older llvm-spirv aborts on a compare-exchange of floats, so it is done on their bits.
#if __clang_major__ < 19 && (__OPENCL_C_VERSION__ >= 200 || defined(__OPENCL_CPP_VERSION__))
#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#define __PC_IF_ATOMIC_DOUBLE(...) __VA_ARGS__
#else
#define __PC_IF_ATOMIC_DOUBLE(...)
#endif
#ifdef __opencl_c_generic_address_space
#define __PC_IF_GENERIC(...) __VA_ARGS__
#else
#define __PC_IF_GENERIC(...)
#endif
#define __PC_MAP_IN(space, from, to) space from *: (space to *)0, volatile space from *: (volatile space to *)0,
#define __PC_MAP(from, to) \
    __PC_MAP_IN(__global, from, to) __PC_MAP_IN(__local, from, to) __PC_MAP_IN(__private, from, to) \
    __PC_IF_GENERIC(__PC_MAP_IN(__generic, from, to))
#define __PC_POINTER_TO_BITS(pointer) \
    (__typeof__(_Generic((pointer), __PC_MAP(float, int) __PC_MAP(atomic_float, atomic_int) \
        __PC_IF_ATOMIC_DOUBLE(__PC_MAP(double, long) __PC_MAP(atomic_double, atomic_long)) \
        default: &*(pointer))))(pointer)
#define __PC_EXCHANGED(object, expected, desired) \
    __PC_POINTER_TO_BITS(object), __PC_POINTER_TO_BITS(expected), \
    _Generic(+*(expected), float: __builtin_astype((float)(desired), int), \
        __PC_IF_ATOMIC_DOUBLE(double: __builtin_astype((double)(desired), long),) default: (desired))
#define atomic_compare_exchange_strong(object, expected, ...) \
    atomic_compare_exchange_strong(__PC_EXCHANGED(object, expected, (__VA_ARGS__)))
#define atomic_compare_exchange_weak(object, expected, ...) \
    atomic_compare_exchange_weak(__PC_EXCHANGED(object, expected, (__VA_ARGS__)))
#define atomic_compare_exchange_strong_explicit(object, expected, desired, ...) \
    atomic_compare_exchange_strong_explicit(__PC_EXCHANGED(object, expected, desired), __VA_ARGS__)
#define atomic_compare_exchange_weak_explicit(object, expected, desired, ...) \
    atomic_compare_exchange_weak_explicit(__PC_EXCHANGED(object, expected, desired), __VA_ARGS__)
#endif

// An older llvm-spirv leaves the packed dot products as calls of unknown functions.
#if __clang_major__ < 19 && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define __PC_U(packed) as_uchar4((uint)(packed))
#define __PC_S(packed) as_char4((uint)(packed))
#define dot_4x8packed_uu_uint(a, b) dot(__PC_U(a), __PC_U(b))
#define dot_4x8packed_ss_int(a, b) dot(__PC_S(a), __PC_S(b))
#define dot_4x8packed_us_int(a, b) dot(__PC_U(a), __PC_S(b))
#define dot_4x8packed_su_int(a, b) dot(__PC_S(a), __PC_U(b))
#define dot_acc_sat_4x8packed_uu_uint(a, b, sum) dot_acc_sat(__PC_U(a), __PC_U(b), (uint)(sum))
#define dot_acc_sat_4x8packed_ss_int(a, b, sum) dot_acc_sat(__PC_S(a), __PC_S(b), (int)(sum))
#define dot_acc_sat_4x8packed_us_int(a, b, sum) dot_acc_sat(__PC_U(a), __PC_S(b), (int)(sum))
#define dot_acc_sat_4x8packed_su_int(a, b, sum) dot_acc_sat(__PC_S(a), __PC_U(b), (int)(sum))
#endif

// llvm-spirv translates only some of clang's checked arithmetic. These work out the result in 128 bits, and see
// whether what was stored equals it.
#define __PC_HIGH(value) (-(ulong)((value) < 0))
#define __PC_CHECKED(a, op, b, result, high) ({ \
    __typeof__(+(a)) __left = (a); \
    __typeof__(+(b)) __right = (b); \
    __typeof__(&*(result)) __stored = (result); \
    ulong __x = __left, __y = __right, __x_high = __PC_HIGH(__left), __y_high = __PC_HIGH(__right); \
    ulong __low = __x op __y; \
    *__stored = __low; \
    (bool)((ulong)*__stored != __low || __PC_HIGH(*__stored) != (high)); \
})
#define __builtin_add_overflow(a, b, result) __PC_CHECKED(a, +, b, result, __x_high + __y_high + (__low < __x))
#define __builtin_sub_overflow(a, b, result) __PC_CHECKED(a, -, b, result, __x_high - __y_high - (__x < __y))
#define __builtin_mul_overflow(a, b, result) \
    __PC_CHECKED(a, *, b, result, mul_hi(__x, __y) + __x_high * __y + __x * __y_high)
#define __builtin_prefetch(address, ...) ((void)(address))

// clang declares these only in its full header, which takes too long to read.
#ifdef cl_intel_subgroups
#define __PC_COLLECTIVE __attribute__((__overloadable__, __convergent__))
#define __PC_SHUFFLES(type) \
    type __PC_COLLECTIVE intel_sub_group_shuffle(type, uint); \
    type __PC_COLLECTIVE intel_sub_group_shuffle_xor(type, uint); \
    type __PC_COLLECTIVE intel_sub_group_shuffle_down(type, type, uint); \
    type __PC_COLLECTIVE intel_sub_group_shuffle_up(type, type, uint);
#define __PC_VECTOR_SHUFFLES(type) \
    __PC_SHUFFLES(type) __PC_SHUFFLES(type##2) __PC_SHUFFLES(type##3) __PC_SHUFFLES(type##4) \
    __PC_SHUFFLES(type##8) __PC_SHUFFLES(type##16)
__PC_VECTOR_SHUFFLES(float) __PC_VECTOR_SHUFFLES(int) __PC_VECTOR_SHUFFLES(uint)
__PC_SHUFFLES(long) __PC_SHUFFLES(ulong)
#ifdef cl_khr_fp16
// The extension names only the scalar, but applications shuffle vectors of halves wherever they find it.
__PC_VECTOR_SHUFFLES(half)
#endif
#ifdef cl_khr_fp64
__PC_SHUFFLES(double)
#endif

#define __PC_BLOCKS(lanes, reading, writing) \
    uint##lanes __PC_COLLECTIVE intel_sub_group_block_read##lanes reading; \
    void __PC_COLLECTIVE intel_sub_group_block_write##lanes(__PC_UNWRAP writing, uint##lanes);
#define __PC_UNWRAP(...) __VA_ARGS__
#define __PC_ALL_BLOCKS(reading, writing) \
    __PC_BLOCKS(, reading, writing) __PC_BLOCKS(2, reading, writing) __PC_BLOCKS(4, reading, writing) \
    __PC_BLOCKS(8, reading, writing)
__PC_ALL_BLOCKS((const __global uint *), (__global uint *))
#ifdef __IMAGE_SUPPORT__
__PC_ALL_BLOCKS((__read_only image2d_t, int2), (__write_only image2d_t, int2))
#endif
#ifdef __opencl_c_read_write_images
__PC_ALL_BLOCKS((__read_write image2d_t, int2), (__read_write image2d_t, int2))
#endif
#endif

// SPIR-V's own form of this hint has no signedness, so its spelling travels as an annotation.
#define __PC_SPELLING(...) #__VA_ARGS__
#define vec_type_hint(...) vec_type_hint(__VA_ARGS__), annotate("vec_type_hint:" __PC_SPELLING(__VA_ARGS__))

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
