// Minimax polynomials for double, fitted by the Remez exchange and weighted for the relative error of the function
// that each one serves; the last two are Chebyshev interpolants. That error is given with the coefficients as rounded here.

// (exp(x) - 1 - x) / x^2 for |x| <= ln(2) / 2; error 2^-60.0.
HELPER double exp_polynomial(double x) {
    double p = 0x1.1ee8fe754deccp-29;
    p = mad(p, x, 0x1.af5e946013b9bp-26);
    p = mad(p, x, 0x1.27e535eb1b8fap-22);
    p = mad(p, x, 0x1.71ddf86e5fdc4p-19);
    p = mad(p, x, 0x1.a01a017bdfccp-16);
    p = mad(p, x, 0x1.a01a01afd9ad2p-13);
    p = mad(p, x, 0x1.6c16c16c1f035p-10);
    p = mad(p, x, 0x1.111111110f6cdp-7);
    p = mad(p, x, 0x1.555555555553fp-5);
    p = mad(p, x, 0x1.5555555555559p-3);
    return mad(p, x, 0x1p-1);
}

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 for x = s^2, |s| <= 3 - sqrt(8); error 2^-66.3.
HELPER double atanh_polynomial(double x) {
    double p = 0x1.0e4aedcba0624p-3;
    p = mad(p, x, 0x1.0f7f0cf7f4b56p-3);
    p = mad(p, x, 0x1.3b1ef531dcc79p-3);
    p = mad(p, x, 0x1.745ce9b268fd4p-3);
    p = mad(p, x, 0x1.c71c722defa12p-3);
    p = mad(p, x, 0x1.249249245777ep-2);
    return mad(p, x, 0x1.9999999999b33p-2);
}

// (sin(r) - r) / r^3 for x = r^2, |r| <= pi / 4; error 2^-57.6.
HELPER double sin_polynomial(double x) {
    double p = 0x1.5d743ca396449p-33;
    p = mad(p, x, -0x1.ae5dfd28a37e3p-26);
    p = mad(p, x, 0x1.71de34f3335c4p-19);
    p = mad(p, x, -0x1.a01a019b7b484p-13);
    p = mad(p, x, 0x1.111111110f3e3p-7);
    return mad(p, x, -0x1.5555555555546p-3);
}

// (cos(r) - 1) / r^2 for x = r^2, |r| <= pi / 4; error 2^-63.5.
HELPER double cos_polynomial(double x) {
    double p = -0x1.8f87cefcbb209p-37;
    p = mad(p, x, 0x1.1ee9a142ec234p-29);
    p = mad(p, x, -0x1.27e4f79cc8cdfp-22);
    p = mad(p, x, 0x1.a01a019c1c139p-16);
    p = mad(p, x, -0x1.6c16c16c14b98p-10);
    p = mad(p, x, 0x1.5555555555549p-5);
    return mad(p, x, -0x1p-1);
}

// (tan(r) - r) / r^3 for x = r^2, |r| <= pi / 4; error 2^-55.4.
HELPER double tan_polynomial(double x) {
    double p = 0x1.77c144a1efac9p-16;
    p = mad(p, x, -0x1.ae93bee9c5bf6p-15);
    p = mad(p, x, 0x1.a9eccf6543aa7p-14);
    p = mad(p, x, -0x1.4d19d9865fbffp-15);
    p = mad(p, x, 0x1.326288d185c7fp-13);
    p = mad(p, x, 0x1.c87e9830827adp-13);
    p = mad(p, x, 0x1.38d56414177bp-11);
    p = mad(p, x, 0x1.7d40faf47cc7p-10);
    p = mad(p, x, 0x1.d6db67cffdc61p-9);
    p = mad(p, x, 0x1.226e027c64927p-7);
    p = mad(p, x, 0x1.664f4a3ad057ep-6);
    p = mad(p, x, 0x1.ba1ba1b1518a1p-5);
    p = mad(p, x, 0x1.111111111c658p-3);
    return mad(p, x, 0x1.55555555554b2p-2);
}

