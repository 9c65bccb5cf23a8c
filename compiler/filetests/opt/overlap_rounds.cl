// The loads of several rounds follow one another with no branch between them.
// run: clean_up, resolve_spaces, clean_up, overlap_rounds, simplify_cfg
kernel void k(global float *data, uint count, uint step) {
  float sum = 0;
  for (uint i = 0; i < count; i += step) sum += data[i];
  *data = sum;
}
// check: load.global
// not: branch
// check: load.global
// not: branch
// check: load.global
---
// A loop that can end early is left alone.
// run: clean_up, resolve_spaces, clean_up, overlap_rounds
kernel void k(global int *data, uint count) {
  for (uint i = 0; i < count; i++)
    if (data[i] == 7) { data[0] = i; return; }
}
// check: load.global
// not: load.global
