// Sub-groups in every kind of control flow, collectives, atomics and fences.
kernel void sub_groups(global int *ints, global float *floats, global long *longs, int count) {
  int g = get_global_id(0);
  if (g >= count) return;
  ints[g] = sub_group_reduce_add(ints[g]);
  for (int i = 0; i < count; i++) floats[g] += sub_group_scan_inclusive_add(floats[i]);
  if (ints[g] & 1) longs[g] = sub_group_non_uniform_scan_exclusive_max(longs[g]);
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  while (ints[g] > 3) {
    ints[g] = sub_group_clustered_reduce_min(ints[g], 4) - 1;
    if (ints[1]) break;
    ints[2] = sub_group_shuffle(g, 3);
  }
  switch (ints[g]) {
    case 1: ints[0] = sub_group_ballot(g).x; break;
    case 5: ints[1] = 2; break;
    default: ints[3] = sub_group_elect();
  }
  floats[g] = work_group_reduce_add(floats[g]);
}

kernel void atomics(global atomic_int *word, local atomic_long *wide, global atomic_float *sum, local int *flags) {
  long expected = atomic_fetch_add(word, 1);
  atomic_store(word, atomic_load_explicit(word + 1, memory_order_acquire));
  atomic_compare_exchange_strong(wide, &expected, 3);
  atomic_fetch_min(wide, expected);
  atomic_fetch_sub_explicit(word, expected, memory_order_relaxed, memory_scope_all_devices);
  atomic_fetch_add((global atomic_double *)sum + 1, atomic_fetch_add(sum, 1.0f));
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
  printf("%d %s\n", atomic_or(flags, 1), "flags");
}

__attribute__((intel_reqd_sub_group_size(16))) kernel void half_warps(global uint *v) {
  uint g = get_global_id(0), x = v[g];
  if (get_sub_group_id() % 2) x = sub_group_reduce_add(x) + sub_group_scan_exclusive_max(x);
  v[g] = work_group_reduce_add(x) + sub_group_shuffle_xor(x, 1) + sub_group_ballot(x & 1).x;
}
