// Filters a square RGBA picture with a square of weights, repeating its edges.
kernel void convolve(global const uchar4 *in, global uchar4 *out, constant float *weights, int radius) {
  int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
  float4 sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      sum += *weights++ * convert_float4(in[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)]);
  out[y * side + x] = convert_uchar4_sat_rte(sum);
}
