// What integers of 128 bits need beyond a few instructions. Each is two words, the lower first.

// The quotient, then the remainder.
ulong4 pyro_u_divide_i128(ulong2 x, ulong2 y) {
    if ((x.hi | y.hi) == 0) return (ulong4)(x.lo / y.lo, 0, x.lo % y.lo, 0);
    ulong2 rest = 0;
    // The dividend's bits leave x at the top as the quotient's come in at the bottom.
    _Pragma("nounroll") for (int step = 0; step < 128; step++) {
        rest = (ulong2)(rest.lo << 1 | x.hi >> 63, rest.hi << 1 | rest.lo >> 63);
        bool fits = rest.hi == y.hi ? rest.lo >= y.lo : rest.hi > y.hi;
        x = (ulong2)(x.lo << 1 | fits, x.hi << 1 | x.lo >> 63);
        if (fits) rest = (ulong2)(rest.lo - y.lo, rest.hi - y.hi - (rest.lo < y.lo));
    }
    return (ulong4)(x, rest);
}
