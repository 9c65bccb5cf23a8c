// The integer, math, common and geometric functions and the conversions, at every width.

#include "width.h"
#include "constants.h"
#include "polynomials_f32.h"
#include "polynomials_f64.h"

#define WIDTH 8
#include "integer.cl"
#undef WIDTH

#define WIDTH 16
#include "integer.cl"
#include "sign_and_order.cl"
#undef WIDTH

#define WIDTH 32
#include "integer.cl"
#include "real.cl"
#undef WIDTH

#define WIDTH 64
#include "integer.cl"
#include "real.cl"
#undef WIDTH

#include "wide_integer.cl"
#include "half.cl"
#include "fma.cl"
#include "approximate.cl"
