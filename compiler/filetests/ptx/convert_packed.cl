// Only the lowest byte of a word goes through the conversion.
// emit:
kernel void k(global const uchar4 *in, global float4 *out) { *out = convert_float4(*in); }
// check: cvt.rn.f32
// not: cvt.rn.f32
// check: 0x7441
// not: cvt.rn.f32
// check: 0x7442
// not: cvt.rn.f32
// check: 0x7443
---
// Signed parts have their signs flipped first.
// emit:
kernel void k(global const short2 *in, global float *out) { *out = convert_float2(*in).x + convert_float2(*in).y; }
// check: xor.b32
// check: 0x7432
// check: 0f4B008000
