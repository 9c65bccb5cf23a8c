// All lanes take part after a uniform branch, after a return, and where divergent arms have met.
// options: -cl-std=CL3.0
// emit:
kernel void k(global int *a, int n) {
  int g = get_global_id(0);
  if (g >= n) return;
  if (a[g]) a[g + n] = 0;
  for (int i = 0; i < n; i++) a[g] = sub_group_shuffle(a[g], i);
}
// regex: R=%r\d+
// not: vote
// check: mov.b32 $(all=$R), -1;
// nextln: shfl.sync.idx.b32 $R, $R, $R, 31, $all;
---
// The lanes of a divergent arm are those that voted for it.
// options: -cl-std=CL3.0
// emit:
kernel void k(global int *a) {
  int g = get_global_id(0);
  if (a[g]) a[g] = sub_group_shuffle(g, 0);
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}
// regex: R=%r\d+
// check: vote.sync.ballot.b32 $(some=$R),
// check: shfl.sync.idx.b32 $R, $R, $R, 31, $some;
// check: mov.b32 $(all=$R), -1;
// nextln: bar.warp.sync $all;
---
// Each round of a divergent loop votes among the lanes of the round before.
// options: -cl-std=CL3.0
// emit:
kernel void k(global int *a) {
  int g = get_global_id(0);
  while (a[g] > 0) a[g] -= sub_group_non_uniform_reduce_add(1);
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}
// regex: R=%r\d+
// not: activemask
// check: vote.sync.ballot.b32 $(going=$R),
// check: redux.sync.add.u32 $R, $R, $going;
