#define GROUP 256

// The sum of the values of the work-items before this one. Leaves the sum of all in sums[GROUP - 1].
uint scan_group(uint value, local uint *sums) {
  uint l = get_local_id(0);
  sums[l] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint distance = 1; distance < GROUP; distance *= 2) {
    uint before = l >= distance ? sums[l - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[l] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return sums[l] - value;
}

// An exclusive scan of each block of 4 * GROUP values.
kernel void scan_blocks(global const uint4 *in, global uint4 *out, global uint *totals) {
  local uint sums[GROUP];
  uint4 v = in[get_global_id(0)];
  uint before = scan_group(v.x + v.y + v.z + v.w, sums);
  out[get_global_id(0)] = before + (uint4)(0, v.x, v.x + v.y, v.x + v.y + v.z);
  if (get_local_id(0) == 0) totals[get_group_id(0)] = sums[GROUP - 1];
}

kernel void add_offsets(global uint4 *values, global const uint *offsets) {
  values[get_global_id(0)] += offsets[get_group_id(0)];
}
