// None of these operands can be a denormal, so none is scaled by 2^24 or 2^23.
// emit:
kernel void k(global float4 *v) {
    float4 p = v[0];
    v[0] = (float4)(rsqrt(dot(p, p) + 1e-9f), sqrt(1 + fabs(p.x) * fabs(p.y)), log(fmax(p.z, 1e-30f)), 0);
}
// not: 0f4B800000
// not: 0f4B000000
// not: 0f00800000
// check: st.global
---
// A sum of squares alone may be one.
// emit:
kernel void k(global float4 *v) { v[0].x = rsqrt(dot(v[0], v[0])); }
// check: 0f00800000
---
// A product may be negative, and so cancel the constant.
// emit:
kernel void k(global float *v) { v[0] = rsqrt(v[0] * v[1] + 1e-37f); }
// check: 0f00800000
---
// A product of normal numbers may be one.
// emit:
kernel void k(global float *v) { v[0] = rsqrt(fmax(v[0], 1e-20f) * fmax(v[1], 1e-20f)); }
// check: 0f00800000
