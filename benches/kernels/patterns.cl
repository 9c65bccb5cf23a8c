// Small kernels of the kinds on which other people's programs once lost.

// Vectors of narrow lanes that a loop carries.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void halves(global uint *out) {
  half2 x = (half2)((float)(get_global_id(0) % 8), 1), y = 0;
  for (int i = 0; i < 512; i++) {
    y = y * (half2)0.5f + x;
    x = y * (half2)0.5f + (half2)0;
  }
  out[get_global_id(0)] = (float)x.x + (float)x.y;
}

kernel void shorts(global uint *out) {
  ushort2 x = as_ushort2((uint)get_global_id(0)), y = 3;
  for (int i = 0; i < 256; i++) {
    x = y * x + y;
    y = x * y + x + (ushort2)1;
  }
  out[get_global_id(0)] = as_uint(y);
}

// A sum that is kept in memory, with no `restrict`.
kernel void sum_in_memory(global uint *out, global const uint *in, int n) {
  int i = get_global_id(0);
  out[i] = 0;
  for (int k = 0; k < n; k++) out[i] += in[k] * (i + k);
}

// Neighbouring words, through a pointer that promises no alignment.
kernel void neighbours(global uint *out, global const uint *in) {
  uint first = get_global_id(0) * 8, sum = 0;
  for (uint k = 0; k < 8; k++) out[first + k] = sum += in[first + k];
}
