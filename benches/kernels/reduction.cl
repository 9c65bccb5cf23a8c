// Each group sums a strided share of the input.
kernel void sum(global const float *in, global float *out, uint count, local float *partial) {
  uint l = get_local_id(0);
  float total = 0;
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) total += in[i];
  partial[l] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint width = get_local_size(0) / 2; width > 0; width /= 2) {
    if (l < width) partial[l] += partial[l + width];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0) out[get_group_id(0)] = partial[0];
}
