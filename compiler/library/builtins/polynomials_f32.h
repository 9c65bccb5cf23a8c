// Minimax polynomials for float, fitted by the Remez exchange and weighted for the relative error of the function
// that each one serves. That error is given with the coefficients as rounded here.

// (exp(x) - 1 - x) / x^2 for |x| <= ln(2) / 2; error 2^-25.8.
HELPER float exp_polynomial(float x) {
    float p = 0x1.6bebe4p-10f;
    p = mad(p, x, 0x1.12279ap-7f);
    p = mad(p, x, 0x1.555674p-5f);
    p = mad(p, x, 0x1.5554bp-3f);
    return mad(p, x, 0x1.fffffep-2f);
}

// (log(1 + x) - x) / x^2 for 1 + x in [sqrt(1/2), sqrt(2)]; error 2^-27.5.
HELPER float log1p_polynomial(float x) {
    float p = -0x1.3842aep-4f;
    p = mad(p, x, 0x1.0853d6p-3f);
    p = mad(p, x, -0x1.0f3972p-3f);
    p = mad(p, x, 0x1.227014p-3f);
    p = mad(p, x, -0x1.542706p-3f);
    p = mad(p, x, 0x1.99a402p-3f);
    p = mad(p, x, -0x1.000428p-2f);
    p = mad(p, x, 0x1.55555p-2f);
    return mad(p, x, -0x1.fffff8p-2f);
}

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 for x = s^2, |s| <= 3 - sqrt(8); error 2^-36.8.
HELPER float atanh_polynomial(float x) {
    float p = 0x1.dfa308p-3f;
    p = mad(p, x, 0x1.24527ap-2f);
    return mad(p, x, 0x1.999ap-2f);
}

// (sin(r) - r) / r^3 for x = r^2, |r| <= pi / 4; error 2^-27.8.
HELPER float sin_polynomial(float x) {
    float p = -0x1.9914b8p-13f;
    p = mad(p, x, 0x1.1106b8p-7f);
    return mad(p, x, -0x1.555544p-3f);
}

// (cos(r) - 1) / r^2 for x = r^2, |r| <= pi / 4; error 2^-32.6.
HELPER float cos_polynomial(float x) {
    float p = 0x1.99911cp-16f;
    p = mad(p, x, -0x1.6c0af4p-10f);
    p = mad(p, x, 0x1.555548p-5f);
    return mad(p, x, -0x1p-1f);
}

// (tan(r) - r) / r^3 for x = r^2, |r| <= pi / 4; error 2^-25.4.
HELPER float tan_polynomial(float x) {
    float p = 0x1.3e0a2ap-7f;
    p = mad(p, x, 0x1.522742p-9f);
    p = mad(p, x, 0x1.95c2c4p-6f);
    p = mad(p, x, 0x1.b4c748p-5f);
    p = mad(p, x, 0x1.11339ep-3f);
    return mad(p, x, 0x1.5554c2p-2f);
}

// (asin(s) - s) / s^3 for x = s^2, |s| <= 0.57; error 2^-28.6.
HELPER float asin_polynomial(float x) {
    float p = 0x1.92e6c8p-5f;
    p = mad(p, x, 0x1.58a11cp-8f);
    p = mad(p, x, 0x1.1a8ac4p-5f);
    p = mad(p, x, 0x1.69c75ep-5f);
    p = mad(p, x, 0x1.334dcep-4f);
    return mad(p, x, 0x1.55551ap-3f);
}

// (atan(t) - t) / t^3 for x = t^2, |t| <= 1; error 2^-25.8.
HELPER float atan_polynomial(float x) {
    float p = 0x1.7ebd74p-9f;
    p = mad(p, x, -0x1.0c216p-6f);
    p = mad(p, x, 0x1.61f4d8p-5f);
    p = mad(p, x, -0x1.3552c2p-4f);
    p = mad(p, x, 0x1.b4df4p-4f);
    p = mad(p, x, -0x1.230a9cp-3f);
    p = mad(p, x, 0x1.9978ecp-3f);
    return mad(p, x, -0x1.5554dcp-2f);
}

// (sinh(t) - t) / t^3 for x = t^2, |t| <= 1; error 2^-25.3.
HELPER float sinh_polynomial(float x) {
    float p = 0x1.ab428ap-13f;
    p = mad(p, x, 0x1.10f76p-7f);
    return mad(p, x, 0x1.555598p-3f);
}

// (tanh(t) - t) / t^3 for x = t^2, |t| <= 0.6; error 2^-23.5.
HELPER float tanh_polynomial(float x) {
    float p = 0x1.ff9d04p-7f;
    p = mad(p, x, -0x1.abb8fcp-5f);
    p = mad(p, x, 0x1.10a72p-3f);
    return mad(p, x, -0x1.555368p-2f);
}

// (1 / gamma(1 + x) - 1) / x for |x| <= 1/2; error 2^-25.7.
HELPER float reciprocal_gamma_polynomial(float x) {
    float p = -0x1.15cc5p-10f;
    p = mad(p, x, 0x1.d10764p-8f);
    p = mad(p, x, -0x1.3c44eap-7f);
    p = mad(p, x, -0x1.597f68p-5f);
    p = mad(p, x, 0x1.5513f2p-3f);
    p = mad(p, x, -0x1.581912p-5f);
    p = mad(p, x, -0x1.4fcf44p-1f);
    return mad(p, x, 0x1.2788dp-1f);
}

// a (lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2) for x = 1 / a^2, a >= 10; error 2^-30.7.
HELPER float stirling_polynomial(float x) {
    float p = -0x1.6aba48p-9f;
    return mad(p, x, 0x1.55554ep-4f);
}

// erf(t) / t - 1 for x = t^2, |t| <= 1; error 2^-24.5.
HELPER float erf_polynomial(float x) {
    float p = -0x1.26a544p-11f;
    p = mad(p, x, 0x1.421a8p-8f);
    p = mad(p, x, -0x1.b59a92p-6f);
    p = mad(p, x, 0x1.ce089p-4f);
    p = mad(p, x, -0x1.81267p-2f);
    return mad(p, x, 0x1.06eba2p-3f);
}

// log2(erfc(x)) for x in [1, 4]; error 2^-26.6.
HELPER float log2_erfc_polynomial(float x) {
    float p = 0x1.8da352p-13f;
    p = mad(p, x, -0x1.c2838cp-9f);
    p = mad(p, x, 0x1.ccc82ep-6f);
    p = mad(p, x, -0x1.21c7c2p-3f);
    p = mad(p, x, -0x1.dbbbfp-1f);
    p = mad(p, x, -0x1.9eefdp+0f);
    return mad(p, x, -0x1.d3a16ap-10f);
}

// (a + 2) exp(a^2) erfc(a) for x = (a - 2) / (a + 2), a in [0, 10.1]; error 2^-24.2.
HELPER float scaled_erfc_polynomial(float x) {
    float p = -0x1.86a6acp-15f;
    p = mad(p, x, -0x1.153b08p-11f);
    p = mad(p, x, -0x1.7cdbcap-11f);
    p = mad(p, x, 0x1.8eccep-9f);
    p = mad(p, x, 0x1.a5bc66p-8f);
    p = mad(p, x, -0x1.604cfep-6f);
    p = mad(p, x, -0x1.2a7b9ap-5f);
    p = mad(p, x, 0x1.1e2dc8p-2f);
    p = mad(p, x, -0x1.5fd38ep-1f);
    return mad(p, x, 0x1.058672p+0f);
}