// (asin(s) - s) / s^3 for x = s^2, |s| <= 0.57; error 2^-57.1.
HELPER double asin_polynomial(double x) {
    double p = 0x1.08b313ffa0291p-4;
    p = mad(p, x, -0x1.64f2da6c0d596p-4);
    p = mad(p, x, 0x1.42170b908e1a4p-4);
    p = mad(p, x, -0x1.c03a825c90297p-6);
    p = mad(p, x, 0x1.40f6db5ef1041p-6);
    p = mad(p, x, 0x1.d9ee47326a4a4p-8);
    p = mad(p, x, 0x1.87d47b32192f2p-7);
    p = mad(p, x, 0x1.c815c60282ef3p-7);
    p = mad(p, x, 0x1.1c5e39ff810d3p-6);
    p = mad(p, x, 0x1.6e8accab70319p-6);
    p = mad(p, x, 0x1.f1c723ed930cp-6);
    p = mad(p, x, 0x1.6db6db59ebe3cp-5);
    p = mad(p, x, 0x1.333333334d9d6p-4);
    return mad(p, x, 0x1.555555555549p-3);
}

// (atan(t) - t) / t^3 for x = t^2, |t| <= 1; error 2^-53.7.
HELPER double atan_polynomial(double x) {
    double p = -0x1.536132d272399p-16;
    p = mad(p, x, 0x1.d325a192e3b52p-13);
    p = mad(p, x, -0x1.30dd5ec597f96p-10);
    p = mad(p, x, 0x1.f90d26153ea9fp-9);
    p = mad(p, x, -0x1.2ccf47a99dfcbp-7);
    p = mad(p, x, 0x1.1614315734e17p-6);
    p = mad(p, x, -0x1.a7117606220dp-6);
    p = mad(p, x, 0x1.170ede4ac41b3p-5);
    p = mad(p, x, -0x1.4f41aa9d0f4fap-5);
    p = mad(p, x, 0x1.7ee2abb07c4dcp-5);
    p = mad(p, x, -0x1.ad325eb9884d8p-5);
    p = mad(p, x, 0x1.e17804ae4a82fp-5);
    p = mad(p, x, -0x1.11089baf353a5p-4);
    p = mad(p, x, 0x1.3b12b2c82e44fp-4);
    p = mad(p, x, -0x1.745d022f179edp-4);
    p = mad(p, x, 0x1.c71c709e0bb0ep-4);
    p = mad(p, x, -0x1.2492491fa20efp-3);
    p = mad(p, x, 0x1.999999998411ap-3);
    return mad(p, x, -0x1.555555555544cp-2);
}

// (sinh(t) - t) / t^3 for x = t^2, |t| <= 1; error 2^-61.7.
HELPER double sinh_polynomial(double x) {
    double p = 0x1.b5c875043b588p-41;
    p = mad(p, x, 0x1.6116f4f9a44b6p-33);
    p = mad(p, x, 0x1.ae646ff463454p-26);
    p = mad(p, x, 0x1.71de3a3b0743ap-19);
    p = mad(p, x, 0x1.a01a01a037264p-13);
    p = mad(p, x, 0x1.111111111101ep-7);
    return mad(p, x, 0x1.5555555555556p-3);
}

// (tanh(t) - t) / t^3 for x = t^2, |t| <= 0.6; error 2^-57.7.
HELPER double tanh_polynomial(double x) {
    double p = -0x1.203ab6127a1fep-16;
    p = mad(p, x, 0x1.4cad16fc59048p-14);
    p = mad(p, x, -0x1.e32e68469b1a3p-13);
    p = mad(p, x, 0x1.33db3a63041d8p-11);
    p = mad(p, x, -0x1.7d79df061a05p-10);
    p = mad(p, x, 0x1.d6d0c6b3957f5p-9);
    p = mad(p, x, -0x1.226e229788f27p-7);
    p = mad(p, x, 0x1.664f47f049848p-6);
    p = mad(p, x, -0x1.ba1ba1b781f13p-5);
    p = mad(p, x, 0x1.111111110e1d3p-3);
    return mad(p, x, -0x1.555555555553p-2);
}

