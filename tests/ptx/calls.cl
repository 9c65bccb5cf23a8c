// Calls that stay: recursion, and scalars of every kind in and out.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef struct { char c; half h; long l; float f; } Mixed;

constant uint weights[] = {3, 1, 4, 1, 5};

uint tree(uint *cell, uint depth) {
  uint own[2] = {*cell + weights[depth % 5], get_global_id(0)};
  return depth ? tree(own + depth % 2, depth - 1) ^ tree(cell, depth / 2) : own[0];
}

__attribute__((noinline)) Mixed mixed(bool swap, char c, half h, local long *shared) {
  barrier(CLK_LOCAL_MEM_FENCE);
  return (Mixed){c + 1, h * h, shared[swap], swap ? 1 : 2};
}

__attribute__((noinline)) bool is_odd(short number) { return number & 1; }

kernel void calls(global uint *out, local long *shared) {
  Mixed parts = mixed(is_odd(out[0]), out[1], out[2], shared);
  out[0] = tree(out, out[3]) + parts.c + parts.h + parts.l + parts.f;
}
