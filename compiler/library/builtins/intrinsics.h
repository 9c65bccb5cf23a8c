// What the compiler supplies: single instructions, and constants that describe the device.

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)

// A function private to the library, of which each width has its own.
#define HELPER static inline __attribute__((overloadable))

#define DECLARE_FLOAT_INTRINSICS(T, suffix)                  \
    T __pyro_fabs_##suffix(T);                               \
    T __pyro_floor_##suffix(T);                              \
    T __pyro_ceil_##suffix(T);                               \
    T __pyro_trunc_##suffix(T);                              \
    T __pyro_roundeven_##suffix(T);                          \
    T __pyro_sqrt_##suffix(T);                               \
    T __pyro_rsqrt_##suffix(T);                              \
    T __pyro_fma_##suffix(T, T, T);                          \
    T __pyro_nmin_##suffix(T, T);                            \
    T __pyro_nmax_##suffix(T, T);                            \
    int __pyro_has_type_##suffix(void);                      \
    int __pyro_has_keeps_denormals_##suffix(void);           \
    int __pyro_has_fused_fma_##suffix(void);                 \
    int __pyro_has_exact_divide_##suffix(void);              \
    int __pyro_has_exact_sqrt_##suffix(void);                \
    int __pyro_has_hardware_transcendentals_##suffix(void);  \
    int __pyro_has_sqrt_of_denormals_##suffix(void);         \
    int __pyro_has_accurate_exp2_##suffix(void);             \
    int __pyro_has_accurate_log2_##suffix(void);             \
    int __pyro_has_can_round_to_nearest_##suffix(void);

DECLARE_FLOAT_INTRINSICS(half, f16)
DECLARE_FLOAT_INTRINSICS(float, f32)
DECLARE_FLOAT_INTRINSICS(double, f64)

// Whether the device keeps float denormals, and the program has not given them up.
int __pyro_wants_denormals_f32(void);

double __pyro_rough_reciprocal_f64(double);

// A special-function unit takes denormals for zero in these and in the roots, and gives none.
float __pyro_quick_divide_f32(float, float);
float __pyro_sin_f32(float);
float __pyro_cos_f32(float);
float __pyro_exp2_f32(float);
float __pyro_log2_f32(float);

float __pyro_libclc_lgamma_r_f32(float, private int *);
double __pyro_libclc_lgamma_r_f64(double, private int *);

#define DECLARE_INTEGER_INTRINSICS(T, suffix)  \
    T __pyro_smin_##suffix(T, T);              \
    T __pyro_smax_##suffix(T, T);              \
    u##T __pyro_umin_##suffix(u##T, u##T);     \
    u##T __pyro_umax_##suffix(u##T, u##T);

DECLARE_INTEGER_INTRINSICS(char, i8)
DECLARE_INTEGER_INTRINSICS(short, i16)
DECLARE_INTEGER_INTRINSICS(int, i32)
DECLARE_INTEGER_INTRINSICS(long, i64)

int __pyro_smulhi_i32(int, int);
uint __pyro_umulhi_i32(uint, uint);
int __pyro_popcount_i32(uint);
int __pyro_findmsb_i32(uint);
int __pyro_findlsb_i32(uint);

// The values of a conversion's `mode`.
enum { TO_NEAREST_EVEN, TOWARD_ZERO, TOWARD_POSITIVE, TOWARD_NEGATIVE };