// (1 / gamma(1 + x) - 1) / x for |x| <= 1/2; error 2^-55.5.
HELPER double reciprocal_gamma_polynomial(double x) {
    double p = 0x1.2bd1fe73290edp-28;
    p = mad(p, x, -0x1.aecc46a7b95b1p-23);
    p = mad(p, x, 0x1.306acc879c6a9p-20);
    p = mad(p, x, -0x1.5038d9884a69p-20);
    p = mad(p, x, -0x1.51cfd616366f8p-16);
    p = mad(p, x, 0x1.0c8ab32dd134p-13);
    p = mad(p, x, -0x1.c364f79b81815p-13);
    p = mad(p, x, -0x1.317113a4e6212p-10);
    p = mad(p, x, 0x1.d919c522f240dp-8);
    p = mad(p, x, -0x1.3b4af282dd4fep-7);
    p = mad(p, x, -0x1.59af103c2c5d5p-5);
    p = mad(p, x, 0x1.5512320b43366p-3);
    p = mad(p, x, -0x1.5815e8fa272d7p-5);
    p = mad(p, x, -0x1.4fcf4026afa26p-1);
    return mad(p, x, 0x1.2788cfc6fb619p-1);
}

// a (lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2) for x = 1 / a^2, a >= 10; error 2^-55.7.
HELPER double stirling_polynomial(double x) {
    double p = 0x1.9f37a8cca289ep-11;
    p = mad(p, x, -0x1.37d1fbd9ac53ep-11);
    p = mad(p, x, 0x1.a019b8fe45569p-11);
    p = mad(p, x, -0x1.6c16c163d8363p-9);
    return mad(p, x, 0x1.55555555554cfp-4);
}

// erf(t) / t - 1 for x = t^2, |t| <= 1; error 2^-54.3.
HELPER double erf_polynomial(double x) {
    double p = -0x1.ac9585a44fe29p-31;
    p = mad(p, x, 0x1.d76af6ca49787p-27);
    p = mad(p, x, -0x1.5c131500d3f88p-23);
    p = mad(p, x, 0x1.b981d78881a5dp-20);
    p = mad(p, x, -0x1.f4ca838adb73bp-17);
    p = mad(p, x, 0x1.f9a2be4f731a1p-14);
    p = mad(p, x, -0x1.c02db0665e53dp-11);
    p = mad(p, x, 0x1.565bccfa44156p-8);
    p = mad(p, x, -0x1.b82ce31203772p-6);
    p = mad(p, x, 0x1.ce2f21a040f66p-4);
    p = mad(p, x, -0x1.812746b0379c1p-2);
    return mad(p, x, 0x1.06eba8214db68p-3);
}

// (a + 4) exp(a^2) erfc(a) for x = (a - 4) / (a + 4), a in [0, 27.3]; error 2^-52.4.
HELPER double scaled_erfc_polynomial(double x) {
    double p = -0x1.c4a8c44b65374p-29;
    p = mad(p, x, -0x1.03a8cfa1ad2d1p-26);
    p = mad(p, x, 0x1.5fd1e20dd9acdp-27);
    p = mad(p, x, 0x1.1283ff3cb1edcp-23);
    p = mad(p, x, -0x1.72a0e1cbb6988p-24);
    p = mad(p, x, -0x1.c9ba48eab13d1p-21);
    p = mad(p, x, 0x1.801d3c9dd52adp-20);
    p = mad(p, x, 0x1.3b5eb370563d2p-18);
    p = mad(p, x, -0x1.3c79a01538b26p-16);
    p = mad(p, x, -0x1.e832ea1fff0cep-19);
    p = mad(p, x, 0x1.72cdf4f792608p-13);
    p = mad(p, x, -0x1.dd281e17aeec8p-12);
    p = mad(p, x, -0x1.269b5713cb346p-12);
    p = mad(p, x, 0x1.908f46bf8115ep-8);
    p = mad(p, x, -0x1.b00c052af1b69p-6);
    p = mad(p, x, 0x1.38dbd2c9778e3p-4);
    p = mad(p, x, -0x1.645fd8a4bcd9bp-3);
    p = mad(p, x, 0x1.52cac2370e51ap-2);
    p = mad(p, x, -0x1.14eacb1ad0351p-1);
    p = mad(p, x, 0x1.8be202d26c748p-1);
    p = mad(p, x, -0x1.f3fe31ecb49bfp-1);
    return mad(p, x, 0x1.18932bf08e154p+0);
}
