// The acceleration of each body from all others. A body is its position, then its mass.
kernel void accelerate(global const float4 *bodies, global float4 *out, int count, float softening, local float4 *tile) {
  int l = get_local_id(0), size = get_local_size(0);
  float3 position = bodies[get_global_id(0)].xyz, total = 0;
  for (int start = 0; start < count; start += size) {
    tile[l] = bodies[start + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < size; j++) {
      float4 other = tile[j];
      float3 towards = other.xyz - position;
      float inverse = rsqrt(dot(towards, towards) + softening);
      total += towards * (other.w * inverse * inverse * inverse);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = (float4)(total, 0);
}
