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

// A few work-groups that each stride through a long stretch, so that only loads in flight hide the memory's latency.
kernel void strided(global uint *restrict out, global const uint *in, int stretch) {
  int end = (get_group_id(0) + 1) * stretch;
  for (int at = end - stretch + get_local_id(0); at < end; at += 256) out[at] = in[at] + 1;
}

// Generated code: a packed struct in local memory, and divisions that the size of the work-group makes needless.
struct __attribute__((packed)) cell { uint words[3]; };
kernel __attribute__((reqd_work_group_size(256, 1, 1))) void generated(global uint *out) {
  local struct cell cells[256];
  int id = get_local_id(0);
  uint x = get_global_id(0);
  for (int round = 0; round < 64; round++) {
    cells[id % 768 + id / 768].words[1] = x + round;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = cells[(id ^ 1) % 768].words[1];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = x;
}
