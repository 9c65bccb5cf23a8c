// The combined instructions that the assembler would not find.
// options: -cl-std=CL3.0
// emit:
kernel void k(global ulong *l, global uint *w, int i) {
  l[i] = rotate(l[0], 40UL);
  w[0] = rotate(w[1], w[2]);
  w[1] = dot(as_uchar4(w[3]), as_uchar4(w[4])) + w[5];
}
// check: shf.l.wrap.b32
// not: shl
// check: shf.l.wrap.b32
// check: mul.wide.s32
// not: shl
// check: shf.l.wrap.b32
// check: dp4a.u32.u32
// not: add.s32
// check: st.global
---
// Products and sums stay apart, and a division keeps its range.
// emit:
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global float *f) { f[0] = (f[1] * f[2] + f[3]) / f[4]; }
// check: mul.rn.f32
// check: add.rn.f32
// check: div.full.f32
---
// options: -cl-fp32-correctly-rounded-divide-sqrt
// emit:
kernel void k(global float *f) { f[0] = sqrt(f[1]) / f[2] + native_recip(f[3]); }
// check: sqrt.rn.f32
// check: div.rn.f32
// check: rcp.approx.ftz.f32
---
// A loop ends in a copy of its test.
// emit:
kernel void k(global int *a, int n) { for (int i = 0; i < n; i++) a[i] = i; }
// check: setp.lt.s32
// check: st.global
// check: setp.lt.s32
---
// emit:
kernel void k(global int *a, int n) {
#pragma nounroll
  for (int i = 0; i < n; i++) a[i] = i;
}
// check: .pragma "nounroll"
// check: setp.lt.s32
// not: setp
