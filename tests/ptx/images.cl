// Every shape of image, with each kind of access that it can have.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void reads(image1d_t line, image1d_array_t lines, image2d_t plane, image2d_array_t planes, image3d_t volume,
                  image1d_buffer_t row, sampler_t sampler, global float4 *out) {
  float4 at = out[0];
  out[1] = read_imagef(line, sampler, at.x) + read_imagef(lines, sampler, at.xy) + read_imagef(plane, sampler, at.xy) +
           read_imagef(planes, sampler, at) + read_imagef(volume, sampler, at) + read_imagef(row, (int)at.x) +
           convert_float4(read_imageui(planes, sampler, at));
}

kernel void writes(read_write image1d_t line, write_only image1d_array_t lines, read_write image2d_t plane,
                   write_only image2d_array_t planes, read_write image3d_t volume, write_only image1d_buffer_t row) {
  float4 colour = read_imagef(volume, (int4)2) + read_imagef(plane, (int2)3);
  write_imagei(volume, (int4)1, read_imagei(line, 2));
  write_imagef(lines, (int2)1, colour);
  write_imageui(planes, (int4)1, as_uint4(colour));
  write_imagef(row, 1, colour);
  write_imageh(plane, (int2)1, convert_half4(colour));
}
