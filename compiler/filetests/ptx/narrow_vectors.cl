// Two lanes of halves take one instruction, and stay packed from round to round.
// emit:
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global half2 *data, int n) {
  half2 x = data[0], y = data[1];
  for (int i = 0; i < n; i++) x = x * y + x;
  data[0] = x;
}
// not: shr.u32
// check: fma.rn.f16x2
// not: shr.u32
---
// A short is not cut to size in a loop that only its lower bits leave.
// emit:
kernel void k(global short *data, int n) {
  short x = data[0];
  for (int i = 0; i < n; i++) x = x * x + 3;
  data[0] = x;
}
// not: shr.s32
// check: mul.lo.s32
// not: shr.s32
---
// It is where its upper bits count.
// emit:
kernel void k(global short *data, int n) {
  short x = data[0];
  for (int i = 0; i < n; i++) x = x * x >> 3;
  data[0] = x;
}
// check: shr.s32
// sameln: 16
