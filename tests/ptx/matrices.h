// One product of matrices, whose types and shape are given as macros. Memory holds floats, or integers of the same values.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef coop_mat(LEFT, M, K, CLK_COOP_MAT_A) Left;
typedef coop_mat(RIGHT, K, N, CLK_COOP_MAT_B) Right;
typedef coop_mat(SUM, M, N, CLK_COOP_MAT_ACCUMULATOR) Sum;

#define STRIDE 48
#define AREA (STRIDE * STRIDE)

void multiply(Sum *sum, const Left *left, const Right *right) { MUL_ADD(*sum, *left, *right, *sum); }

// Each operand is a square of STRIDE. The results are 2 (A x B + C) from global memory, A x B + C from local memory,
// A x B + 5 by way of local memory, and A and B themselves.
kernel void product(global LEFT_BITS *a, global RIGHT_BITS *b, global SUM *c, global SUM *out, int layouts) {
    int a_layout = layouts & 1, b_layout = layouts >> 1 & 1, c_layout = layouts >> 2;
    local LEFT_BITS near_a[AREA] __attribute__((aligned(16)));
    local RIGHT_BITS near_b[AREA] __attribute__((aligned(16)));
    local SUM near_c[AREA] __attribute__((aligned(16)));
    for (int i = get_local_id(0); i < AREA; i += get_local_size(0))
        near_a[i] = a[i], near_b[i] = b[i], near_c[i] = c[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    Left left;
    Right right;
    Sum sum;
    coop_mat_load(left, a, STRIDE, a_layout);
    coop_mat_load(right, b, STRIDE, b_layout);
    coop_mat_load(sum, c, STRIDE, c_layout);
    multiply(&sum, &left, &right);
    for (uint i = 0; i < coop_mat_length(sum); i++)
        sum.elements[i] *= 2;
    coop_mat_store(sum, out, STRIDE, c_layout);

    coop_mat_load(left, near_a, STRIDE, a_layout);
    coop_mat_load(right, near_b, STRIDE, b_layout);
    coop_mat_load(sum, near_c, STRIDE, c_layout);
    multiply(&sum, &left, &right);
    coop_mat_store(sum, out + AREA, STRIDE, c_layout);
    barrier(CLK_LOCAL_MEM_FENCE);

    coop_mat_fill(sum, 5);
    multiply(&sum, &left, &right);
    SUM *anywhere = layouts < 8 ? (SUM *)near_c : (SUM *)out;
    coop_mat_store(sum, anywhere, STRIDE, c_layout);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < AREA; i += get_local_size(0))
        out[2 * AREA + i] = near_c[i];
    coop_mat_store(left, a + AREA, STRIDE, !a_layout);
    coop_mat_store(right, b + AREA, STRIDE, !b_layout);
}
