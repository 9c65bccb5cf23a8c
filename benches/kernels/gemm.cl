// C = A * B for square row-major matrices of REAL. A group of 16 x 16 computes a tile of 64 x 64.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define TILE 64
#define DEPTH 16
#define SIDE 16
#define WORK (TILE / SIDE)

__attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
kernel void gemm(global const REAL *restrict a, global const REAL *restrict b, global REAL *restrict c, int n) {
  local REAL a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

  REAL sums[WORK][WORK];
  for (int i = 0; i < WORK; i++)
    for (int j = 0; j < WORK; j++) sums[i][j] = 0;

  for (int start = 0; start < n; start += DEPTH) {
    for (int i = 0; i < WORK; i++) {
      a_tile[x][y + i * SIDE] = a[(top + y + i * SIDE) * n + start + x];
      b_tile[y][x + i * SIDE] = b[(start + y) * n + left + x + i * SIDE];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < DEPTH; k++) {
      REAL row[WORK];
      for (int j = 0; j < WORK; j++) row[j] = b_tile[k][x + j * SIDE];
      for (int i = 0; i < WORK; i++) {
        REAL factor = a_tile[k][y + i * SIDE];
        for (int j = 0; j < WORK; j++) sums[i][j] += factor * row[j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int i = 0; i < WORK; i++)
    for (int j = 0; j < WORK; j++) c[(top + y + i * SIDE) * n + left + x + j * SIDE] = sums[i][j];
}
