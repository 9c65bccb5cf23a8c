// A sum in memory that nothing else reaches is loaded before its loop and stored after it, if the loop runs.
kernel void k(global int *restrict sum, global const int *in, int n) { for (int i = 0; i < n; i++) *sum += in[i]; }
// target: pairs_work_groups = false
// check: branch
// check: load.global
// check: load.global
// not: store.global
// check: jump
// check: store.global
---
// Where the loop may read the sum through another pointer, the store stays, and only the load goes.
// run: inline, clean_up, resolve_spaces, clean_up, promote_in_loops
kernel void k(global int *sum, global const int *in, int n) { for (int i = 0; i < n; i++) *sum += in[i]; }
// check: load.private
// check: store.global
// nextln: store.private
---
// Where it may write it so, nothing changes.
// run: inline, clean_up, resolve_spaces, clean_up, promote_in_loops
kernel void k(global int *sum, global int *out, int n) { for (int i = 0; i < n; i++) out[i] = ++*sum; }
// not: private
---
// Nor does it across a barrier.
// run: inline, clean_up, resolve_spaces, clean_up, promote_in_loops
kernel void k(local int *sum, int n) { for (int i = 0; i < n; i++) { *sum += i; barrier(CLK_LOCAL_MEM_FENCE); } }
// not: private
