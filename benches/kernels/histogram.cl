// Counts bytes. Runs in groups of 256, one work-item for each bin.
kernel void histogram(global const uchar4 *in, global uint *bins, uint count) {
  local uint partial[256];
  uint l = get_local_id(0);
  partial[l] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
    uchar4 bytes = in[i];
    atomic_inc(&partial[bytes.x]);
    atomic_inc(&partial[bytes.y]);
    atomic_inc(&partial[bytes.z]);
    atomic_inc(&partial[bytes.w]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[l], partial[l]);
}
