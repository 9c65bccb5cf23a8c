// The assembler never sees a negation that it could drop.
// emit:
kernel void k(global int *a) { a[0] = max(max(a[1], -a[2]), a[3]); a[4] = max(a[5], (int)abs(a[6])); }
// regex: R=%r\d+
// check: mov.u32 $(zero=$R), %dynamic_smem_size;
// check: sub.s32 $R, $zero,
// check: abs.s32
---
// A bound at 1 is hidden unless one at 0 comes first, where a saturation is right.
// emit:
kernel void k(global float *f) { f[0] = fmax(fmin(f[1], 1.0f), 0.0f); f[2] = clamp(f[3], 0.0f, 1.0f); }
// regex: R=%r\d+
// check: min.f32 $R, $R, $R;
// check: min.f32 $R, $R, 0f3F800000;
