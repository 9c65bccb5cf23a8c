// A width gets its own modes only.
// emit:
kernel void k(global double *p) { p[0] *= p[1]; }
// not: DenormPreserve 16
// check: DenormPreserve 64
---
// Halves and doubles that are tied get the same, even where only one is used.
// target: denormal_ties = "HalfAndDouble"
// emit:
kernel void k(global double *p) { p[0] *= p[1]; }
// check: DenormPreserve 16
// nextln: DenormPreserve 64
---
// Where all widths are tied, floats cannot be flushed beside doubles.
// target: denormal_ties = "All"
// target: machine.single.can_preserve_denormals = true
// target: machine.single.keeps_denormals = true
// options: -cl-denorms-are-zero
// emit:
kernel void k(global double *p, global float *q) { p[0] *= q[0] * q[1]; }
// check: DenormPreserve 16
// nextln: DenormPreserve 32
// nextln: DenormPreserve 64
---
// The float that starts a double's root needs no denormals.
// target: machine.single.can_preserve_denormals = true
// target: machine.single.keeps_denormals = true
// target: machine.double.fused_fma = true
// emit:
kernel void k(global double *p) { p[0] = sqrt(p[0]); }
// not: DenormPreserve 32
// check: InverseSqrt
---
// `fma` asks for fusion where it can, and `mad` leaves the choice to the driver.
// target: machine.single.fused_fma = true
// target: machine.single.can_ask_for_fusion = true
// emit:
kernel void k(global float *p) { p[0] = mad(fma(p[0], p[1], p[2]), p[3], p[4]); }
// check: "SPV_KHR_fma"
// check: OpFmaKHR
// check: Fma
