// The common functions that do arithmetic, at one WIDTH.

REAL BUILTIN(degrees)(REAL radians) { return radians * R(180 / M_PI); }
REAL BUILTIN(radians)(REAL degrees) { return degrees * R(M_PI / 180); }
REAL BUILTIN(mix)(REAL x, REAL y, REAL share) { return mad(y - x, share, x); }

REAL BUILTIN(smoothstep)(REAL low, REAL high, REAL x) {
    REAL t = clamp(BUILTIN(divide)(x - low, high - low), R(0), R(1));
    return t * t * mad(t, R(-2), R(3));
}
