// The lanes meet between a write and a read that follow a loop of retries.
// emit:
kernel void k(global int *product, local int *row) {
    int found = 1, last, lane = get_local_id(0);
    do last = found; while ((found = atomic_cmpxchg(product, last, last * lane)) != last);
    row[lane] = found;
    product[1 + lane] = row[lane ^ 1];
}
// check: st.shared
// check: bar.warp.sync
// check: ld.shared
---
// A barrier has made them meet already.
// emit:
kernel void k(global int *product, local int *row) {
    int found = 1, last, lane = get_local_id(0);
    do last = found; while ((found = atomic_cmpxchg(product, last, last * lane)) != last);
    row[lane] = found;
    barrier(CLK_LOCAL_MEM_FENCE);
    product[1 + lane] = row[lane ^ 1];
}
// not: bar.warp.sync
// check: ld.shared
---
// The lane that holds a lock must not wait for those that want it.
// emit:
kernel void k(global int *product, global int *lock, local int *row) {
    int found = 1, last, lane = get_local_id(0);
    do last = found; while ((found = atomic_cmpxchg(product, last, last * lane)) != last);
    while (atomic_cmpxchg(lock, 0, 1) != 0);
    row[0] += found;
    atomic_xchg(lock, 0);
}
// not: bar.warp.sync
// check: exch
---
// This is a lock too, though what it expects comes from memory.
// emit:
kernel void k(volatile global int *lock, local int *row) {
    int free;
    do free = *lock & ~1; while (atomic_cmpxchg(lock, free, free | 1) != free);
    row[0] += free;
    atomic_and(lock, ~1);
}
// not: bar.warp.sync
// check: and.b32
