// The old value does not last through the first `if`, as only the work-items that replace it go on to use it.
kernel void k(global int *data, local int *tile) {
  int l = get_local_id(0), x = data[l];
  tile[l] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l < 20) x = tile[2 * l];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l < 20) data[l] = x;
}
// check: barrier
// check: jump $B(0:i32)
---
// Under another condition it does.
kernel void k(global int *data, local int *tile) {
  int l = get_local_id(0), x = data[l];
  if (l < 20) x = tile[2 * l];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (l < 21) data[l] = x;
}
// not: (0:i32)
