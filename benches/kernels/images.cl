constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t BILINEAR = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void convolve(read_only image2d_t in, write_only image2d_t out, constant float *weights, int radius) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) sum += *weights++ * read_imagef(in, NEAREST, at + (int2)(dx, dy));
  write_imagef(out, at, sum);
}

kernel void resize(read_only image2d_t in, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, read_imagef(in, BILINEAR, (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(out))));
}
