// An access is as wide as its alignment allows, and its constant offset is in the instruction.
// emit:
kernel void k(global float8 *restrict out, global const float8 *restrict in) { out[get_local_id(0)] = in[get_local_id(0) + 1]; }
// check: ld.global.nc.v4.f32
// sameln: +32]
// check: ld.global.nc.v4.f32
// sameln: +48]
// check: st.global.v4.f32
---
// A local argument counts from the start of the local block, in 32 bits.
// emit:
kernel void k(local int *tile) { tile[get_local_id(0) + 2] = 1; }
// check: mov.u32
// sameln: local_block
// not: add.s64
// check: st.shared.b32
// sameln: +8]
---
// A pointer that may be in several spaces takes one generic access, and no branch.
// options: -cl-std=CL3.0
// emit:
kernel void k(global int *a, local int *b, int which) { *(which ? (int *)a : (int *)b) = 1; }
// not: bra
// check: cvta.shared.u64
// not: bra
// check: st.b32 [
---
// Accesses that are a constant apart share one address, which is worked out in 32 bits.
// emit:
kernel void k(global float *data, int x, int y) { data[(y + 1) * 64 + x] = data[y * 64 + x]; }
// check: mul.wide.s32
// not: mul
// check: st.global.f32
// sameln: +256]
---
// So do those whose index is known to be small, though it was worked out in `size_t`.
// emit:
kernel void k(global float *data, int start) {
  int near = get_local_id(0), far = get_local_id(0) + 256;
  data[start + far] = data[start + near];
}
// check: st.global.f32
// sameln: +1024]
