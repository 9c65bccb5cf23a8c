// A term that may be small has a way round the hardware's addition.
// options: -cl-std=CL3.0
// emit:
kernel void k(global atomic_float *sum, float term) { atomic_fetch_add_explicit(sum, term, memory_order_relaxed); }
// unordered: atom.relaxed.gpu.global.cas.b32
// unordered: atom.relaxed.gpu.global.add.f32
---
// A large one needs none.
// options: -cl-std=CL3.0
// emit:
kernel void k(global atomic_float *sum) { atomic_fetch_add_explicit(sum, 1e-30f, memory_order_relaxed); }
// not: cas.b32
// check: atom.relaxed.gpu.global.add.f32
// not: cas.b32
