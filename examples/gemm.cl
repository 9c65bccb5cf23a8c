// C = A x B on the tensor cores, for row-major matrices of halves, with sums kept as floats. Each size is a multiple of its
// tile's. A work-group computes one tile of C, and each of its sub-groups one part of that.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#ifndef TILE_M
#define TILE_M 128
#define TILE_N 128
#define TILE_K 32
#define PART_M 64
#define PART_N 64
#endif

#ifdef __opencl_c_coop_mat_half_half_float_16x16x16
#define SIDE 16
#else
#define SIDE 8
#endif

// LANES is the size of the device's sub-groups.
#define ITEMS (TILE_M / PART_M * (TILE_N / PART_N) * LANES)
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

// Tiles move in vectors of 8 halves. One more in each row of local memory puts the rows of a matrix in different banks.
#define A_WIDTH (TILE_K / 8)
#define B_WIDTH (TILE_N / 8)
#define A_ROWS (ITEMS / A_WIDTH)
#define B_ROWS (ITEMS / B_WIDTH)

typedef coop_mat(half, SIDE, SIDE, CLK_COOP_MAT_A) Left;
typedef coop_mat(half, SIDE, SIDE, CLK_COOP_MAT_B) Right;
typedef coop_mat(float, SIDE, SIDE, CLK_COOP_MAT_ACCUMULATOR) Sum;
typedef coop_mat(half, SIDE, SIDE, CLK_COOP_MAT_ACCUMULATOR) Result;

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void gemm(global const uint4 *restrict a, global const uint4 *restrict b, global half *restrict c, int n, int k) {
    local uint4 a_tiles[2][TILE_M][A_WIDTH + 1], b_tiles[2][TILE_K][B_WIDTH + 1];
    int item = get_local_id(0), top = get_group_id(1) * TILE_M, left = get_group_id(0) * TILE_N;
    int part_top = item / LANES / (TILE_N / PART_N) * PART_M, part_left = item / LANES % (TILE_N / PART_N) * PART_N;
    int a_row = item / A_WIDTH, a_column = item % A_WIDTH, b_row = item / B_WIDTH, b_column = item % B_WIDTH;
    a += (size_t)(top + a_row) * (k / 8) + a_column;
    b += (size_t)b_row * (n / 8) + left / 8 + b_column;

    // While one pair of tiles is multiplied, the next goes into local memory, and the one after that into registers.
    uint4 a_ahead[TILE_M / A_ROWS], b_ahead[TILE_K / B_ROWS];
#define FETCH(start)                                                                        \
    UNROLLED(i, TILE_M / A_ROWS) a_ahead[i] = a[(uint)(i * A_ROWS * (k / 8) + (start) / 8)]; \
    UNROLLED(i, TILE_K / B_ROWS) b_ahead[i] = b[(uint)(((start) + i * B_ROWS) * (n / 8))];
#define STAGE(side)                                                                        \
    UNROLLED(i, TILE_M / A_ROWS) a_tiles[side][a_row + i * A_ROWS][a_column] = a_ahead[i]; \
    UNROLLED(i, TILE_K / B_ROWS) b_tiles[side][b_row + i * B_ROWS][b_column] = b_ahead[i];
    FETCH(0)
    STAGE(0)
    FETCH(min(TILE_K, k - TILE_K))

    Sum sums[PART_M / SIDE][PART_N / SIDE];
    UNROLLED(i, PART_M / SIDE) UNROLLED(j, PART_N / SIDE) coop_mat_fill(sums[i][j], 0);
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
    for (int start = 0, side = 0; start < k; start += TILE_K, side ^= 1) {
        UNROLLED(step, TILE_K / SIDE) {
            Left lefts[PART_M / SIDE];
            Right rights[PART_N / SIDE];
            UNROLLED(i, PART_M / SIDE)
                coop_mat_load(lefts[i], &a_tiles[side][part_top + i * SIDE][step * SIDE / 8], A_WIDTH + 1, CLK_COOP_MAT_ROW_MAJOR);
            UNROLLED(j, PART_N / SIDE)
                coop_mat_load(rights[j], &b_tiles[side][step * SIDE][part_left / 8 + j * SIDE / 8], B_WIDTH + 1, CLK_COOP_MAT_ROW_MAJOR);
            if (step == 0) {
                STAGE(side ^ 1)
                FETCH(min(start + 2 * TILE_K, k - TILE_K))
            }
            // The last products need no local memory, so they can hide the wait.
            if (step == TILE_K / SIDE - 1)
                barrier(CLK_LOCAL_MEM_FENCE);
            UNROLLED(i, PART_M / SIDE) UNROLLED(j, PART_N / SIDE) coop_mat_mul_add(sums[i][j], lefts[i], rights[j], sums[i][j]);
        }
    }

    c += (size_t)(top + part_top) * n + left + part_left;
    UNROLLED(i, PART_M / SIDE) UNROLLED(j, PART_N / SIDE) {
        Result result;
        UNROLLED(index, coop_mat_length(result)) result.elements[index] = sums[i][j].elements[index];
        coop_mat_store(result, c + (size_t)i * SIDE * n + j * SIDE, n, CLK_COOP_MAT_ROW_MAJOR);
    }
}
