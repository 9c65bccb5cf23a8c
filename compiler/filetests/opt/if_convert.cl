// A short chain of tests of one value goes altogether, though its first branch skips more than usual.
// run: inline, clean_up
kernel void k(global uint *p, uint a, uint b, uint c) {
    uint r = 0;
    if (c == 0) r = b;
    else if (c == 1) r = a << 24 | b >> 8;
    else if (c == 2) r = a << 16 | b >> 16;
    else if (c == 3) r = a << 8 | b >> 24;
    *p = r;
}
// not: branch
