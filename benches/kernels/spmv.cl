// y = A * x for a matrix in compressed rows. LANES work-items share a row.
#define GROUP 128
#define LANES 8

kernel void spmv(global const int *restrict starts, global const int *restrict columns,
                 global const float *restrict values, global const float *restrict x, global float *restrict y) {
  local float partial[GROUP];
  int l = get_local_id(0), lane = l % LANES, row = get_global_id(0) / LANES;
  float sum = 0;
  for (int i = starts[row] + lane; i < starts[row + 1]; i += LANES) sum += values[i] * x[columns[i]];
  partial[l] = sum;
  for (int width = LANES / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < width) partial[l] += partial[l + width];
  }
  if (lane == 0) y[row] = partial[l];
}
