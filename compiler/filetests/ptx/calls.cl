// A recursive function stays one, and gets the implicit arguments that it reads.
// emit:
uint sum(uint n) { return n ? sum(n - 1) * n + sum(n / 2) : get_global_size(0); }
kernel void k(global uint *a) { a[0] = sum(a[1]); }
// regex: F=fn\d+
// check: .func (.param .align 8 .b8 results[8]) $(sum=$F)(.param .align 8 .b8 arguments[16]);
// check: call (got), $sum, (given);
// check: .entry cl_k(
// check: call (got), $sum, (given);
