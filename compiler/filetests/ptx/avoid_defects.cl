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
---
// An outer loop with a barrier does not start where its inner one does, nor end in a copy of its test.
// emit:
kernel void k(global int *a, int n) {
  for (int i = 0; i < n; i++) {
    do { if (a[get_global_id(0)]++ & 8) break; } while (a[0]);
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
// check: pmevent 0;
// check: bar.sync 0;
// not: setp
---
// The private variables of a function that makes calls seem to lie at another address in each lane.
// emit:
__attribute__((noinline)) void set(int *word) { *word = get_local_id(0); }
kernel void k(global int *a) { int word; set(&word); atomic_add(a, word); }
// regex: R=%r\d+
// check: and.b32 %own_zero, %own_zero, %own_lane;
// check: call $(=fn\d+)
// check: add.s32 $R, $R, %own_zero;
// check: ld.local.b32
---
// The high word of a product never comes from the instruction that the assembler miscounts in a sum.
// emit:
kernel void k(global int *a, global uint *b) { for (int i = 0; i < 4; i++) a[0] += mul_hi(a[1], 7); b[0] = b[1] / 641; }
// not: mul.hi
// check: mul.wide.s32
// not: mul.hi
// check: mul.wide.u32
// not: mul.hi
