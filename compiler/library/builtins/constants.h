// Mathematical constants at the current width. A name ending in _LOW is what rounding left out of its partner.

#define HALF_PI BY_WIDTH(0x1.921fb6p+0f, 0x1.921fb54442d18p+0)
#define HALF_PI_LOW BY_WIDTH(-0x1.777a5cp-25f, 0x1.1a62633145c07p-54)
#define HALF_PI_LOWER BY_WIDTH(-0x1.ee59dap-50f, -0x1.f1976b7ed8fbcp-110)
#define TWO_THIRDS BY_WIDTH(0x1.555556p-1f, 0x1.5555555555555p-1)
#define TWO_THIRDS_LOW BY_WIDTH(-0x1.555556p-26f, 0x1.5555555555555p-55)
#define LOG_SQRT_TWO_PI BY_WIDTH(0x1.d67f1cp-1f, 0x1.d67f1c864beb5p-1)

// These are short enough that their product with any exponent is exact.
#define LN2_SHORT BY_WIDTH(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN2_SHORT_LOW BY_WIDTH(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)
#define LOG10_2_SHORT BY_WIDTH(0x1.344p-2f, 0x1.34413509f8p-2)
#define LOG10_2_SHORT_LOW BY_WIDTH(0x1.3509f8p-18f, -0x1.80433b83b532ap-44)

// pi / 4 as a binary fraction that fills a word.
#define QUARTER_PI_BITS 0xc90fdaa2u

// The binary expansion of 2 / pi, from 64 places before the point.
static constant uint TWO_OVER_PI_BITS[] = {
    0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041,
    0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e,
    0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b,
    0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d,
    0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab,
};
