// The operations that only some architectures have, or that take several instructions.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void numbers(global half *h, global double *d, global char4 *c, global ulong *l) {
  h[0] = fma(h[1], h[2], -h[3]) / h[4] + floor(h[5]) + fmin(h[1], 2.0h) + sqrt(h[2]) + (h[1] < h[2]) + fabs(h[7]);
  d[0] = rsqrt(d[1]) + d[2] / d[3] + sqrt(d[4]) + exp(d[5]) + h[6] + (long)d[1] + 1 / d[6];
  c[0].x = dot(c[1], c[2]) + c[3].y;
  l[0] = rotate(l[1], 13UL) + l[2] / l[3] + rotate((uint)l[1], (uint)l[2]) + clz(l[4]) + ctz(l[5]) + l[6] % 1000;
  switch (c[4].x) {
    case 0: case 2: d[7] = 1; break;
    case 3: d[8] = 1;
    case 4: d[9] = 1; break;
    case 5: d[10] = 2;
    case 6: case 7: d[11] = 1; break;
    case -100: d[12] = 1;
  }
}
