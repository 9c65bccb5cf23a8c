// The names through which one source serves several widths. Each follows WIDTH as it stands where the name is used.

#define AT_WIDTH(name) JOIN(name, WIDTH)

#define SIGNED AT_WIDTH(SIGNED_)
#define SIGNED_8 char
#define SIGNED_16 short
#define SIGNED_32 int
#define SIGNED_64 long
#define WORD JOIN(u, SIGNED)
#define WORD_MAX ((WORD)-1)
#define SIGN_BIT ((WORD)((WORD)1 << (WIDTH - 1)))
#define SIGNED_MAX ((SIGNED)(SIGN_BIT - 1))

#define INTEGER_BUILTIN(name) AT_WIDTH(pyro_##name##_i)
#define INTEGER_INTRINSIC(name) AT_WIDTH(__pyro_##name##_i)

#define REAL AT_WIDTH(REAL_)
#define REAL_16 half
#define REAL_32 float
#define REAL_64 double
#define FRACTION_BITS AT_WIDTH(FRACTION_BITS_)
#define FRACTION_BITS_16 10
#define FRACTION_BITS_32 23
#define FRACTION_BITS_64 52
#define BIAS AT_WIDTH(BIAS_)
#define BIAS_16 15
#define BIAS_32 127
#define BIAS_64 1023

#define BUILTIN(name) AT_WIDTH(pyro_##name##_f)
#define INTRINSIC(name) AT_WIDTH(__pyro_##name##_f)
#define DEVICE_HAS(field) AT_WIDTH(__pyro_has_##field##_f)()
#define IS_GPU __pyro_has_hardware_transcendentals_f32()

// A literal of the current width.
#define R(value) ((REAL)(value))
#define BY_WIDTH(for_float, for_double) AT_WIDTH(CHOOSE_)(for_float, for_double)
#define CHOOSE_32(for_float, for_double) for_float
#define CHOOSE_64(for_float, for_double) for_double

#define TO_BITS(x) JOIN(as_, WORD)(x)
#define FROM_BITS(bits) JOIN(as_, REAL)((WORD)(bits))
#define MAGNITUDE_BITS(x) ((WORD)(TO_BITS(x) & (SIGN_BIT - 1)))
#define MIN_NORMAL_BITS ((WORD)((WORD)1 << FRACTION_BITS))
#define ONE_BITS ((WORD)(BIAS * MIN_NORMAL_BITS))
#define INFINITY_BITS ((WORD)((2 * BIAS + 1) * MIN_NORMAL_BITS))
#define QUIET_NAN_BITS ((WORD)(INFINITY_BITS | MIN_NORMAL_BITS / 2))
#define REAL_INFINITY FROM_BITS(INFINITY_BITS)
#define REAL_NAN FROM_BITS(QUIET_NAN_BITS)
