// A texture unit reads, a surface is written, and an image in a buffer is plain memory.
// emit:
kernel void k(read_only image3d_t in, write_only image2d_array_t out, write_only image1d_buffer_t row) {
  float4 colour = read_imagef(in, (int4)1);
  write_imagef(out, (int4)2, colour);
  write_imagef(row, 3, colour);
}
// check: mov.b32 %mode0, 0;
// check: tex.3d.v4.f32.s32
// check: sust.b.a2d
// check: st.global
---
// A kernel sees its own writes.
// options: -cl-std=CL3.0
// emit:
kernel void k(read_write image1d_t image) { write_imagei(image, 0, read_imagei(image, 1)); }
// not: tex.
// check: suld.b.1d.cg
