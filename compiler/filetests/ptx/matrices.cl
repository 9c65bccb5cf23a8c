// Factors come from local memory through `ldmatrix`, transposed as they lie, and go to `mma` in the same registers.
// emit:
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(local half *tiles, global float *out) {
    coop_mat(half, 16, 16, CLK_COOP_MAT_A) a;
    coop_mat(half, 16, 8, CLK_COOP_MAT_B) b;
    coop_mat(float, 16, 8, CLK_COOP_MAT_ACCUMULATOR) sum;
    coop_mat_load(a, tiles, 16, CLK_COOP_MAT_ROW_MAJOR);
    coop_mat_load(b, tiles + 256, 8, CLK_COOP_MAT_ROW_MAJOR);
    coop_mat_fill(sum, 0);
    coop_mat_mul_add(sum, a, b, sum);
    coop_mat_store(sum, out, 8, CLK_COOP_MAT_ROW_MAJOR);
}
// check: ldmatrix.sync.aligned.m8n8.x4.shared.b16 $(a=\{.*\}),
// check: ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 $(b=\{.*\}),
// check: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// sameln: $a, $b
// check: st.global.v2.f32
// check: st.global.v2.f32
// not: st.global
---
// A product is refused unless its matrices fit.
// error: do not fit each other
kernel void k(global char *in, global int *out) {
    coop_mat(char, 16, 32, CLK_COOP_MAT_A) a;
    coop_mat(char, 16, 16, CLK_COOP_MAT_B) b;
    coop_mat(int, 16, 16, CLK_COOP_MAT_ACCUMULATOR) sum;
    coop_mat_mul_add(sum, a, b, sum);
}
