#define TILE 32
#define ROWS 8

kernel void transpose(global const float *in, global float *out, int width, int height) {
  // The extra column keeps a column's elements in different banks.
  local float tile[TILE][TILE + 1];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  for (int row = 0; row < TILE; row += ROWS) tile[y + row][x] = in[(top + y + row) * width + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int row = 0; row < TILE; row += ROWS) out[(left + y + row) * height + top + x] = tile[x][y + row];
}
